"""What `--apply` keeps in the user's state folder: one zip file for each extension that it changed.

The file is called `RUN-NUMBER.PLACE.STATE`. `PLACE` stands for the extension's folder, so that a
run opens no record of another project, and a damaged one is in the way only where it belongs.
"""

import json
import os
import stat
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from migrator.core.errors import MigrateError, cause_of
from migrator.core.findings import FileChange
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.paths import shown
from migrator.core.regex import lazy_regex
from migrator.engine.writer import FileAccess, create_file

VERSION = 1
MAX_RUNS = 200
MAX_BYTES = 100 << 20
_TOOL = "migrate-thc"
_MANIFEST = "manifest.json"
_NAME = lazy_regex(r"(\d+)-(\d+)\.([0-9a-f]+)\.(saving|writing|done)")
_PLACE_DEPTH = 32
_LOCK_SECONDS = 60
_PRIVATE = 0o700


@lazy_dataclass(frozen=True)
class Contents:
    root: Path
    """Holds every changed file."""
    changes: tuple[FileChange, ...]
    access: dict[Path, FileAccess]
    """For the files that were deleted or renamed, under both names."""
    new_folders: tuple[Path, ...]


class UndoRecord(NamedTuple):
    run: int
    """Grows with each `--apply`."""
    number: int
    place: str
    state: str
    """`writing` for as long as the files may be partly old and partly new."""
    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / f"{self.run}-{self.number}.{self.place}.{self.state}"

    def may_concern(self, paths: Iterable[Path]) -> bool:
        places = map(_place, paths)
        return any(self.place.startswith(p) or p.startswith(self.place) for p in places)

    def marked(self, state: str) -> "UndoRecord":
        marked = self._replace(state=state)
        self.file.rename(marked.file)
        return marked

    def discard(self) -> None:
        with suppress(OSError):
            self.file.unlink()

    def read(self) -> Contents:
        import zipfile

        try:
            with zipfile.ZipFile(self.file) as archive:
                members = {name: archive.read(name) for name in archive.namelist()}
            manifest = json.loads(members[_MANIFEST])
            if manifest["version"] > VERSION:
                raise MigrateError(
                    f"the undo record {self.file} has version {manifest['version']}, and this "
                    f"{_TOOL} reads up to version {VERSION}. Upgrade {_TOOL}, or delete that file."
                )
            return _decoded(manifest, members)
        except (MigrateError, OSError):
            raise
        except Exception as error:  # zipfile alone has five kinds for a flipped bit
            raise MigrateError(
                f"the undo record {self.file} is damaged, and no file was changed. "
                "Delete it to go on without it."
            ) from error


def state_folder() -> Path | None:
    """None for a user without a home."""
    with suppress(RuntimeError):
        if (folder := platformdirs.user_state_path(_TOOL, appauthor=False)).is_absolute():
            return folder
    return None


def records() -> list[UndoRecord]:
    """The newest first."""
    found = []
    for folder in filter(_is_own, _folders()):
        with suppress(OSError):
            names = filter(None, (_NAME.fullmatch(file.name) for file in folder.iterdir()))
            found += [UndoRecord(int(n[1]), int(n[2]), n[3], n[4], folder) for n in names]
    return sorted(found, reverse=True)


@contextmanager
def locked() -> Iterator[Path]:
    """Gives the folder for new records. With the lock held, an unfinished record has no writer."""
    import filelock

    folder = _writable_folder()
    try:
        with filelock.FileLock(folder / "lock", _LOCK_SECONDS, mode=0o600):
            yield folder
    except filelock.Timeout as error:
        raise MigrateError(f"another {_TOOL} is still writing; no file was changed") from error
    except OSError as error:
        raise MigrateError(f"cannot use {error.filename or folder}: {cause_of(error)}") from error


