import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from migrator import FileChange
from migrator.program.surroundings import project_around
from migrator.verify.mirror import Mirror
from tests.support.migration import write_files
from tests.verify.projects import snapshot


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def copied(project, changes=(), **options):
    mirror = Mirror(project.parent / "scratch", [project], **options)
    mirror.fill(changes)
    return mirror.copy_of(project)


def test_what_an_old_build_left_is_not_copied(project):
    stale = ["a.cu.o", "_C.so", "lib_ops.cpython-36m.so", "build/lib.linux-x86_64-3.6/a.py"]
    needed = ["a.cu", "build/config.h", "vendor/libctc.so"]
    write_files(project, dict.fromkeys(stale + needed, ""))
    copy = copied(project)
    assert [name for name in stale + needed if (copy / name).exists()] == needed


def test_data_is_there_only_for_a_command_which_cannot_overwrite_it(project, tmp_path):
    data = ["cat.jpg", "teapot.obj", "set/labels.npy"]
    write_files(project, dict.fromkeys(data[:2], "mine"))
    write_files(tmp_path, {"outside/labels.npy": "mine"})
    (project / "set").symlink_to(tmp_path / "outside")
    copy = copied(project)
    assert [name for name in data if (copy / name).exists()] == []
    shutil.rmtree(tmp_path / "scratch")
    copy = copied(project, with_data=True)
    for name in data:
        assert (copy / name).read_text() == "mine"
        (copy / name).write_text("output")
        assert (project / name).read_text() == "mine"


def test_data_beyond_the_bound_is_named_and_cannot_be_overwritten(project, monkeypatch):
    monkeypatch.setattr("migrator.verify.mirror._MAX_COPIED_DATA_BYTES", 6)
    images = {f"set/{number}.jpg": "ab" for number in range(3)}
    write_files(project, {"weights/small.pth": "small", "last.pth": "trained for weeks", **images})
    before = snapshot(project)
    mirror = Mirror(project.parent / "scratch", [project], with_data=True)
    mirror.fill(())
    copy = mirror.copy_of(project)
    assert [path.name for path in copy.rglob("*.*")] == ["small.pth"]
    assert re.search(r"set/0\.jpg.* 2 more.*MIGRATE_THC_LINK_DATA", mirror.note)
    (copy / "last.pth").write_text("trained for one step")
    assert snapshot(project) == before


def test_data_of_an_unknown_kind_is_bounded_too(project, monkeypatch):
    monkeypatch.setattr("migrator.verify.mirror._MAX_COPIED_DATA_BYTES", 1 << 20)
    clouds = {f"scans/{number}.bin": "x" * 400_000 for number in range(4)}
    write_files(project, {"table.inc.in": "x" * 400_000, "version.txt": "1", **clouds})
    names = {path.name for path in copied(project).rglob("*.*")}
    assert names == {"table.inc.in", "version.txt", "0.bin"}


def test_data_beyond_the_bound_is_linked_on_request_and_not_edited(project, monkeypatch):
    monkeypatch.setenv("MIGRATE_THC_LINK_DATA", "1")
    monkeypatch.setattr("migrator.verify.mirror._MAX_COPIED_DATA_BYTES", 3)
    write_files(project, {"weights.pth": "large", "edited.npy": "large"})
    change = FileChange("edited.npy", project / "edited.npy", b"large", b"new")
    copy = copied(project, [change], with_data=True)
    assert (copy / "weights.pth").readlink() == project / "weights.pth"
    assert [(top / "edited.npy").read_text() for top in (project, copy)] == ["large", "new"]


@pytest.mark.parametrize(
    "command",
    [
        "python {copy}/test.py --data {own}/data --out={own}/new.py",
        "cd '{copy}' && pytest {copy}/tests/ {copy}/test.py::test_one",
        "{own}/env/bin/python {own}2/test.py /other{own}/test.py",
    ],
)
def test_a_command_runs_the_copy_of_a_script_that_it_names_in_full(project, command):
    write_files(project, dict.fromkeys(["test.py", "tests/a.py", "data/a.jpg"], ""))
    mirror = Mirror(project.parent / "scratch", [project], with_data=True)
    mirror.fill(())
    given = command.format(own=project, copy=project)
    assert mirror.redirected(given) == command.format(own=project, copy=mirror.copy_of(project))


def git(folder, *arguments):
    settings = ["user.name=a", "user.email=a@example.org", "protocol.file.allow=always"]
    command = ["git", *(word for each in settings for word in ("-c", each)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("kind", [("clone", "."), ("worktree", "add")], ids=["clone", "worktree"])
def test_git_answers_in_the_copy_and_writes_only_there(project, tmp_path, kind):
    for name in ("part", "origin"):
        write_files(tmp_path, {f"{name}/a.h": name})
        git(tmp_path / name, "init")
        if name == "origin":
            git(tmp_path / name, "submodule", "add", tmp_path / "part")
        git(tmp_path / name, "add", ".")
        git(tmp_path / name, "commit", "-m", name)
        git(tmp_path / name, "tag", f"{name}-1")
    git(tmp_path / "origin", *kind, project)
    git(project, "submodule", "update", "--init")
    before = snapshot(tmp_path)

    copy = copied(project)

    git(copy, "submodule", "update", "--init")
    assert git(copy, "describe", "--tags", "--dirty") == "origin-1\n"
    assert git(copy / "part", "describe", "--tags", "--dirty") == "part-1\n"
    for folder in (copy / "part", copy):
        (folder / "a.h").write_text("edited")
        git(folder, "commit", "-am", "edit")
    shutil.rmtree(tmp_path / "scratch")
    assert snapshot(tmp_path) == before


def test_nothing_is_written_through_a_link(project, tmp_path):
    write_files(tmp_path, {"project/a.h": "mine", "outside/b.h": "mine", "outside/c/d.h": "mine"})
    links = {"in.h": "project/a.h", "out.h": "outside/b.h", "c": "outside/c", "new": "outside/new"}
    for name, target in (links | {"loop": "project/loop", "up": "."}).items():
        (project / name).symlink_to(tmp_path / target)
    before = snapshot(project) | snapshot(tmp_path / "outside")
    copy = copied(project)
    assert {(copy / name).read_text() for name in ("in.h", "out.h", "c/d.h")} == {"mine"}
    for name in ("in.h", "out.h", "c/d.h", "c/e.o", "new", "up/project/f"):
        (copy / name).write_text("built")
    assert snapshot(project) | snapshot(tmp_path / "outside") == before


def test_files_are_edited_created_renamed_and_deleted(project):
    write_files(project, {"edit.h": "old", "a.c": "old", "make.sh": "old"})
    (project / "edit.h").chmod(0o444)
    (project / "link.h").symlink_to("edit.h")

    def change(name, before, after):
        return FileChange(name, project / name, before, after)

    gone = change("a.c", b"old", None)
    changes = [change("edit.h", b"old", b"new"), change("_ext/init.py", None, b"new")]
    changes += [replace(change("a.cpp", None, b"new"), moved_from=gone), gone]
    copy = copied(project, [*changes, change("make.sh", b"old", None)])
    files = {str(p.relative_to(copy)): data for p, data in snapshot(copy).items() if data}
    assert files == dict.fromkeys(["edit.h", "link.h", "_ext/init.py", "a.cpp"], b"new")


@pytest.mark.parametrize("mark", [".git/HEAD", "LICENSE"])
def test_the_project_is_more_than_the_folder_of_the_script(project, mark):
    write_files(project, {mark: "", "ops/nms/setup.py": ""})
    assert project_around(project / "ops/nms/setup.py") == project
