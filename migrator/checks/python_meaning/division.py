"""Dividing integer tensors rounded towards zero, as in C, and so did `//` of any tensor."""

import ast

from migrator.catalogue.target import target
from migrator.checks.python_meaning import edits
from migrator.checks.python_meaning.fractions import is_fraction
from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Edit, Match, Span
from migrator.core.regex import lazy_regex
from migrator.program import dtypes
from migrator.program.dtypes import FLOORING, TRUE_DIVISION, WHOLE, Dtype
from migrator.program.python.origins import reaching
from migrator.program.python.values.demands import cast_to
from migrator.program.python.values.operations import Operation, operation_on
from migrator.program.python.values.value import Value, any_negatives
from migrator.rule.python_editing import append, quoted
from migrator.syntax.python.tree import Tree, find, last_name

_RULE = "python-integer-division"
_FOR_INTEGERS = lazy_regex(r"Generate(All|Int|Long)Type|AT_DISPATCH_(ALL|INTEGRAL)_TYPES")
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
        if negatives is False and values[1].is_tensor and values[1].has_negatives is not False:
            negatives = None
        was_byte = module.written.is_before(dtypes.BOOL_COMPARISONS) and any(
            value.dtype is Dtype.BOOL for value in values
        )
        if negatives is False or was_byte or _were_numbers(module, values) is not False:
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
    if not is_written and all(_is_cut(tree, end) for end in module.ends(operation)):
        return None
    if Dtype.BOOL in kinds and written.is_before(dtypes.BOOL_COMPARISONS):
        # The mask becomes uint8 first.
        return None
    is_known = None not in kinds or _is_among_integers(module, operation)
    is_whole = values[0].is_tensor and kinds[0] in WHOLE
    # A float throws where an integer is needed, so the code cannot mean true division there.
    must_truncate = module.is_index(operation) or (is_written and is_whole)
    has_sibling = _has_truncating_sibling(module, operation)
    may_be_whole = must_truncate or is_known or is_whole or has_sibling
    message = "this division truncated until PyTorch 1.6, and gives floats or throws now"
    if not may_be_whole and not _has_remainder(module, operation):
        if not _divides_any_dtype(module, operation):
            return None
        is_float = f"{tree.text(operation.operands[0])}.is_floating_point()"
        closing = f", rounding_mode=None if {is_float} else {quoted(tree, 'trunc')})"
        changes = edits.as_call(tree, node, operation.operands, "", ".div_(", closing)
        return module.restored(node, _RULE, f"on integer tensors, {message}", changes)
    # Before type promotion, any divisor was cast to the dtype of a tensor that had dimensions.
    was_cast = (
        is_whole and values[0].is_scalar is False and written.is_before(dtypes.TYPE_PROMOTION)
    )
    is_old = was_cast or has_sibling or (is_known and written.is_before(TRUE_DIVISION))
    if is_old and not target().from_torch and is_fraction(module, operation):
        is_old = None
    were_numbers = _were_numbers(module, values)
    if must_truncate or (is_old and were_numbers is False):
        if any_negatives(values) is False and operation.call is None and Dtype.BOOL not in kinds:
            sign = edits.sign_between(tree, *operation.operands)
            return module.restored(node, _RULE, message, [tree.insert(sign.start, "/")])
        return module.restored(node, _RULE, message, _truncated(module, operation))
    said = message if is_known else f"on integer tensors, {message}"
    return None if were_numbers else module.doubted(node, said, TRUE_DIVISION, _CURE)


def _divides_any_dtype(module: Module, operation: Operation) -> bool:
    """`out /= count` in the `forward` of an extension that is compiled for integers too."""
    tree, (dividend, divisor) = module.tree, operation.operands
    if not (operation.is_in_place and operation.call is None and isinstance(dividend, ast.Name)):
        return False
    function = tree.scope(operation.node)
    if getattr(function, "name", "") != "forward" or not module.value(divisor).is_tensor:
        return False
    marks = (call for call in find(ast.Call, function) if last_name(call.func) == "mark_dirty")
    is_marked = any(tree.text(given) == dividend.id for call in marks for given in call.args)
    if not (is_marked or module.value(dividend).is_tensor):
        return False
    first = module.project.as_read
    script = first.scripts.get(tree.script.path)
    units = first.linked_in(first.extension(script)) if script else []
    is_for_integers = any(_FOR_INTEGERS.search(unit.text) for unit in units)
    return is_for_integers and module.written.is_before(TRUE_DIVISION) is True


def _has_truncating_sibling(module: Module, operation: Operation) -> bool:
    """Whether its function also divides the same variable to make an index of it."""
    tree, dividend = module.tree, _first_dividend(operation.operands[0])
    return isinstance(dividend, ast.Name) and any(
        tree.scope(other.node) is tree.scope(operation.node)
        and isinstance(twin := _first_dividend(other.operands[0]), ast.Name)
        and twin.id == dividend.id
        and reaching(tree, twin) == reaching(tree, dividend)
        and module.is_index(other)
        for other in module.operations("div")
    )


def _first_dividend(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        node = node.left
    return node


def _is_cut(tree: Tree, node: ast.AST) -> bool:
    """Then the quotient is the same on every release."""
    use = operation_on(tree, node)
    return cast_to(tree, node) is Dtype.INTEGRAL or (use is not None and use.word == "trunc")


def _has_remainder(module: Module, operation: Operation) -> bool:
    """`index % width` beside `index / width` shows that a row and a column are meant."""
    tree, operands = module.tree, list(map(ast.dump, operation.operands))
    return any(
        tree.scope(other.node) is tree.scope(operation.node)
        and list(map(ast.dump, other.operands)) == operands
        for other in module.operations("remainder", "fmod")
    )


def _is_among_integers(module: Module, operation: Operation) -> bool:
    """`(size - kernel) / stride`: before type promotion, `size` had their dtype or was cast."""
    dividend, divisor = operation.operands
    if not (isinstance(dividend, ast.BinOp) and isinstance(dividend.op, ast.Add | ast.Sub)):
        return False
    left, right, below = (
        value.is_tensor and value.dtype is Dtype.INTEGRAL and value.is_scalar is False
        for value in map(module.value, (dividend.left, dividend.right, divisor))
    )
    return bool((left or right) and below and module.written.is_before(dtypes.TYPE_PROMOTION))


def _were_numbers(module: Module, values: list[Value]) -> bool | None:
    """In 0.3 a sum or a single element was a number, which Python itself divided."""
    ranks = {value.is_scalar for value in values if value.is_tensor}
    is_before = module.is_before(dtypes.TENSORS_ARE_VARIABLES)
    if False in ranks or is_before is False:
        return False
    return None if None in ranks else is_before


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
        whole = operands[0]
        if module.value(whole).is_tensor and not isinstance(whole, ast.Subscript):
            return edits.as_call(tree, node, operands, "", ".div_(", f", {mode})")
        if find(ast.Call, whole):
            return []
        opening = f"{tree.text(whole)} = {opening}"
    call_edits = edits.as_call(tree, node, operands, opening, ", ", f", {mode})")
    return [*module.with_torch(node), *call_edits]
