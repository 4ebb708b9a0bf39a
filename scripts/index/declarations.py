"""The qualified names that one translation unit declares, by libclang."""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import Cursor

from migrator.catalogue.index.stored import ALSO

# By number, since the bindings raise an error for the kinds that they do not know.
UNEXPOSED, STRUCT, UNION, CLASS, ENUM, FIELD, ENUMERATOR, FUNCTION, VARIABLE, PARAMETER = range(
    1, 11
)
TYPEDEF, METHOD, NAMESPACE, LINKAGE = range(20, 24)
FUNCTION_TEMPLATE, CLASS_TEMPLATE = 30, 31
NAMESPACE_ALIAS, USING_DIRECTIVE, USING_DECLARATION, TYPE_ALIAS = range(33, 37)
BASE, NAMESPACE_REFERENCE, OVERLOADS, ALIAS_TEMPLATE, CONCEPT = 44, 46, 49, 601, 604
UNIT, PUBLIC = 350, 1

CLASSES = {STRUCT, UNION, CLASS, CLASS_TEMPLATE}
FUNCTIONS = {FUNCTION, METHOD, FUNCTION_TEMPLATE}
ALIASES = {TYPEDEF, TYPE_ALIAS}
NAMED = {ENUM, FIELD, VARIABLE, USING_DECLARATION, NAMESPACE_ALIAS, ALIAS_TEMPLATE, CONCEPT}
NAMED |= CLASSES | FUNCTIONS | ALIASES


class Declarations:
    def __init__(
        self,
        header_of: Callable[[Cursor], str | None],
        is_wanted: Callable[[str], bool],
        held: Collection[str],
    ) -> None:
        """`is_wanted` judges global names and namespaces. Members are read of `held` classes."""
        self.details: dict[str, set[str]] = defaultdict(set)
        self.homes: dict[str, set[str]] = defaultdict(set)
        self._header_of, self._is_wanted, self._held = header_of, is_wanted, held

    def read(self, parent: Cursor, scope: str = "") -> None:
        for cursor in children(parent):
            kind = cursor._kind_id
            if kind in (UNEXPOSED, LINKAGE) or (kind == NAMESPACE and _is_transparent(cursor)):
                self.read(cursor, scope)
            elif kind == NAMESPACE:
                if self._is_wanted(f"{scope}{cursor.spelling}::"):
                    self._add(scope + cursor.spelling, cursor)
                    self.read(cursor, f"{scope}{cursor.spelling}::")
            elif kind == USING_DIRECTIVE and scope:
                self.details[scope + ALSO].add(_namespace_named_by(cursor))
            elif kind in NAMED and kind != METHOD and not _is_out_of_line(cursor):
                self._declare(cursor, scope)

    def _declare(self, cursor: Cursor, scope: str) -> None:
        kind, word = cursor._kind_id, cursor.spelling
        name = scope + word
        if kind == ENUM:
            self._enumerators(cursor, scope)
        if not word.isidentifier() or not (scope or self._is_wanted(word)):
            return
        if not self._add(name, cursor):
            return
        if kind == NAMESPACE_ALIAS:
            self.details[f"{name}::{ALSO}"].add(_namespace_named_by(cursor))
        elif kind in CLASSES and word in self._held:
            self._members(cursor, f"{name}::")
        for meant in _used_by(cursor) if kind == USING_DECLARATION else [cursor]:
            if meant._kind_id in FUNCTIONS:
                self.details[name].add(_counts(meant))
                continue
            if meant._kind_id in ALIASES:
                meant = meant.underlying_typedef_type.get_canonical().get_declaration()
            if meant._kind_id == ENUM or (
                meant._kind_id in CLASSES and meant.spelling in self._held
            ):
                if (other := _qualified(meant)) != name:
                    self.details[f"{name}::{ALSO}"].add(other)

    def _add(self, name: str, cursor: Cursor) -> bool:
        header = self._header_of(cursor)
        if header is not None:
            self.details[name] |= set()
            self.homes[name].add(header)
        return header is not None

    def _enumerators(self, enum: Cursor, scope: str) -> None:
        scopes = [] if enum.is_scoped_enum() else [scope]
        # Nobody qualifies the enumerators of a C header, or of a private enumeration.
        if scope and enum.spelling.isidentifier() and not enum.spelling.startswith("_"):
            scopes.append(f"{scope}{enum.spelling}::")
        for cursor in children(enum):
            if cursor._kind_id == ENUMERATOR:
                for each in scopes:
                    if each or self._is_wanted(cursor.spelling):
                        self._add(each + cursor.spelling, cursor)

    def _members(self, record: Cursor, scope: str, bases: tuple[str, ...] = ()) -> None:
        """Inherited members are listed under the derived class."""
        for cursor in children(record):
            if cindex.conf.lib.clang_getCXXAccessSpecifier(cursor) != PUBLIC:
                continue
            if cursor._kind_id == BASE:
                base = _definition_of(cursor)
                if base is not None and base.get_usr() not in bases:
                    self._members(base, scope, (*bases, base.get_usr()))
            elif cursor._kind_id in NAMED and cursor.spelling != record.spelling:
                self._declare(cursor, scope)


