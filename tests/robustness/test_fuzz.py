"""Seeded random input for the parsers that are our own: printf formats and macro bodies."""

import ctypes
import random
import re

import pytest

from tests.support.migration import TORCH, migrated

LIBC = ctypes.CDLL(None)
VALUES = {
    "n": ctypes.c_int(-7),
    "wide": ctypes.c_long(-(1 << 40)),
    "text": ctypes.c_char_p(b"%d"),
    "real": ctypes.c_double(2.5),
}
CASTS = {
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "long": ctypes.c_long,
    "long long": ctypes.c_long,
    "unsigned long": ctypes.c_ulong,
    "size_t": ctypes.c_ulong,
}
TEXTS = [
    "a",
    "d",
    " ",
    ", ",
    "%%",
    "%%d",
    "\\n",
    '\\"',
    "\\\\",
    "(",
    "//",
    "/*",
    "'",
    '" "',
    '"\n"',
    "\\045\\045",
]
DIRECTIVES = {
    **dict.fromkeys(["%d", "%d", "%i", "%u", "%x", "%+d", "%04d", "%hhd"], "n"),
    **dict.fromkeys(["%ld", "%lld", "%lu", "%zu"], "wide"),
    **dict.fromkeys(["%s", "%.1s"], "text"),
    "%g": "real",
    '%" "d': "n",
    '%l" "d': "wide",
}
LITERAL = r'"(?:\\.|[^"\\])*"'
FUNCTION = "void f(int n, long wide, const char* text, double real) {{\n{}}}\n"


def decoded(literals):
    pieces = re.findall(LITERAL, literals)
    return b"".join(p[1:-1].encode().decode("unicode_escape").encode() for p in pieces)


def split(arguments):
    return [item.strip() for item in re.findall(rf'(?:{LITERAL}|[^,"])+', arguments)]


def printed(arguments):
    """By the C library."""
    pattern, *names = split(arguments)
    buffer = ctypes.create_string_buffer(1000)
    LIBC.snprintf(buffer, ctypes.c_size_t(1000), decoded(pattern), *map(VALUES.get, names))
    return buffer.value


def streamed(item):
    if item.startswith('"'):
        return decoded(item)
    if cast := re.fullmatch(r"static_cast<(.*)>\((\w+)\)", item):
        return b"%d" % CASTS[cast[1]](VALUES[cast[2]].value).value
    value = VALUES[item].value
    return value if isinstance(value, bytes) else str(value).encode()


def message_of(arguments):
    if helper := re.fullmatch(r"(?s)migrate_thc::format\((.*)\)", arguments):
        return printed(helper[1])
    return b"".join(map(streamed, split(arguments)))


def random_format(chance):
    pieces = chance.choices([*TEXTS, *DIRECTIVES], k=chance.randint(1, 5))
    return ", ".join([f'"{"".join(pieces)}"', *filter(None, map(DIRECTIVES.get, pieces))])


def rewritten(folder, source):
    return migrated(folder, {"a.cpp": (TORCH + source).encode()}, ignore=["hazard"])


@pytest.mark.parametrize("seed", range(3))
def test_a_format_prints_what_printf_did(seed, tmp_path):
    chance = random.Random(seed)
    formats = [random_format(chance) for _ in range(200)]
    outcome = rewritten(tmp_path, FUNCTION.format("".join(f"THError({f});\n" for f in formats)))
    calls = re.findall(r"(?s)TORCH_CHECK\(false, (.*?)\);\n", outcome.text)
    assert {"format(" in call for call in calls} == {True, False}
    for old, new in zip(formats, calls, strict=True):
        assert message_of(new) == printed(old), (old, new)


@pytest.mark.parametrize("seed", range(2))
def test_a_malformed_format_is_rewritten_or_reported(seed, tmp_path):
    chance = random.Random(seed)
    lines = ""
    for _ in range(200):
        pattern = "".join(
            chance.choices([*"%%%%*.$-#019lhzdsfn é", '" "', "\\0"], k=chance.randrange(8))
        )
        values = chance.choices(list(VALUES), k=chance.randrange(3))
        lines += "THError({});\n".format(", ".join([f'"{pattern}"', *values]))
    outcome = rewritten(tmp_path, FUNCTION.format(lines))
    assert_accounted_for(outcome, "THError")


def assert_accounted_for(outcome, legacy):
    """Every line that still holds a legacy name is named in the report."""
    named = {item.line for item in (*outcome.result.remaining, *outcome.result.left_alone)}
    for number, line in enumerate(outcome.text.split("\n"), 1):
        assert number in named or not re.search(legacy, line), line


FRAGMENTS = [
    *("THCudaCheck(a)", "THCudaCheck", "THCCeilDiv(a, b)", "THCCeilDiv(", "AT_CHECK(a, #b)"),
    *('THError("%d", a)', "THError(__VA_ARGS__)", "THArgCheck(a, 1, b, ##__VA_ARGS__)"),
    *("THAssert(", "THCudaMalloc(state, a)", "THCudaFree(state,", "THCState* state", "state"),
    *("a.type().is_cuda()", "b.data<float>()", "THCNumerics<a>::", "__shfl(a, b)", "k<<<a, b>>>"),
    *("a", "b", "M0(a, b)", "M1", "do {", "} while (0)", "if (a)", "else", "return", "[&]"),
    *"(){}[]<>,;#=*?:.",
    *("##", "::", "->", '"("', "'\\''", "/* ) */", "\\\n", "1'000"),
]
HEADS = ["", "()", "(a)", "(a, b)", "(a, b, ...)", "(a, b...)", "(state, a)"]
# After a word or a dot, the name is being declared or is a member.
CALLED = r"[({};=?] (TH[CEA]\w+|AT_CHECK)\("


@pytest.mark.parametrize("seed", range(20))
def test_any_macro_body_is_rewritten_or_reported(seed, tmp_path):
    chance = random.Random(seed)
    source = "#include <THC/THC.h>\n"
    for index in range(12):
        body = " ".join(chance.choices(FRAGMENTS, k=chance.randint(1, 7)))
        source += f"#define M{index}{chance.choice(HEADS)} {body}\nint kept{index};\n"
    source += "void f(at::Tensor x, int n) { M0(n, x); M1(x, n); M2; THCudaCheck(cudaFree(0)); }\n"
    outcome = rewritten(tmp_path, source)

    assert re.findall(r"(?m)(?<!\\\n)^int kept(\d+);$", outcome.text) == list(map(str, range(12)))
    assert "C10_CUDA_CHECK(cudaFree(0))" in outcome.text
    assert_accounted_for(outcome, CALLED)
