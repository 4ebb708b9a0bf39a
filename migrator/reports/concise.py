"""The verdict, then one line a finding, in the form that editors and grep understand."""

from collections.abc import Iterable

from migrator.core.findings import Finding
from migrator.engine.result import Result
from migrator.reports import View, verification
from migrator.reports.style import SEVERITY_COLOURS, Style, for_log
from migrator.reports.verdict import is_silent, verdict_of


def render(result: Result, view: View) -> str:
    if is_silent(result):
        return ""
    style = view.style
    return verdict_line(result, style) + lines(result.findings, style) + builds(result, style)


def verdict_line(result: Result, style: Style) -> str:
    return for_log(" ".join(verdict_of(result).styled(style)) + "\n")


def builds(result: Result, style: Style) -> str:
    stages = verification.stages(result, style)
    return for_log("".join(f"{line}\n" for s in stages for line in (s.heading, *s.rows)))


def lines(findings: Iterable[Finding], style: Style) -> str:
    return for_log("".join(f"{_line(finding, style)}\n" for finding in findings))


def _line(finding: Finding, style: Style) -> str:
    place = f"{style(finding.path, 'bold')}:{finding.line}:{finding.column}"
    label = style(f"{finding.severity}[{finding.rule}]", SEVERITY_COLOURS[finding.severity])
    return f"{place}: {label} {style(finding.message)}{style(_state(finding), 'dim')}"


def _state(finding: Finding) -> str:
    if finding.applied:
        return " [fixed]"
    if finding.planned:
        return " [fixable]"
    return " [fixable with --unsafe-fixes]" if finding.fix == "unsafe" else ""
