"""`--undo`, and the records behind it."""

import json
import os
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator import MigrateError, migrate
from migrator.cli import main
from migrator.engine import undo_records
from tests.support.ffi import OLD_WRAPPER, extension
from tests.support.migration import TORCH, tree, write_files

LEGACY = TORCH + 'void f(bool ok) { AT_CHECK(ok, "no"); }\n'
NEEDS_HELPER = TORCH + '#include <THC/THC.h>\nvoid g(int n) { THError("%5d", n); }\n'
SETUP = "from setuptools import setup\nsetup()\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def invoke(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def applied(files, *paths):
    """The tree as it was before."""
    write_files(".", files)
    before = tree()
    assert migrate(paths or ".", apply=True).changes
    return before


def refusal(*paths):
    before = tree()
    done = invoke("--undo", *paths)
    assert (done.exit_code, done.stdout, tree()) == (2, "", before)
    return done.stderr


def record_files(state_folder):
    return sorted(state_folder.glob("*.done"))


@pytest.mark.parametrize("left_by_cffi", [{}, {"_ext/lib/__init__.py": OLD_WRAPPER}])
def test_a_port_with_renames_new_folders_ignored_files_and_modes(left_by_cffi):
    write_files(".", extension({".gitignore": "_ext/\n"} | left_by_cffi))
    write_files(".", {"src/lib.h": b"\xef\xbb\xbfint rank(THFloatTensor *x);\r\n"})
    Path("src/lib.c").chmod(0o640)
    Path("build.py").chmod(0o755)
    before = applied({})
    assert Path("src/lib.cpp").exists()

    done = invoke("--undo")
    assert (done.exit_code, tree()) == (0, before)
    assert "src/lib.c (restored; was src/lib.cpp)" in done.stdout
    assert "src/lib_bindings.cpp (removed)" in done.stdout


def test_a_new_folder_stays_if_it_has_gained_a_file():
    applied(extension())
    Path("_ext/lib/_lib.so").write_text("built")
    migrate(undo=True)
    assert list(Path("_ext").rglob("*.*")) == [Path("_ext/lib/_lib.so")]


def test_a_restored_file_is_newer_than_what_was_built_from_the_port():
    write_files(".", {"a.cpp": LEGACY})
    os.utime("a.cpp", (1, 1))
    applied({})
    migrate(undo=True)
    assert Path("a.cpp").stat().st_mtime > 1


def test_names_that_are_not_utf_8():
    before = applied({os.fsdecode(b"caf\xe9/a b.cpp"): LEGACY})
    migrate(undo=True)
    assert tree() == before


def test_only_a_report_of_written_changes_mentions_it():
    write_files(".", {"a.cpp": LEGACY})
    reports = [invoke(*arguments).stdout for arguments in ([], ["--apply"], ["--apply"])]
    assert ["--undo" in report for report in reports] == [False, True, False]


def test_as_data():
    applied({"a.cpp": LEGACY})
    ported = Path("a.cpp").read_bytes()
    (change,) = migrate(undo=True).changes
    assert (change.path, change.before, change.after) == ("a.cpp", ported, LEGACY.encode())

    applied({})
    report = json.loads(invoke("--undo", "--output-format", "json").stdout)
    assert (report["undone"], report["changed_files"]) == (True, ["a.cpp"])


@pytest.mark.parametrize("option", ["--verify", "--exclude=a.cpp", "--ignore=hazard"])
def test_an_option_that_it_cannot_honour(option):
    applied({"a.cpp": LEGACY})
    assert "--undo cannot be combined" in refusal(option)


def test_broken_settings_are_not_in_the_way():
    applied({"a.cpp": LEGACY})
    write_files(".", {"migrate-thc.toml": "["})
    assert (invoke("--undo").exit_code, Path("a.cpp").read_text()) == (0, LEGACY)


