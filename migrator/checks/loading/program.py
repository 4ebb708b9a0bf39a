"""One binary's translation units, linked: which definition a call or a use leads to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from migrator.checks.loading.candidates import candidate_roots, failures
from migrator.checks.loading.facts import (
    Body,
    Definition,
    FunctionCall,
    NamedType,
    ObjectUse,
    StaticObject,
    Storage,
    Survey,
    last_word,
    may_name,
)
from migrator.checks.loading.survey import bodies_from, functions_named, survey, types_named
from migrator.core.fixes import Match, Note, Span
from migrator.core.grouping import group_by
from migrator.core.memo import cached_property, remembered
from migrator.program.cxx.clang.parsing import TranslationUnit, translation_unit
from migrator.program.cxx.clang.worker import ClangFailure
from migrator.program.cxx.linking import Linked, definitions
from migrator.program.project import Project
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.tokens import Location
from migrator.syntax.cxx.unit import Unit

T = TypeVar("T")
R = TypeVar("R")
_FOREIGN = ("std::", "at::", "c10::", "torch::", "py::", "pybind11::", "thrust::")


@dataclass(frozen=True)
class Frame:
    """A body that runs, in the translation unit `root`, and the calls that led to it."""

    root: Unit
    body: Body
    chain: tuple[Note, ...] = ()

    @property
    def identity(self) -> tuple[Unit, Location, str]:
        return self.root, self.body.place, self.body.name


class Program:
    def __init__(self, project: Project, binary: Linked) -> None:
        self.project, self.memo = project, project.memo
        self.binary = binary

    def survey(self, root: Unit) -> Survey:
        return _surveyed(self.project, root)

    @cached_property
    def roots(self) -> list[Unit]:
        """The translation units that may have static objects."""
        return candidate_roots(self.project, self.binary)

    @cached_property
    def objects(self) -> list[tuple[Unit, StaticObject]]:
        return [(root, found) for root in self.roots for found in self.objects_in(root)]

    @remembered
    def objects_in(self, root: Unit) -> list[StaticObject]:
        return [found for found in self.survey(root).objects if not self._is_function(root, found)]

    @cached_property
    def initialisers(self) -> list[list[Frame]]:
        """For each piece of code that runs at load: itself, and then all that it calls."""
        starts = [
            Frame(root, found.initialiser)
            for root, found in self.objects
            if found.storage is not Storage.LOCAL
            and not found.is_thread_local
            and found.is_dynamic is not False
        ]
        starts += [Frame(root, block) for root in self.roots for block in self.survey(root).blocks]
        return [self.reached_from(start) for start in starts]

    def reached_from(self, start: Frame) -> list[Frame]:
        """Breadth first, so that each chain is a shortest one."""
        frames, seen = [start], {start.identity}
        for frame in frames:
            for callee in (c for call in frame.body.calls for c in self.callees(frame, call)):
                if callee.identity not in seen:
                    seen.add(callee.identity)
                    frames.append(callee)
        return frames

    def callees(self, frame: Frame, call: FunctionCall) -> list[Frame]:
        targets = self._targets(frame.root, frame.body.name.rpartition("::")[0], call)
        found = [(root, body) for root, key in targets if (body := self.body(root, key))]
        return [
            Frame(root, body, (*frame.chain, self.note(frame.root, call.place, _calls(body))))
            for root, body in found
        ]

    def body(self, root: Unit, key: str) -> Body | None:
        bodies = self.survey(root).bodies
        if key not in bodies:
            bodies |= _asked(self.project, root, bodies_from, key) or {}
        return bodies.get(key)

    def types(self, root: Unit, name: str) -> list[NamedType]:
        """The classes and aliases that `name` may mean in `root`."""
        word = last_word(name)
        is_defined = word in self.survey(root).type_words
        namesakes = _asked(self.project, root, types_named, word) if is_defined else None
        return [named for named in namesakes or () if may_name(name, named.name)]

    def all_functions(self, root: Unit) -> list[Definition]:
        return _asked(self.project, root, functions_named, None) or []

    def functions(self, root: Unit, name: str) -> Iterable[tuple[Unit, Definition]]:
        """The definitions that `name` may mean in `root`: its own, or else the binary's.

        Those come one by one, since each translation unit may have to be parsed for it.
        """
        if own := [(root, function) for function in self._defined(root, name)]:
            return own
        word = last_word(name).lstrip("~")
        if not self._is_declared(root, word):
            return []
        holders = {found.unit for found in definitions(self.project, self.binary, word)}
        return (
            (other, function)
            for other in self.binary.roots
            if not holders.isdisjoint(self.project.closure(other))
            or (not holders and other in self.roots)  # a macro may define it
            for function in self._defined(other, name)
            if function.is_external
        )

    def object_of(self, root: Unit, use: ObjectUse) -> tuple[Unit, StaticObject] | None:
        """The definition; the translation unit's own, where it has one."""
        named = self._objects_by_word.get(last_word(use.name), [])
        found = [
            (owner, candidate)
            for owner, candidate in named
            if use.parameter is None
            and (candidate.usr == use.usr if use.usr else may_name(use.name, candidate.name))
        ]
        own = [entry for entry in found if entry[0] is root]
        if not own and not use.usr and not self._declares_object(root, last_word(use.name)):
            return None
        return next(iter(own or [entry for entry in found if entry[1].is_external]), None)

    def unit(self, root: Unit, place: Location) -> Unit:
        return self.project.closure(root)[place.file]

    def note(self, root: Unit, place: Location, message: str) -> Note:
        return Note(self.unit(root, place).path, place.offset, message)

    def match(self, rule: str, root: Unit, place: Location, message: str, *notes: Note) -> Match:
        unit = self.unit(root, place)
        word = WORD.match(unit.code, place.offset)
        span = Span(place.offset, word.end() if word else place.offset + 1)
        return Match(unit.path, span, message, notes=tuple(dict.fromkeys(notes)), rule=rule)

    def _is_function(self, root: Unit, found: StaticObject) -> bool:
        """libclang reads `Foo get(Bar);` as an object if it does not know the type `Bar`."""
        unit = self.unit(root, found.place)
        may_be_prototype = found.value[:1] == ("(",) and found.storage is not Storage.LOCAL
        return any(
            (function.unit, function.name.offset) == (unit, found.place.offset)
            or (
                may_be_prototype
                and "::".join((*function.scopes, function.name.word)) == found.name
                and (
                    function.unit in self.project.closure(root)
                    or (found.is_external and not function.is_internal)
                )
            )
            for function in definitions(self.project, self.binary, last_word(found.name))
        )

    @remembered
    def _targets(self, root: Unit, owner: str, call: FunctionCall) -> Iterator[tuple[Unit, str]]:
        name = call.name
        if call.key:
            yield root, call.key
            return
        if name.startswith(_FOREIGN) and not call.usr:
            return
        if not call.usr and not call.is_member:
            for named in self.types(root, name):
                if named.key:
                    yield root, named.key
                    name = f"{named.name}::{last_word(named.name)}"
                    break
        found = self.functions(root, name)
        if call.usr:
            every = list(found)
            found = [entry for entry in every if entry[1].usr == call.usr] or [
                entry for entry in every if entry[1].name == name
            ]
        elif name == call.name and call.is_member:
            found = (entry for entry in found if entry[1].is_method)
        elif name == call.name:
            every = list(found)
            siblings = [entry for entry in every if entry[1].name == f"{owner}::{name}"]
            found = siblings or [entry for entry in every if not entry[1].is_method]
        first: dict[tuple[Unit, int], tuple[Unit, str]] = {}
        for other, function in (entry for entry in found if call.count in entry[1].counts):
            place = self.unit(other, function.place), function.place.offset
            first.setdefault(place, (other, function.key))
            if len(first) > 1:
                return  # Guessing among overloads or classes would make up a chain.
        yield from first.values()

    def _defined(self, root: Unit, name: str) -> list[Definition]:
        word = last_word(name)
        is_defined = word in self.survey(root).function_words
        namesakes = _asked(self.project, root, functions_named, word) if is_defined else None
        return [function for function in namesakes or () if may_name(name, function.name)]

    def _is_declared(self, root: Unit, word: str) -> bool:
        return any(word in unit.words for unit in self.project.closure(root))

    def _declares_object(self, root: Unit, word: str) -> bool:
        declared = self.project.declarations(root, word)
        return any(found.has_specifier("extern", "static") for found in declared)

    @cached_property
    def _objects_by_word(self) -> dict[str, list[tuple[Unit, StaticObject]]]:
        outside = (entry for entry in self.objects if entry[1].storage is not Storage.LOCAL)
        return group_by(outside, lambda entry: last_word(entry[1].name))


def title(start: Body) -> str:
    """What a message calls the code that runs at load."""
    if last_word(start.name).startswith("TORCH_LIBRARY_"):
        return "this `TORCH_LIBRARY` block"
    return f"the static initialiser `{start.name}`"


def _calls(callee: Body) -> str:
    owner, _, word = callee.name.rpartition("::")
    return f"constructs `{owner}`" if last_word(owner) == word else f"runs `{callee.name}`"


@remembered
def _surveyed(project: Project, root: Unit) -> Survey:
    return _run(project, root, survey, translation_unit(project, root)) or Survey()


def _asked(
    project: Project, root: Unit, job: Callable[[tuple[TranslationUnit, T]], R], about: T
) -> R | None:
    return _run(project, root, job, (translation_unit(project, root), about))


def _run(project: Project, root: Unit, job: Callable[[T], R], argument: T) -> R | None:
    if root not in failures(project):
        try:
            return project.clang.run(job, argument)
        except ClangFailure as failure:
            failures(project)[root] = failure
    return None
