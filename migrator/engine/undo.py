"""Writes changes so that they can be taken back: on request, or after a run that was killed."""

import os
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, takewhile
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.findings import FileChange
from migrator.core.grouping import group_by
from migrator.core.paths import folder_of, real_path, shown
from migrator.core.wording import first_few
from migrator.engine.result import Result
from migrator.engine.undo_records import (
    Contents,
    UndoRecord,
    locked,
    prune,
    records,
    save,
    state_folder,
)
from migrator.engine.writer import FileAccess, PartlyWritten, remove_leftovers, signals_held, write
from migrator.sources.ignores import repository_root

OnNote = Callable[[str], None]
_Run = dict[UndoRecord, Contents]


def write_with_record(result: Result, on_note: OnNote) -> None:
    if not result.changes:
        return
    with locked() as folder:
        saved = save(folder, list(_by_extension(result)))
        with signals_held():
            try:
                write(result.changes, label=str(saved[0].run))
            except PartlyWritten:
                raise
            except BaseException:
                _discard(saved)
                raise
            _mark_done(saved)
        prune()
    if folder != state_folder():
        on_note(f"cannot write to the state folder, so the old files are kept in {folder}")


def recover(paths: Sequence[Path], on_note: OnNote) -> list[FileChange] | None:
    """Ends the writes that were cut short in these projects.

    If it rolls back one under `paths`, it gives the changes that this took.
    """
    real = [real_path(path) for path in paths]
    tops = [repository_root(folder) or folder for folder in map(folder_of, real)]
    if not any(record.state == "writing" and record.may_concern(tops) for record in records()):
        return None
    rolled_back = None
    with locked():
        for unfinished in _runs("writing", tops, whole=True):
            changes = _end(unfinished, on_note)
            if changes is not None and any(_is_under(c, real) for c in _changes(unfinished)):
                rolled_back = [*(rolled_back or ()), *changes]
    return rolled_back


def take_back(named: Sequence[Path], on_note: OnNote) -> Result:
    paths = [real_path(path) for path in named]
    # Whether it was an --apply or an --undo that was killed, rolling it back is what is asked for.
    changes = recover(paths, on_note)
    if changes is None:
        changes = _undo_last(paths, on_note)
    return Result((), tuple(changes), (), applied=True, files_checked=0, rules={}, undone=True)


def changes_to_originals(paths: Sequence[Path]) -> list[FileChange]:
    """What leads from the files on disk to those before every --apply that they still show."""
    originals: dict[Path, FileChange] = {}
    for run in _runs_under(paths):
        now = {
            change: originals[change.location].after
            if change.location in originals
            else _content(change)
            for change in _changes(run)
        }
        shown_by = [c for c in now if now[c] == c.after or _builds_on_port(c, now[c])]
        # A file that is absent shows nothing: another project may be in that folder by now.
        if any(change.after is not None for change in shown_by):
            for change in shown_by:
                on_disk = _content(change)
                before = on_disk if isinstance(on_disk, bytes) else None
                originals[change.location] = FileChange(
                    change.path, change.location, before, change.before
                )
    return list(originals.values())


def _undo_last(paths: Sequence[Path], on_note: OnNote) -> list[FileChange]:
    nothing = MigrateError(
        f"nothing to undo: there is no record of an --apply under {', '.join(map(shown, paths))}"
    )
    if not any(record.may_concern(paths) for record in records()):
        raise nothing
    with locked():
        run = next(_runs_under(paths), None)
        if run is None:
            raise nothing
        _check_whole(run, paths)
        _check_unedited(run)
        with signals_held():
            run = {record.marked("writing"): contents for record, contents in run.items()}
            try:
                changes = _roll_back(run)
            except PartlyWritten:
                raise
            except BaseException:
                _mark_done(run)
                raise
        with suppress(MigrateError):
            if next(_runs_under(paths), None):
                on_note("run --undo again to take back the --apply before this one")
    return changes


def _by_extension(result: Result) -> Iterator[Contents]:
    """Nested extensions go together, since one fix may span them."""
    folders = {path: Path(e.folder).resolve() for e in result.extensions for path in e.paths}
    roots = {
        change: Path(os.path.commonpath([folders[change.path], change.location.parent]))
        for change in result.changes
    }
    all_roots = set(roots.values())
    outermost = {root: min(all_roots.intersection([root, *root.parents])) for root in all_roots}
    for root, changes in group_by(roots, lambda change: outermost[roots[change]]).items():
        access = {}
        for change in changes:
            if change.after is None or change.moved_from:
                # If it is gone, the writer will say so.
                with suppress(OSError):
                    access[change.location] = FileAccess.of((change.moved_from or change).location)
        above = {folder for change in changes for folder in change.location.parents}
        new_folders = sorted(folder for folder in above if not os.path.lexists(folder))
        yield Contents(root, tuple(changes), access, tuple(new_folders))


def _runs(state: str, paths: Sequence[Path], *, whole: bool = False) -> Iterator[_Run]:
    """The newest first. `whole` adds the other extensions that the same run wrote."""
    for _, group in groupby((r for r in records() if r.state == state), lambda r: r.run):
        listed = list(group)
        if near := [record for record in listed if record.may_concern(paths)]:
            yield {record: record.read() for record in (listed if whole else near)}


