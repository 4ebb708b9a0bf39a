"""`git clean` leaves the new files that git ignores."""

import shutil
import subprocess
from pathlib import Path

import pytest

from migrator import migrate
from tests.support.ffi import blockers, extension
from tests.support.migration import TORCH, tree, write_files

NEEDS_HELPER = TORCH + '#include <THC/THC.h>\nvoid g(int n) { THError("%5d", n); }\n'
WITH_HELPER = {"src/a.cpp": NEEDS_HELPER, "src/sub/b.cpp": NEEDS_HELPER}


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


@pytest.fixture
def port_and_reset(tmp_path, monkeypatch, state_folder):
    def run(files, ignored):
        """The first port's result, and its files."""
        monkeypatch.chdir(tmp_path)
        write_files(".", files | {".gitignore": ignored})
        git("init")
        git("add", "--force", ".")
        first = migrate(apply=True), tree()
        git("checkout", ".")
        git("clean", "-fd")
        shutil.rmtree(state_folder)
        return first

    return run


def remaining(result):
    return [(finding.rule, finding.message) for finding in result.remaining]


@pytest.mark.parametrize(
    ("files", "ignored"),
    [(extension(), "_ext/\n"), (extension(), "*.cpp\n"), (WITH_HELPER, "src/\n")],
    ids=["package", "renamed source and bindings", "helper header"],
)
def test_it_gives_the_same_port(port_and_reset, files, ignored):
    first, ported = port_and_reset(files, ignored)
    reset = tree()
    second = migrate(apply=True)
    assert (tree(), remaining(second), blockers(second)) == (ported, remaining(first), [])
    migrate(undo=True)
    assert tree() == reset


@pytest.mark.parametrize("name", ["_ext/lib/__init__.py", "src/lib.cpp", "src/lib_bindings.cpp"])
def test_an_ignored_file_that_was_edited_stops_the_port(port_and_reset, name):
    port_and_reset(extension(), "_ext/\n*.cpp\n")
    Path(name).write_text(Path(name).read_text() + "mine = 1;\n")
    before = tree()
    (finding,) = blockers(migrate(apply=True))
    assert (f"would overwrite {name}" in finding.help, tree()) == (True, before)


def test_an_ignored_helper_header_that_was_edited_is_kept(port_and_reset):
    port_and_reset({"src/a.cpp": NEEDS_HELPER}, "src/\n")
    Path("src/migrate_thc_helpers.h").write_text("// mine\n")
    assert "exists but is ignored" in blockers(migrate(apply=True))[0].help
    assert Path("src/migrate_thc_helpers.h").read_text() == "// mine\n"
