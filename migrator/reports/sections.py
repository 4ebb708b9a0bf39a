"""The parts of the full report, which the other reports for people share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from migrator.core.findings import FileChange, Finding, LeftAlone, Severity
from migrator.core.grouping import group_by
from migrator.core.hunks import hunks
from migrator.core.wording import counted, first_few
from migrator.engine.result import Result
from migrator.reports import View, versions
from migrator.reports.diagnostic import diagnostic
from migrator.reports.folding import HOW_TO_UNFOLD, Fold, folded
from migrator.reports.next_steps import next_steps
from migrator.reports.style import SEVERITY_COLOURS, SIGN_COLOURS, Style
from migrator.reports.verdict import is_idle, is_only_read
from migrator.sources.source import lines_of

_GROUPS = {
    "Still blocking": (Severity.BLOCKER,),
    "Hazards": (Severity.HAZARD,),
    "Other findings": (Severity.DEPRECATED, Severity.STYLE),
}
ELSEWHERE = "in the rest of the project"
FOLLOWS_OTHERS = "to match the fixes in other files"
_MAX_PLACES = 5


def blocks(result: Result, view: View) -> Iterator[Iterable[str]]:
    """What needs a person comes after the diff, where a terminal leaves it in sight."""
    style = view.style
    if result.changes and not result.applied:
        yield _first_blockers(result, style)
        yield from (file_diff(change, style) for change in result.files_changed)
    if result.changes:
        yield _changed(result, style)
        yield ["--undo takes this back."] if result.applied else []
    if not is_idle(result):
        yield versions.lines(result, style)
    if result.left_alone:
        yield _left_alone(result.left_alone, style)
    for title, severity, findings in groups(result):
        yield [style(f"{title} ({len(findings)})", "bold", SEVERITY_COLOURS[severity])]
        single, folds = folded(findings, result)
        yield from (diagnostic(finding, style) for finding in single)
        yield from (_fold(fold, style) for fold in folds)
        yield [style(HOW_TO_UNFOLD, "dim")] if folds else []
    if not is_only_read(result):
        from migrator.reports.verification import stages

        for stage in stages(result, style):
            yield [stage.heading, *(f"  {row}" for row in stage.rows)]
    yield _steps(result, view)


def _first_blockers(result: Result, style: Style) -> Iterator[str]:
    """For whoever reads from the top."""
    blockers = [finding for finding in result.remaining if finding.severity is Severity.BLOCKER]
    blockers.sort(key=lambda finding: not finding.in_extension)
    if blockers:
        yield style("Blocking, and explained after the diff:", "bold", "red")
    for finding in blockers[:_MAX_PLACES]:
        yield style(f"  {finding.path}:{finding.line}: {finding.message}")
    if len(blockers) > _MAX_PLACES:
        yield f"  and {len(blockers) - _MAX_PLACES} more"


def _steps(result: Result, view: View) -> Iterator[str]:
    style = view.style
    for number, (advice, *commands) in enumerate(next_steps(result, view), 1):
        if number == 1:
            yield style("Next:", "bold")
        yield f"  {number}. {style(advice)}"
        yield from (f"       {style(command, 'cyan')}" for command in commands)


def groups(result: Result) -> Iterator[tuple[str, Severity, list[Finding]]]:
    """What remains, under its headings: the extension first, then the rest of the project."""
    for in_extension in (True, False):
        part = [finding for finding in result.remaining if finding.in_extension == in_extension]
        for title, severities in _GROUPS.items():
            if findings := [finding for finding in part if finding.severity in severities]:
                yield title if in_extension else f"{title} {ELSEWHERE}", severities[0], findings


def _fold(fold: Fold, style: Style) -> Iterator[str]:
    rule = fold.rule
    label = style(f"{rule.severity}[{rule.name}]", "bold", SEVERITY_COLOURS[rule.severity])
    yield f"{label}: {style(rule.summary, 'bold')} ({fold.extent})"
    if rule.severity is Severity.BLOCKER:
        files = Counter(finding.path for finding in fold.findings)
        yield from (f"  {count:>4}  {style(path)}" for path, count in files.items())
    if fold.help:
        yield f"{style('help:', 'bold', 'cyan')} {style(' '.join(fold.help.split()))}"


def file_diff(change: FileChange, style: Style) -> Iterator[str]:
    origin = change.moved_from or change
    yield style("--- /dev/null" if origin.before is None else f"--- a/{origin.path}", "bold")
    yield style("+++ /dev/null" if change.after is None else f"+++ b/{change.path}", "bold")
    for hunk in hunks(*compared_lines(change)):
        yield style(hunk.header, "cyan")
        yield from (style(sign + line, SIGN_COLOURS[sign]) for sign, line in hunk.lines)


def compared_lines(change: FileChange) -> tuple[list[str], list[str]]:
    origin = change.moved_from or change
    old, new = (lines_of(change.location, data) for data in (origin.before, change.after))
    return old if old[-1] else old[:-1], new if new[-1] else new[:-1]


def _changed(result: Result, style: Style) -> Iterator[str]:
    planned = [finding for finding in result.findings if finding.planned]
    by_path = group_by(planned, lambda finding: finding.path)
    fates = {change.path: fate(change) for change in result.files_changed}
    renamed = {c.moved_from.path: c.path for c in result.changes if c.moved_from}
    by_file = {renamed.get(path, path): found for path, found in by_path.items()}
    name_width = max((len(finding.rule) for finding in planned), default=0)

    yield style(f"{changes_title(result)} ({counted(len(fates), 'file')})", "bold", "green")
    apart = {finding.path for finding in planned if not finding.in_extension}
    paths = sorted(dict.fromkeys([*fates, *by_file]), key=apart.__contains__)
    first_apart = next(filter(apart.__contains__, paths), None)
    for path in paths:
        if path == first_apart:
            yield style(ELSEWHERE.capitalize(), "bold", "green")
        why = fates.get(path) or ("" if path in by_file else FOLLOWS_OTHERS)
        yield f"  {style(path, 'bold')}" + (f" {style(f'({why})', 'dim')}" if why else "")
        for rule, findings in group_by(by_file.get(path, []), lambda f: f.rule).items():
            name = style(rule.ljust(name_width), SEVERITY_COLOURS[findings[0].severity])
            summary = style(
                result.rules[rule].summary if rule in result.rules else findings[0].message
            )
            is_unsafe = any(finding.fix == "unsafe" for finding in findings)
            warning = style(" (unsafe: changes behaviour)", "yellow") if is_unsafe else ""
            yield f"  {len(findings):>4}  {name}  {summary}{warning}"


def changes_title(result: Result) -> str:
    return "Changed" if result.applied else "Would change"


def fate(change: FileChange) -> str:
    if change.moved_from:
        return f"was {change.moved_from.path}"
    return "new file" if change.before is None else "deleted" if change.after is None else ""


def _left_alone(entries: Sequence[LeftAlone], style: Style) -> Iterator[str]:
    yield style(f"Left alone on purpose ({len(entries)})", "bold")
    for reason, kept in group_by(entries, lambda entry: entry.reason).items():
        yield f"  {style(reason)}"
        files = group_by(kept, lambda entry: entry.path)
        for path in list(files)[:_MAX_PLACES]:
            lines = list(dict.fromkeys(str(entry.line) for entry in files[path] if entry.line))
            place = f"{path}:{first_few(lines, _MAX_PLACES)}" if lines else path
            yield f"    {style(place, 'dim')}"
        if len(files) > _MAX_PLACES:
            yield f"    {style('and ' + counted(len(files) - _MAX_PLACES, 'more file'), 'dim')}"
