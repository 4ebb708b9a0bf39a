from functools import partial

import pytest

from migrator import migrate
from migrator.program.cxx.clang.worker import ClangWorker
from tests.support.migration import TORCH, write_files

DEEP = "int size = " + "sizeof " * 30000 + "1;\n"
DOUBLINGS = "".join(f"#define M{n + 1} M{n}+M{n}\n" for n in range(40))
BOMB = f"#define M0 1\n{DOUBLINGS}#if M40\n#endif\n"


@pytest.mark.parametrize("code", [DEEP, BOMB], ids=["crash", "macro bomb"])
def test_a_failure_costs_only_the_analysis_of_its_file(code, tmp_path, monkeypatch):
    monkeypatch.setattr("migrator.engine.planner.ClangWorker", partial(ClangWorker, 8))
    kept = TORCH + "static at::Tensor kept = torch::zeros(1);\n"
    legacy = 'void check(int n) { AT_CHECK(n, "zero"); }\n'
    write_files(tmp_path, {"bad.cpp": kept + legacy + code, "good.cpp": kept})
    result = migrate(tmp_path, select=["loading", "errors"], apply=True)

    assert result.errors == ()
    assert "TORCH_CHECK(n" in (tmp_path / "bad.cpp").read_text()
    remaining = {(finding.rule, finding.path.rpartition("/")[2]) for finding in result.remaining}
    assert remaining == {("analysis-failed", "bad.cpp"), ("exit-order", "good.cpp")}
