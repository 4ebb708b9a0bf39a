"""Small questions about libclang's cursors. Runs in the worker."""

from typing import Any

from migrator.checks.loading.facts import last_word
from migrator.program.cxx.clang.direct import direct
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
    return direct().children(cursor)


def place_of(cursor: Cursor) -> Location | None:
    """None outside the project's own files."""
    return direct().place_of(cursor)


def qualified_name(cursor: Cursor) -> str:
    names: list[str] = []
    while kind(cursor) not in ("", "TRANSLATION_UNIT"):
        if names and kind(cursor) in FUNCTIONS:
            break
        if _is_name(spelling := direct().spelling(cursor)):
            names.append(spelling.partition("<")[0])
        cursor = cursor.semantic_parent
    return "::".join(reversed(names))


def last_word_of(cursor: Cursor, spelling: str) -> str:
    """Of the qualified name, which is much more work."""
    if spelling.isidentifier():
        return spelling
    return last_word(spelling.partition("<")[0] if _is_name(spelling) else qualified_name(cursor))


def _is_name(spelling: str) -> bool:
    return bool(spelling) and "(" not in spelling.removesuffix("()")


def key_of(cursor: Cursor) -> str:
    """Overloads on unknown types share a USR, and a template's instances share a place."""
    return f"{cursor.get_usr()} {place_of(cursor)}"


def is_external(cursor: Cursor) -> bool:
    return bool(cursor.linkage.name == "EXTERNAL")


def is_local(variable: Cursor) -> bool:
    return kind(variable.semantic_parent) in FUNCTIONS


def is_reference(type_: Any) -> bool:
    return kind(type_.get_canonical()) in ("LVALUEREFERENCE", "RVALUEREFERENCE")


def is_pointer(type_: Any) -> bool:
    return kind(type_.get_canonical()) == "POINTER"
