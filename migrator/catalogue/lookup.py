"""What the index and the rules know of one name."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from migrator.catalogue.entries import CallRewrite, Catalogue, Rule, Scope
from migrator.catalogue.history import (
    TITLES,
    History,
    is_header,
    number,
)
from migrator.catalogue.index import Library, python, releases
from migrator.catalogue.patterns import parse_pattern
from migrator.catalogue.python_patterns import parse_old
from migrator.catalogue.successors import RULE, is_listed, successor
from migrator.core.findings import Severity

_GENERAL_RULE = "removed-api"


class Answer(NamedTuple):
    name: str
    has_gone: bool
    facts: str
    farewell: tuple[str, str] | None
    """The library's title, and what it says itself of a name that it removed."""
    rules: list[Rule]


def answers(
    spelling: str, found: Sequence[History | None], catalogue: Catalogue, *, is_linked: bool = False
) -> Iterator[Answer]:
    """One for each meaning in `found`. `is_linked`: a linker or the loader missed the name."""
    for each in found or [None]:
        name = each.name if each else spelling
        rules = rules_for(name, each, catalogue)
        facts = [_when(each) if each else _unlisted(name, bool(rules))]
        if each and not each.went_in and is_linked:
            facts.append(
                "So the binary was probably built against another release or C++ ABI, or the "
                "library does not export this form. Delete the build folder and build again."
            )
        if each and not each.went_in and rules:
            facts.append("Some uses of it have a rule.")
        if each and each.went_in and not rules:
            facts.append("No rule ports it.")
        advice = python.farewell(name) if each and each.went_in else ""
        farewell = (TITLES[each.library], advice) if each and advice else None
        yield Answer(name, bool(each and each.went_in), " ".join(facts), farewell, rules)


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


def rules_for(name: str, found: History | None, catalogue: Catalogue) -> list[Rule]:
    """Each with only those rows of its tables that are about the name."""
    if "." in name and not is_header(name):
        for rule in catalogue.rules:
            if calls := tuple(call for call in rule.calls if _is_about(call, name)):
                return [rule._replace(calls=calls)]
        if not (found.went_in if found else is_listed(name)):
            return []
        rule, new = catalogue.named(RULE), successor(name)
        moved, values = (
            {old: text for old, text in table.items() if old.startswith(f"{name}.")}
            for table in (rule.moved, rule.values)
        )
        fixes = bool(new.moved or new.value or moved or values)
        rule = _bare(rule)._replace(help=new.help or rule.help, fixes=fixes, examples=())
        return [rule._replace(moved=moved, values=values)]
    if not is_header(name):
        rules = [narrowed for rule in catalogue.rules if (narrowed := _narrowed(rule, name))]
    elif entry := catalogue.header_move(name):
        rules = [_bare(entry[0])._replace(headers=(entry[1]._replace(old=(name,)),))]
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
    return rule._replace(
        rewrites=(), headers=(), removed=(), provides={}, moved={}, values={}, advice={}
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
        each._replace(pattern=word)
        for each in rule.removed
        if re.fullmatch(each.pattern, word) and is_in(each.scope.split("::"))
    )
    removed = removed[:1] if rule.is_fallback else removed
    has_names = rule.scope in (Scope.NAME, Scope.TOOLKIT_NAME)
    words = (*rule.together, *(rule.names if has_names else ()))
    if (
        rewrites
        or any(re.fullmatch(p, word) for p in words)
        or any(re.fullmatch(p, name) for p in rule.about)
    ):
        return _bare(rule)._replace(rewrites=rewrites)
    return _bare(rule)._replace(removed=removed) if removed else None


def _within_torch(scopes: Sequence[str]) -> list[str]:
    return ["at" if scope in ("c10", "torch") else scope for scope in scopes]
