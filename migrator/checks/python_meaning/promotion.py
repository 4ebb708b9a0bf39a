"""A floating-point number was cast to the dtype of the integer tensor beside it."""

import ast

from migrator.checks.python_meaning import edits
from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Edit, Match
from migrator.core.target import dotted
from migrator.program import dtypes
from migrator.program.dtypes import COMPARISONS, WHOLE, Dtype
from migrator.program.python.values.demands import cast_to
from migrator.program.python.values.operations import Operation
from migrator.program.python.values.value import Form, Value

_SINCE = dtypes.PROMOTES_SINCE | {"floor_divide": dtypes.TYPE_PROMOTION}


def promotions(module: Module) -> Findings:
    last = _SINCE | {"div": dtypes.TRUE_DIVISION, "pow": dtypes.FLOATING_POWERS}
    words = [word for word in last if module.written.is_before(last[word]) is not False]
    for operation in module.operations(*words):
        yield _promotion(module, operation)


def _promotion(module: Module, operation: Operation) -> Match | None:
    written, word = module.written, operation.word
    keywords = (operation.given(name) for name in ("min", "max", "alpha"))
    values = {node: module.value(node) for node in (*operation.operands, *filter(None, keywords))}
    tensors = [value for value in values.values() if value.form is not Form.NUMBER]
    numbers = [n for n, v in values.items() if v.form is Form.NUMBER and v.dtype is Dtype.FLOATING]
    if not numbers and word not in COMPARISONS and written.is_before(dtypes.TYPE_PROMOTION):
        return _with_float_tensor(module, operation, tensors)
    if not (numbers and tensors and all(v.is_tensor and v.dtype in WHOLE for v in tensors)):
        return None
    if _is_unchanged(module, operation, numbers):
        return None
    is_statistic = all(value.is_scalar for value in tensors)
    if is_statistic and module.is_before(dtypes.TENSORS_ARE_VARIABLES):
        return None
    release, is_compared = _SINCE[word], word in COMPARISONS
    if not written.is_before(release) and _was_cast_longer(operation, numbers):
        release = dtypes.FLOATING_POWERS if word == "pow" else dtypes.TRUE_DIVISION
        message = f"this gave integers for an integer tensor until PyTorch {dotted(release)}"
        is_new = written.is_before(release) is False
        return None if is_new else module.doubted(operation.node, message, release, "add `.long()`")
    if written.is_before(release) is False:
        return None
    message = (
        f"beside an integer tensor, `{ast.unparse(numbers[0])}` was cut to an integer "
        f"until PyTorch {dotted(release)}"
    )
    # A float where an integer is needed throws, so the code cannot mean promotion.
    is_written = operation.is_in_place and values[operation.operands[0]].is_tensor
    must_cut = not is_compared and (is_written or module.is_index(operation))
    is_old = written.is_before(release) and not is_statistic
    if (is_old or must_cut) and not _was_nonsense(operation, numbers[0]):
        casts = [edit for number in numbers for edit in _cast(module, number)]
        return module.restored(operation.node, "python-scalar-promotion", message, casts)
    is_same_number = all(map(_is_whole, numbers)) and word != "div"
    if is_same_number and not is_old:
        return None
    return module.doubted(operation.node, message, release, "convert the number with `int`")


def _with_float_tensor(module: Module, operation: Operation, tensors: list[Value]) -> Match | None:
    """Two dtypes were refused, unless one tensor had no dimensions and so counted as a number."""
    if not any(v.is_tensor and v.dtype in WHOLE and v.is_scalar is False for v in tensors):
        return None
    if not any(
        v.is_tensor and v.dtype is Dtype.FLOATING and v.is_scalar is not False for v in tensors
    ):
        return None
    message = "beside an integer tensor, a float tensor of no dimensions was cut to an integer"
    cure = "convert the float tensor with `.long()`"
    return module.doubted(
        operation.node, f"{message} until PyTorch 1.3", dtypes.TYPE_PROMOTION, cure
    )


def _was_cast_longer(operation: Operation, numbers: list[ast.expr]) -> bool:
    is_reversed = operation.word == "div" and numbers[0] is operation.operands[0]
    return is_reversed or (operation.word == "pow" and not _is_whole(numbers[0]))


def _literal(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(float(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(float(number))):
            return -number
    return None


def _is_whole(node: ast.expr) -> bool:
    number = _literal(node)
    return number is not None and number.is_integer()


def _is_unchanged(module: Module, operation: Operation, numbers: list[ast.expr]) -> bool:
    if operation.word in COMPARISONS:
        number, is_first = _literal(numbers[0]), numbers[0] is operation.operands[0]
        rounds_alike = operation.word in (("lt", "ge") if is_first else ("gt", "le"))
        return number is not None and (number.is_integer() or (number > 0 and rounds_alike))
    casts = {cast_to(module.tree, end) for end in module.ends(operation)}
    is_cast = None not in casts and (operation.word != "div" or casts == {Dtype.INTEGRAL})
    return is_cast and all(map(_is_whole, numbers))


def _was_nonsense(operation: Operation, node: ast.expr) -> bool:
    """A number that became 0, or may have. Nobody can have meant that."""
    number = _literal(node)
    return operation.word in ("mul", "div", "add", "pow") and (
        number is None or 0 < abs(number) < 1
    )


def _cast(module: Module, node: ast.expr) -> list[Edit]:
    number = _literal(node)
    if number is not None and number.is_integer() and abs(number) < 2**31:
        return [module.tree.replace(node, str(int(number)))]
    return edits.wrapped(module.tree, node, "int(", ")")
