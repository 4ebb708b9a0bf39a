"""A project's own AT_CHECK, which some uses never see."""

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

HEAD = "#include <c10/util/Exception.h>\n"
FALLBACKS = [
    "#ifndef AT_CHECK\n#define AT_CHECK TORCH_CHECK\n#endif\n",
    "#define AT_CHECK(test, ...) TORCH_CHECK(test, ##__VA_ARGS__)\n",
    "#if !defined(AT_CHECK)\n#define AT_CHECK(...) AT_ASSERTM(__VA_ARGS__)\n#endif\n",
]
USE = 'inline void check(int n) { AT_CHECK(n > 0, "empty"); }\n'
MACRO = '#define POSITIVE(n) AT_CHECK(n > 0, "empty")\n'
EXPANSION = "void f(int n) { POSITIVE(n); }\n"
COMPAT, SHARED = '#include "compat.h"\n', '#include "shared.h"\n'
MISSED = {
    "one of two sources": (USE, COMPAT + SHARED, SHARED),
    "included too late": (USE, SHARED + COMPAT, COMPAT + SHARED),
    "expanded too early": (MACRO, SHARED + EXPANSION + COMPAT, COMPAT + SHARED),
}
REACHED = {
    "included first": (USE, COMPAT + SHARED, COMPAT + SHARED),
    "expanded later": (MACRO, SHARED + COMPAT + EXPANSION, COMPAT + SHARED),
}


def port(folder, fallback, shared, first, second):
    files = {"shared.h": shared, "compat.h": fallback, "a.cpp": HEAD + first}
    return migrated(folder, files | {"b.cpp": HEAD + second})


@pytest.mark.parametrize("fallback", FALLBACKS)
@pytest.mark.parametrize("case", MISSED)
def test_a_use_that_it_misses_is_ported(tmp_path, fallback, case):
    outcome = port(tmp_path, fallback, *MISSED[case])
    assert outcome.blockers == []
    assert outcome.text == MISSED[case][0].replace("AT_CHECK", "TORCH_CHECK")
    assert outcome.files["compat.h"] == fallback


@pytest.mark.parametrize("case", REACHED)
def test_a_use_that_it_reaches_stays(tmp_path, case):
    outcome = port(tmp_path, FALLBACKS[0], *REACHED[case])
    assert (outcome.text, outcome.blockers) == (REACHED[case][0], [])


def test_a_macro_with_a_meaning_of_its_own_is_reported(tmp_path):
    outcome = port(tmp_path, "#define AT_CHECK(...)\n", *MISSED["one of two sources"])
    assert (outcome.text, [f.rule for f in outcome.blockers]) == (USE, ["at-check"])


@pytest.mark.build
def test_the_result_compiles(tmp_path):
    toolchain.require_compiler()
    port(tmp_path, FALLBACKS[0], *MISSED["included too late"])
    assert toolchain.compile_source(tmp_path / "a.cpp").stderr == ""


SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
setup(ext_modules=[CppExtension("a", ["a.cpp"], extra_compile_args=[{}])])
"""


@pytest.mark.parametrize(
    ("guard", "flag", "stays"),
    [
        ("#ifdef VERSION_GE_1_5", "", False),
        ("#ifdef VERSION_GE_1_5", '"-DVERSION_GE_1_3"', False),
        ("#ifdef VERSION_GE_1_5", '"-DVERSION_GE_1_5"', True),
        ("#define VERSION_GE_1_5\n#ifdef VERSION_GE_1_5", "", True),
        ("#if TORCH_VERSION_MAJOR > 1", "", False),
        ("#include <torch/extension.h>\n#if TORCH_VERSION_MAJOR > 1", "", True),
    ],
)
def test_a_fallback_under_a_version_macro_needs_that_macro(tmp_path, guard, flag, stays):
    source = f"{HEAD}{guard}\n#define AT_CHECK TORCH_CHECK\n#endif\n{USE}"
    outcome = migrated(tmp_path, {"a.cpp": source, "setup.py": SETUP.format(flag)})
    assert (USE in outcome.text, outcome.blockers) == (stays, [])
