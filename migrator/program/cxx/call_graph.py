"""Who calls whom in an extension's host code. A macro counts as a function. Built on demand."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar, cast

from migrator.core.fixes import Note, Span
from migrator.core.graphs import reachable
from migrator.core.grouping import group_by
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import Memo, cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.bindings import callees, entry_points
from migrator.program.cxx.linking import Linked, binaries
from migrator.program.cxx.scopes import lookup
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, enclosing_call, names
from migrator.syntax.cxx.functions import Function, function_at, functions_in
from migrator.syntax.cxx.launches import Launch, launches_within
from migrator.syntax.cxx.lexical import WORD, braces_around, statement_start
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit

T = TypeVar("T")
_PASTED = lazy_regex(r"\b\w{2,}(?=\s*##)|(?<=##)\w{2,}|(?<=## )\w{2,}")
_DEVICE_MARK = lazy_regex(r"\b(__(device|global)__|(C10|AT)_(HOST_?)?DEVICE|GPU_LAMBDA)\b")


@lazy_dataclass(frozen=True, eq=False)
class Routine:
    """There is one object for each name and body, so that searches of the graph are quick."""

    name: Name
    body: Span
    parameters: tuple[str, ...]
    function: Function | None = None
    """None for a macro."""

    @staticmethod
    def of(function: Function) -> "Routine":
        known, key = _routines(function.unit), (function.name, function.body)
        if key not in known:
            parameters = tuple(name.word if name else "" for name in function.parameter_names)
            known[key] = Routine(*key, parameters, function)
        return known[key]

    @property
    def unit(self) -> Unit:
        return self.name.unit

    @property
    def memo(self) -> Memo:
        return self.unit.memo

    @property
    def runs_on_device(self) -> bool:
        return self.function is not None and self.function.runs_on_device

    @property
    def launches(self) -> list[Launch]:
        return launches_within(self.unit, self.body)

    @property
    @remembered
    def names(self) -> list[Name]:
        """Every name in the body that current PyTorch compiles, in order."""
        unit = self.unit
        macro = unit.macro_at(self.body.start)
        return [
            Name(unit, match.group(), match.start())
            for match in WORD.finditer(unit.code, *self.body)
            if unit.is_live(at := match.start()) and unit.is_code(at)
            if unit.macro_at(at) == macro
        ]

    @remembered
    def has_word(self, test: Callable[[str], object]) -> bool:
        return any(test(name.word) for name in self.names)

    @remembered
    def uses(self, word: str) -> list[Name]:
        return [name for name in self.names if name.word == word and name.access is None]


@remembered
def _routines(unit: Unit) -> dict[tuple[Name, Span], Routine]:
    return {}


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
            key = Name(unit, macro.name, macro.name_span.start), macro.body
            return _routines(unit).setdefault(key, Routine(*key, macro.parameters or ()))
        function = function_at(unit, offset)
        if function is not None and function.name.word.isupper():
            # A lambda that a binding block exports is a function of its own.
            inner = (e for e in self.entries(unit) if e.unit is unit and e.body.contains(offset))
            return next(inner, Routine.of(function))
        return Routine.of(function) if function else None

    @remembered
    def calls(self, routine: Routine) -> Iterator[CallEdge]:
        for name in routine.names:
            for callee in self.targets(name):
                if callee != routine and not callee.runs_on_device:
                    yield CallEdge(routine, name, callee)

    @remembered
    def callers(self, routine: Routine) -> Iterator[CallEdge]:
        word = _called_as(routine.function) if routine.function else routine.name.word
        for use in self._mentions(word) + (self._mentions("apply") if word == "forward" else []):
            caller = self.routine_at(use.unit, use.offset) if use.unit.is_live(use.offset) else None
            if caller and caller != routine and routine in self.targets(use):
                yield CallEdge(caller, use, routine)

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
        return all(use == routine.name for use in self._mentions(word))

    @remembered
    def pointers_to(self, routine: Routine) -> list[Name]:
        """Where it is reached other than by a call or as an entry point."""
        function, word = routine.function, routine.name.word
        uses = [u for u in self._mentions(word) if u != routine.name and u.unit.is_live(u.offset)]
        if function is None:  # outside a function, a macro may define one
            code = (use for use in uses if use.unit.is_code(use.offset))
            return [use for use in code if not self.routine_at(use.unit, use.offset)]
        if routine in self.entries(routine.unit):
            return []
        if not uses:
            return [p for p in self._pasted if word.startswith(p.word) or word.endswith(p.word)]
        return [
            use
            for use in uses
            if use.arguments is None and use.access is None
            if use.after in (",", ")", ";", "}") and use.before in ("&", "(", ",", "=", "{")
            if word not in function.scopes and not lookup(self.project, use)
        ]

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

    def _mentions(self, word: str) -> list[Name]:
        return [use for unit in self._naming.get(word, ()) for use in names(unit, word)]

    def above(self, routine: Routine) -> list[Routine]:
        return reachable([routine], lambda r: (call.caller for call in self.callers(r)))

    def below(self, *routines: Routine) -> list[Routine]:
        return reachable(routines, self._callees)

    @remembered
    def _callees(self, routine: Routine) -> list[Routine]:
        return list(dict.fromkeys(call.callee for call in self.calls(routine)))

    def has_below(self, routine: Routine, test: Callable[[str], object]) -> bool:
        """Whether a word in it, or in what it calls, passes the test."""
        return any(other.has_word(test) for other in self.below(routine))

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
        linked = self.binaries(name.unit)
        functions = [
            f for f in self._of_classes.get(name.word, ()) if any(f.unit in b.files for b in linked)
        ]
        passed_to = enclosing_call(name.unit, Span(name.qualified_span.start, name.head_end))
        if name.arguments is not None or (passed_to and passed_to[0].word.isupper()):
            functions += [f for binary in linked for f in callees(self.project, binary, name)]
        return list(dict.fromkeys(map(Routine.of, functions)))

    @cached_property
    def _naming(self) -> dict[str, list[Unit]]:
        naming = defaultdict(list)
        for unit in self.units:
            for word in unit.words:
                naming[word].append(unit)
        return naming

    @cached_property
    def _pasted(self) -> list[Name]:
        """How the names that macros put together begin or end."""
        pasting = (unit for unit in self.units if "##" in unit.code)
        return [Name(u, m[0], m.start()) for u in pasting for m in _PASTED.finditer(u.code)]

    @cached_property
    def _words(self) -> set[str]:
        functions = {_called_as(f) for unit in self.units for f in functions_in(unit)}
        return {"apply"} | functions | {m.name for u in self.units for m in u.directives.macros}

    @cached_property
    def _of_classes(self) -> dict[str, list[Function]]:
        members = (f for unit in self.units for f in functions_in(unit) if f.may_be_member)
        return group_by((f for f in members if f.scopes[-1:] == (_called_as(f),)), _called_as)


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