class TestLaterEdits:
    @pytest.mark.parametrize(
        ("name", "edit"),
        [
            ("build.py", lambda path: path.write_text(path.read_text() + "# mine\n")),
            ("build.py", Path.unlink),
            ("src/lib.cpp", lambda path: path.write_text("")),
            ("src/lib.c", lambda path: path.write_text("// a new file of the old name\n")),
            ("src/lib.c", lambda path: path.symlink_to("elsewhere.c")),
            ("src/lib.c", Path.mkdir),
        ],
    )
    def test_they_are_named_and_nothing_changes(self, name, edit):
        applied(extension())
        edit(Path(name))
        assert f"later edits to {name};" in refusal()

    def test_the_old_file_can_be_had_and_the_undo_works_once_they_are_gone(self):
        before = applied({"a.cpp": LEGACY})
        ported = Path("a.cpp").read_text()
        Path("a.cpp").write_text("mine")
        archive = refusal().rpartition("archive ")[2].removesuffix(".\n")
        with zipfile.ZipFile(archive) as kept:
            assert kept.read("before/a.cpp").decode() == LEGACY
        Path("a.cpp").write_text(ported)
        migrate(undo=True)
        assert tree() == before

    def test_other_files_may_change_and_a_file_may_be_back_already(self):
        applied({"a.cpp": LEGACY, "b.cpp": LEGACY, "c.cpp": ""})
        write_files(".", {"b.cpp": LEGACY, "c.cpp": "mine"})
        assert [change.path for change in migrate(undo=True).changes] == ["a.cpp"]
        assert Path("c.cpp").read_text() == "mine"


class TestWhichApply:
    def test_none(self, state_folder):
        write_files(".", {"a.cpp": LEGACY})
        migrate()
        assert "nothing to undo" in refusal()
        assert not state_folder.exists()

    def test_one_at_a_time_and_not_one_that_changed_nothing(self):
        first = applied({"a.cpp": LEGACY, "b.cpp": LEGACY}, "a.cpp")
        second = applied({}, "b.cpp")
        assert migrate(apply=True).changes == ()
        assert ("--undo again" in invoke("--undo").stderr, tree()) == (True, second)
        assert (invoke("--undo").stderr, tree()) == ("", first)
        assert "nothing to undo" in refusal()

    def test_one_that_was_reverted_by_hand_does_not_expose_the_one_before(self):
        applied({"a.cpp": LEGACY, "b.cpp": LEGACY}, "a.cpp")
        second = applied({}, "b.cpp")
        write_files(".", {"b.cpp": LEGACY})
        assert ("already as they were" in invoke("--undo").stdout, tree()) == (True, second)

    def test_the_last_under_the_path_however_it_is_spelled(self, monkeypatch):
        applied({"one/a.cpp": LEGACY, "one2/a.cpp": LEGACY}, "one")
        applied({}, "one2")
        Path("link").symlink_to("one")
        monkeypatch.chdir("one2")
        assert [change.path for change in migrate("../link", undo=True).changes] == ["../one/a.cpp"]
        assert Path("a.cpp").read_text() != LEGACY

    def test_one_extension_of_several_and_then_the_rest(self):
        files = {"setup.py": SETUP, "a.cpp": LEGACY}
        before = applied({f"{top}/{name}": files[name] for top in "xy" for name in files})
        assert [change.path for change in migrate("x", undo=True).changes] == ["x/a.cpp"]
        assert "nothing to undo" in refusal("x")
        assert [change.path for change in migrate(undo=True).changes] == ["y/a.cpp"]
        assert tree() == before

    def test_never_a_part_of_an_extension(self):
        applied(extension())
        assert "Run `migrate-thc . --undo`" in refusal("src")

    def test_never_a_header_that_a_later_one_uses(self):
        applied({"setup.py": SETUP, "x/a.cpp": NEEDS_HELPER, "y/b.cpp": NEEDS_HELPER}, "x")
        applied({}, "y")
        assert "a later --apply made y/b.cpp include" in refusal("x")


