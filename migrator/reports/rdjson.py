"""reviewdog's diagnostic format, with the fixes as suggested edits.

reviewdog takes paths from its own working folder, and posts messages as Markdown.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from migrator.core.findings import FileChange, Finding, Reason, Severity
from migrator.core.grouping import group_by
from migrator.engine.result import Result
from migrator.reports import View, review, verification
from migrator.reports.gfm import Escaper
from migrator.reports.review import APPLY, TOOL, ForgePaths
from migrator.reports.style import Style
from migrator.reports.suggestions import Suggestion, suggestions
from migrator.reports.verdict import verdict_of

_LEVELS = {Severity.BLOCKER: "ERROR", Severity.HAZARD: "WARNING"}
_TOGETHER = f"The suggestions depend on each other: accept them all, or run {APPLY}."
_INCOMPLETE = f"Suggestions cannot make all of this port: run {APPLY} instead."

_Json = dict[str, object]


def render(result: Result, view: View) -> str:
    # reviewdog can fail a job for any diagnostic, so the verdict never stands alone.
    if found := list(_diagnostics(result)):
        found.insert(0, _diagnostic("INFO", "verdict", verdict_of(result).sentences))
    report = {"source": {"name": TOOL}, "diagnostics": found}
    return json.dumps(report, indent=2) + "\n"


def _diagnostics(result: Result) -> Iterator[_Json]:
    here = ForgePaths(Path.cwd())
    yield from (_diagnostic("ERROR", "internal-error", [error]) for error in result.errors)
    for stage in verification.stages(result, Style()):
        level = "INFO" if stage.passed else "ERROR"
        yield _diagnostic(level, stage.name, [stage.heading, *stage.rows])
    findings = review.open_findings(result)
    yield from (_finding(finding, here) for finding in findings if not finding.planned)
    fixes = group_by((f for f in findings if f.planned), lambda finding: finding.path)
    edits = {} if result.applied else {c.path: suggestions(c) for c in result.files_changed}
    caveat = _TOGETHER if all(edits.values()) else _INCOMPLETE
    for change in result.files_changed:
        path = review.path_on_disk(change, result) or change.path
        if sentence := review.file_operation(change, result, here):
            yield _diagnostic("INFO", "file-change", [sentence], path)
        elif not result.applied and not edits[path]:
            sentence = f"{APPLY} would change {path}; a suggestion could not keep its bytes."
            yield _diagnostic("INFO", "file-change", [sentence], path)
        for edit in edits.get(change.path, []):
            covered = [finding for finding in fixes[path] if finding.line in edit.lines]
            fixes[path] = [finding for finding in fixes[path] if finding.line not in edit.lines]
            yield _suggested(change, edit, covered, caveat)
    yield from (_finding(finding, here) for rest in fixes.values() for finding in rest)


def _finding(finding: Finding, here: ForgePaths) -> _Json:
    start = {"line": finding.line, "column": _byte_column(finding, finding.column)}
    end = {"line": finding.end_line}
    if finding.end_line == finding.line:
        end["column"] = _byte_column(finding, finding.end_column)
    lines = [finding.message, *review.chain(finding, here), *review.advice(finding)]
    level = _LEVELS.get(finding.severity, "INFO")
    return _diagnostic(level, finding.rule, lines, finding.path, {"start": start, "end": end})


def _byte_column(finding: Finding, column: int) -> int:
    lead = finding.source_line[: column - 1]
    return column + len(lead.encode(errors="replace")) - len(lead)


def _suggested(
    change: FileChange, edit: Suggestion, findings: Sequence[Finding], caveat: str
) -> _Json:
    """One comment for each run of changed lines: GitHub refuses suggestions that overlap."""
    reasons = [r for r in change.reasons if any(line in r.before for line in edit.lines)]
    causes: list[Finding | Reason] = [*findings, *reasons]
    causes.sort(key=lambda cause: cause.severity.rank)
    lines = list(dict.fromkeys(cause.message for cause in causes))
    if any(f.fix == "unsafe" for f in findings) or any(reason.unsafe for reason in reasons):
        lines.append("This fix is unsafe: it changes behaviour.")
    lines = [*(lines or ["The other fixes need this."]), caveat]
    level = _LEVELS.get(causes[0].severity, "INFO") if causes else "INFO"
    code = causes[0].rule if causes else "file-change"
    span: _Json = {
        "start": {"line": edit.lines[0], "column": 1},
        "end": {"line": edit.lines[-1], "column": edit.end_column},
    }
    diagnostic = _diagnostic(level, code, lines, change.path, span)
    return diagnostic | {"suggestions": [{"range": span, "text": edit.text}]}


def _diagnostic(
    level: str, code: str, lines: Iterable[str], path: str = "", span: _Json | None = None
) -> _Json:
    # reviewdog rejects the whole report for one string that is not Unicode.
    path = path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    location: _Json = {"path": path}
    return {
        "message": "<br>".join(map(Escaper(Style()).prose, lines)),
        "location": location | ({"range": span} if span else {}),
        "severity": level,
        "code": {"value": code},
    }
