"""`--explain RULE` and `--list-rules`."""

import textwrap
from collections.abc import Iterator, Sequence

from migrator.catalogue.entries import Example, Rule
from migrator.catalogue.versions import versions_of
from migrator.core.grouping import group_by
from migrator.reports.fixing import default_action, when_fixed
from migrator.reports.style import SEVERITY_COLOURS, SIGN_COLOURS, Style, paragraphs
from migrator.reports.tables import RuleTable, caption, signed_lines, tables

_WIDTH = 100


def list_rules(rules: Sequence[Rule], style: Style) -> str:
    name_width = max((len(rule.name) for rule in rules), default=0)
    action_width = max((len(default_action(rule)) for rule in rules), default=0)

    def row(rule: Rule) -> str:
        severity = style(f"{rule.severity:<10}", SEVERITY_COLOURS[rule.severity])
        name = style(rule.name.ljust(name_width))
        action = default_action(rule).ljust(action_width)
        return f"  {name}  {severity}  {action}  {style(rule.summary)}"

    families = group_by(rules, lambda rule: rule.family).items()
    return paragraphs([style(family, "bold"), *map(row, members)] for family, members in families)


def explain(rule: Rule, style: Style) -> str:
    severity = style(rule.severity, SEVERITY_COLOURS[rule.severity])
    facts = [
        f"Severity: {severity}; {default_action(rule)} by default",
        *wrapped(when_fixed(rule), style, "Fix:      "),
        f"Family:   {style(rule.family)}",
        *([f"Part of:  {style(rule.part_of)}"] if rule.part_of else []),
        *wrapped(versions_of(rule), style, "Versions: "),
    ]
    return paragraphs(
        [
            [f"{style(rule.name, 'bold')}: {style(rule.summary)}"],
            facts,
            wrapped(rule.why, style),
            wrapped(rule.help, style, "What to do: "),
            *(table_lines(table, style) for table in tables(rule, str)),
            *(example_lines(example, style) for example in rule.examples),
        ]
    )


def table_lines(table: RuleTable, style: Style) -> Iterator[str]:
    rows = [(left, " ".join(right.split())) for left, right in table.rows]
    column = max(len(left) for left, _ in rows)
    fits = all(column + len(right) + 6 <= _WIDTH for _, right in rows)
    yield style(" -> ".join(table.headings), "bold")
    for left, right in rows:
        if fits:
            yield style(f"  {left:<{column}} -> {right}")
        else:
            yield from wrapped(left, style, "  ")
            yield from wrapped(right, style, "    -> ")


def example_lines(example: Example, style: Style) -> Iterator[str]:
    yield style(caption(example), "bold")
    for sign, line in signed_lines(example):
        yield style(f"  {sign} {line}".rstrip(), SIGN_COLOURS[sign])


def wrapped(text: str, style: Style, label: str = "") -> list[str]:
    lines = textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [style(line) for line in lines]
