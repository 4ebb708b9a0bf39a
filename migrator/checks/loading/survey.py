"""The jobs for the libclang worker: a translation unit's static objects, and its functions.

Few of a unit's functions and types ever matter, so each is described only when it is asked for.
"""

import re
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from migrator.checks.loading import cursors
from migrator.checks.loading.bodies import BodyReader
from migrator.checks.loading.cursors import Cursor, children_of, kind, place_of, qualified_name
from migrator.checks.loading.facts import Body, Definition, NamedType, StaticObject, Storage, Survey
from migrator.core.memo import cached_property
from migrator.program.cxx.clang.direct import direct
from migrator.program.cxx.clang.parsing import TranslationUnit, parse, skipped_ranges
from migrator.syntax.cxx.tokens import (
    SCANNED_FILES,
    Location,
    Tokens,
    Words,
    declaration_around,
    declares_function,
    words,
)

_NOT_CONSTANT = "variable does not have a constant initializer"
_WITH_CUDA = re.compile(r"^\s*#\s*(?:if|elif).*?\b(\w*(?:WITH|USE|HAVE|HAS)_(?:CUDA|GPU))\b", re.M)
_CONTAINERS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "TYPE_ALIAS_TEMPLATE_DECL")
_ALIASES = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL")
_WITH_BODY = frozenset({*cursors.CLASSES, *cursors.FUNCTIONS})
_SURVEYED = frozenset({*_CONTAINERS, *_ALIASES, *_WITH_BODY, "VAR_DECL"})
_ON_DEVICE = frozenset({"__device__", "__constant__", "__shared__", "__managed__"})
# A parsed unit takes about 15 bytes for each character, and 2 MB however short it is.
_KEPT_CHARACTERS = 12_000_000
_PRELUDE_CHARACTERS = 130_000


class _Defined(NamedTuple):
    """A variable, a function, a class or an alias."""

    cursor: Cursor
    place: Location
    scope: Cursor
    spelling: str
    word: str
    """The last of its qualified name."""


def survey(source: TranslationUnit) -> Survey:
    return _surveyor(source).survey()


def functions_named(request: tuple[TranslationUnit, str | None]) -> list[Definition]:
    """The host functions whose names end in this word; all of them for None."""
    source, word = request
    listed = (f for f in _surveyor(source).functions if word in (None, f.word))
    return [_definition(f.cursor, f.place) for f in listed if _runs_on_host(f.cursor)]


def types_named(request: tuple[TranslationUnit, str]) -> list[NamedType]:
    source, word = request
    surveyor = _surveyor(source)
    return [surveyor.described(found) for found in surveyor.types if found.word == word]


def bodies_from(request: tuple[TranslationUnit, str]) -> dict[str, Body]:
    """The body with this key, and all that it is known to call."""
    source, key = request
    surveyor = _surveyor(source)
    defined = (*surveyor.types, *surveyor.functions)
    there = (found.cursor for found in defined if key.endswith(str(found.place)))
    surveyor.read({cursors.key_of(cursor): cursor for cursor in there}[key])
    return surveyor.bodies


