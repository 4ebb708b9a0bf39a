"""A mask was a uint8 tensor until 1.2: it could be counted and subtracted, and `~` was `1 - x`."""

import ast

from migrator.checks.python_meaning import edits
from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Edit, Match, Span
from migrator.program.dtypes import BOOL_COMPARISONS, BOOL_MASKS_ONLY, WHOLE, Dtype
from migrator.program.python.values.demands import (
    MASK_AT,
    cast_to,
    destinations,
    indexed_by,
    is_mask_argument,
)
from migrator.program.python.values.operations import Operation, operation_on
from migrator.program.python.values.results import shows_tensor
from migrator.program.python.values.value import Form, Value
from migrator.syntax.python.tree import find

_RULE = "python-mask"
_REFUSE_BOOL = ("sub", "neg", "argmax", "argmin", "topk", "median", "abs", "dot", "bincount")
_LOGICAL = ("mul", "__xor__", "__and__", "__or__")
_COUNT = (*_LOGICAL, "add", "div", "floor_divide", "remainder", "fmod", "pow")
_WAS_BYTE = "a comparison gave uint8 until PyTorch 1.2"
_CURE = "convert the mask with `.byte()`"


def comparisons(module: Module) -> Findings:
    for operation in module.operations(*_REFUSE_BOOL):
        is_complement = operation.word == "sub" and _is_number(operation.operands[0], 1)
        if is_complement and isinstance(operation.node, ast.BinOp):
            yield _complement(module, operation)
        elif module.written.is_before(BOOL_COMPARISONS) is not False:
            yield _refused(module, operation)
    if module.written.is_before(BOOL_COMPARISONS) is not False:
        for operation in module.operations(*_COUNT):
            yield _counted(module, operation) if len(operation.operands) == 2 else None
        yield from _stored(module)


def bytes_as_masks(module: Module) -> Findings:
    for operation in module.operations("bitwise_not"):
        yield _inverted(module, operation)
    may_be_byte = module.written.is_before(BOOL_COMPARISONS) is not False
    for operation in module.operations(*MASK_AT):
        if mask := operation.given("mask", MASK_AT[operation.word]):
            value = module.value(mask)
            if value.is_byte or (may_be_byte and value.dtype is None):
                yield _as_bool(module, mask, f"`{operation.word}` no longer takes a uint8 mask")
    is_old = module.written.is_before(BOOL_MASKS_ONLY) is not False
    for node in find(ast.Subscript, module.tree.root):
        if is_old or isinstance(node.ctx, ast.Store):
            yield from _indexed(module, node)
    for operation in module.operations(*_LOGICAL):
        if operation.is_in_place and _is_mask(module.value(operation.operands[0])):
            for given in operation.operands[1:]:
                if module.value(given).is_byte:
                    yield _as_bool(module, given, f"{_WAS_BYTE}, and cannot take uint8 in place")


def _is_mask(value: Value) -> bool:
    return value.form is Form.TENSOR and value.dtype is Dtype.BOOL


def _is_number(node: ast.expr, *numbers: int) -> bool:
    return isinstance(node, ast.Constant) and node.value in numbers


def _selects(module: Module, node: ast.AST) -> bool:
    return indexed_by(module.tree, node) is not None or is_mask_argument(module.tree, node)


def _as_bool(module: Module, mask: ast.expr, message: str) -> Match | None:
    while isinstance(mask, ast.UnaryOp) and isinstance(mask.op, ast.Invert):
        mask = mask.operand
    return module.restored(mask, _RULE, message, edits.with_method(module.tree, mask, "bool"))


