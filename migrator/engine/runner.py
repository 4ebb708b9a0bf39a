"""Runs the selected rules over one file, and screens out what no rule may touch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import chain
from typing import Any, cast

from migrator.catalogue.entries import Catalogue, Removed, Rule, Scope
from migrator.catalogue.patterns import word_of
from migrator.core.findings import Severity
from migrator.core.fixes import Match
from migrator.core.memo import cached_property, remembered
from migrator.engine.screening import ONLY_TORCH, Handler, is_gone, judged, reporter
from migrator.engine.script_rules import ScriptRules
from migrator.engine.word_patterns import WordPatterns
from migrator.program.cxx.linking import Linked, binaries
from migrator.program.project import Project, is_compiled
from migrator.rule.liveness import unless_dead
from migrator.rule.site import File, ScriptFile, Site
from migrator.syntax.cxx.calls import names
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script

_matcher = cache(WordPatterns)
_OWN = "own.matches:own_matches"


class Runner:
    def __init__(
        self, catalogue: Catalogue, rules: Sequence[Rule], elsewhere: Sequence[Rule] = ()
    ) -> None:
        """`catalogue` holds the built-in rules. `rules` may hold the user's own as well.

        `elsewhere` are selected too, and have their checks in another runner.
        """
        self._catalogue = catalogue
        self.own_rules = {rule.name: rule for rule in rules if rule.is_own}
        self._enabled = {rule.name: rule for rule in (*rules, *elsewhere)}
        self._follows_names = not elsewhere or not all(map(_has_only_functions, rules))
        # A function that serves several rules runs once, if any of them is selected.
        self._functions: dict[Scope, dict[str, Rule]] = defaultdict(dict)
        for rule in rules:
            for scope, function in (rule.scope, rule.function), (Scope.FILE, rule.file_function):
                if function:
                    self._functions[scope].setdefault(function, rule)
        self._script_rules = ScriptRules(rules)
        self._result_rules = ScriptRules(rule for rule in rules if rule.result_function)
        self._words_seen: set[str] = set()
        self._trigger_words: set[str] = set()
        self._handlers: dict[str, list[tuple[Rule, Handler]]] = {}

    @cached_property
    def _triggers(self) -> list[tuple[tuple[str, ...], Rule, Handler]]:
        triggers: list[tuple[tuple[str, ...], Rule, Handler]] = []
        for rule in self._catalogue.rules:
            if rule.names and rule.scope in (Scope.NAME, Scope.TOOLKIT_NAME):
                triggers.append((rule.names, rule, partial(_call, rule.function)))
            if rule.rewrites:
                words = {word_of(rewrite.old) for rewrite in rule.rewrites}
                triggers.append((tuple(sorted(words)), rule, _apply_templates))
        return triggers

    @cached_property
    def _removed(self) -> list[tuple[str, Rule, Removed]]:
        rules = sorted(self._catalogue.rules, key=lambda rule: rule.is_fallback)
        return [(removed.pattern, rule, removed) for rule in rules for removed in rule.removed]

    @cached_property
    def _any_trigger(self) -> WordPatterns:
        patterns = [name for listed, _, _ in self._triggers for name in listed]
        return _matcher((*patterns, *(pattern for pattern, _, _ in self._removed)))

    def between_files(self) -> "Runner":
        return Runner(self._catalogue, [r for r in self._enabled.values() if r.between_files])

    def divided(self, *, unsafe_fixes: bool) -> tuple["Runner", "Runner"]:
        """One with the checks that may change a file in this run, and one with the others."""
        rules = self._enabled.values()
        needed = {
            rule.function
            for rule in rules
            if (rule.fixes and (unsafe_fixes or not rule.only_unsafe_fixes))
            or not _has_only_functions(rule)
        }
        fixing = [rule for rule in rules if rule.function in needed]
        reporting = [rule for rule in rules if rule.function not in needed]
        catalogue = self._catalogue
        return Runner(catalogue, fixing, reporting), Runner(catalogue, reporting, fixing)

    @cached_property
    def every_blocker(self) -> "Runner":
        """What the built-in rules would say, whether or not they are selected."""
        rules = self._catalogue.rules
        return Runner(self._catalogue, [r for r in rules if r.severity is Severity.BLOCKER])

    def is_blocker(self, rule: str) -> bool:
        return self._enabled[rule].severity is Severity.BLOCKER

    def is_for_files(self, rule: str) -> bool:
        return self._enabled[rule].scope is Scope.FILE and bool(self._enabled[rule].function)

    def rule_for_th_name(self, project: Project, unit: Unit, word: str) -> Rule | None:
        """The rule that answers for a name of TH's, if that rule is selected."""
        if not ONLY_TORCH.fullmatch(word):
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
        if entry and header.startswith(entry[1].new):
            return None  # It is in the folder that it moved to.
        rule = entry and self._enabled.get(entry[0].name)
        return rule if rule and rule.severity is Severity.BLOCKER else None

    def examine(self, project: Project, document: Unit | Script, *, late: bool) -> list[Match]:
        if isinstance(document, Unit):
            in_file = self._in_file(project, document, late)
            found: Iterable[Match] = chain(in_file, self._at_names(project, document, late))
        else:
            found = self._in_script(project, document, late)
        # What a script's rule says of a source, it says of the build, and so it stands.
        return [
            unless_dead(project, match)
            if not rule.any_file and (isinstance(document, Unit) or match.path not in project.units)
            else match
            for match in found
            if (rule := self._enabled.get(match.rule))
        ]

    def in_result(self, project: Project, document: Unit | Script) -> Iterator[Match]:
        if isinstance(document, Unit):
            for function, rule in self._functions[Scope.RESULT].items():
                file = File(project, self._catalogue, rule, document)
                yield from _labelled(_function(function)(file), rule)
            return
        for rule in self._result_rules.concerning(document):
            script = ScriptFile(project, self._catalogue, rule, document)
            yield from _labelled(_function(rule.result_function)(script), rule)

    def _in_script(self, project: Project, script: Script, late: bool) -> Iterator[Match]:
        concerned = [r for r in _concerning(script, self._script_rules) if r.late == late]
        for function, rule in {r.function: r for r in reversed(concerned)}.items():
            file = ScriptFile(project, self._catalogue, rule, script)
            yield from _labelled(_function(function)(file), rule)

    def _in_file(self, project: Project, unit: Unit, late: bool) -> Iterator[Match]:
        def concerned(scope: Scope) -> list[tuple[str, Rule]]:
            listed = _with_their_texts(unit, self, scope, late)
            return [
                (f, r) for f, r in listed if not r.precondition or self._holds(project, r, unit)
            ]

        for_any_file = [(f, rule) for f, rule in concerned(Scope.SCRIPT) if rule.any_file]
        from migrator.program.cxx.former_c import is_for_both_languages, was_c

        for function, rule in concerned(Scope.FILE) + for_any_file:
            if rule.former_c and not was_c(project, unit):
                continue
            file = File(project, self._catalogue, rule, unit)
            for match in _labelled(_function(function)(file), rule):
                if not rule.former_c or is_for_both_languages(unit, match.span.start):
                    yield match
        for function, rule in concerned(Scope.BINARY):
            linked = binaries(project, unit) or _without_torch(project, unit)
            found = (match for binary in linked for match in _in_binary(project, function, binary))
            own = (match for match in _labelled(found, rule) if match.path == unit.path)
            # A file that several binaries hold is reported once.
            yield from {(m.rule, m.span, m.message): m for m in reversed(list(own))}.values()
        for rule in () if late else self.own_rules.values():
            yield from _labelled(_function(_OWN)(File(project, self._catalogue, rule, unit)), rule)

    def _holds(self, project: Project, rule: Rule, unit: Unit) -> bool:
        return bool(_function(rule.precondition)(File(project, self._catalogue, rule, unit)))

    def checks(self, scope: Scope) -> dict[str, Rule]:
        return self._functions[scope]

    def _at_names(self, project: Project, unit: Unit, late: bool) -> Iterator[Match]:
        for word in _triggers_in(unit, self) if self._follows_names else ():
            if not any(rule.late == late for rule, _ in self.handlers_of(word)):
                continue
            is_torchs = ONLY_TORCH.fullmatch(word) or project.uses_torch(unit)
            handlers = [
                (rule, handler)
                for rule, handler in self.handlers_of(word)
                if rule.late == late and (is_torchs or rule.scope is Scope.TOOLKIT_NAME)
                if rule.file_function or _holds_any(unit, rule.only_if)
            ]
            for name in names(unit, word) if handlers else ():
                for rule, handler in () if name.is_macro_parameter else handlers:
                    site = Site(project, self._catalogue, rule, unit, name)
                    yield from _labelled(judged(site, handler), rule)

    def triggers_among(self, words: frozenset[str]) -> set[str]:
        new = words - self._words_seen
        self._trigger_words |= self._any_trigger.among(new)
        self._words_seen |= new
        return self._trigger_words & words

    def handlers_of(self, word: str) -> list[tuple[Rule, Handler]]:
        if word not in self._handlers:
            found = self._find(word)
            self._handlers[word] = [(rule, call) for rule, call in found if self._may_report(rule)]
        return self._handlers[word]

    def _find(self, word: str) -> list[tuple[Rule, Handler]]:
        found = [(r, call) for listed, r, call in self._triggers if _matcher(listed)(word)]
        for pattern, rule, removed in self._removed:
            if _matcher((pattern,))(word) and (removed.scope or not found):
                if not removed.only_indexed or is_gone(word):
                    found.append((rule, reporter(removed)))
        return found

    def _may_report(self, rule: Rule) -> bool:
        return any(
            other.name in self._enabled
            for other in self._catalogue.rules
            if other is rule or (rule.function and other.function == rule.function)
        )