class _Surveyor:
    def __init__(self, source: TranslationUnit) -> None:
        switches = {name for text in source.texts for name in _switches_in(text)}
        flags = tuple(f"-D{name}" for name in sorted(switches))
        prelude = Path(__file__).with_name("library.h").read_text("ascii")
        self._parsed = parse(source, flags, prelude=prelude, keep_skipped=True)
        direct().forget_files()
        self._tokens = Tokens(source.texts, partial(skipped_ranges, self._parsed))
        self.size = _PRELUDE_CHARACTERS + sum(map(len, source.texts))
        self.bodies: dict[str, Body] = {}
        self.functions: list[_Defined] = []
        self.types: list[_Defined] = []
        self._variables_and_functions: list[_Defined] = []
        self._objects: list[StaticObject] = []
        self._visit(self._parsed.cursor)

    def survey(self) -> Survey:
        self._objects, blocks = [], []
        has_constructors = self._tokens.may_hold("constructor")
        for cursor, place, scope, spelling, _ in self._variables_and_functions:
            if kind(cursor) == "VAR_DECL":
                self._add_object(cursor, place, is_in_class=kind(scope) in cursors.CLASSES)
                continue
            is_block = spelling.startswith("TORCH_LIBRARY_")
            if is_block or (has_constructors and self._is_constructor(cursor)):
                blocks += [self.read(cursor)] if _runs_on_host(cursor) else []
            if self._tokens.may_say(place, direct().end_of(cursor), "static ", "thread_local"):
                self._add_local_objects(children_of(cursor) if _runs_on_host(cursor) else [])
        functions, types = ({found.word for found in each} for each in (self.functions, self.types))
        return Survey(self._objects, blocks, functions, types, self.bodies)

    def read(self, owner: Cursor) -> Body:
        pending, bodies = {cursors.key_of(owner): owner}, self.bodies
        while pending:
            key, cursor = pending.popitem()
            if key not in bodies and (place := place_of(cursor)):
                reader = BodyReader(self._tokens, cursor, place)
                bodies[key] = reader.body
                pending |= reader.callees
        return bodies[cursors.key_of(owner)]

    def described(self, named: _Defined) -> NamedType:
        if kind(named.cursor) in _ALIASES:
            return self._alias(named.cursor, named.place, named.scope)
        return self._class(named.cursor, named.place)

    def _visit(self, scope: Cursor) -> None:
        clang = direct()
        for cursor in clang.children(scope):
            what = kind(cursor)
            if what not in _SURVEYED or (what in _WITH_BODY and not clang.is_definition(cursor)):
                continue
            if (place := clang.place_of(cursor)) is None:
                continue
            if what in _CONTAINERS:
                self._visit(cursor)
                continue
            spelling = clang.spelling(cursor)
            found = _Defined(cursor, place, scope, spelling, cursors.last_word_of(cursor, spelling))
            if what in cursors.FUNCTIONS:
                self.functions.append(found)
            if what == "VAR_DECL" or what in cursors.FUNCTIONS:
                self._variables_and_functions.append(found)
            else:
                self.types.append(found)
            if what in cursors.CLASSES:
                self._visit(cursor)

    def _written(self, cursor: Cursor, place: Location) -> tuple[Words, Words]:
        index = self._tokens.find(place, cursor.spelling)
        if index is None:
            return _words_of(cursor.type), ()
        head, value = declaration_around(self._tokens.of_file(place.file), index)
        if not head and kind(cursor) == "VAR_DECL":  # it follows the definition of its class
            head = _words_of(cursor.type)
        return head, words(value)

    def _class(self, cursor: Cursor, place: Location) -> NamedType:
        parts, is_constructed = [], False
        for child in children_of(cursor):
            at = place_of(child) or place
            if kind(child) == "FIELD_DECL":
                parts.append(self._written(child, at)[0])
            elif kind(child) == "CXX_BASE_SPECIFIER":
                parts.append(_words_of(child.type))
            elif kind(child) == "CONSTRUCTOR":
                is_implied = child.is_default_method() or child.is_deleted_method()
                is_constructed |= not is_implied and "constexpr" not in self._written(child, at)[0]
        name, parameters = qualified_name(cursor), _template_parameters(cursor)
        key = cursors.key_of(cursor)
        return NamedType(name, place, parameters, tuple(parts), key, is_constructed)

    def _alias(self, cursor: Cursor, place: Location, scope: Cursor) -> NamedType:
        head, value = self._written(cursor, place)
        named = value[1:] if kind(cursor) == "TYPE_ALIAS_DECL" else head
        parameters = () if kind(scope) in cursors.CLASSES else _template_parameters(scope)
        return NamedType(qualified_name(cursor), place, parameters, (named,))

    def _is_constructor(self, function: Cursor) -> bool:
        """By an attribute, which makes it run at load."""
        children = children_of(function) if direct().has_attributes(function) else ()
        attributes = (child for child in children if kind(child) == "UNEXPOSED_ATTR")
        places = (place_of(attribute) for attribute in attributes)
        return any(at and self._tokens.find(at, "constructor") is not None for at in places)

    def _add_local_objects(self, pending: list[Cursor]) -> None:
        while pending:
            cursor = pending.pop()
            pending += children_of(cursor)
            if kind(cursor) == "VAR_DECL" and (place := place_of(cursor)):
                if {"static", "thread_local"} & {*self._written(cursor, place)[0]}:
                    self._add_object(cursor, place)

    def _add_object(self, cursor: Cursor, place: Location, *, is_in_class: bool = False) -> None:
        head, value = self._written(cursor, place)
        if "constexpr" in head or not _ON_DEVICE.isdisjoint(head):
            return
        if declares_function(value):  # an unknown type among its parameters misled libclang
            return
        # libclang drops the initialiser of an invalid declaration, so it cannot tell these apart.
        only_declares = "inline" not in head if is_in_class else "extern" in head
        if only_declares and (is_in_class or not {"=", "(", "{"} & {*value}):
            return
        if "auto" in head and cursor.type.get_canonical().spelling not in ("auto", "const auto"):
            if kind(cursor.type.get_canonical()) in ("POINTER", "RECORD"):
                head = _words_of(cursor.type.get_canonical())
        initialiser = self.read(cursor)
        is_member = kind(cursor.semantic_parent) in cursors.CLASSES
        storage = Storage.MEMBER if is_member else Storage.NAMESPACE
        self._objects.append(
            StaticObject(
                qualified_name(cursor),
                place,
                cursor.get_usr(),
                Storage.LOCAL if cursors.is_local(cursor) else storage,
                cursors.is_external(cursor),
                "thread_local" in self._written(cursor, place)[0],
                head,
                value,
                self._is_dynamic(cursor, initialiser),
                initialiser,
            )
        )

    @cached_property
    def _diagnostics(self) -> list[tuple[str, Any]]:
        return list(direct().diagnostics(self._parsed))

    @cached_property
    def _not_constant(self) -> list[Any]:
        return [location for text, location in self._diagnostics if text == _NOT_CONSTANT]

    @cached_property
    def _errors(self) -> list[Location]:
        others = (location for text, location in self._diagnostics if text != _NOT_CONSTANT)
        return list(filter(None, map(direct().place_at, others)))

    def _is_dynamic(self, cursor: Cursor, initialiser: Body) -> bool | None:
        if cursor.location in self._not_constant:
            return True
        start = Location(initialiser.place.file, cursor.extent.start.offset)
        end = Location(start.file, initialiser.end)
        # An invalid declaration looks like `int`, and a class with an invalid field says nothing.
        is_plain = cursor.type.get_canonical().is_pod() and not initialiser.calls
        return False if is_plain and not any(start <= at <= end for at in self._errors) else None


