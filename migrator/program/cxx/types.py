"""The type of an expression: by scope lookup on the tree, then by libclang. None means unknown."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from migrator.core.fixes import Span
from migrator.core.memo import remembered, remembered_in_cycles
from migrator.program.cxx import aten, scopes
from migrator.program.project import Project
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_name, without_parentheses
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.declarations import TYPES, Declaration, Kind
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

TORCH_NAMESPACES = ("at", "c10", "torch")
_CASTS = ("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast")
_SEQUENCES = ("vector", "array", "deque", "list", "ArrayRef", "SmallVector", "initializer_list")
TENSOR_SEQUENCES = ("at::TensorList", "at::variable_list", "at::tensor_list")
_HOLDERS = ("optional", "shared_ptr", "unique_ptr")
_NAME_THEIR_TYPE = ("cast_expression", "compound_literal_expression")
_ARITHMETIC = ("+", "-", "*", "/", "%")


class Types:
    def __init__(self, project: Project) -> None:
        self._project, self.memo = project, project.memo

    @staticmethod
    @remembered
    def of_project(project: Project) -> "Types":
        return Types(project)

    def of(self, unit: Unit, span: Span) -> CType | None:
        return self._expression(unit, without_parentheses(unit, span))

    def of_receiver(self, member: Name, *, ask_clang: bool = False) -> CType | None:
        """The type of the object whose member this is; None if it could be anything."""
        found = self.of(member.unit, member.receiver) if member.receiver else None
        if found is not None and member.through_pointer:
            found = _pointee(found)
        if found is not None and not found.is_opaque:
            return found
        from migrator.program.cxx.clang.receivers import receiver_spelling

        if ask_clang and found is None and (spelling := receiver_spelling(self._project, member)):
            return CType.parse(spelling)
        return None

    @remembered
    def of_declaration(self, declaration: Declaration) -> CType | None:
        unit, node = declaration.unit, declaration.type_node
        if declaration.kind is Kind.ENUMERATOR:
            return CType("enum")
        word = unit.node_at(declaration.name.span)
        if word and word.parent and word.parent.type == "structured_binding_declarator":
            whole = self._deduced(declaration)
            is_tuple = whole is not None and whole.name.endswith(("tuple", "pair"))
            index = word.parent.named_children.index(word)
            return _argument(whole, index) if whole and is_tuple else None
        if node is None or node.type == "placeholder_type_specifier":
            return self._deduced(declaration)
        extents = declaration.name.after == "["
        found = self.spelled(unit, span_of(node))
        if found and found.name.isupper() and declaration.name.after == "=":
            # `TRACE x = y;` may be an assignment after a macro with no semicolon.
            is_type = scopes.lookup(self._project, Name(unit, found.name, node.start_byte), TYPES)
            if not is_type and self._deduced(declaration) == TENSOR:
                return TENSOR
        return found and found.with_pointers(declaration.decorations.count("*") + extents)

    @remembered_in_cycles(None)
    def spelled(self, unit: Unit, span: Span) -> CType | None:
        """The type that is written at `span`, with the project's aliases resolved."""
        return self._resolved(CType.parse(unit.spelling(span)), unit, span.start)

    def _resolved(self, written: CType, unit: Unit, offset: int) -> CType | None:
        if "(" in written.name:
            return None
        unknown = CType("?", is_opaque=True)
        arguments = tuple(self._resolved(a, unit, offset) or unknown for a in written.arguments)
        *qualifier, word = written.name.split("::")
        name = Name(unit, word, offset)
        if written.is_opaque or qualifier[:1] in (["at"], ["std"]) or not word.isidentifier():
            return CType(written.name, arguments, written.pointers, written.is_opaque)
        if name.is_macro_parameter:
            return unknown
        meanings = [self._meaning(d) for d in scopes.lookup(self._project, name, TYPES)]
        macros = self._project.macros(unit, word)
        meanings += [self.spelled(u, m.body) for u, m in macros if m.parameters is None]
        if meanings:
            meaning = _agreed(meanings)
            if meaning is not None and meaning.name == word:
                meaning = CType(word, arguments, is_opaque=meaning.is_opaque)
            return meaning and meaning.with_pointers(written.pointers)
        if word in aten.TORCH_TYPE_NAMES and qualifier in ([], ["cuda"], ["autograd"]):
            if not self.is_in_torch_namespace(name):
                return CType(word, arguments, written.pointers, is_opaque=True)
            return CType(CType.parse(f"at::{word}").name, arguments, written.pointers)
        is_dependent = bool(qualifier) and word.islower() and word.endswith("type")
        return CType(written.name, arguments, written.pointers, is_opaque=is_dependent)

    def _meaning(self, declaration: Declaration) -> CType | None:
        word = declaration.name.word
        if declaration.kind is Kind.ALIAS:
            return self.of_declaration(declaration)
        if declaration.node.type == "enum_specifier":
            return CType("enum")
        bases = scopes.base_classes(self._project, declaration.unit, word)
        return CType(word, is_opaque=declaration.kind is not Kind.CLASS or "Tensor" in bases)

    def is_in_torch_namespace(self, name: Name) -> bool:
        paths = scopes.full_names(self._project, name)
        return any(path and path[0] in TORCH_NAMESPACES for path in paths)

    def _deduced(self, declaration: Declaration) -> CType | None:
        if declaration.node.type == "for_range_loop":
            sequence = self._child(declaration.unit, declaration.node, "right")
            return (sequence and "map" not in sequence.name and _element(sequence)) or None
        value = declaration.value
        if value is not None and value.type in ("argument_list", "initializer_list"):
            value = value.named_children[0] if value.named_child_count == 1 else None
        return self.of(declaration.unit, span_of(value)) if value else None

    def _child(self, unit: Unit, node: "Node", field: str) -> CType | None:
        child = node.child_by_field_name(field)
        return self.of(unit, span_of(child)) if child else None

    @remembered_in_cycles(None)
    def _expression(self, unit: Unit, span: Span) -> CType | None:
        if span.start >= span.end:
            return None
        if name := as_name(unit, span):
            return self._call(name) if name.arguments else self._variable(name)
        node = unit.node_at(span)
        return self._operation(unit, node) if node else None

    def _variable(self, name: Name) -> CType | None:
        if name.access:
            owner = self.of_receiver(name)
            if owner is not None and name.word in ("first", "second") and "pair" in owner.name:
                return _argument(owner, name.word == "second")
            return self._member(name, owner)
        if name.word in ("true", "false"):
            return ctype.BOOL
        if name.word == "this":
            owner_name = scopes.enclosing_class(name.unit, name.offset)
            return CType(owner_name, pointers=1) if owner_name else None
        if declarations := scopes.lookup(self._project, name):
            return _agreed(map(self.of_declaration, declarations))
        if macro := name.unit.macro_at(name.offset):
            uses = self._project.expansions(name.unit, macro)
            if uses or name.is_macro_parameter:
                return _agreed(self._expanded(name, macro.parameters or (), use) for use in uses)
        if macros := self._project.macros(name.unit, name.word):
            return _agreed(self.of(u, m.body) for u, m in macros if m.parameters is None)
        return aten.constant_type(name.unit.spelling(name.whole))

    def _expanded(self, name: Name, parameters: tuple[str, ...], use: Name) -> CType | None:
        """The type of a name in a macro body, where that macro is used."""
        if name.word not in parameters:
            return self._at_expansion(name.word, use)
        items = use.argument_spans
        index = parameters.index(name.word)
        return self.of(use.unit, items[index]) if index < len(items) else None

    @remembered
    def _at_expansion(self, word: str, use: Name) -> CType | None:
        found = scopes.lookup(self._project, Name(use.unit, word, use.offset))
        return _agreed(map(self.of_declaration, found))

    def _member(self, name: Name, owner: CType | None) -> CType | None:
        if owner is None:
            return None
        class_name = owner.name.rpartition("::")[2]
        members = scopes.members(self._project, name.unit, class_name, name.word)
        found = _agreed(map(self.of_declaration, members))
        # A template's member has the type of an argument, which libclang can work out.
        return None if found is not None and found.is_opaque and owner.arguments else found

    def _call(self, name: Name) -> CType | None:
        unit, word = name.unit, name.word
        items, given = name.argument_spans, name.template_spans
        if name.access:
            return self._method(name, len(items), given)
        if word in _CASTS and given:
            return self.spelled(unit, given[0])
        if word == "sizeof":
            return CType("size_t")
        if name.scopes == ("std",) and items:
            first = self.of(unit, items[0])
            if word == "get" and first and given and unit.spelling(given[0]).isdigit():
                return _argument(first, int(unit.spelling(given[0])))
            return first if word in ("move", "min", "max") and not given else None
        if not name.scopes or name.scopes[0] not in TORCH_NAMESPACES:
            if functions := scopes.lookup(self._project, name, (Kind.FUNCTION,)):
                return _agreed(map(self.of_declaration, functions))
            if scopes.lookup(self._project, name) or self._project.macros(unit, word):
                return None
        if self.is_in_torch_namespace(name) or word in ("globalContext", "getCurrentCUDAStream"):
            if word in aten.EXTREMA and items and self.of(unit, items[0]) == TENSOR:
                return aten.extremum_result([self.of(unit, item) for item in items[1:]])
            return aten.function_result(word)
        conversion = CType.parse(word)
        return conversion if conversion.is_integer or conversion.is_floating else None

    def _method(self, name: Name, argument_count: int, given: list[Span]) -> CType | None:
        owner = self.of_receiver(name)
        if owner is None:
            return None
        if owner == TENSOR and given and name.word in ("data", "data_ptr", "item"):
            element = self.spelled(name.unit, given[0])
            return element and element.with_pointers(name.word != "item")
        if owner == TENSOR and name.word in aten.EXTREMA:
            return aten.extremum_result([self.of(name.unit, item) for item in name.argument_spans])
        if owner != TENSOR and (element := _element(owner) or _pointee(owner)):
            if name.word in ("at", "front", "back", "value"):
                return element
            if name.word == "size":
                return CType("size_t")
        return aten.method_result(owner, name.word, argument_count) or self._member(name, owner)

    def _operation(self, unit: Unit, node: "Node") -> CType | None:
        text = unit.text_of(node)
        if node.type == "number_literal":
            return _literal(text.lower())
        if node.type in ("string_literal", "concatenated_string"):
            return ctype.C_STRING
        if node.type == "char_literal":
            return CType("char")
        if node.type in _NAME_THEIR_TYPE and (written := node.child_by_field_name("type")):
            return self.spelled(unit, span_of(written))
        if node.type == "conditional_expression":
            return _agreed(self._child(unit, node, f) for f in ("consequence", "alternative"))
        if node.type == "binary_expression":
            sides = (self._child(unit, node, "left"), self._child(unit, node, "right"))
            return _binary(node.children[1].type, *sides)
        operand = self._child(unit, node, "argument")
        if operand is None:
            return None
        if node.type == "subscript_expression":
            return TENSOR if operand == TENSOR else _element(operand)
        if node.type == "pointer_expression":
            return _pointee(operand) if text[0] == "*" else operand.with_pointers(1)
        keeps_type = operand == TENSOR or operand.is_wide_integer or operand.is_floating
        return operand if keeps_type and text[0] != "!" else None


