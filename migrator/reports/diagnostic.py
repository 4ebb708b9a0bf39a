"""One finding, with its line of source and what to do about it."""

from collections.abc import Iterator

from migrator.core.findings import Finding
from migrator.reports.style import SEVERITY_COLOURS, Style, width

HAS_UNSAFE_FIX = "`--unsafe-fixes` has a fix for this, which changes behaviour."
_MAX_SHOWN = 160
_LEAD_SHOWN = 40


def diagnostic(finding: Finding, style: Style) -> Iterator[str]:
    colour = SEVERITY_COLOURS[finding.severity]
    label = style(f"{finding.severity}[{finding.rule}]", "bold", colour)
    margin = " " * len(str(finding.line))
    yield f"{label}: {style(finding.message, 'bold')}"
    yield f"{margin}{style('-->', 'blue')} {style(finding.path)}:{finding.line}:{finding.column}"
    if finding.source_line.strip():
        lead, marked, rest = (style(part.replace("\t", "    ")) for part in marked_line(finding))
        bar = style("|", "blue")
        carets = style("^" * max(width(marked), 1), "bold", colour)
        yield f"{margin} {bar}"
        yield f"{style(str(finding.line), 'blue')} {bar} {lead}{marked}{rest}"
        yield f"{margin} {bar} {' ' * width(lead)}{carets}"
    for related in finding.related:
        note = f"{related.path}:{related.line}: {related.message}"
        yield f"{style('note:', 'bold')} {style(note)}"
    if finding.help:
        first, *more = finding.help.strip().split("\n")
        yield f"{style('help:', 'bold', 'cyan')} {style(first)}"
        yield from (f"      {style(line)}".rstrip() for line in more)
    if finding.fix == "unsafe":
        yield f"{style('note:', 'bold')} --unsafe-fixes has a fix for this, which changes behaviour"


def marked_line(finding: Finding) -> tuple[str, str, str]:
    """The text before, under and after the carets. A very long line is cut around them."""
    line = finding.source_line.rstrip()
    start = max(finding.column - 1, 0)
    end = max(finding.end_column - 1, start) if finding.end_line == finding.line else len(line)
    left = max(start - _LEAD_SHOWN, 0) if len(line) > _MAX_SHOWN else 0
    right = left + _MAX_SHOWN
    return (
        ("..." if left else "") + line[left:start],
        line[start : min(end, right)],
        line[end:right] + ("..." if right < len(line) else ""),
    )