@lru_cache(SCANNED_FILES)
def _switches_in(text: str) -> list[str]:
    return _WITH_CUDA.findall(text) if "_CUDA" in text or "_GPU" in text else []


def _runs_on_host(function: Cursor) -> bool:
    kinds = {kind(child) for child in children_of(function)}
    return "CUDAHOST_ATTR" in kinds or kinds.isdisjoint({"CUDAGLOBAL_ATTR", "CUDADEVICE_ATTR"})


def _definition(cursor: Cursor, place: Location) -> Definition:
    parameters = [child for child in children_of(cursor) if kind(child) == "PARM_DECL"]
    optional = sum(any(c.kind.is_expression() for c in children_of(p)) for p in parameters)
    return Definition(
        qualified_name(cursor),
        place,
        cursor.extent.end.offset,
        cursor.get_usr(),
        cursors.key_of(cursor),
        cursors.is_external(cursor),
        kind(cursor.semantic_parent) in cursors.CLASSES and not cursor.is_static_method(),
        range(len(parameters) - optional, len(parameters) + 1),
    )


def _words_of(type_: Any) -> Words:
    return tuple(re.findall(r"\w+|::|\S", type_.spelling))


def _template_parameters(cursor: Cursor) -> Words:
    children = children_of(cursor) if "TEMPLATE" in kind(cursor) else ()
    return tuple(child.spelling for child in children if kind(child).endswith("_PARAMETER"))


def _surveyor(source: TranslationUnit) -> _Surveyor:
    """The rules come back to each unit of a binary several times, so the latest are kept."""
    surveyor = _recent.pop(source) if source in _recent else _Surveyor(source)
    _recent[source] = surveyor
    while len(_recent) > 1 and sum(kept.size for kept in _recent.values()) > _KEPT_CHARACTERS:
        del _recent[next(iter(_recent))]
    return surveyor


_recent: dict[TranslationUnit, _Surveyor] = {}
