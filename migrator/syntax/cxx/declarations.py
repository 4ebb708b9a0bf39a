"""The declarations of a name in one file, found from the name's own occurrences."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from enum import Enum, auto
from operator import attrgetter
from typing import TYPE_CHECKING

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.parsing import ancestors, span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node


class Kind(Enum):
    VARIABLE = auto()
    PARAMETER = auto()
    FIELD = auto()
    FUNCTION = auto()
    CLASS = auto()
    ALIAS = auto()
    TEMPLATE_PARAMETER = auto()
    ENUMERATOR = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python


VALUES = (Kind.VARIABLE, Kind.PARAMETER, Kind.FIELD, Kind.ENUMERATOR)
TYPES = (Kind.CLASS, Kind.ALIAS, Kind.TEMPLATE_PARAMETER)
CLASS_NODES = ("class_specifier", "struct_specifier", "union_specifier")
_NAMED_KINDS = {
    **dict.fromkeys((*CLASS_NODES, "enum_specifier"), Kind.CLASS),
    "alias_declaration": Kind.ALIAS,
    "enumerator": Kind.ENUMERATOR,
    "optional_type_parameter_declaration": Kind.TEMPLATE_PARAMETER,
}
_DECLARING_KINDS = {
    "declaration": Kind.VARIABLE,
    "for_range_loop": Kind.VARIABLE,
    "field_declaration": Kind.FIELD,
    "parameter_declaration": Kind.PARAMETER,
    "optional_parameter_declaration": Kind.PARAMETER,
    "variadic_parameter_declaration": Kind.PARAMETER,
    "function_definition": Kind.FUNCTION,
    "template_instantiation": Kind.FUNCTION,
    "type_definition": Kind.ALIAS,
}
_NAME_WRAPPERS = ("qualified_identifier", "template_function", "template_type", "template_method")
_BLOCKS = (
    *("compound_statement", "for_statement", "for_range_loop"),
    *("if_statement", "while_statement", "switch_statement"),
)
_OFFSET = attrgetter("name.offset")
_FORWARD = lazy_regex(r"(?:typedef\s+)?(?:struct|class)\s+(\w+)(?:\s+\1)?\s*;")
_NEVER_BEFORE_DECLARATOR = frozenset({".", "->", "=", "+", "-", "/", "<", "!", "?", "return"})
_BEGINS_OPERAND = frozenset("([{};,")
_ONLY_AFTER_OPERAND = frozenset({".", "->", "+", "-", "/", "?", "==", "!=", "+=", "-=", "++"})


@lazy_dataclass(frozen=True, eq=False)
class Declaration:
    name: Name
    kind: Kind
    node: "Node"
    """The whole declaration, which may declare other names too."""
    declarator: "Node"

    @property
    def unit(self) -> Unit:
        return self.name.unit

    @property
    def span(self) -> Span:
        return span_of(self.node)

    @cached_property
    def type_node(self) -> "Node | None":
        return self.node.child_by_field_name("type")

    @property
    def body(self) -> "Node | None":
        return self.node.child_by_field_name("body")

    @property
    def value(self) -> "Node | None":
        """The initialiser: an expression, an argument list or a braced list."""
        if self.node.type == "lambda_capture_initializer":
            return self.node.child_by_field_name("right")
        default = self.node.child_by_field_name("default_value")
        return self.declarator.child_by_field_name("value") or default

    @cached_property
    def decorations(self) -> str:
        """The `*` and `&` before the name."""
        code = self.name.code[self.declarator.start_byte : self.name.qualified_span.start]
        return "".join(re.findall(r"[*&]", code))

    def has_specifier(self, *words: str) -> bool:
        return not self._specifiers.isdisjoint(words)

    @cached_property
    def _specifiers(self) -> frozenset[str]:
        head = self.name.code[self.node.start_byte : self.name.offset]
        return frozenset(re.findall(r"\w+", head))

    @cached_property
    def scope(self) -> "Node | None":
        """The block, function, template or class that limits the name; None at namespace scope."""
        if self.node.type == "for_range_loop":
            return self.node
        for node in ancestors(self.node):
            if self.node.type == "lambda_capture_initializer":
                if node.type == "lambda_expression":
                    return node
            elif self.kind in (Kind.PARAMETER, Kind.TEMPLATE_PARAMETER):
                if not node.type.endswith(("parameter_list", "_declarator")):
                    return node
            elif node.type in _BLOCKS or node.type == "field_declaration_list":
                return node
        return None

    @cached_property
    def is_member(self) -> bool:
        return self.scope is not None and self.scope.type == "field_declaration_list"

    @property
    def is_automatic(self) -> bool:
        """Whether it is a local variable or a parameter, which ends with its block."""
        is_local = self.scope is not None and self.kind in (Kind.VARIABLE, Kind.PARAMETER)
        return is_local and not self.has_specifier("static", "extern", "thread_local")

    @property
    def uses(self) -> list[Name]:
        """The other occurrences of the word in its scope."""
        word = self.name.word
        offsets = self.unit.occurrences_in(span_of(self.scope or self.node), word)
        return [Name(self.unit, word, offset) for offset in offsets if offset != self.name.offset]

    @property
    def is_template(self) -> bool:
        return self.node.parent is not None and self.node.parent.type == "template_declaration"

    @cached_property
    def owner(self) -> str:
        """The class of a member, also of one that is defined outside it."""
        if self.is_member and self.scope and self.scope.parent:
            return class_name(self.unit, self.scope.parent)
        return self.name.scopes[-1] if self.name.scopes else ""


@remembered
def declared_in(unit: Unit, word: str) -> list[Declaration]:
    return list(filter(None, map(_declaration, names(unit, word))))


def declared_among(units: Iterable[Unit], word: str, *kinds: Kind) -> list[Declaration]:
    """Those of these kinds, or of any kind."""
    found = [d for unit in units if word in unit.words for d in declared_in(unit, word)]
    return [declaration for declaration in found if declaration.kind in kinds] if kinds else found


def forward_declaration(name: Name) -> Span | None:
    """All of `struct T;` or `typedef struct T T;`, if `name` is such a `T`."""
    nearby = _FORWARD.finditer(name.code, max(0, name.offset - 99), name.offset + 99)
    return next((Span(*m.span()) for m in nearby if m.start() <= name.offset < m.end()), None)


def declaration_at(name: Name | None) -> Declaration | None:
    if name is None:
        return None
    candidates = declared_in(name.unit, name.word)
    index = bisect_left(candidates, name.offset, key=_OFFSET)
    return candidates[index] if index < len(candidates) and candidates[index].name is name else None


def declared_by(unit: Unit, node: "Node") -> Declaration | None:
    """The declaration of the name that is innermost in a declarator."""
    inner: Node | None = node
    while inner is not None and inner.type != "identifier":
        is_group = inner.type == "parenthesized_declarator"
        inner = inner.named_children[0] if is_group else inner.child_by_field_name("declarator")
    return declaration_at(Name(unit, unit.text_of(inner), inner.start_byte)) if inner else None


def all_declared_by(unit: Unit, declaration: "Node") -> list[Declaration]:
    found = (declared_by(unit, node) for node in declaration.children_by_field_name("declarator"))
    return list(filter(None, found))


def class_name(unit: Unit, node: "Node") -> str:
    name = node.child_by_field_name("name")
    return unit.text_of(name).partition("<")[0].rpartition("::")[2].strip()


def _declaration(name: Name) -> Declaration | None:
    before = name.previous_token[0]
    if before in _NEVER_BEFORE_DECLARATOR:
        return None
    if before in _BEGINS_OPERAND and name.next_token[0] in _ONLY_AFTER_OPERAND:
        return None
    node = name.unit.node_at(name.span)
    if node is None:
        return None
    is_callable = None
    for parent in ancestors(node):
        if parent.type in _NAME_WRAPPERS:
            if parent.child_by_field_name("name") != node:
                return None
        elif parent.type.endswith("_declarator") and _is_inner_declarator(parent, node):
            if is_callable is None:
                is_callable = parent.type == "function_declarator"
        else:
            kind = _kind(name, parent, node, is_callable=bool(is_callable))
            return Declaration(name, kind, parent, node) if kind else None
        node = parent
    return None


def _is_inner_declarator(parent: "Node", node: "Node") -> bool:
    inner = parent.child_by_field_name("declarator")
    return inner is None or inner == node


def _kind(name: Name, parent: "Node", node: "Node", *, is_callable: bool) -> Kind | None:
    if parent.type in ("type_parameter_declaration", "variadic_type_parameter_declaration"):
        return Kind.TEMPLATE_PARAMETER
    if parent.type == "lambda_capture_initializer":
        return Kind.VARIABLE if parent.child_by_field_name("left") == node else None
    if parent.type in _NAMED_KINDS:
        kind = _NAMED_KINDS[parent.type]
        is_reference = kind is Kind.CLASS and parent.child_by_field_name("body") is None
        return kind if parent.child_by_field_name("name") == node and not is_reference else None
    if parent.type not in _DECLARING_KINDS:
        return None
    if node not in parent.children_by_field_name("declarator"):
        return None
    kind = _DECLARING_KINDS[parent.type]
    container = parent.parent.type if parent.parent else ""
    if container == "template_declaration" and parent.parent and parent.parent.parent:
        container = parent.parent.parent.type
    if parent.child_by_field_name("type") is None:
        # Without a type this is a constructor, or a macro with a block such as `LOOP(i, n) { }`.
        is_constructor = container == "field_declaration_list" or bool(name.scopes)
        return Kind.FUNCTION if is_constructor else None
    if is_callable and kind in (Kind.VARIABLE, Kind.FIELD):
        # In a block, `Guard g(t);` is a variable far more often than a prototype.
        in_block = container in _BLOCKS or container == "case_statement"
        return Kind.VARIABLE if in_block else Kind.FUNCTION
    return kind
