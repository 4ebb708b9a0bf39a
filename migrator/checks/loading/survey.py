"""The jobs for the libclang worker: a translation unit's static objects, and its functions."""

import re
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from migrator.checks.loading import cursors
from migrator.checks.loading.bodies import BodyReader
from migrator.checks.loading.cursors import Cursor, kind, place_at, qualified_name
from migrator.checks.loading.facts import Body, Definition, NamedType, StaticObject, Storage, Survey
from migrator.program.cxx.clang.parsing import TranslationUnit, parse, skipped_ranges
from migrator.syntax.cxx.tokens import (
    Location,
    Tokens,
    Words,
    declaration_around,
    declares_function,
    words,
)

_NOT_CONSTANT = "variable does not have a constant initializer"
_WITH_CUDA = re.compile(r"^\s*#\s*(?:if|elif).*?\b(\w*(?:WITH|USE|HAVE|HAS)_(?:CUDA|GPU))\b", re.M)
_CONTAINERS = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
_ALIASES = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL")
_ON_DEVICE = frozenset({"__device__", "__constant__", "__shared__", "__managed__"})


def survey(source: TranslationUnit) -> Survey:
    return _surveyor(source).survey


def bodies_from(request: tuple[TranslationUnit, str]) -> dict[str, Body]:
    """The body with this key, and all that it is known to call."""
    source, key = request
    surveyor = _surveyor(source)
    surveyor.read(surveyor.definitions[key])
    return surveyor.survey.bodies


