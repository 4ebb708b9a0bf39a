"""Dividing integer tensors rounded towards zero, as in C, and so did `floor_divide`."""

from collections.abc import Iterator

from migrator.checks.arithmetic.old_code import OldCode
from migrator.core.fixes import Change, Match, NeedsHelper, Span
from migrator.program.cxx.dtypes.definitions import instances_of
from migrator.program.cxx.dtypes.operations import Operation, operation_at
from migrator.program.dtypes import FLOORING, TRUE_DIVISION, WHOLE, Dtype
from migrator.rule import editing
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import as_name, with_parentheses, without_parentheses
from migrator.syntax.cxx.unit import Unit

_RULE = "integer-division"
_TRUNC = ', "trunc"'
_CURE = 'write `at::div(a, b, "trunc")`'


def divisions(code: OldCode) -> Iterator[Match]:
    if code.written.is_before(TRUE_DIVISION) is False:
        return
    for operation in code.operations(["div"]):
        if operation.call or any(map(code.is_tensor, operation.operands)):
            if len(operation.operands) == 2 and (match := _division(code, operation)):
                yield match
        elif _is_given_integer_tensor(code, operation):
            message = (
                "on the integer tensors that it may be given, this truncated until PyTorch 1.6"
            )
            yield code.doubted(operation, message, TRUE_DIVISION, f"{_CURE} for those")
    for operation in code.operations(["addcdiv"]):
        if any(code.dtype(span) in WHOLE for span in operation.operands[1:3]):
            message = "`addcdiv` truncated the quotient of integer tensors, and throws on them now"
            cure = 'add `at::div(a, b, "trunc")`'
            yield code.doubted(operation, message, TRUE_DIVISION, cure)


def floor_divisions(code: OldCode) -> Iterator[Match]:
    is_old = code.written.is_before(FLOORING)
    for operation in code.operations(["floor_divide"]) if is_old is not False else ():
        message = "`floor_divide` rounded towards zero until PyTorch 1.13, and rounds down now"
        if is_old and (call := operation.call):
            renamed = editing.replace(
                code.unit, call.span, call.word.replace("floor_divide", "div")
            )
            yield code.restored(operation, _RULE, message, [renamed, *_truncated(operation)])
        else:
            yield code.doubted(operation, message, FLOORING, _CURE)


def _division(code: OldCode, operation: Operation) -> Match | None:
    found = [code.dtype(span) for span in operation.operands]
    is_reversed = code.dtypes.casts_first(operation)
    if is_reversed and found[1] in WHOLE and found[0]:
        found = found[1:]
    if Dtype.FLOATING in found:
        return None
    is_old = code.written.is_before(TRUE_DIVISION)
    result = code.dtype(operation.written) if operation.written else code.demanded(operation)
    is_known = None not in found
    if result is Dtype.FLOATING and not (is_old and is_known and not operation.written):
        return None
    # A float where an integer is needed throws, so the code cannot mean true division.
    must_truncate = result in WHOLE or (is_known and is_reversed)
    subject = "this division" if is_known or must_truncate else "on integer tensors, this division"
    message = f"{subject} truncated until PyTorch 1.6, and gives floats or throws now"
    if is_old or (must_truncate and code.written.is_certain):
        is_plain = (is_known or must_truncate) and code.is_tensor(operation.operands[0])
        changes = _truncated(operation) if is_plain else _through_helper(operation)
        return code.restored(operation, _RULE, message, changes)
    if is_known or must_truncate or code.written.is_certain:
        return code.doubted(operation, message, TRUE_DIVISION, _CURE)
    return None


def _is_given_integer_tensor(code: OldCode, operation: Operation) -> bool:
    """A template or a macro may serve numbers too, so no one form is right for it."""
    if Dtype.FLOATING in map(code.dtype, operation.operands):
        return False
    given = (place for span in operation.operands for place in _instances(code, span))
    found = {code.dtypes.of(*place) for place in given if code.dtypes.is_tensor(*place)}
    return not found.isdisjoint((*WHOLE, None) if code.written.is_certain else WHOLE)


def _instances(code: OldCode, span: Span) -> Iterator[tuple[Unit, Span]]:
    project, unit = code.file.project, code.unit
    span = without_parentheses(unit, span)
    if code.dtypes.is_number(unit, span):
        return
    if (operation := operation_at(project, unit, span)) and not operation.call:
        for operand in operation.operands:
            yield from _instances(code, operand)
    elif (name := as_name(unit, span)) and name.is_unqualified and not name.arguments:
        yield from instances_of(project, name)


def _truncated(operation: Operation) -> list[Change]:
    unit, (left, right) = operation.unit, operation.operands
    if operation.call:
        return [editing.insert(unit, right.end, _TRUNC)]
    if operation.written and not editing.needs_parentheses(unit, left):
        return _as_call(operation, "", ".div_(", f"{_TRUNC})")
    if operation.written:
        return _as_call(operation, "(", ").div_(", f"{_TRUNC})")
    return _as_call(operation, "at::div(", ", ", f"{_TRUNC})")


def _through_helper(operation: Operation) -> list[Change]:
    unit, call = operation.unit, operation.call
    is_out = call is not None and call.word.endswith("_out")
    helper = "divide_out" if is_out else "divide_" if operation.written else "divide"
    needs = NeedsHelper(unit.path, operation.span.start, helper)
    if call and not call.receiver:
        return [editing.replace(unit, call.qualified_span, f"migrate_thc::{helper}"), needs]
    star = "*" * bool(call and call.through_pointer)
    return [*_as_call(operation, f"migrate_thc::{helper}({star}", ", ", ")"), needs]


def _as_call(operation: Operation, opening: str, between: str, closing: str) -> list[Change]:
    unit, (left, right) = operation.unit, operation.operands
    parts: list[editing.Part] = [opening, left, between, right, closing]
    if not operation.written:
        parts[1] = _bare(operation, left)
    parts[3] = _bare(operation, right)
    grouped = with_parentheses(unit, operation.span)
    is_receiver = lexical.token_after(unit.view(grouped.start), grouped.end)[0] == "."
    return [*editing.splice(unit, grouped if is_receiver else operation.span, parts)]


def _bare(operation: Operation, operand: Span) -> Span:
    """Without the parentheses that only the operator needed."""
    unit = operation.unit
    inner = without_parentheses(unit, operand)
    return operand if editing.has_bare_comma(unit, inner) else inner