def children(parent: Cursor) -> list[Cursor]:
    """Four times as quick as `get_children`, which compares each child with the null cursor."""
    found: list[Cursor] = []

    def visit(child: Cursor, _parent: Cursor, _data: object) -> int:
        child._tu = parent._tu
        found.append(child)
        return 1

    cindex.conf.lib.clang_visitChildren(parent, cindex.callbacks["cursor_visit"](visit), None)
    return found


@cache
def unbound(name: str, result: Any, *arguments: Any) -> Any:
    """A function of libclang, without the bindings' checks on its result."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, cindex.conf.lib))


def _is_transparent(namespace: Cursor) -> bool:
    is_inline = unbound("clang_Cursor_isInlineNamespace", ctypes.c_uint, Cursor)
    return not namespace.spelling or bool(is_inline(namespace))


def _is_out_of_line(cursor: Cursor) -> bool:
    if cursor._kind_id not in (STRUCT, CLASS, CLASS_TEMPLATE, VARIABLE, FUNCTION_TEMPLATE):
        return False
    owner, place = cursor.semantic_parent, cursor.lexical_parent
    return owner is not None and place is not None and owner.spelling != place.spelling


def _qualified(cursor: Cursor | None) -> str:
    parts = []
    while cursor is not None and cursor._kind_id != UNIT:
        if cursor.spelling and not (cursor._kind_id == NAMESPACE and _is_transparent(cursor)):
            parts.append(cursor.spelling)
        cursor = cursor.semantic_parent
    return "::".join(reversed(parts))


def _namespace_named_by(cursor: Cursor) -> str:
    named = [each for each in children(cursor) if each._kind_id == NAMESPACE_REFERENCE]
    namespace = named[-1].referenced
    is_alias = namespace._kind_id == NAMESPACE_ALIAS
    return _namespace_named_by(namespace) if is_alias else _qualified(namespace)


def _used_by(using: Cursor) -> Iterator[Cursor]:
    overloads = using.referenced
    if overloads is not None and overloads._kind_id == OVERLOADS:
        for number in range(cindex.conf.lib.clang_getNumOverloadedDecls(overloads)):
            yield cindex.conf.lib.clang_getOverloadedDecl(overloads, number)


def _definition_of(base: Cursor) -> Cursor | None:
    record = base.type.get_canonical().get_declaration()
    if record._kind_id not in CLASSES:
        return None
    # libclang shows no members of an instantiation.
    template = cindex.conf.lib.clang_getSpecializedCursorTemplate(record)
    return (record if template is None else template).get_definition()


def _counts(function: Cursor) -> str:
    if function._kind_id == FUNCTION_TEMPLATE:
        parameters = [each for each in children(function) if each._kind_id == PARAMETER]
        fixed = [each for each in parameters if not each.type.spelling.endswith("...")]
        most, is_open, parameter = len(fixed), len(fixed) < len(parameters), fixed.__getitem__
    else:
        most, is_open = cindex.conf.lib.clang_Cursor_getNumArguments(function), False
        argument = unbound("clang_Cursor_getArgument", Cursor, Cursor, ctypes.c_uint)
        parameter = lambda number: argument(function, number)  # noqa: E731
    default = unbound("clang_Cursor_getVarDeclInitializer", Cursor, Cursor)
    is_expression = unbound("clang_isExpression", ctypes.c_uint, ctypes.c_int)
    is_invalid = unbound("clang_isInvalidDeclaration", ctypes.c_uint, Cursor)
    least = most
    # A parameter of an unknown type loses its default.
    while least and (
        is_expression(default(last := parameter(least - 1))._kind_id) or is_invalid(last)
    ):
        least -= 1
    is_open = is_open or unbound("clang_Cursor_isVariadic", ctypes.c_uint, Cursor)(function)
    return f"{least}-" if is_open else f"{least}-{most}" if least < most else str(most)
