"""A floating-point number was cast to the dtype of the integer tensor beside it."""

import re
from collections.abc import Iterator

from migrator.checks.arithmetic.old_code import OldCode
from migrator.core.fixes import Edit, Match, Span
from migrator.core.regex import lazy_regex
from migrator.core.target import dotted
from migrator.program import dtypes
from migrator.program.cxx.dtypes.operations import Operation
from migrator.program.dtypes import COMPARISONS, WHOLE, Dtype
from migrator.rule import editing
from migrator.syntax.cxx.calls import without_parentheses

_LITERAL = lazy_regex(r"(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fF]?")
_CURE = "cast the number to `int64_t`"


def promotions(code: OldCode) -> Iterator[Match]:
    since = dtypes.PROMOTES_SINCE | {"pow": dtypes.FLOATING_POWERS}
    words = [word for word in since if code.written.is_before(since[word]) is not False]
    for operation in code.operations(words):
        if match := _promotion(code, operation):
            yield match


def _promotion(code: OldCode, operation: Operation) -> Match | None:
    if not any(code.is_tensor(span) and code.dtype(span) in WHOLE for span in operation.operands):
        return None
    given = [span for span in operation.operands if not code.dtypes.is_number(code.unit, span)]
    tensors = [span for span in given if code.is_tensor(span) or code.dtype(span)]
    if any(code.dtype(span) not in WHOLE for span in tensors):
        return _with_float_tensor(code, operation, tensors)
    numbers = [span for span in operation.operands if code.dtype(span) is Dtype.FLOATING]
    if not numbers or _is_unchanged(code, operation, numbers[0]):
        return None
    release = dtypes.PROMOTES_SINCE[operation.word]
    message = (
        f"beside an integer tensor, `{code.unit.spelling(numbers[0])}` was cut to an integer "
        f"until PyTorch {dotted(release)}"
    )
    is_compared = operation.word in COMPARISONS
    result = code.dtype(operation.written) if operation.written else code.demanded(operation)
    is_old = code.written.is_before(release)
    if not is_old and not is_compared and result is Dtype.FLOATING:
        return None
    if not is_old and operation.word == "pow":
        message = "`pow` of an integer tensor gave integers until PyTorch 1.6"
        return code.doubted(operation, message, dtypes.FLOATING_POWERS, "convert it to `at::kLong`")
    # A float where an integer is needed throws, so the code cannot mean promotion.
    if is_old or (result in WHOLE and not is_compared and code.written.is_certain):
        if not _was_nonsense(code, operation, tensors, numbers[0]):
            casts = [edit for span in numbers for edit in _cast(code, span)]
            return code.restored(operation, "scalar-promotion", message, casts)
    return code.doubted(operation, message, release, _CURE)


def _with_float_tensor(code: OldCode, operation: Operation, tensors: list[Span]) -> Match | None:
    """Two dtypes were refused, unless one tensor had no dimensions and so counted as a number."""
    if Dtype.FLOATING not in map(code.dtype, tensors) or operation.word in COMPARISONS:
        return None
    if not code.written.is_before(dtypes.TYPE_PROMOTION):
        return None
    whole = next(span for span in tensors if code.dtype(span) in WHOLE)
    if re.search(r"(\]|\.(sum|prod|max|min)\(\))\Z", code.unit.spelling(whole)):
        return None
    message = "beside an integer tensor, a float tensor of no dimensions was cut to an integer"
    cure = "convert the float tensor with `.to(at::kLong)`"
    return code.doubted(operation, f"{message} until PyTorch 1.3", dtypes.TYPE_PROMOTION, cure)


def _literal(code: OldCode, number: Span) -> float | None:
    found = _LITERAL.fullmatch(code.unit.spelling(without_parentheses(code.unit, number)))
    return float(found[1]) if found else None


def _is_unchanged(code: OldCode, operation: Operation, number: Span) -> bool:
    if operation.word not in COMPARISONS:
        return code.dtypes.casts_first(operation)
    is_first = number == operation.operands[0]
    value = _literal(code, number)
    rounds_alike = operation.word in (("lt", "ge") if is_first else ("gt", "le"))
    return value is not None and (value.is_integer() or (value > 0 and rounds_alike))


def _was_nonsense(code: OldCode, operation: Operation, tensors: list[Span], number: Span) -> bool:
    """A factor that became 0, or arithmetic in bool. Nobody can have meant that."""
    value = _literal(code, number)
    if operation.word in ("mul", "div") and value is not None and 0 < abs(value) < 1:
        return True
    is_bool = Dtype.BOOL in map(code.dtype, tensors)
    return is_bool and not code.written.is_before(dtypes.BOOL_COMPARISONS)


def _cast(code: OldCode, number: Span) -> list[Edit]:
    unit, value = code.unit, _literal(code, number)
    if value is not None and value.is_integer() and abs(value) < 2**31:
        return [editing.replace(unit, number, str(int(value)))]
    if without_parentheses(unit, number) != number:
        return [editing.insert(unit, number.start, "static_cast<int64_t>")]
    return editing.wrap(unit, number, "static_cast<int64_t>(", ")")
