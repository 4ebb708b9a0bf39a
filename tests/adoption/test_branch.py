import subprocess
from pathlib import Path

import pytest

from migrator import MigrateError, migrate
from tests.support.ffi import extension
from tests.support.migration import TORCH, write_files

LEGACY = f'{TORCH}static void f() {{ AT_CHECK(1, ""); }}\n'


def git(*arguments):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit(files):
    write_files(".", files)
    git("add", ".")
    git("commit", "-m", "Change")


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    git("init", "-b", "main")
    commit(dict.fromkeys(("old.cpp", "edited.cpp", "theirs.cpp"), LEGACY))
    git("switch", "-c", "topic")


def test_an_idle_branch_has_nothing_to_report():
    write_files(".", {"old.cpp": LEGACY})
    result = migrate(changed_since="main")
    assert (result.findings, result.changes, result.files_checked) == ((), (), 0)


def test_it_keeps_to_what_was_touched_since_the_merge_base(monkeypatch):
    git("switch", "main")
    commit({"theirs.cpp": LEGACY + "\n"})
    git("switch", "topic")
    commit({"sub/né w.cpp": LEGACY})
    write_files(".", {"edited.cpp": LEGACY + "\n", "untracked.cpp": LEGACY})
    monkeypatch.chdir("sub")
    result = migrate("..", changed_since="main")
    touched = {"né w.cpp", "../edited.cpp", "../untracked.cpp"}
    assert {f.path for f in result.findings} == {c.path for c in result.changes} == touched


def test_a_hazard_counts_if_its_chain_passes_through_a_touched_file():
    definition = f'{TORCH}std::string base = "a";\n'
    use = f"{TORCH}extern std::string base;\nstd::string copy = base;\n"
    commit({"base.cpp": definition, "use.cpp": use})
    write_files(".", {"edited.cpp": ""})
    assert migrate(changed_since="HEAD").findings == ()
    write_files(".", {"base.cpp": definition + "\n"})
    findings = migrate(changed_since="HEAD").findings
    assert ("init-order", "use.cpp") in [(finding.rule, finding.path) for finding in findings]


def test_a_fix_that_needs_an_untouched_file_is_withheld():
    commit({"op.h": f"{TORCH}int op(THCState* state);\n"})
    write_files(".", {"op.cpp": '#include "op.h"\nint op(THCState* state) { return 1; }\n'})
    result = migrate(changed_since="HEAD")
    assert (result.changes, [finding.path for finding in result.findings]) == ((), ["op.cpp"])
    assert "also edits op.h" in result.findings[0].help


@pytest.mark.parametrize(
    ("ref", "error"),
    [
        ("mian", "Did you mean 'main'"),
        ("--output=x", "not a branch"),
        ("", "not a branch"),
        ("^main", "no commit"),
    ],
)
def test_a_bad_ref(ref, error):
    with pytest.raises(MigrateError, match=error):
        migrate(changed_since=ref)
    assert not Path("x").exists()


def test_no_repository_and_no_git(tmp_path, monkeypatch):
    with pytest.raises(MigrateError, match="not in a git repository"):
        migrate(tmp_path, changed_since="main")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MigrateError, match="needs git"):
        migrate(changed_since="main")


def test_a_shallow_clone():
    commit({"new.cpp": LEGACY})
    git("clone", "--depth=1", "--no-single-branch", Path.cwd().as_uri(), "../clone")
    with pytest.raises(MigrateError, match=r"no merge base.*fetch-depth: 0"):
        migrate("../clone", changed_since="origin/main")


def test_an_ffi_extension_is_reported_only_if_a_source_is_touched():
    files = {f"ext/{name}": text for name, text in extension().items()}
    commit(files)
    write_files(".", {"notes.py": "x = 1\n", "ext/use.py": "x = 1\n"})
    assert migrate(changed_since="HEAD").findings == ()
    write_files(".", {"ext/src/lib.c": files["ext/src/lib.c"] + "\n"})
    result = migrate(changed_since="HEAD")
    assert ([f.rule for f in result.remaining], result.changes) == (["torch-ffi"], ())
