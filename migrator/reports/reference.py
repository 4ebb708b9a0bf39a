"""The rule reference. `python -m migrator.reports.reference` prints docs/rules.md."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from migrator.catalogue.entries import Example, Rule, load_catalogue
from migrator.catalogue.versions import versions_of
from migrator.core.grouping import group_by
from migrator.reports.fixing import default_action, fix_kinds, when_fixed
from migrator.reports.output import Output
from migrator.reports.style import paragraphs
from migrator.reports.tables import caption, signed_lines, tables

_INTRODUCTION = """\
# Rules

<!-- Generated from rules/*.toml by `make docs`. -->

`migrate-thc --explain RULE` prints one entry. `--select`, `--extend-select` and `--ignore` take
rule names, families and severities. In the tables, `$name` stands for an argument, `*` in a header
for any text, and removed names are regular expressions. A "partly fixed" rule has cases that it
only reports. Any rule reports a place where it cannot make its fix safely."""
_CODE_OR_MARKUP = re.compile(r"(`[^`]*`)|([<*\\]|(?<!\w)_)")


def reference(rules: Sequence[Rule]) -> str:
    return paragraphs(_blocks(rules))


def _blocks(rules: Sequence[Rule]) -> Iterator[Iterable[str]]:
    yield [_INTRODUCTION]
    index = [
        (f"[{r.name}](#{r.name})", r.family, r.severity, default_action(r), r.summary)
        for r in rules
    ]
    yield _table(("Rule", "Family", "Severity", "By default", "Summary"), index)
    for family, members in group_by(rules, lambda rule: rule.family).items():
        # Not the bare name, which would take the anchor of a rule that shares it.
        yield [f"## Family: {family}"]
        for rule in members:
            yield from _entry(rule)


def _entry(rule: Rule) -> Iterator[Iterable[str]]:
    yield [f"### {rule.name}"]
    yield [_prose(rule.why)]
    yield [
        f"- **Severity:** {rule.severity}; {default_action(rule)} by default",
        *([f"- **Fix:** {when_fixed(rule)}"] if "unsafe" in fix_kinds(rule) else []),
        *([f"- **Part of:** [{rule.part_of}](#{rule.part_of})"] if rule.part_of else []),
        f"- **Versions:** {_prose(versions_of(rule))}",
        *([f"- **What to do:** {_prose(rule.help)}"] if rule.help else []),
    ]
    yield from (_table(table.headings, table.rows) for table in tables(rule, "`{}`".format))
    if rule.examples:
        yield _examples(rule.examples)


def _examples(examples: Sequence[Example]) -> Iterator[str]:
    """One block for them all, with the captions as comments."""
    yield "```diff"
    for number, example in enumerate(examples):
        if number:
            yield ""
        yield f"  {'#' if example.suffix == '.py' or example.file else '//'} {caption(example)}"
        yield from (f"{sign} {line}".rstrip() for sign, line in signed_lines(example))
    yield "```"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in (headings, ["---"] * len(headings), *rows):
        cells = (_prose(cell).replace("|", "\\|") for cell in row)
        yield f"| {' | '.join(cells)} |"


def _prose(text: str) -> str:
    """One line in which C++ outside backticks, such as `data<T>`, is not taken for markup."""
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or f"\\{match[2]}", " ".join(text.split()))


if __name__ == "__main__":
    Output(sys.stdout).write(reference(load_catalogue().rules).encode())