def _runs_under(paths: Sequence[Path]) -> Iterator[_Run]:
    for run in _runs("done", paths):
        if under := {r: c for r, c in run.items() if any(_is_under(x, paths) for x in c.changes)}:
            yield under


def _check_whole(run: _Run, paths: Sequence[Path]) -> None:
    """What stays ported must not depend on what is taken back."""
    roots = [contents.root for contents in run.values()]
    advice = f"Run `migrate-thc {shlex.join(sorted(map(shown, roots)))} --undo`."
    if outside := [change for change in _changes(run) if not _is_under(change, paths)]:
        raise MigrateError(
            "cannot undo only a part of an extension: "
            f"that --apply also changed {_listed(outside, limit=3)}. {advice}"
        )
    headers = (c.location for c in _changes(run) if c.before is None and c.location.suffix == ".h")
    names = [os.fsencode(header.name) for header in headers]
    for later in takewhile(lambda other: _label(other) != _label(run), _runs("done", roots)):
        if users := [c for c in _changes(later) if any(n in (c.after or b"") for n in names)]:
            raise MigrateError(
                f"cannot undo: a later --apply made {_listed(users, limit=3)} "
                f"include a header that this one created. {advice}"
            )


def _check_unedited(run: _Run) -> None:
    if edited := [change for change in _changes(run) if _is_edited(change)]:
        archives = (str(r.file) for r, kept in run.items() if set(edited) & set(kept.changes))
        raise MigrateError(
            f"cannot undo, since that would lose later edits to {_listed(edited)}; no file was "
            f"changed. The old files are in the zip archive {', '.join(archives)}."
        )


def _end(run: _Run, on_note: OnNote) -> list[FileChange] | None:
    """Rolls back, unless all was written or the user has built on what was. None if it finishes."""
    if not any(contents.root.is_dir() for contents in run.values()):
        _discard(run)
        return None
    recorded = _changes(run)
    for change in recorded:
        remove_leftovers(change.location.parent, _label(run))
        # The writer claims a free name with an empty file.
        if {change.before, change.after}.isdisjoint([b""]) and _content(change) == b"":
            if change.before is None or change.after is None:
                change.location.unlink()
    edited = [change for change in recorded if _is_edited(change)]
    unwritten = [change for change in recorded if _content(change) == change.before]
    changes = None
    if unwritten and not any(_builds_on_port(c, _content(c)) for c in edited):
        changes = _roll_back(run)
    else:
        write(unwritten, label=_label(run), access=_access(run))
        _mark_done(run)
    where = ", ".join(sorted(shown(contents.root) for contents in run.values()))
    outcome = "finished" if changes is None else "rolled back"
    kept = f"; it kept the later edits to {_listed(edited)}" if edited else ""
    on_note(
        f"a run was cut short while it wrote to {where}, and this one {outcome} its --apply{kept}"
    )
    return changes


def _roll_back(run: _Run) -> list[FileChange]:
    """Restores the files that are as the run wrote them."""
    written = [change for change in _changes(run) if _content(change) == change.after]
    opposites = {c.location: FileChange(c.path, c.location, c.after, c.before) for c in written}
    for change in written:
        if change.moved_from and (old := opposites.get(change.moved_from.location)):
            opposites[old.location] = replace(old, moved_from=opposites[change.location])
    changes = sorted(opposites.values(), key=lambda change: (change.after is None, change.location))
    write(changes, label=_label(run), access=_access(run))
    for contents in run.values():
        for folder in reversed(contents.new_folders):
            # One that holds anything else, such as a built binary, stays.
            with suppress(OSError):
                folder.rmdir()
    _discard(run)
    return changes


def _content(change: FileChange) -> bytes | Path | None:
    """None if the file is absent, and its path if something other than a file is there."""
    path = change.location
    if os.path.realpath(path) != str(path):
        return path
    if not os.path.lexists(path):
        return None
    return path.read_bytes() if path.is_file() else path


def _is_edited(change: FileChange) -> bool:
    return _content(change) not in (change.before, change.after)


def _builds_on_port(change: FileChange, content: bytes | Path | None) -> bool:
    """Whether an edited file has more of the lines that were added than of those removed."""
    now, old, new = (
        set(data.splitlines()) if isinstance(data, bytes) else set()
        for data in (content, change.before, change.after)
    )
    return bool(now) and len(now & (new - old)) + len((old - new) - now) > len(old ^ new) / 2


def _is_under(change: FileChange, paths: Sequence[Path]) -> bool:
    return any(map(change.location.is_relative_to, paths))


def _changes(run: _Run) -> list[FileChange]:
    return [change for contents in run.values() for change in contents.changes]


def _access(run: _Run) -> dict[Path, FileAccess]:
    return {path: kept for contents in run.values() for path, kept in contents.access.items()}


def _label(run: _Run) -> str:
    return str(next(iter(run)).run)


def _mark_done(run: Iterable[UndoRecord]) -> None:
    for record in run:
        # The next run will find the files whole, and try again.
        with suppress(OSError):
            record.marked("done")


def _discard(run: Iterable[UndoRecord]) -> None:
    for record in run:
        record.discard()


def _listed(changes: Collection[FileChange], limit: int | None = None) -> str:
    return first_few(sorted(change.path for change in changes), limit)