def save(folder: Path, extensions: Sequence[Contents]) -> list[UndoRecord]:
    """The records of a new run, in the state `writing`."""
    # A clock that was set back must not make this run look older than the last.
    run = max([time.time_ns(), *(record.run + 1 for record in records())])
    saved: list[UndoRecord] = []
    try:
        for number, contents in enumerate(extensions):
            saved.append(UndoRecord(run, number, _place(contents.root), "saving", folder))
            create_file(saved[-1].file, _encoded(contents), FileAccess(0o600, -1, -1))
            saved[-1] = saved[-1].marked("writing")
    except BaseException as error:
        for record in saved:
            record.discard()
        if not isinstance(error, OSError):
            raise
        raise MigrateError(
            f"cannot keep the old files in {folder}: {cause_of(error)}; no file was changed. "
            "Make room there, or set XDG_STATE_HOME to another folder."
        ) from error
    return saved


def prune() -> None:
    """Drops the oldest runs, but never the newest."""
    total = 0
    for newer, (_, group) in enumerate(groupby(records(), lambda record: record.run)):
        run = list(group)
        with suppress(OSError):
            total += sum(record.file.stat().st_size for record in run)
        for record in run:
            if record.state == "saving" or newer >= MAX_RUNS or (newer and total > MAX_BYTES):
                record.discard()


def _place(path: Path) -> str:
    """A folder's is the start of those of all below it."""
    parts = path.parts[:_PLACE_DEPTH]
    return "".join(f"{zlib.crc32(os.fsencode(part)) & 0xFFFFFF:06x}" for part in parts)


def _folders() -> Iterator[Path]:
    if folder := state_folder():
        yield folder
    # A container's user often has no home, or one that is read-only.
    with suppress(OSError):
        yield Path(tempfile.gettempdir(), f"{_TOOL}-{_user()}")


def _writable_folder() -> Path:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(_PRIVATE, parents=True, exist_ok=True)
            if _is_own(folder) and os.access(folder, os.W_OK | os.X_OK):
                folder.chmod(_PRIVATE)
                return folder
    raise MigrateError(
        "there is no folder to keep the old files in; no file was changed. "
        "Set XDG_STATE_HOME to one that you can write."
    )


def _user() -> int:
    return os.geteuid() if hasattr(os, "geteuid") else 0


def _is_own(folder: Path) -> bool:
    """A record says which files to write, so nobody else may supply one."""
    try:
        target = folder.stat()
        return stat.S_ISDIR(target.st_mode) and target.st_uid == folder.lstat().st_uid == _user()
    except OSError:
        return False


def _encoded(contents: Contents) -> bytes:
    import io
    import zipfile

    def name(path: Path) -> str:
        return path.relative_to(contents.root).as_posix()

    buffer, files = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for change in contents.changes:
            member = os.fsencode(name(change.location)).decode(errors="backslashreplace")
            entry: dict[str, object] = {"path": name(change.location)}
            for side, data in (("before", change.before), ("after", change.after)):
                if data is not None:
                    entry[side] = f"{side}/{member}"
                    archive.writestr(f"{side}/{member}", data)
            if change.moved_from:
                entry["moved_from"] = name(change.moved_from.location)
            files.append(entry | {"access": contents.access.get(change.location)})
        manifest = {"version": VERSION, "root": str(contents.root), "files": files}
        manifest["new_folders"] = list(map(name, contents.new_folders))
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))
    return buffer.getvalue()


def _decoded(manifest: dict[str, Any], members: dict[str, bytes]) -> Contents:
    root = Path(manifest["root"])
    entries = {entry["path"]: entry for entry in manifest["files"]}

    def change(entry: dict[str, Any]) -> FileChange:
        before, after = (members[entry[s]] if s in entry else None for s in ("before", "after"))
        origin = change(entries[entry["moved_from"]]) if "moved_from" in entry else None
        return FileChange(shown(root / entry["path"]), root / entry["path"], before, after, origin)

    return Contents(
        root,
        tuple(map(change, entries.values())),
        {root / name: FileAccess(*e["access"]) for name, e in entries.items() if e["access"]},
        tuple(root / name for name in manifest["new_folders"]),
    )
