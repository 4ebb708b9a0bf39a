"""Writes a set of changes: all of them, or none."""

import os
import signal
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from migrator.core.errors import MigrateError, cause_of
from migrator.core.findings import FileChange
from migrator.core.paths import real_path
from migrator.core.signals import on_stop_signal

_HIDDEN = ".migrate-thc-"


class PartlyWritten(MigrateError):
    """A write failed, and so did putting the files back."""


class FileAccess(NamedTuple):
    mode: int
    user: int
    group: int

    @classmethod
    def of(cls, path: Path) -> "FileAccess":
        status = path.stat()
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)


def write(
    changes: Sequence[FileChange],
    *,
    label: str = "",
    access: Mapping[Path, FileAccess] | None = None,
) -> None:
    """Raises `MigrateError`, with every file as it was, if any change cannot be written.

    `label` is for `remove_leftovers`. `access` is for new files, which else follow the umask.
    """
    swaps = [_Swap(change, label, (access or {}).get(change.location)) for change in changes]
    with signals_held() as received:
        try:
            # Whatever is likely to fail does so in the first pass, before any target is touched.
            for step in (_Swap.stage, _Swap.commit):
                for swap in swaps:
                    try:
                        step(swap)
                    except OSError as error:
                        raise swap.failure(cause_of(error)) from error
                    if received:
                        raise MigrateError("interrupted")
        except BaseException as error:
            stuck = [swap for swap in reversed(swaps) if not swap.undo()]
            if stuck:
                cause = str(error) or "interrupted"
                raise PartlyWritten("; ".join([cause, *map(_Swap.rescue_note, stuck)])) from error
            if isinstance(error, MigrateError):
                raise MigrateError(f"{error}; no file was changed") from error
            raise
        finally:
            for swap in reversed(swaps):
                swap.clean_up()


def remove_leftovers(folder: Path, label: str) -> None:
    """The temporary files of a write that was killed."""
    for path in folder.glob(f"{_HIDDEN}{label}-*"):
        path.unlink()


class _Swap:
    """One target, with its new content and its old content waiting beside it."""

    def __init__(self, change: FileChange, label: str, access: FileAccess | None) -> None:
        self._change = change
        self._access = access
        is_new = change.before is None
        self._target = change.location if is_new else real_path(change.location)
        # Not derived from the target's name, which may already be as long as a name can be.
        stem = f"{_HIDDEN}{label}-{os.urandom(8).hex()}"
        self._new = self._target.with_name(f"{stem}.new")
        self._old = self._target.with_name(f"{stem}.old")
        self._temporary = [self._new, self._old]
        self._touched = False
        self._new_folders: list[Path] = []

    def stage(self) -> None:
        self._check()
        if self._change.before is None:
            for folder in reversed([f for f in self._target.parents if not os.path.lexists(f)]):
                folder.mkdir()
                self._new_folders.append(folder)
            origin = self._change.moved_from
            like = self._access or (FileAccess.of(origin.location) if origin else None)
            create_file(self._new, self._change.after or b"", like=like)
            return
        access = FileAccess.of(self._target)
        if self._change.after is not None:
            create_file(self._new, self._change.after, like=access)
        try:
            # A link lets an undo bring back the very same file, with its times and owner.
            os.link(self._target, self._old)
        except OSError:
            create_file(self._old, self._change.before, like=access)

    def commit(self) -> None:
        self._check()
        if self._change.before is None:
            # Claims the name, since a rename would overwrite a file that has just appeared.
            self._target.touch(exist_ok=False)
        self._touched = True
        if self._change.after is None:
            self._target.unlink()
        else:
            self._new.replace(self._target)

    def undo(self) -> bool:
        """Whether the target is as it was."""
        if not self._touched:
            return True
        try:
            if self._change.before is None:
                self._target.unlink(missing_ok=True)
            elif not self._new.exists():
                self._old.replace(self._target)
        except OSError:
            self._temporary.remove(self._old)
            return False
        return True

    def clean_up(self) -> None:
        for path in self._temporary:
            with suppress(OSError):
                path.unlink()
        for folder in reversed(self._new_folders):
            # Fails, as it should, wherever the new file has stayed.
            with suppress(OSError):
                folder.rmdir()

    def failure(self, cause: str) -> MigrateError:
        return MigrateError(f"cannot write {self._change.path}: {cause}")

    def rescue_note(self) -> str:
        if self._change.before is None:
            return f"the new file {self._change.path} could not be removed"
        return f"{self._change.path} could not be restored, and its original is in {self._old}"

    def _check(self) -> None:
        if self._change.before is None:
            if os.path.lexists(self._target):
                raise self.failure("it already exists")
        elif self._target.read_bytes() != self._change.before:
            raise self.failure("it has changed since it was read")


def create_file(path: Path, data: bytes, like: FileAccess | None) -> None:
    # A private source must not be readable by others even for a moment.
    mode = 0o666 if like is None else 0o600
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    if like is None:
        return
    if hasattr(os, "chown"):
        # One at a time: a user who cannot give a file away may still keep its group.
        for owner in ((-1, like.group), (like.user, -1)):
            with suppress(OSError):
                os.chown(path, *owner)
    path.chmod(like.mode)


@contextmanager
def signals_held() -> Iterator[list[int]]:
    """Collects requests to stop and delivers them at the end, so that none cuts an undo short."""
    received: list[int] = []
    try:
        with on_stop_signal(lambda number, _: received.append(number)):
            yield received
    finally:
        if received:
            signal.raise_signal(received[0])
