from pathlib import Path

import pytest

from migrator import migrate
from migrator.adoption.comments import suppressions_in
from migrator.sources.source import Source
from tests.support.migration import CUDA, TORCH, migrated, write_files

MARK = "migrate-thc: ignore[thc-check]"
CHECK = "void f() { THCudaCheck(cudaFree(0)); }"


def remaining(result):
    return [(finding.rule, finding.line) for finding in result.remaining]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", 'auto s = "// @";'),
        ("a.cpp", 'auto s = R"(\n// @\n)";'),
        ("a.py", "s = '# @'"),
        ("a.py", 's = """\n# @\n"""'),
        ("a.sh", "echo '# @' \"# @\" $# @"),
        ("a.sh", "cat <<EOF\n# @\nEOF"),
        ("CMakeLists.txt", 'set(a "# @" [[\n# @\n]])'),
        ("Makefile", "a = \\# @"),
    ],
)
def test_only_a_real_comment_counts(name, text):
    comment = "//" if name == "a.cpp" else "#"
    text = f"{text}\nx {comment} it's @\n".replace("@", MARK)
    assert [s.line for s in suppressions_in(Source(Path(name), text))] == [text.count("\n")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_suppressed_fix_is_not_made_although_lines_move(tmp_path, line_end):
    kept = f"{CHECK}  // {MARK}"
    text = f"{CUDA}#include <THC/THC.h>\n{kept}\n{CHECK}\n".replace("\n", line_end)
    outcome = migrated(tmp_path, {"a.cpp": text.encode()})
    assert kept in outcome.text
    assert outcome.text.count("THC") == 1
    assert (remaining(outcome.result), outcome.result.accepted) == ([], 1)
    assert "suppressed" in outcome.result.left_alone[0].reason


def test_other_rules_and_files_are_not_silenced(tmp_path):
    line = 'void f() { AT_CHECK(1, ""); THCudaCheck(cudaFree(0)); }\n'
    files = {
        "a.cpp": f"/* migrate-thc: ignore-file[thc-check] */\n{CUDA}{line}",
        "b.cpp": CUDA + line,
    }
    first, second = migrated(tmp_path, files).files.values()
    assert ("THCudaCheck" in first, "AT_CHECK" in first, "THCudaCheck" in second) == (
        True,
        False,
        False,
    )


def test_a_script(tmp_path):
    line = "import blur_cuda\nblur_cuda.forward(x.cuda(async=True))"
    assert migrated(tmp_path, {"a.py": f"{line}\n"}).text != f"{line}\n"
    comment = "# migrate-thc: ignore[async-argument, python-syntax]"
    outcome = migrated(tmp_path, {"a.py": f"{line}  {comment}\n"})
    assert (outcome.result.findings, outcome.result.changes) == ((), ())


@pytest.mark.parametrize("place", ["header", "caller", "unnamed header"])
def test_a_fix_across_files_is_held_back_whole(tmp_path, place):
    mark = "  // migrate-thc: ignore[thc-state]"
    files = {
        "op.h": f"{TORCH}int op(THCState* state, int n);{mark * (place != 'caller')}\n",
        "op.cpp": '#include "op.h"\nint op(THCState* state, int n) { return n; }\n',
        "use.cpp": '#include "op.h"\nint g(THCState* state) {\n'
        f"  return op(state, 1);{mark * (place == 'caller')}\n}}\n",
    }
    write_files(tmp_path, files)
    result = migrate(tmp_path / "op.cpp" if place == "unnamed header" else tmp_path)
    assert result.changes == ()
    assert {finding.rule for finding in result.remaining} == {"thc-state"}
    if place != "unnamed header":
        assert all("whole or not at all" in finding.help for finding in result.remaining)
        write_files(tmp_path, {name: text.replace(mark, "") for name, text in files.items()})
        assert len(migrate(tmp_path).changes) == 3


def test_an_unused_one_is_reported_only_if_its_rule_ran(tmp_path):
    write_files(tmp_path, {"a.cpp": "int a;  // migrate-thc: ignore[thc-check, verify-compile]\n"})
    [finding] = migrate(tmp_path).findings
    assert (finding.rule, finding.column, finding.end_column) == ("unused-suppression", 32, 41)
    assert migrate(tmp_path, ignore=["thc-check"]).findings == ()


def test_a_misspelt_rule_is_named_and_still_holds_the_fix_back(tmp_path):
    result = migrated(tmp_path, f"{CUDA}{CHECK}  // migrate-thc: ignore[thc-chek]\n").result
    assert (result.changes, remaining(result)) == (
        (),
        [("thc-check", 3), ("invalid-suppression", 3)],
    )
    assert "Did you mean 'thc-check'?" in result.remaining[1].message


@pytest.mark.parametrize(
    "directive", ["ignore", "ignore[]", "ignore[thc-check", "ignorefile[thc-check]"]
)
def test_a_malformed_one(tmp_path, directive):
    result = migrated(tmp_path, f"int a;  // migrate-thc: {directive}\n").result
    assert remaining(result) == [("invalid-suppression", 1)]
