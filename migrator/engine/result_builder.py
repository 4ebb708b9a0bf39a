"""From the planner's records to the public result, with positions in the files on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from migrator.catalogue.entries import Rule, Scope
from migrator.core.findings import ExtensionFiles, FileChange, Finding, LeftAlone, Related
from migrator.core.fixes import Note
from migrator.core.paths import shown
from migrator.engine.build_commands import build_commands
from migrator.engine.provenance import provenances
from migrator.engine.reasons import reasons_by_file
from migrator.engine.records import Plan, Record
from migrator.engine.result import Result
from migrator.engine.workspace import Place
from migrator.program.discovery import Discovery
from migrator.sources.source import Source
from migrator.syntax.scripts import Language

_Entry = TypeVar("_Entry", Finding, LeftAlone)


def build_result(
    plan: Plan, found: Discovery, rules: Sequence[Rule], *, applied: bool, python: str | None = None
) -> Result:
    by_name = {rule.name: rule for rule in rules}
    disks = _Disk(plan, applied=False), _Disk(plan, applied=True)
    findings = _distinct(
        (record for record in plan.records if not record.match.kept),
        lambda disk, record: disk.finding(record, by_name[record.match.rule]),
        disks,
        applied=applied,
    )
    findings += _about_whole_files(plan, by_name)
    kept = (record for record in plan.records if record.match.kept)
    left_alone = _distinct(kept, _Disk.left_alone, disks, applied=applied)
    left_alone += [
        LeftAlone(shown(path), 0, reason) for path, reason in plan.workspace.skipped.items()
    ]
    reasons = reasons_by_file(plan, by_name)
    changes = tuple(replace(c, reasons=reasons.get(c.location, ())) for c in _changes(plan))
    fixes = (record.match.fix for record in plan.records if record.planned)
    return Result(
        findings=tuple(sorted(findings, key=in_reading_order)),
        changes=changes,
        left_alone=tuple(sorted(left_alone, key=lambda x: (x.path, x.line, x.reason))),
        applied=applied,
        files_checked=len(found.selected),
        build_commands=build_commands(plan, changes, found.folders, python),
        errors=tuple(plan.errors.values()),
        extensions=tuple(_extensions(plan, changes)),
        advice=tuple(sorted({line for fix in fixes if fix for line in fix.advice})),
        # A hook names files, and has no use for it.
        written_for=tuple(provenances(plan)) if found.folders else (),
    )


class _Disk:
    """The files as the user will find them when the run ends."""

    def __init__(self, plan: Plan, *, applied: bool) -> None:
        self._workspace = plan.workspace
        self._applied = applied
        self._project = plan.as_read

    def finding(self, record: Record, rule: Rule) -> Finding:
        match = record.match
        source, start = self._locate(Place(match.path, match.span.start), record.version)
        _, end = self._locate(Place(match.path, match.span.end), record.version, is_end=True)
        return Finding(
            rule.name,
            rule.severity,
            shown(source.path),
            *start,
            *max(start, end),
            message=match.message,
            help=match.help or rule.help,
            fix=None if match.fix is None else "safe" if match.fix.safe else "unsafe",
            applied=record.planned and self._applied,
            related=tuple(self._related(note, record.version) for note in match.notes),
            planned=record.planned,
            source_line=source.line(start[0]),
            in_extension=self._is_in_extension(match.path),
        )

    def _is_in_extension(self, path: Path) -> bool:
        script = self._project.scripts.get(path) if self._project else None
        if not self._project or not script or script.language is not Language.PYTHON:
            return True
        from migrator.program.python.repository import Repository

        return not Repository.around(self._project, script).is_apart_from_extension(script)

    def left_alone(self, record: Record) -> LeftAlone:
        match = record.match
        source, (line, _) = self._locate(Place(match.path, match.span.start), record.version)
        return LeftAlone(shown(source.path), line, match.message)

    def _related(self, note: Note, version: int) -> Related:
        source, (line, _) = self._locate(Place(note.path, note.offset), version)
        return Related(shown(source.path), line, note.message)

    def _locate(
        self, place: Place, version: int, *, is_end: bool = False
    ) -> tuple[Source, tuple[int, int]]:
        files = self._workspace
        old = files.to_original(place, version, is_end=is_end)
        new = files.to_current(place, version, is_end=is_end)
        # A deleted file has only its past, and a new one only its future.
        if new.path in files.documents and (self._applied or old.path not in files.originals):
            source, offset = files.documents[new.path].source, new.offset
        else:
            source, offset = files.originals[old.path], old.offset
        return source, source.position(offset)


def _distinct(
    records: Iterable[Record],
    entry_for: Callable[[_Disk, Record], _Entry],
    disks: tuple[_Disk, _Disk],
    *,
    applied: bool,
) -> list[_Entry]:
    """As many with `applied` as without, though a fix may merge two places or split one."""
    before, after = disks
    entries: dict[object, _Entry] = {}
    for record in records:
        old = entry_for(before, record)
        if record.planned:
            entries.setdefault(old, entry_for(after, record) if applied else old)
        else:
            new = entry_for(after, record)
            entries[old, new] = new if applied else old
    return list(entries.values())


def _about_whole_files(plan: Plan, rules: dict[str, Rule]) -> Iterator[Finding]:
    def finding(rule: Rule, path: Path, line: int, message: str) -> Finding:
        place = (shown(path), line, 1, line, 1)
        return Finding(rule.name, rule.severity, *place, message, rule.help, None, applied=False)

    for rule in (rule for rule in rules.values() if rule.scope is Scope.UNREAD_FILE):
        for path, reason in plan.workspace.unreadable.items():
            yield finding(rule, path, 1, f"not examined: {reason}")


def _changes(plan: Plan) -> Iterator[FileChange]:
    files = plan.workspace
    gone = {
        path: FileChange(shown(path), path, original.data, None)
        for path, original in sorted(files.originals.items())
        if path not in files.documents
    }
    for path, document in sorted(files.documents.items()):
        original = files.originals.get(path)
        if original is None:
            origin = gone.get(files.to_original(Place(path, 0), files.version).path)
            if not files.is_on_disk(path):
                yield FileChange(shown(path), path, None, document.source.data, origin)
        elif original.raw != document.source.raw:
            yield FileChange(shown(path), path, original.data, document.source.data)
    yield from gone.values()


def _extensions(plan: Plan, changes: Sequence[FileChange]) -> Iterator[ExtensionFiles]:
    files = plan.workspace
    by_root: dict[Path, list[Path]] = {}
    for path in sorted(files.selected | {change.location for change in changes}):
        by_root.setdefault(files.extensions[path].root, []).append(path)
    for root, paths in sorted(by_root.items()):
        script = next(filter(None, (files.extensions[path].script for path in paths)), None)
        yield ExtensionFiles(
            shown(root), shown(script) if script else None, tuple(map(shown, paths))
        )


def in_reading_order(finding: Finding) -> tuple[str, int, int, str, str, str, bool]:
    place = (finding.path, finding.line, finding.column)
    return *place, finding.rule, finding.message, finding.help, finding.planned
