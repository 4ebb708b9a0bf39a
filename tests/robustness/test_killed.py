"""A real process gets SIGKILL before each thing that it does to the disk, in turn."""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pytest

from migrator import MigrateError, migrate
from migrator.engine.undo import write_with_record
from tests.support.ffi import extension
from tests.support.migration import TORCH, tree, write_files

FILES = {f"ffi/{name}": text for name, text in extension().items()} | {
    "other/setup.py": "from setuptools import setup\nsetup()\n",
    "other/a.cpp": TORCH + 'void f(bool ok) { AT_CHECK(ok, "no"); }\n',
}
_WRITES = {"open", "write", "fsync", "mkdir", "rmdir", "link", "unlink", "rename", "replace"}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Project:
    def __init__(self, state_folder):
        self._state_folder = state_folder
        self.reset()
        self.old = tree()
        # Planned once, since only the writing is under test.
        self._result = migrate(apply=True)
        self.new = tree()

    def reset(self):
        for folder in ("ffi", "other", self._state_folder):
            shutil.rmtree(folder, ignore_errors=True)
        write_files(".", FILES)
        Path("ffi/src/lib.c").chmod(0o640)

    def apply(self):
        write_with_record(self._result, lambda _: None)

    def kill_apply_when(self, is_time):
        self.reset()
        assert killed(self.apply, is_time)


@pytest.fixture
def project(tmp_path, monkeypatch, state_folder):
    monkeypatch.chdir(tmp_path)
    return Project(state_folder)


def killed(action, is_time):
    """Whether `is_time` came true before the action ended."""

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in _WRITES and is_time():
            os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        status = 1
        try:
            sys.setprofile(watch)
            action()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def kills(prepare, action):
    """Yields after a kill at each step."""
    for step in count():
        prepare()
        calls = count()
        if not killed(action, lambda: next(calls) == step):  # noqa: B023
            assert step > 20
            return
        yield


def dry_run():
    notes = []
    migrate(select="thc-check", on_note=notes.append)
    return notes


def is_halfway():
    return Path("ffi/src/lib.cpp").exists() and Path("ffi/src/lib.cpp").stat().st_size > 0


def test_after_a_killed_apply_any_run_leaves_the_old_files_or_the_new(project):
    outcomes = set()
    for _ in kills(project.reset, project.apply):
        dry_run()
        assert tree() in (project.old, project.new)
        outcomes.add(tree() == project.new)
        if tree() == project.new:
            migrate(undo=True)
            assert tree() == project.old
    assert outcomes == {False, True}


def test_a_killed_undo_is_completed_by_the_next_and_goes_no_further_back(project):
    def prepare():
        project.reset()
        write_files(".", {"other/b.cpp": FILES["other/a.cpp"]})
        migrate("other/b.cpp", apply=True, select="blocker")
        project.apply()

    for _ in kills(prepare, lambda: migrate(undo=True)):
        is_unfinished = any(Path(os.environ["XDG_STATE_HOME"]).glob("*/*.writing"))
        if is_unfinished or Path("ffi/_ext").exists():
            migrate(undo=True)
        assert "TORCH_CHECK" in Path("other/b.cpp").read_text()
        Path("other/b.cpp").unlink()
        assert tree() == project.old


def test_the_recovery_may_be_killed_too(project):
    for _ in kills(lambda: project.kill_apply_when(is_halfway), lambda: migrate(undo=True)):
        dry_run()
        assert tree() == project.old


def test_the_next_apply_gives_the_whole_port(project):
    project.kill_apply_when(is_halfway)
    notes = []
    migrate(apply=True, on_note=notes.append)
    assert tree() == project.new
    assert ["rolled back" in note for note in notes] == [True]


@pytest.mark.parametrize(
    ("name", "side", "outcome"),
    [("ffi/build.py", "new", "finished"), ("other/a.cpp", "old", "rolled back")],
)
def test_a_later_edit_is_kept_and_the_rest_follows_its_side(project, name, side, outcome):
    project.kill_apply_when(is_halfway)
    expected = getattr(project, side)
    mode, data = expected[name]
    assert Path(name).read_bytes() == data
    Path(name).write_bytes(data + b"\n\n")
    (note,) = dry_run()
    assert tree() == expected | {name: (mode, data + b"\n\n")}
    assert outcome in note and f"later edits to {name}" in note


def test_a_run_on_another_project_leaves_it_alone(project, tmp_path_factory):
    project.kill_apply_when(is_halfway)
    halfway = tree()
    migrate(tmp_path_factory.mktemp("elsewhere"))
    assert tree() == halfway


def test_the_undo_of_a_neighbour_in_the_repository_is_still_done(project):
    project.reset()
    write_files(".", {".git/HEAD": "", "third/setup.py": "", "third/a.cpp": FILES["other/a.cpp"]})
    before = tree()
    migrate("third", apply=True)
    assert killed(project.apply, is_halfway)
    migrate("third", undo=True)
    assert tree() == before


def test_a_project_that_was_deleted_is_not_brought_back(project):
    project.kill_apply_when(is_halfway)
    for folder in ("ffi", "other"):
        shutil.rmtree(folder)
    with pytest.raises(MigrateError, match="nothing to undo"):
        migrate(undo=True)
    assert tree() == {}


def test_a_baseline_is_whole_and_its_next_write_clears_up(tmp_path):
    write_files(tmp_path, {"a.cpp": FILES["other/a.cpp"]})
    known = tmp_path / "known.json"

    def write_baseline():
        migrate(tmp_path, write_baseline=known)

    write_baseline()
    clean = tree(tmp_path)
    assert killed(write_baseline, lambda: len(os.listdir(tmp_path)) > 2)  # noqa: PTH208
    assert tree(tmp_path)["known.json"] == clean["known.json"]
    write_baseline()
    assert tree(tmp_path) == clean
