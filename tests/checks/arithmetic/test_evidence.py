"""With no --from-torch, what the files show of their age decides between a fix and a hazard."""

import pytest

from tests.support.migration import TORCH, migrated

UNTIL_1_4 = 'AT_CHECK(n > 0, "empty");'
UNTIL_1_10 = "THCudaCheck(cudaGetLastError());"
PIN = {"requirements.txt": "torch==1.1.0\n"}


def ported(tmp_path, body, beside=()):
    head = TORCH + "#include <THC/THC.h>\n" * ("THC" in body)
    text = f"{head}at::Tensor run(at::Tensor x, int n) {{\n  {body}\n}}\n"
    return migrated(tmp_path, {"source.cpp": text, "setup.py": "", **dict(beside)})


@pytest.mark.parametrize(
    ("body", "after"),
    [
        (f"{UNTIL_1_4} return x.argmax() / n;", 'at::div(x.argmax(), n, "trunc")'),
        (f"{UNTIL_1_4} return x / n;", "migrate_thc::divide(x, n)"),
        (f"{UNTIL_1_4} return at::full({{n}}, 1);", "at::full({n}, 1, at::kFloat)"),
        (f"{UNTIL_1_4} return x.masked_select(x.gt(0).__xor__(1));", "__xor__(true)"),
        (f"{UNTIL_1_4} use(at::arange(n).data<float>());", "at::arange(n, at::kFloat)"),
        (f"{UNTIL_1_4} auto i = x.argmax(); i *= 1.5;", "i *= static_cast<int64_t>(1.5);"),
        (f"{UNTIL_1_10} auto i = x.argmax(); i /= n;", 'i.div_(n, "trunc");'),
        (f"{UNTIL_1_10} return x.take(x.argmax() / n);", 'at::div(x.argmax(), n, "trunc")'),
    ],
)
def test_fixed_where_the_newer_reading_is_ruled_out(body, after, tmp_path):
    outcome = ported(tmp_path, body)
    assert after in outcome.text
    assert "changed-meaning" not in outcome.rules


@pytest.mark.parametrize(
    ("evidence", "expression", "beside"),
    [
        (UNTIL_1_4, "at::arange(n)", {}),
        (UNTIL_1_4, "x.argmax() * 1.5", {}),
        (UNTIL_1_10, "x.argmax() / n", {}),
        (UNTIL_1_10, "x / n", {}),
        ("", "x.argmax() / n", PIN),
        ("", "x.argmax().div_(n)", PIN),
    ],
)
def test_reported_where_either_may_be_meant(evidence, expression, beside, tmp_path):
    outcome = ported(tmp_path, f"{evidence} return {expression};", beside)
    assert f"return {expression};" in outcome.text
    assert [finding.rule for finding in outcome.result.remaining] == ["changed-meaning"]


def test_a_pin_alone_says_nothing_of_an_unknown_dtype(tmp_path):
    assert ported(tmp_path, "return x / n;", PIN).rules == set()


@pytest.mark.parametrize(
    "idiom",
    [
        "use((x.gt(0) + x.lt(9)).eq(2));",
        "auto votes = (x > 0) + (x < 9); use(votes > 1);",
        "use(1 - x.gt(0));",
        "auto m = x > 0; use(m.data<uint8_t>());",
        "use(x.toType(x.type()));",
    ],
)
def test_an_old_idiom_narrows_the_range_but_opens_none(idiom, tmp_path):
    body = f"{idiom} return at::arange(n);"
    assert "at::arange(n, at::kFloat)" in ported(tmp_path / "old", UNTIL_1_4 + body).text
    if "toType" not in idiom and "data<" not in idiom:
        assert "at::arange(n);" in ported(tmp_path / "new", body).text
