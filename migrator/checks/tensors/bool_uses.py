"""What a use makes of a tensor that was uint8 and is bool now."""

from migrator.checks.tensors import masks, vocabulary
from migrator.checks.tensors.flow import RECEIVER, TensorUse
from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.program.dtypes import (
    BYTE_ELEMENTS,
)
from migrator.syntax.cxx.calls import Name, as_name

_REFUSE_BOOL = frozenset({"sub", "rsub", "neg", "abs", "argmax", "argmin", "topk"})
_REFUSE_BOOL |= {"dot", "mm", "mv", "bmm", "matmul"}
_SYMBOLS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_SYMBOLS |= {"add": "+", "mul": "*", "add_": "+=", "sub_": "-=", "mul_": "*=", "fill_": "fill"}
_SYMBOLS |= {"div": "/", "__and__": "&", "__or__": "|", "__xor__": "^"}
_FILL_AT = {"full_like": 0, "masked_fill": 1, "index_fill": 2, "scatter": 2}
_ASKS_FOR_TRUTH = lazy_regex(r"(>|!=|==|<=) 0|(>=|<) 1")
_ASKS_FOR_COUNT = lazy_regex(r"(>|<=) 1|[<>=!]=? ([2-9]|[1-9]\d+)")


def applied(use: TensorUse) -> tuple[str, Span, Span | None]:
    """The operator or its method: its symbol, its result and its other operand."""
    if operation := masks.operation_on(use):
        return operation.symbol, operation.span, operation.other
    if not use.word or not use.is_subject or use.name.arguments is None:
        return "", use.span, None
    others = (item for item in use.name.arguments.items if item != use.span)
    return _SYMBOLS.get(use.word, ""), use.name.whole, next(others, None)


def is_reassigned(use: TensorUse) -> bool:
    """Whether the variable holds another tensor at times, other than its own inverse."""
    symbol, _, other = applied(use)
    is_inverted = other and use.name.unit.spelling(other).replace(" ", "") == f"1-{use.name.word}"
    return symbol == "=" and not use.chain and not is_inverted


def until_recomputed(uses: list[TensorUse]) -> list[TensorUse]:
    """After `m = m * x`, the variable has whatever type that gives."""
    for index, use in enumerate(uses):
        symbol, whole, other = applied(use)
        unit = use.name.unit
        if symbol == "=" and other and other.start > use.span.start and not as_name(unit, other):
            within = (u for u in uses[index:] if u.name.unit is unit and whole.covers(u.span))
            return [*uses[:index], *within]
    return uses


def _test_of(use: TensorUse) -> str:
    """Such as `> 1`, for a use that compares the tensor with something."""
    symbol, _, other = applied(use)
    is_tested = other is not None and other.start > use.span.start
    return f"{symbol} {use.name.unit.spelling(other)}" if other and is_tested else ""


def needs_only_truth(use: TensorUse) -> bool:
    is_reduced = use.is_subject and use.word in ("any", "all", "nonzero")
    is_tested = bool(_ASKS_FOR_TRUTH.fullmatch(_test_of(use)))
    return is_reduced or is_tested or masks.is_mask(use) or masks.is_indifferent(use)


def needs_count(use: TensorUse) -> bool:
    """Whether the use makes no sense for a bool tensor."""
    is_tested = bool(_ASKS_FOR_COUNT.fullmatch(_test_of(use)))
    return is_tested or applied(use)[0] == "-" or refuses_bool(use) or reads_bytes(use)


def is_neutral(use: TensorUse) -> bool:
    """Whether zeros and ones give the same result as bool and as uint8."""
    is_widened = use.is_subject and use.word in (*vocabulary.CONVERSIONS, "sum", "cumsum")
    return is_widened or masks.is_indifferent(use)


def refuses_bool(use: TensorUse) -> bool:
    is_subtrahend = use.word == "sub_" and not use.is_subject
    return (use.word in _REFUSE_BOOL or is_subtrahend) and _is_of_torch(use.name)


def _is_of_torch(call: Name) -> bool:
    return call.access is not None or (bool(call.scopes) and vocabulary.is_torch_call(call))


def stores_number(symbol: str, operand: str) -> bool:
    if symbol == "fill":
        return operand.isdigit() and int(operand) > 1
    return symbol == "-=" or (symbol in ("+=", "*=") and operand.isdigit())


def is_filled_past_one(use: TensorUse) -> bool:
    """As in `m.masked_fill_(hit, 2)` and `m[0] = 2`."""
    symbol, _, other = applied(use)
    if use.is_subject and use.word.removesuffix("_") in _FILL_AT:
        given = use.name.argument_spans[use.index != RECEIVER :]
        other = next(iter(given[_FILL_AT[use.word.removesuffix("_")] :]), None)
    elif symbol != "=":
        return False
    return other is not None and stores_number("fill", use.name.unit.spelling(other))


def reads_bytes(use: TensorUse) -> bool:
    given = use.name.template_spans[:1] if use.index == RECEIVER else []
    takes_elements = use.is_raw or use.word in vocabulary.ACCESSORS
    return takes_elements and any(use.name.unit.spelling(t) in BYTE_ELEMENTS for t in given)