def _complement(module: Module, operation: Operation) -> Match | None:
    tree, node, (one, mask) = module.tree, operation.node, operation.operands
    value, message = module.value(mask), f"{_WAS_BYTE}, and `1 - mask` throws for bool"
    if value.dtype not in (None, Dtype.BOOL) or value.form not in (None, Form.TENSOR):
        return None
    ends = module.ends(operation)
    is_argument = any(is_mask_argument(tree, end) for end in ends)
    start = Span(tree.outer_span(one).start, tree.outer_span(mask).start)
    if value.dtype is None:
        if value.is_byte or (
            is_argument and module.written.is_before(BOOL_COMPARISONS) is not False
        ):
            changes = [tree.replace(start, "~"), *edits.with_method(tree, mask, "bool")]
            return module.restored(node, _RULE, message, changes)
        is_index = value.is_tensor and any(indexed_by(tree, end) for end in ends)
        if is_index and module.written.is_before(BOOL_COMPARISONS) is not False:
            cure = "write `~mask.bool()`, if this is a mask"
            return module.doubted(node, message, BOOL_COMPARISONS, cure)
        return None
    uses = [(end, operation_on(tree, end)) for end in ends]
    is_shown = any(use and use.operands[0] is end and shows_tensor(use) for end, use in uses)
    if not (value.is_tensor or is_argument or is_shown):
        if module.written.is_before(BOOL_COMPARISONS) is False:
            return None
        cure = "write `~mask`, if this is a tensor"
        return module.doubted(node, message, BOOL_COMPARISONS, cure)
    if isinstance(mask, ast.BinOp) and tree.outer_span(mask) == tree.span(mask):
        changes = [tree.replace(start, "~("), tree.insert(tree.span(mask).end, ")")]
        return module.restored(node, _RULE, message, changes)
    return module.restored(node, _RULE, message, [tree.replace(start, "~")])


def _refused(module: Module, operation: Operation) -> Match | None:
    given = operation.operands[: 2 if operation.word in ("sub", "dot") else 1]
    masks = [node for node in given if _is_mask(module.value(node))]
    if not masks:
        return None
    message = f"{_WAS_BYTE}, and `{operation.word}` throws for bool"
    return module.restored(operation.node, _RULE, message, _as_bytes(module, operation, masks))


def _counted(module: Module, operation: Operation) -> Match | None:
    values = [module.value(operand) for operand in operation.operands]
    masks = [node for node, v in zip(operation.operands, values, strict=True) if _is_mask(v)]
    ends = module.ends(operation) if masks else []
    if len(masks) == 2:
        if operation.word in _LOGICAL or all(
            _asks_if_set(module, end) for end in _later(module, operation)
        ):
            return None
        message = f"{_WAS_BYTE}, so this counted; for bool it does not"
    elif masks and any(_is_whole_number(value) for value in values):
        is_written = operation.is_in_place and masks[0] is operation.operands[0]
        if not (is_written or any(_selects(module, end) for end in ends)):
            if not module.written.is_before(BOOL_COMPARISONS) or operation.is_in_place:
                return None
            if operation.word in _LOGICAL and all(cast_to(module.tree, end) for end in ends):
                return None
        message = f"{_WAS_BYTE}, and so did this; it gives int64 or throws now"
    elif (
        masks
        and operation.word in ("div", "floor_divide")
        and all(v.dtype in WHOLE for v in values)
    ):
        message = f"{_WAS_BYTE}, and so did this quotient"
    else:
        return None
    if module.written.is_before(BOOL_COMPARISONS):
        changes = _as_bytes(module, operation, masks[:1])
        return module.restored(operation.node, _RULE, message, changes)
    return module.doubted(operation.node, message, BOOL_COMPARISONS, _CURE)


def _is_whole_number(value: Value) -> bool:
    return value.dtype is Dtype.INTEGRAL and (
        value.form is Form.NUMBER or value.is_scalar is not False
    )


def _stored(module: Module) -> Findings:
    fills = module.operations("fill", "masked_fill", "full_like", "new_full")
    stores: list[tuple[ast.expr, ast.expr]] = [(f.operands[0], f.operands[-1]) for f in fills]
    for node in find(ast.Assign, module.tree.root):
        match node:
            case ast.Assign([ast.Subscript(whole)], given):
                stores.append((whole, given))
    for whole, given in stores:
        number = given.operand if isinstance(given, ast.UnaryOp) else given
        is_other = isinstance(number, ast.Constant) and not _is_number(given, 0, 1)
        if is_other and _is_mask(module.value(whole)):
            message = f"{_WAS_BYTE}, and could hold this number; it becomes `True` now"
            yield module.doubted(given, message, BOOL_COMPARISONS, _CURE)


