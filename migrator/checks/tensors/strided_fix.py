"""The edits that make an operation give a contiguous result again."""

from migrator.checks.tensors import vocabulary
from migrator.checks.tensors.computations import Computation
from migrator.core.fixes import Change, NeedsHelper, Span
from migrator.program.cxx import aten, variables
from migrator.rule import editing
from migrator.rule.editing import Part
from migrator.syntax.cxx.calls import Name, with_parentheses
from migrator.syntax.cxx.unit import Unit

_FORMAT = "at::MemoryFormat::Contiguous"
_DEVICES = {"cpu": "at::kCPU", "cuda": "at::kCUDA"}


def contiguous_result(
    operation: Computation, operand: Span | None = None, *, may_alias: bool = False
) -> tuple[list[Change], str]:
    """With the same in words. `may_alias`: it matters where a conversion makes no copy."""
    call, unit = operation.name, operation.name.unit
    if operation.word in vocabulary.LIKES and call.arguments:
        items = call.arguments.items
        offset, comma = (items[-1].end, ", ") if items else (call.arguments.opening + 1, "")
        return [editing.insert(unit, offset, comma + _FORMAT)], f"Pass {_FORMAT}."
    if operation.word in vocabulary.CONVERSIONS and may_alias:
        return contiguous_if_copied(call), "Call `.contiguous()` on it, where it is a copy."
    kind = aten.function_result(operation.word)
    if operand and kind and kind.name == "std::tuple":
        return _made_contiguous(unit, operand), "Call `.contiguous()` on its operand."
    return _made_contiguous(unit, operation.span), "Call `.contiguous()` on it."


def contiguous_if_copied(call: Name) -> list[Change]:
    """A conversion that changes nothing gives the tensor itself, strides and all. May be empty."""
    unit, items = call.unit, call.argument_spans
    # A template cannot take a list in braces.
    if call.receiver is None or any(call.code[item.start] == "{" for item in items):
        return []
    given: list[Part] = [Span(items[0].start, items[-1].end) if items else _DEVICES[call.word]]
    if call.word == "type_as":
        is_grouped = editing.needs_parentheses(unit, items[0])
        given = ["(", *given, ").options()"] if is_grouped else [*given, ".options()"]
    star = "*" * call.through_pointer
    parts = [f"migrate_thc::{vocabulary.CONVERTED}({star}", call.receiver, ", ", *given, ")"]
    helper = NeedsHelper(unit.path, call.offset, vocabulary.CONVERTED)
    return [*editing.splice(unit, call.whole, parts), helper]


def stored_contiguous(call: Name) -> list[Change]:
    """For `f_out(out, x);`. Empty where the value of the call is used."""
    if not variables.is_discarded(call.unit, call.whole):
        return []
    out, operand = call.argument_spans
    computed = f", at::{call.word.removesuffix('_out')}("
    parts: list[Part] = ["migrate_thc::store_result(", out, computed, operand, "))"]
    helper = NeedsHelper(call.unit.path, call.offset, "store_result")
    return [*editing.splice(call.unit, call.whole, parts), helper]


def _made_contiguous(unit: Unit, span: Span) -> list[Change]:
    span = with_parentheses(unit, span)
    if editing.needs_parentheses(unit, span):
        return [*editing.wrap(unit, span, "(", ").contiguous()")]
    return [editing.insert(unit, span.end, ".contiguous()")]
