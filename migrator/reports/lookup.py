"""`--explain` with a symbol, a header or pasted output."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from migrator.catalogue.entries import Catalogue, Rule, Scope
from migrator.catalogue.history import TITLES, History, exactly, in_full, is_header, meanings, number
from migrator.catalogue.index import Kind, Library, python, releases
from migrator.catalogue.patterns import parse_pattern
from migrator.checks.python.removed_names import advice_on
from migrator.core.errors import MigrateError, did_you_mean
from migrator.core.findings import Severity
from migrator.reports import pasted
from migrator.reports.explain import example_lines, table_lines, wrapped
from migrator.reports.pasted import Mention
from migrator.reports.style import Style, paragraphs
from migrator.reports.tables import default_action, tables

_SYMBOL = re.compile(r"(?:#\s*include\s*)?[<']?(?:::|\.)?([\w:./+?@$-]+)(?:\(\))?[>']?")
_TORCH_SCOPES = ("at", "c10", "torch")
_MOST_NAMES = 20
Block = list[str]


def explain_text(text: str, catalogue: Catalogue, style: Style) -> str:
    text = pasted.plain(text).strip()
    if symbol := _SYMBOL.fullmatch(text):
        return paragraphs(_about_symbol(symbol[1], catalogue, style))
    rules = [r for r in catalogue.rules if any(re.search(error, text) for error in r.errors)]
    mentions = pasted.complaints(text)
    # Many errors name only a consequence, and show the cause in the line that they quote.
    if not any(_has_gone(mention) for mention in mentions):
        mentions = [*filter(_has_gone, pasted.all_names(text)), *(() if rules else mentions)]
    if not rules and not mentions:
        raise MigrateError("the text holds no name that was removed, and no error that a rule knows.")
    blocks = [block for rule in rules for block in _about_rule(rule, "", style)]
    for mention in mentions[:_MOST_NAMES]:
        found = meanings(mention.spelling, is_cxx=True)
        blocks += _answer(mention, found, catalogue, style)
    if rest := [f"`{mention.spelling}`" for mention in mentions[_MOST_NAMES:]]:
        blocks.append(wrapped(", ".join(rest), style, "Not shown: "))
    return paragraphs(blocks)


def _has_gone(mention: Mention) -> bool:
    return any(each.went_in for each in exactly(mention.spelling))


def _about_symbol(word: str, catalogue: Catalogue, style: Style) -> list[Block]:
    mention = pasted.mangled(word) or Mention(in_full(word))
    found = meanings(mention.spelling)
    is_word = not re.search(r"::|[./]", mention.spelling)
    if is_word and not found and not any(_rules_for(mention.spelling, None, catalogue)):
        hint = did_you_mean(word, (rule.name for rule in catalogue.rules))
        no_name = " The index has no such name either." if word.isidentifier() else ""
        raise MigrateError(f"unknown rule '{word}'.{no_name}{hint}")
    return list(_answer(mention, found, catalogue, style))


def _answer(
    mention: Mention, found: list[History], catalogue: Catalogue, style: Style
) -> Iterator[Block]:
    for each in found or [None]:
        name = each.name if each else mention.spelling
        rules = list(_rules_for(name, each, catalogue))
        facts = [_when(each) if each else _never(name)]
        if each and not each.went_in and mention.is_linked:
            facts.append(
                "So the binary was probably built against another release or C++ ABI, or the "
                "library does not export this form. Delete the build folder and build again."
            )
        if each and each.went_in and not rules:
            facts.append("No rule ports it.")
        yield wrapped(" ".join(facts), style)
        if each and each.went_in and (advice := python.farewell(name)):
            yield wrapped(advice, style, f"{TITLES[each.library]} says: ")
        for rule in rules:
            yield from _about_rule(rule, re.split(r"::|\.(?!h$|hpp$|cuh$)", name)[-1], style)


def _when(found: History) -> str:
    title, known = TITLES[found.library], releases(found.library)
    first, last = number(found.releases[0]), number(found.releases[-1])
    if found.went_in:
        return f"`{found.name}` was removed in {title} {number(found.went_in)}."
    if found.releases[-1] != known[-1]:
        return f"`{found.name}` was in {title} {last}. The index cannot tell about later releases."
    text = f"`{found.name}` still exists in {title} {last}, the newest release in the index."
    for before, after in pairwise(found.releases):
        if (missing := known[known.index(before) + 1]) != after:
            text += f" It was missing from {number(missing)} until {number(after)}."
    if found.releases[0] != known[0]:
        text += f" The index has it from {first} on."
    if changed := found.lost_forms_in:
        text += f" The number of arguments that it takes changed in {number(changed)}."
    return text


def _never(name: str) -> str:
    library = python.library_of(name) if not is_header(name) else None
    if library and python.resolve(name, releases(library)[-1]).exists is None:
        return f"The index cannot tell whether `{name}` exists: it does not list all names there."
    spans = [
        f"{TITLES[each]} {number(releases(each)[0])} to {number(releases(each)[-1])}"
        for each in ([library] if library else Library)
    ]
    return f"No release in the index has `{name}`. It covers {', '.join(spans)}."


def _rules_for(name: str, found: History | None, catalogue: Catalogue) -> Iterator[Rule]:
    """Each with only those rows of its tables that are about the name."""
    if is_header(name):
        if entry := catalogue.header_move(name):
            yield replace(entry[0], headers=(replace(entry[1], old=(name,)),), **_NO_NAMES)
    elif "." in name:
        if advice := advice_on(name):
            yield replace(catalogue.named("python-removed-name"), help=advice, examples=())
        yield from (rule for rule in catalogue.rules if name in rule.about and not advice)
    else:
        is_there = found is not None and not found.went_in
        rules = [about for rule in catalogue.rules if (about := _narrowed(rule, name))]
        if gone_rules := [r for r in rules if r.severity is Severity.BLOCKER and not is_there]:
            rules = gone_rules
        # What only reports a family of names gives way to a rule that names this one.
        yield from [r for r in rules if not r.is_fallback] or ([] if is_there else rules)


_NO_NAMES: dict = {"rewrites": (), "removed": (), "provides": {}}


def _narrowed(rule: Rule, name: str) -> Rule | None:
    *scopes, word = name.split("::")
    if scopes and scopes[0] in _TORCH_SCOPES:
        scopes[0] = "at"
    is_method = bool(scopes) and scopes[-1][0].isupper()
    rewrites = tuple(
        rewrite
        for rewrite in rule.rewrites
        if (old := parse_pattern(rewrite.old)).word == word
        if not scopes or is_method or list(old.scopes[1:]) == scopes[1:]
    )
    removed = tuple(
        replace(each, pattern=word)
        for each in rule.removed
        if not rewrites and re.fullmatch(each.pattern, word)
        if not scopes or (each.scope and (is_method or each.scope.split("::") == scopes))
    )
    patterns = [*rule.together, *(rule.names if rule.scope in (Scope.NAME, Scope.TOOLKIT_NAME) else ())]
    is_named = any(re.fullmatch(p, word) for p in patterns) or any(re.fullmatch(p, name) for p in rule.about)
    if not (rewrites or removed or is_named):
        return None
    return replace(rule, rewrites=rewrites, removed=() if is_named else removed, headers=(), provides={})


def _about_rule(rule: Rule, word: str, style: Style) -> Iterator[Block]:
    action = "reported" if rule.removed else default_action(rule)
    rows = [line for table in tables(rule, str) for line in table_lines(table, style)]
    yield [
        f"Rule: {style(rule.name, 'bold')} ({rule.severity}; {action} by default)",
        *wrapped(rule.summary, style, "      "),
        *([] if rows else wrapped(rule.help or rule.why, style, "What to do: " if rule.help else "")),
    ]
    yield rows
    fixed = (e for e in rule.examples if e.after is not None and word in e.before)
    if not rows and (example := next(fixed, None)):
        yield list(example_lines(example, style))
