"""Workflow commands, which GitHub Actions shows as annotations.

Every line is a command: in any other line, the runner would act on a `##[...]` from the sources.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from migrator.core.findings import Finding, Severity
from migrator.engine.result import Result
from migrator.reports import View, review, verification
from migrator.reports.review import TOOL, ForgePaths
from migrator.reports.style import Style
from migrator.reports.verdict import is_silent, verdict_of

_LEVELS = {Severity.BLOCKER: "error", Severity.HAZARD: "warning"}


@dataclass(frozen=True)
class _Annotation:
    level: str
    lines: Iterable[str]
    title: str = TOOL
    place: dict[str, str | int] = field(default_factory=dict)


def render(result: Result, view: View) -> str:
    style = Style(encoding=view.style.encoding)
    return "".join(_command(annotation, style) for annotation in _annotations(result))


def _annotations(result: Result) -> Iterator[_Annotation]:
    """By importance: GitHub shows the first ten of each level."""
    forge = ForgePaths.of(result)
    if not is_silent(result):
        yield _Annotation("notice", verdict_of(result).sentences)
    if result.errors:
        yield _Annotation("error", result.errors, f"{TOOL}: internal error")
    for stage in verification.stages(result, Style()):
        level = "notice" if stage.passed else "error"
        yield _Annotation(level, [stage.heading, *stage.rows], f"{TOOL}: {stage.name}")
    for change in result.files_changed:
        if sentence := review.file_operation(change, result, forge):
            path = review.path_on_disk(change, result)
            yield _Annotation(
                "notice", [sentence], place={"file": forge.path(path)} if path else {}
            )
    yield from (_finding(finding, forge) for finding in review.open_findings(result))


def _finding(finding: Finding, forge: ForgePaths) -> _Annotation:
    place: dict[str, str | int] = {"file": forge.path(finding.path)}
    place |= {"line": finding.line, "endLine": finding.end_line}
    if finding.line == finding.end_line:
        place |= {"col": finding.column, "endColumn": finding.end_column}
    # The log shows only the message, so it repeats the place.
    first = f"{place['file']}:{finding.line}:{finding.column}: {finding.message}"
    lines = [first, *review.chain(finding, forge), *review.advice(finding)]
    title = f"{TOOL}: {finding.severity}[{finding.rule}]"
    return _Annotation(_LEVELS.get(finding.severity, "notice"), lines, title, place)


def _command(annotation: _Annotation, style: Style) -> str:
    given = {"title": annotation.title, **annotation.place}
    properties = ",".join(f"{key}={_property(str(value), style)}" for key, value in given.items())
    message = _escaped("\n".join(map(style, annotation.lines)))
    return f"::{annotation.level} {properties}::{message}\n"


def _property(value: str, style: Style) -> str:
    # Line ends have an escape of their own, which keeps a file's real name.
    visible = re.sub(r"[^\r\n]+", lambda match: style(match[0]), value)
    return _escaped(visible).replace(":", "%3A").replace(",", "%2C")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
