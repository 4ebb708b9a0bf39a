"""What is left for a person: the findings by rule, and the code that was kept on purpose."""

from collections.abc import Iterator, Sequence

from migrator.core.findings import Finding, LeftAlone
from migrator.core.grouping import group_by
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports.diagnostic import HAS_UNSAFE_FIX, marked_line
from migrator.reports.html.graph import graph, steps
from migrator.reports.html.markup import Markup, badge, place, prose, tag

_MAX_OPEN = 12


def by_rule(result: Result, *, in_extension: bool) -> Iterator[Markup]:
    common = {name for name, rule in result.rules.items() if rule.common}
    part = (finding for finding in result.remaining if finding.in_extension == in_extension)
    ordered = sorted(part, key=lambda f: (f.severity.rank, f.rule in common))
    for name, findings in group_by(ordered, lambda finding: finding.rule).items():
        rule, first = result.rules.get(name), findings[0]
        share_help = len(findings) > 1 and all(other.help == first.help for other in findings)
        heading = tag(
            "summary",
            badge(first.severity),
            tag("h3", tag("code", name)),
            tag("span.about", prose(rule.summary if rule else "")),
            tag("span.count", len(findings)),
        )
        why = " ".join(rule.why.split()) if rule else ""
        yield tag(
            "details.card",
            heading,
            tag("div.note", _help(first)) if share_help and first.help else "",
            (_finding(finding, with_help=not share_help) for finding in findings),
            tag("p.background.dim", prose(why)) if why else "",
            open=len(findings) <= _MAX_OPEN and name not in common,
            data_group=True,
        )


def left_alone(entries: Sequence[LeftAlone]) -> Iterator[Markup]:
    for reason, kept in group_by(entries, lambda entry: entry.reason).items():
        count = tag("span.count", counted(len(kept), "place"))
        places = tag("ul.note", (tag("li", place(entry.path, entry.line)) for entry in kept))
        yield tag("details.card", tag("summary", tag("span.about", prose(reason)), count), places)


def _finding(finding: Finding, *, with_help: bool) -> Markup:
    lead, marked, rest = marked_line(finding)
    source = tag("pre", lead.lstrip(), tag("mark", marked), rest)
    return tag(
        f"article.finding.{finding.severity}",
        tag("p", place(finding.path, finding.line)),
        tag("p.message", prose(finding.message)),
        source if finding.source_line.strip() else "",
        _chain(finding) if finding.related else "",
        _help(finding) if with_help else "",
        tag("p.dim", prose(HAS_UNSAFE_FIX)) if finding.fix == "unsafe" else "",
        data_rule=finding.rule,
        data_severity=finding.severity.value,
    )


def _chain(finding: Finding) -> Iterator[Markup]:
    is_drawn = finding.rule == "init-order"
    chain = steps(finding) if is_drawn else finding.related
    if is_drawn:
        yield graph(chain)
    items = (tag("li", prose(step.message), " ", place(step.path, step.line)) for step in chain)
    yield tag("ol.chain.drawn" if is_drawn else "ol.chain", items)


def _help(finding: Finding) -> Markup | str:
    if not finding.help.strip():
        return ""
    first, *more = finding.help.strip().split("\n")
    return tag("p.help", tag("b", "help: "), prose(first), (tag("span", prose(x)) for x in more))
