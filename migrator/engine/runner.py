"""Runs the selected rules over one file, and screens out what no rule may touch."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from typing import Any, cast

from migrator.catalogue.entries import Catalogue, Removed, Rule
from migrator.catalogue.patterns import parse_pattern
from migrator.core.findings import Severity
from migrator.core.fixes import Match, Unfixable
from migrator.program.cxx.former_c import is_live, was_c
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.rule.liveness import OLD_SIDE, unless_dead
from migrator.rule.ownership import Owner, owner_of
from migrator.rule.site import File, ScriptFile, Site
from migrator.rule.templates import apply_templates
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script

Handler = Callable[[Any], Match | Iterable[Match] | None]
_OWN = "own.matches:own_matches"
# Of the names that have a rule, these need no PyTorch include to vouch for them.
_ONLY_TORCH = re.compile(r"TH(C?[A-Z]?[a-z]|C?U?NN_|_TENSOR_|_INDEX_|C?_API$)\w*|AT_CHECK")


class Runner:
    def __init__(self, catalogue: Catalogue, rules: Sequence[Rule]) -> None:
        """`catalogue` holds the built-in rules. `rules` may hold the user's own as well."""
        self._catalogue = catalogue
        self.own_rules = {rule.name: rule for rule in rules if rule.is_own}
        self._enabled = {rule.name: rule for rule in rules}
        # A function that serves several rules runs once, if any of them is selected.
        by_function: dict[str, Rule] = {}
        for rule in rules:
            by_function.setdefault(rule.function, rule)
        by_name = {rule.function for rule in catalogue.rules if rule.names and not rule.any_file}
        self._file_rules = [r for f, r in by_function.items() if f and f not in by_name]
        self._script_rules = [rule for rule in rules if rule.languages]
        triggers: list[tuple[tuple[str, ...], Rule, Handler]] = []
        for rule in catalogue.rules:
            if rule.names and not rule.languages:
                triggers.append((rule.names, rule, partial(_call, rule.function)))
            if rule.rewrites:
                words = {parse_pattern(rewrite.old).word for rewrite in rule.rewrites}
                triggers.append((tuple(sorted(words)), rule, apply_templates))
        self._triggers = triggers
        self._removed = [
            (removed.pattern, rule, removed)
            for rule in sorted(catalogue.rules, key=lambda rule: rule.name == "th-name")
            for removed in rule.removed
        ]
        patterns = [name for listed, _, _ in triggers for name in listed]
        patterns += [pattern for pattern, _, _ in self._removed]
        self._is_trigger = _matcher(tuple(patterns))
        self._handlers: dict[str, list[tuple[Rule, Handler]]] = {}

    def narrowed_to(self, names: frozenset[str]) -> "Runner":
        kept = self._enabled.keys() & names
        return Runner(self._catalogue, [r for r in self._catalogue.rules if r.name in kept])

    def is_blocker(self, rule: str) -> bool:
        return self._enabled[rule].severity is Severity.BLOCKER

    def rule_for_th_name(self, project: Project, unit: Unit, word: str) -> Rule | None:
        """The rule that answers for a name of TH's, if that rule is selected."""
        if not _ONLY_TORCH.fullmatch(word):
            if not word.startswith(("TH", "_TH")) or not project.uses_torch(unit):
                return None
        rules = [rule for rule in self._catalogue.rules if rule.together]
        rules = [rule for rule in rules if _matcher(rule.together)(word)]
        rules += [rule for rule, _ in self._find(word)]
        return self._enabled.get(rules[0].name) if rules else None

    def rule_for_header(self, header: str) -> Rule | None:
        """The rule that answers for a header that is gone, if that rule is selected."""
        parts, move = header.split("/"), self._catalogue.header_move
        # The longer name decides: `THC/THCAtomics.cuh` is still there, and `THCAtomics.cuh` is not.
        entry = move("/".join(parts[-2:])) or move(parts[-1])
        rule = entry and self._enabled.get(entry[0].name)
        return rule if rule and rule.severity is Severity.BLOCKER else None

    def examine(self, project: Project, document: Unit | Script, *, late: bool) -> list[Match]:
        if isinstance(document, Unit):
            return self._examine_unit(project, document, late=late)
        triggered = {r.function: r for r in reversed(self._concerned(document, late=late))}
        return [
            match
            for function, rule in triggered.items()
            for match in _labelled(
                _function(function)(ScriptFile(project, self._catalogue, rule, document)), rule
            )
            if match.rule in self._enabled
        ]

    def _concerned(self, document: Unit | Script, *, late: bool) -> list[Rule]:
        rules = self._file_rules if isinstance(document, Unit) else self._script_rules
        return document.remember(
            (self, late), lambda: [r for r in rules if r.late == late and _may_concern(r, document)]
        )

    def _examine_unit(self, project: Project, unit: Unit, *, late: bool) -> list[Match]:
        matches: list[Match] = []
        for rule in self._concerned(unit, late=late):
            if rule.former_c and not was_c(project, unit):
                continue
            file = File(project, self._catalogue, rule, unit)
            found = _labelled(_function(rule.function)(file), rule)
            matches += (m for m in found if not rule.former_c or is_live(unit, m.span.start))
        for rule in () if late else self.own_rules.values():
            matches += _labelled(_function(_OWN)(File(project, self._catalogue, rule, unit)), rule)
        words = unit.remember(self, lambda: sorted(filter(self._handlers_of, unit.words)))
        for word in () if late else words:
            if _ONLY_TORCH.fullmatch(word) or project.uses_torch(unit):
                for name in names(unit, word):
                    matches += self._examine_name(project, name)
        return [
            match if self._enabled[match.rule].any_file else unless_dead(project, match)
            for match in matches
            if match.rule in self._enabled
        ]

    def _examine_name(self, project: Project, name: Name) -> Iterator[Match]:
        if name.is_macro_parameter:
            return
        for rule, handler in self._handlers_of(name.word):
            site = Site(project, self._catalogue, rule, name.unit, name)
            try:
                found = _screened(site, handler)
            except Unfixable as reason:
                found = site.reported(help=str(reason))
            yield from _labelled(found, rule)

    def _handlers_of(self, word: str) -> list[tuple[Rule, Handler]]:
        if word not in self._handlers:
            found = self._find(word) if self._is_trigger(word) else []
            self._handlers[word] = [(rule, call) for rule, call in found if self._may_report(rule)]
        return self._handlers[word]

    def _find(self, word: str) -> list[tuple[Rule, Handler]]:
        found = [(r, call) for listed, r, call in self._triggers if _matcher(listed)(word)]
        for pattern, rule, removed in self._removed:
            if _matcher((pattern,))(word) and (removed.scope or not found):
                found.append((rule, _reporter(removed)))
        return found

    def _may_report(self, rule: Rule) -> bool:
        return any(
            other.name in self._enabled
            for other in self._catalogue.rules
            if other is rule or (rule.function and other.function == rule.function)
        )


