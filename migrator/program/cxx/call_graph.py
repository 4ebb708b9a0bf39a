"""Who calls whom in an extension's host code. A macro counts as a function. Built on demand."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import TypeVar, cast

from migrator.core.fixes import Note, Span
from migrator.core.graphs import reachable, walk
from migrator.core.grouping import group_by
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.bindings import callees, entry_points
from migrator.program.cxx.linking import Linked, binaries, definitions
from migrator.program.cxx.routines import Routine, WordTest
from migrator.program.cxx.scopes import lookup
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, enclosing_call, names
from migrator.syntax.cxx.functions import Function, function_at, functions_in
from migrator.syntax.cxx.lexical import WORD, braces_around, statement_start
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit

T = TypeVar("T")
_PASTED = lazy_regex(r"\b\w{2,}(?=\s*##)|(?<=##)\w{2,}|(?<=## )\w{2,}")
_DEVICE_MARK = lazy_regex(r"\b(__(device|global)__|(C10|AT)_(HOST_?)?DEVICE|GPU_LAMBDA)\b")


@lazy_dataclass(frozen=True)
class CallEdge:
    caller: Routine
    name: Name
    callee: Routine

    @property
    def note(self) -> Note:
        return self.name.note(f"through `{self.name.word}`")


class CallGraph:
    def __init__(self, project: Project, linked: list[Linked]) -> None:
        self.project, self.memo = project, project.memo
        self._binaries: dict[Unit, list[Linked]] = defaultdict(list)
        for binary in linked:
            for unit in binary.files:
                self._binaries[unit].append(binary)
        self.units = list(self._binaries)

    @staticmethod
    def around(project: Project, unit: Unit) -> "CallGraph":
        return _graph_of(project, project.extension(unit))

    def once(self, search: Callable[[], T], *key: Hashable) -> T:
        """For a search of the graph that also carries the way by which it came."""
        known = (self, search.__qualname__, key)
        if known not in self.memo:
            self.memo[known] = search()
        return cast("T", self.memo[known])

    def binaries(self, unit: Unit) -> list[Linked]:
        return self._binaries.get(unit, [])

    @remembered
    def entries(self, unit: Unit) -> list[Routine]:
        """The entry points of the binaries that hold the file."""
        found = (f for binary in self.binaries(unit) for f in entry_points(self.project, binary))
        return list(dict.fromkeys(map(Routine.of, found)))

    def routine_at(self, unit: Unit, offset: int) -> Routine | None:
        if macro := unit.macro_at(offset):
            return Routine.of_macro(unit, macro)
        function = function_at(unit, offset)
        if function is not None and function.name.word.isupper():
            # A lambda that a binding block exports is a function of its own.
            inner = (e for e in self.entries(unit) if e.unit is unit and e.body.contains(offset))
            return next(inner, Routine.of(function))
        return Routine.of(function) if function else None

    @remembered
    def calls(self, routine: Routine) -> Iterator[CallEdge]:
        for name in routine.names_among(routine.words & self._words):
            for callee in self._targets(name):
                if callee != routine and not callee.runs_on_device:
                    yield CallEdge(routine, name, callee)

    @remembered
    def callers(self, routine: Routine) -> Iterator[CallEdge]:
        word = _called_as(routine.function) if routine.function else routine.name.word
        for written in (word, "apply") if word == "forward" else (word,):
            for caller, use in self._reached_by(written).get(routine, ()):
                if caller != routine:
                    yield CallEdge(caller, use, routine)

    @remembered
    def _reached_by(self, word: str) -> dict[Routine, list[tuple[Routine, Name]]]:
        """For all overloads at once: the routines that name each, and where."""
        found = defaultdict(list)
        for use in self._live_mentions(word):
            if caller := self.routine_at(use.unit, use.offset):
                for callee in dict.fromkeys(self.targets(use)):
                    found[callee].append((caller, use))
        return found

    @remembered
    def telling_names(self, routine: Routine, test: WordTest) -> list[Name]:
        """Its names that may have targets, that are launched, or whose word passes the test."""
        kernels = {launch.kernel.word for launch in routine.launches}
        return routine.names_among(
            routine.words & self._words | routine.words_where(test) | kernels
        )

    @remembered
    def is_device_code(self, name: Name) -> bool:
        """Whether a function or a lambda around the name is marked so, perhaps by a macro."""
        code = name.code
        heads = (code[statement_start(code, at) : at] for at in braces_around(code, name.offset))
        marks = WORD.findall(" ".join(heads))
        marks += [u.slice(m.body) for w in marks for u, m in self.project.macros(name.unit, w)]
        return any(_DEVICE_MARK.search(mark) for mark in marks if "{" not in mark)

    def is_unused(self, routine: Routine) -> bool:
        """Whether the binary has entry points, and nothing so much as names the routine."""
        function = routine.function
        if function is None or self.pointers_to(routine):
            return not self.callers(routine) and not self.pointers_to(routine)
        entries, word = self.entries(routine.unit), _called_as(function)
        if not entries or routine in entries or word.isupper() or function.may_be_member:
            return False
        mentions = (use for unit in self.units if word in unit.words for use in names(unit, word))
        return all(use is routine.name for use in mentions)

    @remembered
    def pointers_to(self, routine: Routine) -> list[Name]:
        """Where it is reached other than by a call or as an entry point."""
        function, word = routine.function, routine.name.word
        uses = [use for use in self._live_mentions(word) if use is not routine.name]
        if function is None:  # outside a function, a macro may define one
            code = (use for use in uses if use.unit.is_code(use.offset))
            return [use for use in code if not self.routine_at(use.unit, use.offset)]
        if routine in self.entries(routine.unit):
            return []
        if not uses:
            return [p for p in self._pasted if word.startswith(p.word) or word.endswith(p.word)]
        return [
            use
            for use in (self._handed_on(word) if word not in function.scopes else ())
            if use is not routine.name
        ]

    @remembered
    def _handed_on(self, word: str) -> Iterator[Name]:
        for use in self._live_mentions(word):
            if use.arguments is None and use.access is None and use.after in (",", ")", ";", "}"):
                if use.before in ("&", "(", ",", "=", "{") and not lookup(self.project, use):
                    yield use

    @remembered
    def runs_for_torch(self, routine: Routine) -> bool:
        """Whether PyTorch code may run it on the host."""

        above = self.above(routine)
        outermost = [other for other in above if not self.callers(other)]
        if routine.runs_on_device or (outermost and all(map(self.is_unused, outermost))):
            return False
        hosts, uses_torch = [r for r in above if not r.runs_on_device], self.project.uses_torch
        return any((r.function and uses_torch(r.unit)) or self.pointers_to(r) for r in hosts)

    def routines_in(self, unit: Unit) -> list[Routine]:
        macros = (self.routine_at(unit, macro.body.start) for macro in unit.directives.macros)
        # A binding block's lambdas stand for it.
        entries = [entry for entry in self.entries(unit) if entry.unit is unit]
        functions = (
            Routine.of(function)
            for function in functions_in(unit)
            if not any(function.body.contains(entry.body.start) for entry in entries)
        )
        return sorted({*filter(None, macros), *functions, *entries}, key=lambda r: r.body)

    @remembered
    def _live_mentions(self, word: str) -> list[Name]:
        return [use for unit in self.units if word in unit.words for use in _live(unit, word)]

    @remembered
    def above(self, routine: Routine) -> list[Routine]:
        return reachable([routine], self._callers)

    @remembered
    def _callers(self, routine: Routine) -> list[Routine]:
        return list(dict.fromkeys(call.caller for call in self.callers(routine)))

    def below(self, *routines: Routine) -> list[Routine]:
        return reachable(routines, self._callees)

    def walk_below(self, *routines: Routine) -> Iterator[Routine]:
        """For a search that may stop early, and then spares building the rest of the graph."""
        return walk(routines, self._callees)

    @remembered
    def _callees(self, routine: Routine) -> list[Routine]:
        found = routine.names_among(routine.words & self._words)
        targets = dict.fromkeys(chain.from_iterable(map(self._targets, found)))
        return [callee for callee in targets if callee != routine and not callee.runs_on_device]

    def has_below(self, routine: Routine, test: WordTest) -> bool:
        """Whether a word in it, or in what it calls, passes the test."""
        without = self._known_without(test)
        passed = []
        for other in walk([routine], lambda r: () if r in without else self._callees(r)):
            if other.names_where(test):
                return True
            passed.append(other)
        without.update(passed)
        return False

    @remembered
    def _known_without(self, test: WordTest) -> set[Routine]:
        return set()

    def names_below(self, *routines: Routine) -> list[Name]:
        """Every name in them, and in all that they call."""
        return [name for routine in self.below(*routines) for name in routine.names]

    def defines(self, word: str) -> bool:
        return word in self._words

    def targets(self, name: Name) -> list[Routine]:
        """What a name runs: a macro, a function, or the constructor or operators of a class."""
        return self._targets(name) if name.word in self._words else []

    @remembered
    def _targets(self, name: Name) -> list[Routine]:
        if name.is_macro_parameter:
            return []
        if macros := self.project.macros(name.unit, name.word):
            found = (
                self.routine_at(unit, macro.body.start) for unit, macro in _in_force(name, macros)
            )
            return [r for r in found if r and r.name.word == name.word and r.function is None]
        members = self._members(name.unit, name.word) if name.word in self._of_classes else []
        if name.arguments is None and not _is_given_to_macro(name.unit, name):
            return members
        linked = self._with_other_definitions(name.unit, name.word)
        if any(f.name is name for b in linked for f in definitions(self.project, b, name.word)):
            linked = self.binaries(name.unit)
        functions = dict.fromkeys(f for b in linked for f in callees(self.project, b, name))
        return list(dict.fromkeys([*members, *map(Routine.of, functions)]))

    @remembered
    def _members(self, unit: Unit, word: str) -> list[Routine]:
        """The constructors and operators of the class, in the binaries that hold the file."""
        linked = set(self.binaries(unit))
        own = (f for f in self._of_classes[word] if not linked.isdisjoint(self.binaries(f.unit)))
        return list(dict.fromkeys(map(Routine.of, own)))

    @remembered
    def _with_other_definitions(self, unit: Unit, word: str) -> list[Linked]:
        """The file's binaries, less those in which `callees` can only give the same again."""
        first: dict[Hashable, Linked] = {}
        for binary in self.binaries(unit):
            found = tuple(definitions(self.project, binary, word))
            may_be_other_word = word == "apply" or "_" in word
            first.setdefault(found or (may_be_other_word and binary), binary)
        return list(first.values())

    @cached_property
    def _pasted(self) -> list[Name]:
        """How the names that macros put together begin or end."""
        return [name for unit in self.units for name in _pasted_in(unit)]

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset({"apply"}).union(*map(_words_defined, self.units))

    @cached_property
    def _of_classes(self) -> dict[str, list[Function]]:
        return group_by(chain.from_iterable(map(_named_as_class, self.units)), _called_as)


