"""What a catalogue entry says, in the shape that `--explain` and the reference both print."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from textwrap import dedent

from migrator.catalogue.entries import CallRewrite, Example, HeaderMove, Rewrite, Rule
from migrator.core.grouping import group_by
from migrator.core.hunks import whole_diff

Code = Callable[[str], str]
"""Marks a piece of text as code."""


@dataclass(frozen=True)
class RuleTable:
    headings: tuple[str, str]
    rows: list[tuple[str, str]]


def tables(rule: Rule, code: Code) -> Iterator[RuleTable]:
    rewrites: tuple[Rewrite | CallRewrite, ...] = (*rule.rewrites, *rule.calls)
    if rewrites:
        rows = [
            (code(r.old) + ", also as a method" * r.method, code(r.new) if r.new else "removed")
            for r in rewrites
        ]
        yield RuleTable(("Old", "New"), rows)
    if rule.headers:
        rows = [(_listed(move.old, code), _replacement(move, code)) for move in rule.headers]
        yield RuleTable(("Header", "Replacement"), rows)
    if rule.removed:
        rows = [
            (code(gone.pattern) + (f" in {code(gone.scope)}" if gone.scope else ""), gone.help)
            for gone in rule.removed
        ]
        yield RuleTable(("Removed names", "What to do"), rows)
    if successors := {**rule.moved, **rule.values}:
        rows = [
            (code(old), "its entries" if "\n" in new else code(new.replace(":", ".")))
            for old, new in sorted(successors.items())
        ]
        yield RuleTable(("Old", "New"), rows)
    if rule.advice:
        by_advice = group_by(rule.advice, rule.advice.__getitem__)
        rows = [(_listed(names, code), advice) for advice, names in by_advice.items()]
        yield RuleTable(("Removed names", "What to do"), rows)
    if rule.provides:
        rows = [(code(header), _listed(names, code)) for header, names in rule.provides.items()]
        yield RuleTable(("Header", "Needed by"), rows)


def caption(example: Example) -> str:
    unchanged = "Reported" if example.reported else "Left alone"
    fixed = "Fixed with --unsafe-fixes" if example.unsafe else "Fixed"
    outcome = unchanged if example.after is None else fixed
    # The changes that such an example shows are another rule's.
    outcome = "Reported, once ported" if example.reported and example.after else outcome
    outcome += f", if written for PyTorch {example.from_torch}" if example.from_torch else ""
    return f"{outcome}: {' '.join(example.note.split())}" if example.note else outcome


def signed_lines(example: Example) -> list[tuple[str, str]]:
    """The whole example as a diff; every sign is a space where nothing changes."""
    old = _lines(example.before)
    new = old if example.after is None else _lines(example.after)
    lines = whole_diff(old, new)
    for name, text in example.beside.items():
        lines += [(" ", line) for line in (f"// in {name}:", *_lines(text))]
    return lines


def _lines(text: str) -> list[str]:
    return dedent(text).strip("\n").splitlines()


def _replacement(move: HeaderMove, code: Code) -> str:
    if move.manual:
        return move.manual
    if not move.new:
        return "removed"
    condition = f", where the code uses {_listed(move.only_for, code)}" if move.only_for else ""
    return _listed(move.new, code) + condition


def _listed(names: Iterable[str], code: Code) -> str:
    return ", ".join(map(code, names))
