"""From the planner's records to the public result, with positions in the files on disk."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.engine.catalogue import Rule
from migrator.engine.planner import Plan, Record
from migrator.fixes import Note
from migrator.model import FileChange, Finding, LeftAlone, Related, Result
from migrator.sources.discovery import Discovery, shown
from migrator.sources.extensions import Extension
from migrator.sources.source import Source


def build_result(plan: Plan, found: Discovery, rules: Sequence[Rule], *, applied: bool) -> Result:
    by_name = {rule.name: rule for rule in rules}
    disk = _Disk(plan, applied=applied)
    findings = [disk.finding(r, by_name[r.match.rule]) for r in plan.records if not r.match.kept]
    findings += _about_whole_files(plan, found, by_name)
    left_alone = [disk.left_alone(record) for record in plan.records if record.match.kept]
    left_alone += [LeftAlone(shown(path), 0, reason) for path, reason in found.skipped.items()]
    changes = tuple(_changes(plan))
    return Result(
        findings=tuple(sorted(set(findings), key=_in_reading_order)),
        changes=changes,
        left_alone=tuple(sorted(set(left_alone), key=lambda x: (x.path, x.line, x.reason))),
        applied=applied,
        files_checked=len(found.selected),
        build_commands=_build_commands({plan.workspace.extensions[c.location] for c in changes}),
        errors=tuple(plan.errors.values()),
    )


class _Disk:
    """The files as the user will find them when the run ends."""

    def __init__(self, plan: Plan, *, applied: bool) -> None:
        self._workspace = plan.workspace
        self._applied = applied

    def finding(self, record: Record, rule: Rule) -> Finding:
        match = record.match
        start = self._position(match.path, match.span.start, record.version)
        end = max(start, self._position(match.path, match.span.end, record.version, is_end=True))
        return Finding(
            rule.name,
            rule.severity,
            shown(match.path),
            *start,
            *end,
            message=match.message,
            help=match.help or rule.help,
            fix=None if match.fix is None else "safe" if match.fix.safe else "unsafe",
            applied=record.planned and self._applied,
            related=tuple(self._related(note, record.version) for note in match.notes),
            planned=record.planned,
            source_line=self._source(match.path).line(start[0]),
        )

    def left_alone(self, record: Record) -> LeftAlone:
        match = record.match
        line, _ = self._position(match.path, match.span.start, record.version)
        return LeftAlone(shown(match.path), line, match.message)

    def _related(self, note: Note, version: int) -> Related:
        line, _ = self._position(note.path, note.offset, version)
        return Related(shown(note.path), line, note.message)

    def _source(self, path: Path) -> Source:
        current = self._workspace.units[path].source
        return current if self._applied else self._workspace.originals.get(path, current)

    def _position(
        self, path: Path, offset: int, version: int, *, is_end: bool = False
    ) -> tuple[int, int]:
        follow = self._workspace.to_current if self._applied else self._workspace.to_original
        return self._source(path).position(follow(path, offset, version, is_end=is_end))


def _about_whole_files(plan: Plan, found: Discovery, rules: dict[str, Rule]) -> Iterator[Finding]:
    def finding(rule: Rule, path: Path, line: int, message: str) -> Finding:
        place = (shown(path), line, 1, line, 1)
        return Finding(rule.name, rule.severity, *place, message, rule.help, None, applied=False)

    if rule := rules.get("unreadable-file"):
        for path, reason in plan.workspace.unreadable.items():
            yield finding(rule, path, 1, f"not examined: {reason}")
    if rule := rules.get("torch-ffi"):
        for extension in {found.files[path] for path in found.selected}:
            if extension.uses_ffi and extension.script:
                yield finding(rule, extension.script, extension.ffi_line, rule.message)


def _changes(plan: Plan) -> Iterator[FileChange]:
    for path, unit in sorted(plan.workspace.units.items()):
        original = plan.workspace.originals.get(path)
        if original is None or original.raw != unit.source.raw:
            before = original.data if original else None
            yield FileChange(shown(path), path, before, unit.source.data)


def _build_commands(extensions: set[Extension]) -> tuple[str, ...]:
    commands = set()
    for extension in extensions:
        if extension.script is None:
            continue
        if extension.script.name == "setup.py":
            folder = shown(extension.root)
            # pip takes a bare name for a package on PyPI.
            folder = folder if folder.startswith((".", "/")) else f"./{folder}"
            commands.add(f"python -m pip install --no-build-isolation -e {shlex.quote(folder)}")
        else:
            commands.add(
                f"# {shlex.quote(shown(extension.script))} builds it when it is first used"
            )
    return tuple(sorted(commands))


def _in_reading_order(finding: Finding) -> tuple[str, int, int, str, str, str, bool]:
    place = (finding.path, finding.line, finding.column)
    return *place, finding.rule, finding.message, finding.help, finding.planned
