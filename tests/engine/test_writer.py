import errno
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from migrator import FileChange, MigrateError
from migrator.engine.writer import write

ORIGINAL = {"a.cpp": b"old a", "b.cpp": b"old b"}
WRITTEN = {"a.cpp": b"new a", "helper.h": b"helper", "b.cpp": b"new b"}


@pytest.fixture
def changes(tmp_path):
    for name, data in ORIGINAL.items():
        (tmp_path / name).write_bytes(data)
    return [FileChange(n, tmp_path / n, ORIGINAL.get(n), after) for n, after in WRITTEN.items()]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def after_rename(monkeypatch, name, action):
    """Calls `action` after each rename onto `name`."""
    real = Path.replace

    def replace(source, target):
        real(source, target)
        if target.name == name:
            action()

    monkeypatch.setattr(Path, "replace", replace)


def refuse_rename(monkeypatch, is_refused):
    real = Path.replace

    def replace(source, target):
        if is_refused(source, target):
            raise OSError(errno.EIO, "Input/output error")
        real(source, target)

    monkeypatch.setattr(Path, "replace", replace)


@pytest.fixture(params=["links", "no links"])
def file_system(request, monkeypatch):
    def link(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    if request.param == "no links":
        monkeypatch.setattr(os, "link", link)


def test_writes_everything_and_leaves_nothing_else(tmp_path, changes, file_system):
    write(changes)
    assert contents(tmp_path) == WRITTEN


def test_works_outside_the_main_thread(tmp_path, changes):
    with ThreadPoolExecutor() as pool:
        pool.submit(write, changes).result()
    assert contents(tmp_path) == WRITTEN


def test_keeps_modes_and_gives_new_files_the_umask(tmp_path, changes):
    (tmp_path / "a.cpp").chmod(0o755)
    (tmp_path / "b.cpp").chmod(0o444)
    previous = os.umask(0o027)
    try:
        write(changes)
    finally:
        os.umask(previous)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {"a.cpp": 0o755, "b.cpp": 0o444, "helper.h": 0o640}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_keeps_the_owner(tmp_path, changes):
    os.chown(tmp_path / "a.cpp", 1234, 5678)
    write(changes)
    status = (tmp_path / "a.cpp").stat()
    assert (status.st_uid, status.st_gid) == (1234, 5678)


def test_a_written_file_is_newer_so_that_it_gets_rebuilt(tmp_path, changes):
    os.utime(tmp_path / "a.cpp", (1, 1))
    write(changes)
    assert (tmp_path / "a.cpp").stat().st_mtime > 1


def test_writes_through_a_link(tmp_path, changes):
    link = tmp_path / "link.cpp"
    link.symlink_to("a.cpp")
    write([FileChange("link.cpp", link, b"old a", b"new a")])
    assert link.is_symlink()
    assert (tmp_path / "a.cpp").read_bytes() == b"new a"


def test_a_name_of_the_greatest_length(tmp_path):
    name = "x" * 251 + ".cpp"
    write([FileChange(name, tmp_path / name, None, b"x")])
    assert contents(tmp_path) == {name: b"x"}


@pytest.mark.parametrize(
    ("name", "cause"), [("b.cpp", "it has changed since"), ("helper.h", "it already exists")]
)
@pytest.mark.parametrize("when", ["before", "during"])
def test_never_overwrites_the_work_of_others(tmp_path, changes, monkeypatch, name, cause, when):
    def edit():
        (tmp_path / name).write_bytes(b"theirs")

    if when == "before":
        edit()
    else:
        after_rename(monkeypatch, "a.cpp", edit)
    with pytest.raises(MigrateError, match=f"cannot write {name}: {cause}.*no file was changed"):
        write(changes)
    assert contents(tmp_path) == {**ORIGINAL, name: b"theirs"}


def test_a_broken_link_counts_as_existing(tmp_path, changes):
    (tmp_path / "helper.h").symlink_to("elsewhere.h")
    with pytest.raises(MigrateError, match="already exists"):
        write(changes)
    assert not (tmp_path / "elsewhere.h").exists()


def test_a_deleted_file_is_not_brought_back(tmp_path, changes):
    (tmp_path / "b.cpp").unlink()
    with pytest.raises(MigrateError, match=r"b\.cpp: no such file"):
        write(changes)
    assert contents(tmp_path) == {"a.cpp": b"old a"}


def test_a_full_disk(tmp_path, changes, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(MigrateError, match=r"a\.cpp: no space left"):
        write(changes)
    assert contents(tmp_path) == ORIGINAL


@pytest.mark.parametrize("name", WRITTEN)
def test_a_failed_rename_undoes_the_others(tmp_path, changes, monkeypatch, file_system, name):
    (tmp_path / "a.cpp").chmod(0o751)
    refuse_rename(monkeypatch, lambda _, target: target.name == name)
    with pytest.raises(MigrateError, match=f"{name}: input/output error; no file was changed"):
        write(changes)
    assert contents(tmp_path) == ORIGINAL
    assert stat.S_IMODE((tmp_path / "a.cpp").stat().st_mode) == 0o751


@pytest.mark.parametrize("name", WRITTEN)
def test_ctrl_c_undoes_everything_even_if_pressed_again(tmp_path, changes, monkeypatch, name):
    # A test run started in the background inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    after_rename(monkeypatch, name, lambda: signal.raise_signal(signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            write(changes)
    finally:
        assert signal.signal(signal.SIGINT, inherited) is signal.default_int_handler
    assert contents(tmp_path) == ORIGINAL


def test_a_failed_undo_keeps_the_original_and_says_where(tmp_path, changes, monkeypatch):
    refuse_rename(monkeypatch, lambda old, new: new.name == "b.cpp" or old.suffix == ".old")
    with pytest.raises(MigrateError, match=r"a\.cpp could not be restored") as raised:
        write(changes)
    assert Path(str(raised.value).rpartition(" is in ")[2]).read_bytes() == b"old a"