@remembered
def _concerning(script: Script, rules: ScriptRules) -> list[Rule]:
    return rules.concerning(script)


def _has_only_functions(rule: Rule) -> bool:
    """Whether all that it finds comes from functions that take a whole file or binary."""
    is_for_files = rule.scope in (Scope.FILE, Scope.SCRIPT, Scope.BINARY)
    return is_for_files and bool(rule.function) and not (rule.rewrites or rule.removed)


@remembered
def _triggers_in(unit: Unit, runner: Runner) -> list[str]:
    return sorted(filter(runner.handlers_of, runner.triggers_among(unit.words)))


@remembered
def _with_their_texts(
    unit: Unit, runner: Runner, scope: Scope, late: bool
) -> list[tuple[str, Rule]]:
    listed = runner.checks(scope).items()
    return [(f, rule) for f, rule in listed if rule.late == late and _holds_any(unit, rule.only_if)]


@remembered
def _holds_any(document: Unit | Script, texts: tuple[str, ...]) -> bool:
    return not texts or any(map(document.text.__contains__, texts))


@remembered
def _in_binary(project: Project, function: str, binary: Linked) -> Iterator[Match]:
    yield from _function(function)(project, binary)


def _without_torch(project: Project, unit: Unit) -> list[Linked]:
    """Where no file at all uses PyTorch, the user means the files as they are."""
    return [] if project.has_torch else [_as_one_binary(project, tuple(project.neighbours(unit)))]


@remembered
def _as_one_binary(project: Project, files: tuple[Unit, ...]) -> Linked:
    return Linked(tuple(u for u in files if is_compiled(u) and not project.includers(u)), files)


def _labelled(found: Match | Iterable[Match] | None, rule: Rule) -> list[Match]:
    matches = [found] if isinstance(found, Match) else found or ()
    return [match if match.rule else replace(match, rule=rule.name) for match in matches]


def _apply_templates(site: Site) -> Match | Iterable[Match] | None:
    from migrator.rule.templates import apply_templates

    return apply_templates(site)


def _call(path: str, site: Site) -> Match | Iterable[Match] | None:
    """A rule's module is imported only once one of its names occurs."""
    handler: Handler = _function(path)
    return handler(site)


@cache
def _function(path: str) -> Callable[..., Any]:
    module, _, function = path.partition(":")
    return cast("Callable[..., Any]", getattr(import_module(f"migrator.checks.{module}"), function))
