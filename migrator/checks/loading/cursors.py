"""Small questions about libclang's cursors. Runs in the worker."""

from functools import cache
from typing import Any

from migrator.checks.loading.facts import last_word
from migrator.program.cxx.clang.parsing import TranslationUnit
from migrator.syntax.cxx.tokens import Location

Cursor = Any
CLASSES = (
    *("STRUCT_DECL", "CLASS_DECL", "UNION_DECL"),
    *("CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"),
)
FUNCTIONS = (
    *("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD"),
    *("CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION"),
)
_NEXT_SIBLING = 1
_KIND_NAMES: dict[tuple[type, int], str] = {}


def kind(node: Any) -> str:
    """Of a cursor or a type."""
    if node is None:
        return ""
    key = type(node), node._kind_id
    if key not in _KIND_NAMES:
        try:
            _KIND_NAMES[key] = node.kind.name
        except ValueError:  # a kind that the bindings do not know
            _KIND_NAMES[key] = ""
    return _KIND_NAMES[key]


def children_of(cursor: Cursor) -> list[Cursor]:
    """The bindings' `get_children` spends most of its time on asserting that no child is null."""
    library, visitor = _child_visitor()
    children: list[Cursor] = []
    library.clang_visitChildren(cursor, visitor, children)
    for child in children:
        child._tu = cursor._tu
    return children


def has_attributes(cursor: Cursor) -> bool:
    return bool(_child_visitor()[0].clang_Cursor_hasAttrs(cursor))


@cache
def _child_visitor() -> tuple[Any, Any]:
    from clang import cindex

    def collect(child: Cursor, parent: Cursor, children: list[Cursor]) -> int:
        children.append(child)
        return _NEXT_SIBLING

    return cindex.conf.lib, cindex.callbacks["cursor_visit"](collect)


def place_at(location: Any) -> Location | None:
    """None outside the project's own files."""
    found = location.file
    file = TranslationUnit.file_index(found.name) if found else None
    return None if file is None else Location(file, location.offset)


def qualified_name(cursor: Cursor) -> str:
    names: list[str] = []
    while kind(cursor) not in ("", "TRANSLATION_UNIT"):
        if names and kind(cursor) in FUNCTIONS:
            break
        if _is_named(cursor):
            names.append(cursor.spelling.partition("<")[0])
        cursor = cursor.semantic_parent
    return "::".join(reversed(names))


def last_word_of(cursor: Cursor) -> str:
    """Of the qualified name, which is much more work."""
    name = cursor.spelling.partition("<")[0] if _is_named(cursor) else qualified_name(cursor)
    return last_word(name)


def _is_named(cursor: Cursor) -> bool:
    return bool(cursor.spelling) and "(" not in cursor.spelling.removesuffix("()")


def key_of(cursor: Cursor) -> str:
    """Overloads on unknown types share a USR, and a template's instances share a place."""
    return f"{cursor.get_usr()} {place_at(cursor.location)}"


def is_external(cursor: Cursor) -> bool:
    return bool(cursor.linkage.name == "EXTERNAL")


def is_local(variable: Cursor) -> bool:
    return kind(variable.semantic_parent) in FUNCTIONS


def is_reference(type_: Any) -> bool:
    return kind(type_.get_canonical()) in ("LVALUEREFERENCE", "RVALUEREFERENCE")


def is_pointer(type_: Any) -> bool:
    return kind(type_.get_canonical()) == "POINTER"
