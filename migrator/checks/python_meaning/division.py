"""Dividing integer tensors rounded towards zero, as in C, and so did `//` of any tensor."""

import ast

from migrator.checks.python_meaning import edits
from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Edit, Match, Span
from migrator.program import dtypes
from migrator.program.dtypes import FLOORING, TRUE_DIVISION, WHOLE, Dtype
from migrator.program.python.values.demands import cast_to
from migrator.program.python.values.operations import Operation
from migrator.program.python.values.value import Form, Value, any_negatives
from migrator.rule.python_editing import append, quoted
from migrator.syntax.python.tree import find

_RULE = "python-integer-division"
_CURE = 'write `torch.div(a, b, rounding_mode="trunc")`'


def divisions(module: Module) -> Findings:
    if module.written.is_before(TRUE_DIVISION) is False:
        return
    for operation in module.operations("div"):
        if len(operation.operands) == 2 and not operation.given("rounding_mode"):
            yield _division(module, operation)
    for operation in module.operations("addcdiv"):
        if all(module.value(given).dtype in WHOLE for given in operation.operands[-2:]):
            message = "`addcdiv` truncated the quotient of integer tensors, and throws on them now"
            yield module.doubted(operation.node, message, TRUE_DIVISION, _CURE)


def floor_divisions(module: Module) -> Findings:
    is_old = module.written.is_before(FLOORING)
    for operation in module.operations("floor_divide") if is_old is not False else ():
        values = [module.value(operand) for operand in operation.operands]
        if len(values) != 2 or not any(value.is_tensor for value in values):
            continue
        # A divisor is taken for positive, unless the code shows otherwise.
        negatives = _is_negated(operation.operands[1]) or values[0].has_negatives
        if negatives is False or _may_be_numbers(module, operation, values):
            continue
        message = "`//` of a tensor rounded towards zero until PyTorch 1.13, and rounds down now"
        if is_old:
            yield module.restored(operation.node, _RULE, message, _truncated(module, operation))
        elif negatives:
            yield module.doubted(operation.node, message, FLOORING, _CURE)


def _division(module: Module, operation: Operation) -> Match | None:
    tree, node, written = module.tree, operation.node, module.written
    if any(isinstance(getattr(operand, "value", 0), float) for operand in operation.operands):
        return None
    values = [module.value(operand) for operand in operation.operands]
    kinds = [value.dtype for value in values]
    if Dtype.FLOATING in kinds or not any(value.is_tensor for value in values):
        return None
    is_written = operation.is_in_place or operation.given("out")
    if not is_written and all(cast_to(tree, e) is Dtype.INTEGRAL for e in module.ends(operation)):
        return None
    has_integers = any(value.is_tensor and value.dtype in WHOLE for value in values)
    is_known = None not in kinds or _has_remainder(module, operation)
    # A float throws where an integer is needed, so the code cannot mean true division there.
    must_truncate = module.is_index(operation) or (
        is_written and values[0].is_tensor and kinds[0] in WHOLE
    )
    if not (must_truncate or is_known or has_integers):
        return None
    message = "this division truncated until PyTorch 1.6, and gives floats or throws now"
    is_old = written.is_before(TRUE_DIVISION if is_known else dtypes.TYPE_PROMOTION)
    if must_truncate or (is_old and not _may_be_numbers(module, operation, values)):
        is_natural = any_negatives(values) is False and operation.call is None
        if is_natural and Dtype.BOOL not in kinds:
            sign = edits.sign_between(tree, *operation.operands)
            return module.restored(node, _RULE, message, [tree.insert(sign.start, "/")])
        return module.restored(node, _RULE, message, _truncated(module, operation))
    if _may_be_numbers(module, operation, values) and written.is_before(
        dtypes.TENSORS_ARE_VARIABLES
    ):
        return None
    if is_known or (has_integers and values[0].is_tensor and kinds[0] in WHOLE):
        said = message if is_known else f"unless the divisor is a float, {message}"
        return module.doubted(node, said, TRUE_DIVISION, _CURE)
    return None


def _has_remainder(module: Module, operation: Operation) -> bool:
    """`index % width` beside `index / width` shows that a row and a column are meant."""
    tree, operands = module.tree, list(map(ast.dump, operation.operands))
    return any(
        tree.scope(other.node) is tree.scope(operation.node)
        and list(map(ast.dump, other.operands)) == operands
        for other in module.operations("remainder", "fmod")
    )


def _may_be_numbers(module: Module, operation: Operation, values: list[Value]) -> bool:
    """In 0.3 a sum or a single element was a number, which Python itself divided."""
    return module.written.is_before(dtypes.TENSORS_ARE_VARIABLES) is not False and all(
        value.form is Form.NUMBER or value.is_scalar or not value.is_tensor or _is_element(operand)
        for operand, value in zip(operation.operands, values, strict=True)
    )


def _is_element(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and not find(ast.Slice, node.slice)


def _is_negated(node: ast.expr) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


def _truncated(module: Module, operation: Operation) -> list[Edit]:
    tree, node, operands = module.tree, operation.node, operation.operands
    mode = f"rounding_mode={quoted(tree, 'trunc')}"
    if call := operation.call:
        if operation.word == "div":
            return [append(tree, call, mode)]
        if not isinstance(call.func, ast.Attribute):
            return []
        end, name = tree.span(call.func).end, call.func.attr
        renamed = tree.replace(Span(end - len(name), end), name.replace("floor_divide", "div"))
        return [renamed, append(tree, call, mode)]
    opening = "torch.div("
    if operation.is_in_place:
        target = operands[0]
        if module.value(target).is_tensor and not isinstance(target, ast.Subscript):
            return edits.as_call(tree, node, operands, "", ".div_(", f", {mode})")
        if find(ast.Call, target):
            return []
        opening = f"{tree.text(target)} = {opening}"
    call_edits = edits.as_call(tree, node, operands, opening, ", ", f", {mode})")
    return [*module.with_torch(node), *call_edits]
