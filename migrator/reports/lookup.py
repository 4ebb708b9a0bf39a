"""`--explain` with a symbol, a header or pasted output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise

from migrator.catalogue.entries import CallRewrite, Catalogue, Rule, Scope
from migrator.catalogue.history import (
    TITLES,
    History,
    exactly,
    in_full,
    is_header,
    meanings,
    number,
)
from migrator.catalogue.index import Library, python, releases
from migrator.catalogue.patterns import parse_pattern
from migrator.catalogue.python_patterns import parse_old
from migrator.catalogue.successors import RULE, is_listed, successor
from migrator.core.errors import MigrateError, did_you_mean
from migrator.core.findings import Severity
from migrator.reports import pasted
from migrator.reports.explain import example_lines, table_lines, wrapped
from migrator.reports.pasted import Mention
from migrator.reports.style import Style, paragraphs
from migrator.reports.tables import default_action, tables

_SYMBOL = re.compile(r"(?:#\s*include\s*)?[<']?(?:::|\.)?([\w:./+?@$-]+)(?:\(\))?[>']?")
_GENERAL_RULE = "removed-api"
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


def _has_gone(mention: Mention) -> bool:
    return any(each.went_in for each in exactly(mention.spelling))


def _about_symbol(word: str, catalogue: Catalogue, style: Style) -> list[Block]:
    mention = pasted.mangled(word) or Mention(in_full(word))
    found = meanings(mention.spelling)
    is_qualified = is_header(word) or re.fullmatch(r"\w+((::|\.)\w+)+", mention.spelling)
    if not is_qualified and not found and not _rules_for(mention.spelling, None, catalogue):
        hint = did_you_mean(word, (rule.name for rule in catalogue.rules))
        no_name = " The index has no such name either." if word.isidentifier() else ""
        raise MigrateError(f"unknown rule '{word}'.{no_name}{hint}")
    return list(_answer(mention, found, catalogue, style))


def _answer(
    mention: Mention, found: list[History], catalogue: Catalogue, style: Style
) -> Iterator[Block]:
    answers: Sequence[History | None] = found
    for each in answers or [None]:
        name = each.name if each else mention.spelling
        rules = _rules_for(name, each, catalogue)
        facts = [_when(each) if each else _unlisted(name, bool(rules))]
        if each and not each.went_in and mention.is_linked:
            facts.append(
                "So the binary was probably built against another release or C++ ABI, or the "
                "library does not export this form. Delete the build folder and build again."
            )
        if each and not each.went_in and rules:
            facts.append("Some uses of it have a rule.")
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


def _unlisted(name: str, has_rule: bool) -> str:
    library = None if is_header(name) else python.library_of(name)
    if has_rule:
        return f"The index does not date `{name}`: it is older, or from a part that is left out."
    if library and python.resolve(name, releases(library)[-1]).exists is None:
        return f"The index cannot tell whether `{name}` exists: it does not list all names there."
    spans = ", ".join(
        f"{TITLES[each]} {number(releases(each)[0])} to {number(releases(each)[-1])}"
        for each in ([library] if library else Library)
    )
    return f"No release in the index has `{name}`. It covers {spans}, but not all their internals."


def _rules_for(name: str, found: History | None, catalogue: Catalogue) -> list[Rule]:
    """Each with only those rows of its tables that are about the name."""
    if "." in name and not is_header(name):
        for rule in catalogue.rules:
            if calls := tuple(call for call in rule.calls if _is_about(call, name)):
                return [replace(rule, calls=calls)]
        if not (found.went_in if found else is_listed(name)):
            return []
        rule, new = catalogue.named(RULE), successor(name)
        moved, values = (
            {old: text for old, text in table.items() if old.startswith(f"{name}.")}
            for table in (rule.moved, rule.values)
        )
        fixes = bool(new.moved or new.value or moved or values)
        rule = replace(_bare(rule), help=new.help or rule.help, fixes=fixes, examples=())
        return [replace(rule, moved=moved, values=values)]
    if not is_header(name):
        rules = [narrowed for rule in catalogue.rules if (narrowed := _narrowed(rule, name))]
    elif entry := catalogue.header_move(name):
        rules = [replace(_bare(entry[0]), headers=(replace(entry[1], old=(name,)),))]
    else:
        rules = []
    if found and not found.went_in:
        rules = [rule for rule in rules if found.lost_forms_in or not rule.about]
        return [rule for rule in rules if not rule.is_fallback and not rule.removed]
    if found:
        rules.append(catalogue.named(_GENERAL_RULE))
    else:
        rules = [rule for rule in rules if not rule.is_fallback and not rule.about]
    # The rule that ports a name comes before those that only mention it, or report its family.
    rules.sort(
        key=lambda r: (r.name == _GENERAL_RULE, r.is_fallback, not r.rewrites, bool(r.removed))
    )
    return [rule for rule in rules if rule.severity is Severity.BLOCKER][:1] or rules[:1]


def _is_about(call: CallRewrite, name: str) -> bool:
    function = name.replace("torch.Tensor.", "torch.") if call.method else name
    return fnmatchcase(function, parse_old(call.old).name)


def _bare(rule: Rule) -> Rule:
    return replace(
        rule, rewrites=(), headers=(), removed=(), provides={}, moved={}, values={}, advice={}
    )


def _narrowed(rule: Rule, name: str) -> Rule | None:
    *scopes, word = name.split("::")
    is_method = bool(scopes) and scopes[-1][:1].isupper()

    def is_in(written: Sequence[str]) -> bool:
        return not scopes or _within_torch(written) == _within_torch(scopes)

    rewrites = tuple(
        rewrite
        for rewrite in rule.rewrites
        if (old := parse_pattern(rewrite.old)).word == word
        if (old.receiver or rewrite.method if is_method else is_in(old.scopes))
    )
    removed = tuple(
        replace(each, pattern=word)
        for each in rule.removed
        if re.fullmatch(each.pattern, word) and is_in(each.scope.split("::"))
    )
    has_names = rule.scope in (Scope.NAME, Scope.TOOLKIT_NAME)
    words = (*rule.together, *(rule.names if has_names else ()))
    if (
        rewrites
        or any(re.fullmatch(p, word) for p in words)
        or any(re.fullmatch(p, name) for p in rule.about)
    ):
        return replace(_bare(rule), rewrites=rewrites)
    return replace(_bare(rule), removed=removed) if removed else None


def _within_torch(scopes: Sequence[str]) -> list[str]:
    return ["at" if scope in ("c10", "torch") else scope for scope in scopes]


def _about_rule(rule: Rule, word: str, style: Style) -> Iterator[Block]:
    action = "reported" if rule.removed else default_action(rule)
    rows = [line for table in tables(rule, str) for line in table_lines(table, style)]
    advice = "" if rule.rewrites or rule.calls or rule.removed else rule.help or rule.why
    yield [
        f"Rule: {style(rule.name, 'bold')} ({rule.severity}; {action} by default)",
        *wrapped(rule.summary, style, "      "),
        *wrapped(advice, style, "What to do: " if rule.help else ""),
    ]
    yield rows
    fixed = (e for e in rule.examples if e.after is not None and word in e.before)
    if not rows and (example := next(fixed, None)):
        yield list(example_lines(example, style))
