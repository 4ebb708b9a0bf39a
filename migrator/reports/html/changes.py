"""The diffs: before, after, and the reason beside each edit."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from migrator.core.findings import FileChange, Reason
from migrator.engine.result import Result
from migrator.reports.html.alignment import Line, Pieces, Row, aligned, differences
from migrator.reports.html.markup import Markup, place, prose, tag
from migrator.reports.sections import compared_lines, fate
from migrator.rule.helpers import HEADER_NAME, LAUNCH_HEADER_NAME

_CONTEXT = 3
_ROWS_OPEN = 1500
"""Files start folded once this many rows are on show, so that a large report opens quickly."""


def changed_files(result: Result) -> Iterator[Markup]:
    room = _ROWS_OPEN
    for number, change in enumerate(result.files_changed):
        rows = aligned(*compared_lines(change), change.reasons)
        excerpts = list(_excerpts(rows))
        is_whole = change.after is None or (change.before is None and not change.moved_from)
        is_open = room > 0 and not is_whole
        room -= sum(map(len, excerpts)) if is_open else 0
        titles = tag("div.titles", (tag("span", word) for word in ("Before", "After", "Why")))
        body = [
            titles,
            *(tag("div.hunk", _runs(part, change), data_group=True) for part in excerpts),
        ]
        yield tag(
            "details.card.file",
            _heading(change, rows),
            body if excerpts else tag("p.note", "No line changed."),
            id=f"file-{number}",
            open=is_open,
            data_group=True,
        )


def _heading(change: FileChange, rows: Sequence[Row]) -> Markup:
    added = sum(bool(row.is_changed and row.new) for row in rows)
    removed = sum(bool(row.is_changed and row.old) for row in rows)
    return tag(
        "summary",
        tag("h3", place(change.path)),
        tag("span.badge", fate(change)) if fate(change) else "",
        tag("span.count", tag("span.plus", f"+{added}"), " ", tag("span.minus", f"-{removed}")),
    )


def _excerpts(rows: Sequence[Row]) -> Iterator[list[Row]]:
    near = {
        index + step
        for index, row in enumerate(rows)
        if row.is_changed
        for step in range(-_CONTEXT, _CONTEXT + 1)
    }
    for is_near, run in groupby(enumerate(rows), key=lambda entry: entry[0] in near):
        if is_near:
            yield [row for _, row in run]


def _runs(rows: Sequence[Row], change: FileChange) -> Iterator[Markup]:
    """Neighbouring lines that changed for the same reasons share them."""

    def kind(row: Row) -> tuple[bool, dict[tuple[str, str, bool], None]]:
        return row.is_changed, dict.fromkeys(map(_wording, row.reasons))

    for (is_changed, _), grouped in groupby(rows, key=kind):
        run = list(grouped)
        why = list({_wording(reason): _reason(reason) for reason in run[0].reasons}.values())
        if is_changed and not why:
            why = [tag("p.dim", _unnamed_reason(run, change))]
        lines = tag("div.lines", map(_row, run))
        yield tag("div.run.edit" if is_changed else "div.run", lines, tag("div.why", why))


def _wording(reason: Reason) -> tuple[str, str, bool]:
    return reason.rule, reason.message, reason.unsafe


def _reason(reason: Reason) -> Markup:
    return tag(
        "p",
        tag(f"span.rule.{reason.severity}", reason.rule, title=reason.severity.value),
        " ",
        prose(reason.message),
        [" ", tag("span.badge.hazard", "unsafe: changes behaviour")] if reason.unsafe else "",
        data_rule=reason.rule,
        data_severity=reason.severity.value,
    )


def _unnamed_reason(rows: Sequence[Row], change: FileChange) -> str:
    if change.location.name in (HEADER_NAME, LAUNCH_HEADER_NAME):
        return "Helpers that the rewritten code calls"
    if any(row.new and row.new.text.lstrip().startswith("#include") for row in rows):
        return "Included for the rewritten code"
    return ""


def _row(row: Row) -> Iterator[Markup]:
    old: Pieces = [(False, row.old.text)] if row.old else []
    new: Pieces = [(False, row.new.text)] if row.new else []
    if row.is_changed and row.old and row.new:
        old, new = differences(row.old.text, row.new.text)
    yield _line("del" if row.is_changed else "span", row.old, old)
    yield _line("ins" if row.is_changed else "span.echo", row.new, new)


def _line(name: str, line: Line | None, pieces: Pieces) -> Markup:
    if line is None:
        return tag("span.gap")
    text = (tag("mark", part) if differs else part for differs, part in pieces)
    return tag(name, text, data_line=line.number)
