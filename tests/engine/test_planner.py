from pathlib import Path

import pytest

from migrator import migrate
from migrator.core.fixes import Edit, Fix
from migrator.engine import runner
from migrator.engine.selection import select
from migrator.engine.workspace import Workspace
from migrator.program.discovery import discover
from tests.support.migration import CUDA, TORCH, migrated, write_files

CODE = "int f() { return g(one, two); }\n"
SHARED_STATE = {
    "setup.py": "",
    "ops.h": TORCH + "void run(THCState* state, int n);\n",
    "ops.cpp": '#include "ops.h"\nvoid run(THCState* state, int n) { AT_CHECK(n, "n"); }\n',
    "main.cpp": '#include "ops.h"\nextern THCState* state;\nvoid go() { run(state, 1); }\n',
}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fix(*replacements):
    path = Path("a.cpp").resolve()
    spans = ((CODE.index(old), old, new) for old, new in replacements)
    return Fix(tuple(Edit(path, start, start + len(old), new) for start, old, new in spans))


def one_pass(*fixes):
    write_files(".", {"a.cpp": CODE})
    selection = select(Workspace(discover([Path()])), fixes)
    return selection, "".join(unit.text for unit, _ in selection.trials.values())


def test_a_fix_that_overlaps_an_earlier_one_waits_whole():
    first, second = fix(("g(one", "h(1")), fix(("int f", "long f"), ("one, two", "x"))
    selection, text = one_pass(first, second)
    assert (selection.fixes, selection.refused) == ([first], {})
    assert text == "int f() { return h(1, two); }\n"


def test_an_edit_that_two_fixes_share_is_made_once():
    _, text = one_pass(fix(("one", "1"), ("g", "h")), fix(("two", "2"), ("g", "h")))
    assert text == "int f() { return h(1, 2); }\n"


def test_only_the_fix_that_breaks_the_syntax_is_dropped():
    broken = fix(("one", "(1"))
    selection, text = one_pass(fix(("g", "h")), broken, fix(("two", "2")))
    assert list(selection.refused) == [broken]
    assert text == "int f() { return h(one, 2); }\n"


def test_a_fix_whose_own_edits_cross_is_refused():
    crossed = fix(("g(one", "h(1"), ("one, two", "x"))
    selection, _ = one_pass(crossed)
    assert (selection.fixes, list(selection.refused)) == ([], [crossed])


def test_nested_fixes_are_all_made_in_one_run(tmp_path):
    body = "THCudaCheck(cudaMemsetAsync(x.data<int>(), 0, THCCeilDiv(THCCeilDiv(n, 2), 4), {}));"
    stream = "THCState_getCurrentStream(state)"
    source = f"extern THCState* state;\nvoid f(at::Tensor x, int n) {{ {body.format(stream)} }}\n"
    outcome = migrated(tmp_path, CUDA + source)
    assert "x.data_ptr<int>(), 0, at::ceil_div(at::ceil_div(n, 2), 4), at::cuda::" in outcome.text
    assert "THC" not in outcome.text
    assert outcome.blockers == []


def test_a_fix_that_spans_files_is_made_in_all_of_them(tmp_path):
    outcome = migrated(tmp_path, SHARED_STATE)
    assert "run(int n);" in outcome.files["ops.h"]
    assert "run(int n) {" in outcome.files["ops.cpp"]
    assert "run(1);" in outcome.files["main.cpp"]


@pytest.mark.parametrize(
    ("path", "exclude"), [("ext/ops.cpp", []), ("ext", ["main.cpp"])], ids=["named", "excluded"]
)
def test_a_fix_that_needs_another_file_is_withheld(path, exclude):
    write_files("ext", SHARED_STATE)
    result = migrate(path, apply=True, exclude=exclude)
    assert [change.path for change in result.changes] == ["ext/ops.cpp"]
    assert "run(THCState* state, int n) { TORCH_CHECK(" in Path("ext/ops.cpp").read_text()
    assert any("`migrate-thc ext --apply`" in finding.help for finding in result.remaining)


def test_a_header_stays_while_a_file_that_is_not_named_relies_on_it():
    user = '#include "a.h"\nfloat lowest() { return -FLT_MAX; }\n'
    write_files("ext", {"setup.py": "", "a.h": "#include <TH/TH.h>\n", "a.cpp": user})
    result = migrate("ext/a.h")
    assert result.changes == ()
    assert "ext/a.cpp" in result.remaining[0].help


@pytest.mark.parametrize("apply", [False, True])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_positions_refer_to_the_file_on_disk(apply, line_end):
    source = (
        f"{TORCH}#include <THC/THC.h>\n\nextern THCState* state;\n\n"
        'void f(at::Tensor x) { AT_CHECK(*x.data<int>(), "é"); THFloatBlas_axpy(); }\n'
    )
    write_files(".", {"a.cpp": source.replace("\n", line_end).encode()})
    [finding] = migrate(".", apply=apply).remaining
    line = Path("a.cpp").read_text("utf-8").splitlines()[finding.line - 1]
    assert finding.line == (3 if apply else 6)
    assert line[finding.column - 1 : finding.end_column - 1] == "THFloatBlas_axpy"
    assert finding.source_line == line


@pytest.mark.parametrize(
    ("module", "examined_again"),
    [("size = 1\n", 2), ("import numpy as np\nkind = np.float\n", 3)],
)
def test_plain_python_is_examined_again_only_after_python_changed(module, examined_again):
    source = TORCH + 'void run(int n) { AT_CHECK(n, "n"); }\n'
    setup = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
        "setup(ext_modules=[CppExtension('ops', ['ops.cpp'])])\n"
    )
    write_files(".", {"setup.py": setup, "ops.cpp": source, "model.py": module})
    totals = {}
    migrate(on_file=lambda stage, _, total: totals.setdefault(stage, total))
    assert (totals["Pass 1"], totals["Pass 2"], totals["Hazards"]) == (3, examined_again, 3)


@pytest.mark.parametrize(
    ("comment", "runs"),
    [("", 1), ("// migrate-thc: ignore[at-check]\n", 2)],
    ids=["plain", "watched"],
)
def test_a_check_that_only_reports_runs_once_unless_comments_count_its_findings(
    comment, runs, monkeypatch
):
    from migrator.checks.headers import switches

    seen = []
    monkeypatch.setattr(switches, "lost_switches", lambda file: seen.append(file.unit.text))
    monkeypatch.setattr(runner, "_function", runner._function.__wrapped__)
    source = TORCH + 'void run(int TH_n) { AT_CHECK(TH_n, "n"); }\n'
    write_files(".", {"ops.cpp": source, "other.cpp": comment})
    migrate()
    assert len(seen) == runs
    assert "TORCH_CHECK" in seen[-1]