def _agreed(types: Iterable[CType | None]) -> CType | None:
    distinct = set(types)
    return distinct.pop() if len(distinct) == 1 else None


def _argument(template: CType, index: int) -> CType | None:
    return template.arguments[index] if index < len(template.arguments) else None


def _element(container: CType) -> CType | None:
    word = container.name.rpartition("::")[2]
    if container.pointers:
        return container.with_pointers(-1)
    if container.name in TENSOR_SEQUENCES:
        return TENSOR
    if container == ctype.SIZES:
        return ctype.INT64
    if word in ("map", "unordered_map"):
        return _argument(container, 1)
    return _argument(container, 0) if word in _SEQUENCES else None


def _pointee(pointer: CType) -> CType | None:
    if pointer.pointers:
        return pointer.with_pointers(-1)
    return _argument(pointer, 0) if pointer.name.rpartition("::")[2] in _HOLDERS else None


def _literal(text: str) -> CType:
    if not text.startswith("0x") and re.search(r"[.e]", text):
        return CType("float") if text.endswith("f") else ctype.DOUBLE
    suffix = text[len(text.rstrip("ul")) :]
    words = ["unsigned"] * ("u" in suffix) + ["long"] * suffix.count("l")
    return CType(" ".join(words) or "int")


def _binary(symbol: str, left: CType | None, right: CType | None) -> CType | None:
    if TENSOR in (left, right):
        return TENSOR if symbol not in ("<<", "&&", "||") else None
    if left is None or right is None or symbol not in _ARITHMETIC:
        return None
    for wider in (ctype.DOUBLE, CType("float")):
        if wider in (left, right):
            return wider if all(s.is_floating or s.is_integer for s in (left, right)) else None
    if not (left.is_wide_integer and right.is_wide_integer):
        return None
    return right if left == ctype.INT else left if right in (left, ctype.INT) else None