class _Surveyor:
    def __init__(self, source: TranslationUnit) -> None:
        switches = {name for text in source.texts for name in _WITH_CUDA.findall(text)}
        flags = tuple(f"-D{name}" for name in sorted(switches))
        prelude = Path(__file__).with_name("library.h").read_text("ascii")
        self._parsed = parse(source, flags, prelude=prelude, keep_skipped=True)
        self._tokens = Tokens(source.texts, partial(skipped_ranges, self._parsed))
        self._not_constant = []
        self._errors: list[Location] = []
        for diagnostic in self._parsed.diagnostics:
            if diagnostic.spelling == _NOT_CONSTANT:
                self._not_constant.append(diagnostic.location)
            elif place := place_at(diagnostic.location):
                self._errors.append(place)
        self.survey = Survey()
        self.definitions: dict[str, Cursor] = {}
        self._visit(self._parsed.cursor)

    def read(self, owner: Cursor) -> Body:
        pending, bodies = {cursors.key_of(owner): owner}, self.survey.bodies
        while pending:
            key, cursor = pending.popitem()
            if key not in bodies and (place := place_at(cursor.location)):
                reader = BodyReader(self._tokens, cursor, place)
                bodies[key] = reader.body
                pending |= reader.callees
        return bodies[cursors.key_of(owner)]

    def _visit(self, scope: Cursor) -> None:
        for cursor in scope.get_children():
            what = kind(cursor)
            if what.startswith("MACRO_") or (place := place_at(cursor.location)) is None:
                continue
            if what in (*_CONTAINERS, "TYPE_ALIAS_TEMPLATE_DECL"):
                self._visit(cursor)
            elif what in cursors.CLASSES and cursor.is_definition():
                self._add_class(cursor, place)
                self._visit(cursor)
            elif what in _ALIASES:
                self._add_alias(cursor, place, scope)
            elif what in cursors.FUNCTIONS and cursor.is_definition():
                self._add_function(cursor, place)
            elif what == "VAR_DECL":
                self._add_object(cursor, place, is_in_class=kind(scope) in cursors.CLASSES)

    def _written(self, cursor: Cursor, place: Location) -> tuple[Words, Words]:
        index = self._tokens.find(place, cursor.spelling)
        if index is None:
            return _words_of(cursor.type), ()
        head, value = declaration_around(self._tokens.of_file(place.file), index)
        if not head and kind(cursor) == "VAR_DECL":  # it follows the definition of its class
            head = _words_of(cursor.type)
        return head, words(value)

    def _add_class(self, cursor: Cursor, place: Location) -> None:
        parts, is_constructed = [], False
        for child in cursor.get_children():
            at = place_at(child.location) or place
            if kind(child) == "FIELD_DECL":
                parts.append(self._written(child, at)[0])
            elif kind(child) == "CXX_BASE_SPECIFIER":
                parts.append(_words_of(child.type))
            elif kind(child) == "CONSTRUCTOR":
                is_implied = child.is_default_method() or child.is_deleted_method()
                is_constructed |= not is_implied and "constexpr" not in self._written(child, at)[0]
        key = cursors.key_of(cursor)
        self.definitions[key] = cursor
        name, parameters = qualified_name(cursor), _template_parameters(cursor)
        self.survey.types.append(
            NamedType(name, place, parameters, tuple(parts), key, is_constructed)
        )

    def _add_alias(self, cursor: Cursor, place: Location, scope: Cursor) -> None:
        head, value = self._written(cursor, place)
        named = value[1:] if kind(cursor) == "TYPE_ALIAS_DECL" else head
        parameters = () if kind(scope) in cursors.CLASSES else _template_parameters(scope)
        self.survey.types.append(NamedType(qualified_name(cursor), place, parameters, (named,)))

    def _add_function(self, cursor: Cursor, place: Location) -> None:
        children = list(cursor.get_children())
        kinds = [kind(child) for child in children]
        if {"CUDAGLOBAL_ATTR", "CUDADEVICE_ATTR"} & {*kinds} and "CUDAHOST_ATTR" not in kinds:
            return
        key, end = cursors.key_of(cursor), cursor.extent.end.offset
        self.definitions[key] = cursor
        parameters = [child for child in children if kind(child) == "PARM_DECL"]
        optional = sum(any(c.kind.is_expression() for c in p.get_children()) for p in parameters)
        self.survey.functions.append(
            Definition(
                qualified_name(cursor),
                place,
                end,
                cursor.get_usr(),
                key,
                cursors.is_external(cursor),
                kind(cursor.semantic_parent) in cursors.CLASSES and not cursor.is_static_method(),
                range(len(parameters) - optional, len(parameters) + 1),
            )
        )
        attributes = (place_at(c.location) for c in children if kind(c) == "UNEXPOSED_ATTR")
        if cursor.spelling.startswith("TORCH_LIBRARY_") or any(
            at and self._tokens.find(at, "constructor") is not None for at in attributes
        ):
            self.survey.blocks.append(self.read(cursor))
        if self._tokens.may_say(place, end, "static ", "thread_local"):
            self._add_local_objects(children)

    def _add_local_objects(self, pending: list[Cursor]) -> None:
        while pending:
            cursor = pending.pop()
            pending += cursor.get_children()
            if kind(cursor) == "VAR_DECL" and (place := place_at(cursor.location)):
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
        self.survey.objects.append(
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

    def _is_dynamic(self, cursor: Cursor, initialiser: Body) -> bool | None:
        if cursor.location in self._not_constant:
            return True
        start = Location(initialiser.place.file, cursor.extent.start.offset)
        end = Location(start.file, initialiser.end)
        is_touched = any(start <= error <= end for error in self._errors)
        # An invalid declaration looks like `int`, and a class with an invalid field says nothing.
        is_plain = cursor.type.get_canonical().is_pod() and not initialiser.calls
        return False if is_plain and not is_touched else None


def _words_of(type_: Any) -> Words:
    return tuple(re.findall(r"\w+|::|\S", type_.spelling))


def _template_parameters(cursor: Cursor) -> Words:
    children = cursor.get_children() if "TEMPLATE" in kind(cursor) else ()
    return tuple(child.spelling for child in children if kind(child).endswith("_PARAMETER"))


_surveyor = lru_cache(maxsize=8)(_Surveyor)