def _may_concern(rule: Rule, document: Unit | Script) -> bool:
    text = document.text
    if rule.only_if and not any(needed in text for needed in rule.only_if):
        return False
    if isinstance(document, Unit):
        return True
    return document.language in rule.languages and any(_search(n)(text) for n in rule.names)


@cache
def _search(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).search


def _screened(site: Site, handler: Handler) -> Match | Iterable[Match] | None:
    name = site.name
    is_telling = bool(_ONLY_TORCH.fullmatch(name.word)) and name.access is None
    if site.unit.is_for_old_torch(name.offset):
        return site.kept(OLD_SIDE) if is_telling else None
    if name.access is None and not name.scopes and _is_local_name(site):
        return None
    owner = owner_of(site.project, name)
    if owner is Owner.PROJECT:
        return site.kept(f"`{name.word}` is the project's own") if is_telling else None
    found = handler(site)
    matches = [found] if isinstance(found, Match) else list(found or ())
    if not matches:
        return None
    if owner is Owner.VARIES:
        raise Unfixable(
            f"The project defines its own `{name.word}`, but not for every build of this file. "
            "Make that definition unconditional, or delete it and run again."
        )
    if name.is_pasted:
        raise Unfixable(f"The name is put together by a macro. {site.rule.help}")
    return matches


def _is_local_name(site: Site) -> bool:
    """A variable, parameter or member that happens to share the name."""
    declaration = declaration_at(site.name)
    if declaration is not None and declaration.scope is not None:
        return declaration.type_node is not None and not site.word.isupper()
    return any(found.scope is not None for found in lookup(site.project, site.name))


def _reporter(removed: Removed) -> Handler:
    def report(site: Site) -> Match | None:
        if removed.scope:
            is_removed = site.is_in(*removed.scope.split("::")[1:])
        else:
            is_removed = site.name.access is None and not site.name.scopes
        return site.reported(f"`{site.word}` was removed", removed.help) if is_removed else None

    return report


def _labelled(found: Match | Iterable[Match] | None, rule: Rule) -> list[Match]:
    matches = [found] if isinstance(found, Match) else found or ()
    return [match if match.rule else replace(match, rule=rule.name) for match in matches]


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tests a whole word. Most patterns list plain names, which are not worth compiling."""
    plain: set[str] = set()
    others = []
    for pattern in patterns:
        if all(map(str.isidentifier, listed := pattern.split("|"))):
            plain.update(listed)
        else:
            others.append(f"(?:{pattern})")
    expression = re.compile("|".join(others))
    return lambda word: word in plain or bool(expression.fullmatch(word))


def _call(path: str, site: Site) -> Match | Iterable[Match] | None:
    """A rule's module is imported only once one of its names occurs."""
    return _function(path)(site)


@cache
def _function(path: str) -> Handler:
    module, _, function = path.partition(":")
    return cast("Handler", getattr(import_module(f"migrator.checks.{module}"), function))
