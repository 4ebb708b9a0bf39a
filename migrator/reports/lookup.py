"""`--explain` with a symbol, a header or pasted output."""

import re
from collections.abc import Iterator

from migrator.catalogue.entries import Catalogue, Rule
from migrator.catalogue.history import (
    History,
    in_full,
    is_header,
    meanings,
)
from migrator.catalogue.lookup import answers, rules_for
from migrator.core.errors import MigrateError, did_you_mean
from migrator.reports.explain import example_lines, table_lines, wrapped
from migrator.reports.fixing import default_action, when_fixed
from migrator.reports.style import Style, paragraphs
from migrator.reports.tables import tables
from migrator.syntax import pasted
from migrator.syntax.pasted import Mention

_SYMBOL = re.compile(r"(?:#\s*include\s*)?[<']?(?:::|\.)?([\w:./+?@$-]+)(?:\(\))?[>']?")
_MOST_NAMES = 20
Block = list[str]


def explain_text(text: str, catalogue: Catalogue, style: Style) -> str:
    text = pasted.plain(text).strip()
    if symbol := _SYMBOL.fullmatch(text):
        return paragraphs(_about_symbol(symbol[1], catalogue, style))
    rules, mentions = pasted.causes(text, catalogue)
    if not rules and not mentions:
        raise MigrateError(
            "the text holds no name that was removed, and no error that a rule knows."
        )
    blocks = [block for rule in rules for block in _about_rule(rule, "", style)]
    for mention in mentions[:_MOST_NAMES]:
        found = meanings(mention.spelling, is_cxx=True)
        blocks += _answer(mention, found, catalogue, style)
    if rest := [f"`{mention.spelling}`" for mention in mentions[_MOST_NAMES:]]:
        blocks.append(wrapped(", ".join(rest), style, "Not shown: "))
    return paragraphs(blocks)


def _about_symbol(word: str, catalogue: Catalogue, style: Style) -> list[Block]:
    mention = pasted.mangled(word) or Mention(in_full(word))
    found = meanings(mention.spelling)
    is_qualified = is_header(word) or re.fullmatch(r"\w+((::|\.)\w+)+", mention.spelling)
    if not is_qualified and not found and not rules_for(mention.spelling, None, catalogue):
        hint = did_you_mean(word, (rule.name for rule in catalogue.rules))
        no_name = " The index has no such name either." if word.isidentifier() else ""
        raise MigrateError(f"unknown rule '{word}'.{no_name}{hint}")
    return list(_answer(mention, found, catalogue, style))


def _answer(
    mention: Mention, found: list[History], catalogue: Catalogue, style: Style
) -> Iterator[Block]:
    for answer in answers(mention.spelling, found, catalogue, is_linked=mention.is_linked):
        yield wrapped(answer.facts, style)
        if answer.farewell:
            title, advice = answer.farewell
            yield wrapped(advice, style, f"{title} says: ")
        word = re.split(r"::|\.(?!h$|hpp$|cuh$)", answer.name)[-1]
        for rule in answer.rules:
            yield from _about_rule(rule, word, style)


def _about_rule(rule: Rule, word: str, style: Style) -> Iterator[Block]:
    # The rule has only its rows about the name, and they say more than its examples do.
    is_manual = rule.removed or (rule.headers and all(move.manual for move in rule.headers))
    if word and is_manual:
        rule = rule._replace(fixes=False, examples=())
    has_rows = word and (rule.rewrites or rule.calls or rule.headers or rule.moved or rule.values)
    about_name = rule._replace(examples=()) if has_rows else rule
    action = default_action(about_name)
    rows = [line for table in tables(rule, str) for line in table_lines(table, style)]
    advice = "" if rule.rewrites or rule.calls or is_manual else rule.help or rule.why
    yield [
        f"Rule: {style(rule.name, 'bold')} ({rule.severity}; {action} by default)",
        *wrapped(rule.summary, style, "      "),
        *wrapped(when_fixed(about_name), style, "Fix:  "),
        *wrapped(advice, style, "What to do: " if rule.help else ""),
    ]
    yield rows
    fixed = (e for e in rule.examples if e.after is not None and word in e.before)
    if not rows and (example := next(fixed, None)):
        yield list(example_lines(example, style))
