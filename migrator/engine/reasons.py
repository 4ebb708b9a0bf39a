"""Which rule made each edit, and which lines it covers before and after the run."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from migrator.catalogue.entries import Rule
from migrator.core.findings import Reason
from migrator.core.fixes import Create, Delete, Edit, Fix, Match
from migrator.engine.records import Plan
from migrator.engine.workspace import Place, Workspace
from migrator.sources.source import Source


def reasons_by_file(plan: Plan, rules: Mapping[str, Rule]) -> dict[Path, tuple[Reason, ...]]:
    """By the path that each file ends up with."""
    files = plan.workspace
    sharing: dict[tuple[Fix, int], list[Match]] = defaultdict(list)
    for record in plan.records:
        if record.planned and record.match.fix:
            sharing[record.match.fix, record.version].append(record.match)

    found: dict[Path, dict[Reason, None]] = defaultdict(dict)
    for (fix, version), matches in sharing.items():
        by_place = {(match.path, match.span.start): match for match in matches}
        agree = len({match.message for match in matches}) == 1
        for change in fix.changes:
            if not isinstance(change, Edit | Create | Delete):
                continue
            place = Place(change.path, change.start if isinstance(change, Edit) else 0)
            match = by_place.get(place, matches[0])
            rule = rules[match.rule]
            # Where matches share a fix, one's message may not be true of another's line.
            message = match.message if agree or place in by_place else rule.summary
            if isinstance(change, Edit):
                before, after = _edited_lines(files, change, version)
            else:
                document = files.documents.get(change.path)
                before = _all_lines(files.originals.get(change.path))
                after = _all_lines(document.source if document else None)
            reason = Reason(rule.name, rule.severity, message, not fix.safe, before, after)
            found[files.to_current(place, version).path][reason] = None
    return {path: tuple(reasons) for path, reasons in found.items()}


def _edited_lines(files: Workspace, edit: Edit, version: int) -> tuple[range, range]:
    start, end = Place(edit.path, edit.start), Place(edit.path, edit.end)
    old = files.to_original(start, version), files.to_original(end, version, is_end=True)
    new = files.to_current(start, version), files.to_current(end, version, is_end=True)
    document = files.documents.get(new[0].path)
    return (
        _lines(files.originals.get(old[0].path), *old),
        _lines(document.source if document else None, *new),
    )


def _lines(source: Source | None, *ends: Place) -> range:
    if source is None:
        return range(0)
    # The two ends of an insertion cross over.
    start, end = sorted(place.offset for place in ends)
    first = source.position(start)[0]
    return range(first, source.position(end - 1)[0] + 1 if start < end else first)


def _all_lines(source: Source | None) -> range:
    return range(1, source.text.removesuffix("\n").count("\n") + 2) if source else range(0)
