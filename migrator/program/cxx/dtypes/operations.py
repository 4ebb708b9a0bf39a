"""An operation in one form, whether it is written as an operator, a method or a function."""

from collections.abc import Iterator
from typing import NamedTuple

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import lookup
from migrator.program.cxx.types import Types
from migrator.program.cxx.variables import live_calls
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, as_name, enclosing_call
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.declarations import Kind
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import token_after, word_set
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

FILL_FIRST = word_set("sub div remainder")
"""As an operator with a number on its left, each begins by filling a tensor like the other."""
_WORDS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "remainder"}
_WORDS |= {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_WORDS |= {"&": "__and__", "|": "__or__", "^": "__xor__"}
_SIGN = lazy_regex(r"->|\+\+|--|<<+|>>+|[-+*/%<>]=?|[=!]=")


class Operation(NamedTuple):
    unit: Unit
    word: str
    """ATen's name, without the `_` or `_out` of its other forms."""
    span: Span
    operands: tuple[Span, ...]
    """The receiver comes first. The tensor that an `_out` form writes is not among them."""
    call: Name | None = None
    """None for an operator."""
    written: Span | None = None
    """The tensor that takes the result, where that is no new one."""


@remembered
def operation_at(project: Project, unit: Unit, span: Span) -> Operation | None:
    """An operator may also be one of plain numbers, and a method one of an unknown class."""
    if name := as_name(unit, span):
        return _called(project, name) if name.arguments else None
    node = unit.node_at(span)
    if node is None:
        return None
    operands = tuple(span_of(child) for child in node.named_children)
    if node.type == "subscript_expression":
        is_tensor = Types.of_project(project).of(unit, operands[0]) == TENSOR
        index = Span(operands[1].start + 1, operands[1].end - 1)
        return Operation(unit, "select", span, (operands[0], index)) if is_tensor else None
    sign = node.child_by_field_name("operator")
    symbol = sign.type if sign else ""
    if node.type == "unary_expression" and symbol in ("-", "~"):
        return Operation(unit, "neg" if symbol == "-" else "bitwise_not", span, operands)
    if node.type == "binary_expression" and symbol in _WORDS:
        return Operation(unit, _WORDS[symbol], span, operands)
    if node.type == "assignment_expression" and symbol[:-1] in _WORDS:
        return Operation(unit, _WORDS[symbol[:-1]], span, operands, written=operands[0])
    return None


def operation_on(project: Project, unit: Unit, span: Span) -> Operation | None:
    """The one that has exactly `span` as an operand."""
    link, dot = token_after(unit.view(span.start), span.end)
    if link == "." and (method := Name.starting_at(unit, dot.end, span.start)):
        whole = ((method.next_name if method.word == "template" else None) or method).whole
    elif call := enclosing_call(unit, span):
        whole = call[0].whole
    elif (node := unit.node_at(span)) and (parent := node.parent):
        is_index = parent.type == "subscript_argument_list"
        whole = span_of((is_index and parent.parent) or parent)
    else:
        return None
    found = operation_at(project, unit, whole)
    return found if found and span in found.operands else None


def operations_in(project: Project, unit: Unit, words: frozenset[str]) -> Iterator[Operation]:
    """Those of these names in the file's host code, in any of their forms."""
    forms = frozenset(word + suffix for word in words for suffix in ("", "_", "_out"))
    spans = [call.whole for call in live_calls(unit, forms) if _is_on_host(unit, call.offset)]
    for word, sign in _signs_on_host(unit):
        node = unit.node_around(sign) if word in words else None
        if node and node.type.endswith("_expression") and unit.is_live(sign.start):
            spans.append(span_of(node))
    found = (operation_at(project, unit, span) for span in dict.fromkeys(spans))
    return (operation for operation in found if operation and operation.word in words)


@remembered
def _signs_on_host(unit: Unit) -> Iterator[tuple[str, Span]]:
    for sign in _SIGN.finditer(unit.code):
        word = _WORDS.get(sign[0]) or _WORDS.get(sign[0][:-1] * (sign[0][-1] == "="))
        if word and _is_on_host(unit, sign.start()):
            yield word, Span(*sign.span())


def _is_on_host(unit: Unit, offset: int) -> bool:
    function = function_at(unit, offset)
    return unit.is_code(offset) and not (function and function.runs_on_device)


def _called(project: Project, call: Name) -> Operation | None:
    types, operands = Types.of_project(project), tuple(call.argument_spans)
    if call.receiver:
        owner = types.of_receiver(call)
        is_foreign = owner and not owner.name.startswith("at::")
        if is_foreign or (owner is None and _is_own_method(project, call)):
            return None
        operands = (call.receiver, *operands)
    elif (
        call.scopes == ("std",)
        or not types.is_in_torch_namespace(call)
        or (not call.scopes and lookup(project, call, (Kind.FUNCTION,)))
    ):
        return None
    unit, word = call.unit, call.word
    if word.endswith("_out") and operands:
        return Operation(unit, word[:-4], call.whole, operands[1:], call, operands[0])
    if word.endswith("_") and not word.endswith("__") and operands:
        return Operation(unit, word[:-1], call.whole, operands, call, operands[0])
    return Operation(unit, word, call.whole, operands, call)


def _is_own_method(project: Project, call: Name) -> bool:
    found = project.declarations(call.unit, call.word)
    return any(d.is_member and d.kind is Kind.FUNCTION for d in found)