@remembered
def _live(unit: Unit, word: str) -> list[Name]:
    return [name for name in names(unit, word) if unit.is_live(name.offset)]


@remembered
def _pasted_in(unit: Unit) -> list[Name]:
    found = _PASTED.finditer(unit.code) if "##" in unit.code else ()
    return [Name(unit, match[0], match.start()) for match in found]


@remembered
def _words_defined(unit: Unit) -> frozenset[str]:
    return unit.macro_names.union(map(_called_as, functions_in(unit)))


@remembered
def _named_as_class(unit: Unit) -> list[Function]:
    return [f for f in functions_in(unit) if f.may_be_member and f.scopes[-1:] == (_called_as(f),)]


@remembered
def _is_given_to_macro(unit: Unit, name: Name) -> bool:
    passed_to = enclosing_call(unit, Span(name.qualified_span.start, name.head_end))
    return passed_to is not None and passed_to[0].word.isupper()


def _in_force(use: Name, macros: list[tuple[Unit, Macro]]) -> list[tuple[Unit, Macro]]:
    """Files often define a short macro anew for each function."""
    earlier = [m for unit, m in macros if unit is use.unit and m.body.end <= use.offset]
    if not earlier or use.unit.macro_at(use.offset):
        return macros
    last, are_exclusive = earlier[-1], use.unit.directives.are_exclusive
    return [
        (use.unit, macro)
        for macro in earlier
        if macro is last or are_exclusive(macro.body.start, last.body.start)
    ]


def _called_as(function: Function) -> str:
    """A functor is taken to run where its class is named."""
    is_functor = function.name.word == "operator" and function.may_be_member
    return function.scopes[-1] if is_functor and function.scopes else function.name.word


@remembered
def _graph_of(project: Project, extension: Extension) -> CallGraph:
    own = (u for u in project.linked_in(extension) if project.extension(u) == extension)
    return CallGraph(project, list(dict.fromkeys(b for u in own for b in binaries(project, u))))