class TestStateFolder:
    def test_only_its_user_can_read_it(self, state_folder):
        state_folder.mkdir(0o755)
        previous = os.umask(0)
        try:
            applied({"a.cpp": LEGACY})
        finally:
            os.umask(previous)
        assert stat.S_IMODE(state_folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in state_folder.iterdir()} == {0o600}

    @pytest.mark.parametrize(("bound", "value", "kept"), [("MAX_RUNS", 2, 2), ("MAX_BYTES", 1, 1)])
    def test_the_oldest_records_go(self, state_folder, monkeypatch, bound, value, kept):
        monkeypatch.setattr(undo_records, bound, value)
        for name in "abc":
            applied({f"{name}/a.cpp": LEGACY}, name)
        assert len(record_files(state_folder)) == kept
        assert "nothing to undo" in refusal("a")
        assert migrate("c", undo=True).changes

    @pytest.fixture
    def no_home(self, tmp_path, monkeypatch):
        """Gives the folder that stands in."""
        (tmp_path / "file").touch()
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file/state"))
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        write_files(".", {"a.cpp": LEGACY})
        return tmp_path / f"migrate-thc-{os.geteuid()}"

    def test_the_temporary_folder_stands_in(self, no_home):
        done = invoke("--apply")
        assert (done.exit_code, f"kept in {no_home}" in done.stderr) == (0, True)
        assert stat.S_IMODE(no_home.stat().st_mode) == 0o700
        assert (invoke("--undo").exit_code, Path("a.cpp").read_text()) == (0, LEGACY)

    def test_with_nowhere_to_keep_them_nothing_is_written(self, no_home):
        no_home.touch()
        with pytest.raises(MigrateError, match="XDG_STATE_HOME"):
            migrate(apply=True)
        assert Path("a.cpp").read_text() == LEGACY

    @pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
    def test_the_folder_of_another_user_is_not_trusted(self, state_folder):
        applied({"a.cpp": LEGACY})
        os.chown(state_folder, 1234, -1)
        assert "nothing to undo" in refusal()

    def test_a_failed_write_leaves_no_record(self, state_folder):
        write_files(".", {"a.cpp": LEGACY})
        with pytest.raises(MigrateError, match="has changed since"):
            migrate(apply=True, on_file=lambda *_: Path("a.cpp").write_text("mine"))
        assert [path.name for path in state_folder.iterdir() if path.name != "lock"] == []

    @pytest.mark.parametrize(
        "damage",
        [lambda _: b"", lambda data: data[:-40], lambda data: data[:50] + b"????" + data[54:]],
        ids=["empty", "cut", "changed"],
    )
    def test_a_damaged_record_stops_only_its_own_undo(self, state_folder, damage):
        applied({"x/a.cpp": LEGACY}, "x")
        applied({"y/a.cpp": LEGACY}, "y")
        file = record_files(state_folder)[-1]
        file.write_bytes(damage(file.read_bytes()))
        assert f"{file} is damaged" in refusal()
        assert migrate("x", undo=True).changes

    def test_a_record_of_a_later_release(self, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setattr(undo_records, "VERSION", 99)
            applied({"a.cpp": LEGACY})
        assert "has version 99" in refusal()


def test_runs_at_the_same_time_write_once_and_one_undo_takes_it_back(state_folder):
    write_files(".", extension())
    before = tree()
    command = [sys.executable, "-m", "migrator", "--apply"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert 0 in [run.wait() for run in runs]
    assert (migrate().changes, len(record_files(state_folder))) == ((), 1)
    migrate(undo=True)
    assert tree() == before


def test_each_name_of_a_hard_link_is_ported_or_kept_on_its_own():
    write_files("..", {"backup.cpp": LEGACY})
    for name in ("a.cpp", "b.cpp"):
        os.link("../backup.cpp", name)
    before = applied({})
    assert ["TORCH_CHECK" in Path(name).read_text() for name in ("a.cpp", "b.cpp")] == [True, True]
    assert Path("../backup.cpp").read_text() == LEGACY
    migrate(undo=True)
    assert tree() == before
