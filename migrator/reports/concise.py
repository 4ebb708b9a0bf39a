"""One line a finding, in the form that editors and grep understand."""

from collections.abc import Iterable

from migrator.core.findings import Finding
from migrator.engine.result import Result
from migrator.reports import View, verification
from migrator.reports.style import SEVERITY_COLOURS, Style


def render(result: Result, view: View) -> str:
    return lines(result.findings, view.style) + builds(result, view.style)


def builds(result: Result, style: Style) -> str:
    if not (done := result.verification):
        return ""
    rows = verification.rows(done, style)
    summary = [*rows, verification.heading(done, style), verification.NUMBERS_UNCHECKED]
    return "".join(f"{line}\n" for line in summary)


def lines(findings: Iterable[Finding], style: Style) -> str:
    return "".join(f"{_line(finding, style)}\n" for finding in findings)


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
