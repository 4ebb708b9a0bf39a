"""What a use does with a mask, and how its type is changed on the way."""

from dataclasses import replace
from typing import NamedTuple

from migrator.checks.tensors import vocabulary
from migrator.checks.tensors.flow import ELSEWHERE, RECEIVER, Flow, TensorUse, Via
from migrator.core.fixes import Edit, Span
from migrator.core.regex import lazy_regex
from migrator.rule import editing
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, as_name, without_parentheses
from migrator.syntax.cxx.declarations import VALUES
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

COMPARING = ("<", ">", "<=", ">=", "==", "!=")
_INDIFFERENT = vocabulary.METADATA | vocabulary.RESHAPES | vocabulary.SLICES | vocabulary.RESTRIDES
_INDIFFERENT |= {"contiguous", "zero_", "nonzero", "resize_"}
_DEVICE = lazy_regex(r"[\w:]*\bk(CPU|CUDA)|.*\.device\(\)|[\w:]*[dD]evice(\(.*\))?")
_KEPT_IN = lazy_regex(r"(\w+)\s*(\[[^;]*\]\s*)?(=|[({]|\.(push|emplace)_back\()\s*\Z")
_OPERATIONS = ("binary_expression", "unary_expression", "assignment_expression")


class Operation(NamedTuple):
    """An operator, seen from one of its operands."""

    symbol: str
    span: Span
    other: Span | None


def operation_on(use: TensorUse) -> Operation | None:
    node = use.name.unit.node_at(use.span) if use.index == ELSEWHERE else None
    parent = node.parent if node else None
    if parent is None or parent.type not in _OPERATIONS:
        return None
    symbol = parent.child_by_field_name("operator")
    other = next((span_of(child) for child in parent.named_children if child != node), None)
    return Operation(symbol.type, span_of(parent), other) if symbol else None


def same_type(flow: Flow, uses: tuple[TensorUse, ...]) -> list[TensorUse]:
    """Those that get the tensor with the type that it had, on whichever device."""
    found = [use for use in uses if not use.via & Via.CONVERTED]
    moves = set()
    for use in found:
        if _moves(use) and not use.via & Via.REPLACED and use.name not in moves:
            moves.add(use.name)
            onward = (u for u in flow.of_result(use.name) if not u.via & Via.CONVERTED)
            found += [replace(u, chain=use.chain + u.chain) for u in onward]
    return found


def after_keeping(flow: Flow, unit: Unit, start: int) -> list[TensorUse]:
    """The uses of the member, global or function that hands on the tensor at `start`."""
    function, words = function_at(unit, start), []
    if function and lexical.token_before(unit.code, start)[0] == "return":
        words.append(function.name.word)
    elif kept := _KEPT_IN.search(unit.code, max(0, start - 120), start):
        declared = flow.project.declarations(unit, kept[1])
        if any(d.kind in VALUES and (d.is_member or d.scope is None) for d in declared):
            words.append(kept[1])
    holders = flow.project.uses(flow.binary.files, *words)
    return [use for name in holders for use in flow.of_result(name)]


def current(uses: list[TensorUse]) -> list[TensorUse]:
    return [use for use in uses if not use.via & Via.REPLACED]


def _moves(use: TensorUse) -> bool:
    if use.index != RECEIVER or use.name.arguments is None:
        return False
    given = [use.name.unit.spelling(item) for item in use.name.arguments.items]
    is_to_device = use.word == "to" and len(given) == 1 and _DEVICE.fullmatch(given[0])
    return use.word in ("cpu", "cuda") or bool(is_to_device)


def is_mask(use: TensorUse) -> bool:
    if use.via & Via.REPLACED:
        return False
    is_method = use.name.access is not None
    if use.word == "where":
        return use.index == 0
    if use.word == "masked_select_out":
        return use.index == 2
    return use.word in vocabulary.MASKED and use.index == (0 if is_method else 1)


def is_indifferent(use: TensorUse) -> bool:
    return (use.index == RECEIVER and use.word in _INDIFFERENT) or _moves(use)


def is_comparison(near: Name, span: Span) -> bool:
    span = without_parentheses(near.unit, span)
    call = as_name(near.unit, span)
    if call is not None:
        return call.word in vocabulary.COMPARISONS and call.arguments is not None
    node = near.unit.node_at(span)
    return bool(node and node.type == "binary_expression" and node.children[1].type in COMPARING)


def converted(unit: Unit, span: Span, dtype: str) -> list[Edit]:
    call = f".to(at::{dtype})"
    if editing.needs_parentheses(unit, span):
        return editing.wrap(unit, span, "(", f"){call}")
    return [editing.insert(unit, span.end, call)]
