"""Whatever makes a rule pass a TH name over, the run does not end as if all were well."""

import pytest

from migrator import migrate
from tests.support.migration import TORCH, migrated

# It reads like the declaration of something of the project's own.
PROTOTYPE = 'void f() { void THError(const char *, ...); THError("no"); }\n'


def blockers(folder, text, **options):
    found = migrated(folder, TORCH + text, **options).blockers
    return [(finding.rule, finding.line, finding.message) for finding in found]


@pytest.mark.parametrize(
    ("text", "rule", "name", "count"),
    [
        (PROTOTYPE, "th-error", "THError", 2),
        ("void f(int n) { int THAssert(int); THAssert(n); }", "th-assert", "THAssert", 2),
        ("void f(void *p) { Trace ::THRealloc(p, 8); }", "th-heap", "THRealloc", 1),
        ("void f(File *file) { THFile_close(file); }", "th-name", "THFile_close", 1),
        ("#include_next <THC/THC.h>\n", "thc-header", "THC/THC.h", 1),
        ("#define OLD <TH/TH.h>\n#include OLD\n", "thc-header", "TH/TH.h", 1),
        ('#include "../torch/THC/THC.h"\n', "thc-header", "../torch/THC/THC.h", 1),
    ],
)
def test_what_is_passed_over_is_a_blocker(text, rule, name, count, tmp_path):
    assert blockers(tmp_path, text) == [(rule, 2, f"`{name}` was removed")] * count


def test_a_name_outlives_the_header_that_vouched_for_it(tmp_path):
    outcome = migrated(tmp_path, "#include <THC/THC.h>\nTHC_API void f();\n")
    assert [finding.message for finding in outcome.blockers] == ["`THC_API` was removed"]


def test_it_is_placed_in_the_file_as_written(tmp_path):
    found = blockers(tmp_path, f"#include <THC/THC.h>\n#include <TH/TH.h>\n{PROTOTYPE}")
    assert [line for _, line, _ in found] == [2, 2]


@pytest.mark.parametrize(
    "text",
    [
        f"#if 0\n{PROTOTYPE}#endif\n",
        f"#if TORCH_VERSION_MAJOR < 1\n{PROTOTYPE}#include_next <TH/TH.h>\n#endif\n",
        f"// {PROTOTYPE}",
        f"{PROTOTYPE}void THError(const char *, ...) {{}}\n",
        "#define THAssert(x) assert(x)\nvoid f() { TRACE THAssert(1); }\n",
        "int f(int THSize) { float THInf = 1; return THSize + THInf; }\n",
        "enum Level { THError }; int f() { return THError; }\n",
        "int f(Options o) { return o.THError(1) + other::THInf; }\n",
        "#define CALL(THError) THError(1)\n",
        '#define ORIGIN "TH/TH.h"\n',
        "#include <torch/csrc/THP.h>\nint f(PyObject *o) { return THPVariable_Check(o); }\n",
    ],
)
def test_no_false_alarm(text, tmp_path):
    assert blockers(tmp_path, text) == []


@pytest.mark.parametrize("header", ["THC/THCAtomics.cuh", "THC/THCDeviceUtils.cuh"])
def test_a_header_that_still_exists_blocks_nothing(header, tmp_path):
    assert blockers(tmp_path, f"#include <{header}>\n", ignore=["deprecated"]) == []


def test_what_a_rule_reports_is_reported_once(tmp_path):
    found = blockers(tmp_path, "void f(void *p) { THRealloc(p, 8); THError(); }\n")
    assert [rule for rule, _, _ in found] == ["th-heap", "th-error"]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"select": ["th-error"]}, 2),
        ({"select": ["thc-header"]}, 0),
        ({"ignore": ["th-error"]}, 0),
        ({"ignore": ["th-name"]}, 2),
    ],
)
def test_it_is_selected_with_its_rule(options, count, tmp_path):
    assert len(blockers(tmp_path, PROTOTYPE, **options)) == count


def test_a_comment_silences_it(tmp_path):
    text = TORCH + PROTOTYPE.replace("\n", " // migrate-thc: ignore[th-error]\n")
    result = migrated(tmp_path, text).result
    assert (result.remaining, result.accepted) == ((), 2)


def test_a_baseline_silences_it(tmp_path):
    assert blockers(tmp_path, PROTOTYPE)
    migrate(tmp_path, write_baseline=tmp_path / "known.json")
    assert blockers(tmp_path, PROTOTYPE, baseline=tmp_path / "known.json") == []