def _later(module: Module, operation: Operation) -> list[ast.AST]:
    """Where the result ends up, through further sums."""
    ends: list[ast.AST] = []
    for end in destinations(module.tree, operation.node):
        use = operation_on(module.tree, end)
        is_sum = use and use.word == "add" and not use.is_in_place
        ends += _later(module, use) if use and is_sum and len(ends) < 8 else [end]
    return ends


def _asks_if_set(module: Module, node: ast.AST) -> bool:
    """Then a count and a logical or come to the same."""
    use = operation_on(module.tree, node)
    if use is None or _selects(module, node):
        return _selects(module, node)
    other = use.operands[-1]
    return (
        use.word in ("nonzero", "any", "all", "bool")
        or (use.word in ("gt", "eq", "ne") and _is_number(other, 0))
        or (use.word in ("ge", "lt") and _is_number(other, 1))
    )


def _as_bytes(module: Module, operation: Operation, masks: list[ast.expr]) -> list[Edit]:
    tree, node, first = module.tree, operation.node, operation.operands[0]
    converted = [edit for mask in masks for edit in edits.with_method(tree, mask, "byte")]
    if not (operation.is_in_place and first in masks):
        return converted
    if not isinstance(node, ast.AugAssign) or not isinstance(first, ast.Name):
        return []
    sign = edits.sign_between(tree, first, node.value)
    spelled = f"= {first.id}.byte() {tree.script.slice(sign)[:-1]}"
    if node.value in masks:
        return [tree.replace(sign, spelled), *edits.with_method(tree, node.value, "byte")]
    is_simple = not isinstance(node.value, ast.BinOp | ast.Compare | ast.IfExp | ast.BoolOp)
    grouped = [] if is_simple else edits.wrapped(tree, node.value, "(", ")")
    return [tree.replace(sign, spelled), *grouped]


def _inverted(module: Module, operation: Operation) -> Match | None:
    node, mask = operation.node, operation.operands[0]
    value, is_old = module.value(mask), module.written.is_before(BOOL_COMPARISONS)
    if not (isinstance(node, ast.UnaryOp) and value.is_tensor):
        return None
    message = "`~` of a uint8 mask was `1 - mask` until PyTorch 1.2, and gives 254 and 255 now"
    # Until then `~` took nothing but uint8. A mask in which all is set cannot be meant.
    selects = any(_selects(module, end) for end in module.ends(operation))
    is_meant = value.is_byte and selects and is_old is None
    if is_meant or (is_old and (value.is_byte or value.dtype is None)):
        return _as_bool(module, mask, message)
    if value.is_byte and (selects or is_old is None):
        return module.doubted(node, message, BOOL_COMPARISONS, "write `~mask.bool()`")
    return None


def _indexed(module: Module, node: ast.Subscript) -> Findings:
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    indices = [index for index in indices if not isinstance(index, ast.Constant | ast.Slice)]
    values = [module.value(index) for index in indices]
    for index, value in zip(indices, values, strict=True):
        if value.is_tensor and value.is_byte and module.value(node.value).is_tensor is not False:
            if not find(ast.Invert, index):
                yield _as_bool(module, index, "a uint8 mask as an index warns, or throws")
    match module.tree.parent(node):
        case ast.Assign([target], given) if target is node and any(v.is_tensor for v in values):
            whole, part = module.value(node.value), module.value(given)
            message = f"{_WAS_BYTE}; bool and uint8 cannot be stored in each other by an index"
            if _is_mask(whole) and part.is_tensor and part.is_byte:
                yield _as_bool(module, given, message)
            elif whole.is_tensor and whole.is_byte and _is_mask(part):
                changes = edits.with_method(module.tree, given, "byte")
                yield module.restored(given, _RULE, message, changes)
