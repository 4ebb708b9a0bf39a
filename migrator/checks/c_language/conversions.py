"""Conversions that C makes by itself, and C++ only when it is told to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from migrator.checks.c_language.sites import mended, nodes
from migrator.core.fixes import Change, Edit, Match, NeedsInclude, Span
from migrator.core.memo import remembered
from migrator.program.cxx.scopes import innermost, lookup, variable_named
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.rule.editing import wrap
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, as_name, without_parentheses
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.declarations import Declaration, Kind, declared_by
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_GIVES_VOID_POINTER = re.compile(
    r"(m|c|re|aligned_|_mm_m|mkl_m|fftwf?_m)alloc|alloca|memalign|mem(cpy|move|set|chr)|bsearch"
    r"|mmap|dlsym|alloc_cpu|raw_alloc(ate)?|__builtin_(alloca|assume_aligned)"
)
_VOID_POINTER = CType("void", pointers=1)
_ALIASES = {
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
    "int16_t": "short",
    "uint16_t": "unsigned short",
    "int64_t": "long",
    "ptrdiff_t": "long",
    "ssize_t": "long",
    "uint64_t": "unsigned long",
    "size_t": "unsigned long",
}
_WIDENINGS = {("int", "long"), ("int", "long long"), ("long", "long long"), ("float", "double")}
_SMALL_NUMBER = re.compile(r"\d\d?|'c'")


@dataclass(frozen=True)
class _Destination:
    """What a value is stored in."""

    type: CType | None
    spelling: str


def cast(unit: Unit, span: Span, target: str, kind: str = "static_cast") -> list[Edit]:
    return wrap(unit, span, f"({target})(" if kind == "(C)" else f"{kind}<{target}>(", ")")


def conversions(file: File) -> Iterator[Match]:
    unit = file.unit
    for value, target in _stores(file):
        if value.type == "initializer_list":
            yield from _narrowed(file, value, target)
        elif kind := _cast_needed(file, span_of(value), target):
            span = span_of(value)
            changes: list[Change] = [*cast(unit, span, target.spelling, kind)]
            if "std::" in target.spelling:
                changes.append(NeedsInclude(unit.path, span.start, "type_traits"))
            yield mended(unit, span, "C++ does not make this conversion by itself", changes)


def _stores(file: File) -> Iterator[tuple["Node", _Destination]]:
    unit = file.unit
    for node in nodes(unit, "init_declarator"):
        value, declaration = node.child_by_field_name("value"), declared_by(unit, node)
        if value and declaration and (target := _declared(file.project, declaration)):
            yield value, target
    for node in nodes(unit, "assignment_expression"):
        left, operator, right = node.children[0], node.children[1], node.children[-1]
        if operator.type == "=" and right.type != "initializer_list":
            yield right, _assigned(file, span_of(left))
    for node in nodes(unit, "return_statement"):
        around = innermost(unit, node.start_byte, "function_definition")
        function = around and not unit.macro_at(node.start_byte) and declared_by(unit, around)
        if node.named_children and function and (target := _declared(file.project, function)):
            if node.named_children[0].type != "initializer_list":
                yield node.named_children[0], target
    for node in nodes(unit, "call_expression"):
        yield from _arguments(file, node)


def _arguments(file: File, call: "Node") -> Iterator[tuple["Node", _Destination]]:
    callee, listed = call.children[0], call.children[-1]
    if callee.type != "identifier":
        return
    name = Name(file.unit, file.unit.text_of(callee), callee.start_byte)
    for function in lookup(file.project, name, (Kind.FUNCTION,))[:1]:
        written = function.name.arguments
        parameters = function.unit.node_at(written.span) if written else None
        if parameters and parameters.named_child_count == listed.named_child_count:
            for value, node in zip(listed.named_children, parameters.named_children, strict=True):
                parameter = declared_by(function.unit, node)
                if parameter and (target := _declared(file.project, parameter)):
                    yield value, target


@remembered
def _declared(project: Project, declaration: Declaration) -> _Destination | None:
    unit, name = declaration.unit, declaration.name
    written = unit.text_of(declaration.type_node)
    if not written or written == "auto" or "{" in written:
        return None
    if "(" in unit.code[declaration.declarator.start_byte : name.offset]:
        is_variable = declaration.kind is Kind.VARIABLE
        return _Destination(None, f"decltype({name.word})") if is_variable else None
    stars = "*" * declaration.decorations.count("*")
    if declaration.kind is Kind.PARAMETER and name.after == "[":
        stars += "*"
    const = "const " * bool(stars and _points_to_const(declaration))
    return _Destination(
        Types.of_project(project).of_declaration(declaration), const + written + stars
    )


def _points_to_const(declaration: Declaration) -> bool:
    return any(declaration.unit.text_of(child) == "const" for child in declaration.node.children)


def _assigned(file: File, span: Span) -> _Destination:
    declaration = variable_named(file.project, file.unit, span)
    if declaration and (target := _declared(file.project, declaration)):
        return target
    return _Destination(file.type_of(span), f"std::decay_t<decltype({file.unit.spelling(span)})>")


def _cast_needed(file: File, value: Span, target: _Destination) -> str:
    """The kind of cast, `(C)` for one that also drops `const`, or the empty string."""
    unit, wanted = file.unit, target.type
    if wanted and (
        wanted.is_integer or wanted.is_floating or wanted.name.startswith(("TH", "at::"))
    ):
        return ""
    if re.match(r"(static|reinterpret|const)_cast<", unit.slice(value)):
        if unit.slice(value).partition("<")[2].startswith(f"{target.spelling}>"):
            return ""
    if unit.slice(value).startswith(f"({target.spelling})"):
        return ""
    found = _type_of(file, value)
    if found is None:
        return ""
    if wanted == CType("enum"):
        return "static_cast" if found.is_integer else ""
    source = variable_named(file.project, unit, value)
    drops_const = (
        source is not None
        and _points_to_const(source)
        and target.spelling.endswith("*")
        and not target.spelling.startswith("const ")
    )
    if found == _VOID_POINTER and wanted != _VOID_POINTER:
        return "(C)" if drops_const else "static_cast"
    if wanted is None or not found.pointers == wanted.pointers == 1:
        return ""
    if _number(found) and _number(wanted) and _number(found) != _number(wanted):
        return "(C)" if drops_const else "reinterpret_cast"
    return "(C)" if drops_const else ""


def _type_of(file: File, value: Span) -> CType | None:
    inner = without_parentheses(file.unit, value)
    call = as_name(file.unit, inner)
    if call and call.arguments and _GIVES_VOID_POINTER.fullmatch(call.word):
        return file.type_of(inner) or _VOID_POINTER
    source = variable_named(file.project, file.unit, inner)
    if source and re.match(r"\s*\[[^\]]*\]\s*\[", source.name.code[source.name.span.end :][:200]):
        return None  # its rows are arrays, which `CType` cannot say
    return file.type_of(inner)


def _number(found: CType) -> str:
    """The arithmetic type under any pointers, in one spelling; else the empty string."""
    plain = CType(found.name)
    return _ALIASES.get(plain.name, plain.name) if plain.is_integer or plain.is_floating else ""


def _narrowed(file: File, listed: "Node", target: _Destination) -> Iterator[Match]:
    unit = file.unit
    wanted = _number(target.type) if target.type else ""
    if not wanted or "*" in target.spelling:
        return
    for item in listed.named_children:
        span, text = span_of(item), unit.text_of(item)
        if item.type == "initializer_list":
            yield from _narrowed(file, item, target)
        elif item.type not in ("initializer_pair", "string_literal", "concatenated_string"):
            found = file.type_of(span)
            if _narrows(text, _number(found) if found else "", wanted):
                if not text.startswith(f"static_cast<{target.spelling}>"):
                    message = "C++ does not narrow a value in braces"
                    yield mended(unit, span, message, cast(unit, span, target.spelling))


def _narrows(text: str, found: str, wanted: str) -> bool:
    if found == wanted or (found, wanted) in _WIDENINGS or _SMALL_NUMBER.fullmatch(text):
        # A hexadecimal literal that does not fit an int is unsigned.
        return wanted == "int" and bool(re.fullmatch(r"0[xX][89a-fA-F]\w{7}", text))
    if wanted in ("float", "double"):
        return not re.fullmatch(r"[-+]?(\d{1,7}|\d*\.\d*([eE][-+]?\d+)?f?|\d+[eE][-+]?\d+)", text)
    try:
        number = int(text, 0)
    except ValueError:
        return True
    bits = 8 if "char" in wanted else 16 if "short" in wanted else 32
    low = 0 if "unsigned" in wanted else -(2 ** (bits - 1))
    return not low <= number < low + 2**bits
