"""Signs that C++ wants a tensor in another order than the contiguous one.

That it reads strides is no such sign, nor proof that it honours them: a kernel may skip one.
"""

from collections.abc import Iterator

from migrator.checks.tensors import layout_checks, vocabulary
from migrator.checks.tensors.flow import RECEIVER, TensorUse, Via
from migrator.core.fixes import Note, Span
from migrator.core.regex import lazy_regex
from migrator.program.cxx import variables
from migrator.syntax.cxx.calls import Name

_OTHER_FORMAT = lazy_regex(r"ChannelsLast|suggest_memory_format|is_non_overlapping_and_dense")
_IS_ONE = lazy_regex(r"\s*[=!]=\s*1\b")
_ONE_IS = lazy_regex(r"\b1\s*[=!]=\s*\Z")
_IS_SIZE = lazy_regex(r"\s*[=!>]=\s*\w+\.size\((-?\d)\)")
_AND_ONE = lazy_regex(r"\s*,\s*1\s*\)")
_DIMENSION = lazy_regex(r"\s*(?:\(\s*\)\s*\[|\()\s*(-?\d)\s*[)\]]")


def other_orders(uses: tuple[TensorUse, ...]) -> Iterator[Note]:
    """Where the C++ shows that it wants, or can take, a layout other than the contiguous one."""
    as_given = [use for use in uses if not use.via & ~(Via.CHECKED | Via.CONVERTED)]
    transposes = any(use.word in vocabulary.TRANSPOSES for use in as_given)
    for use in uses if transposes else ():
        is_of_view = Via.RESTRIDED in use.via and not use.via & (Via.COPIED | Via.REBOUND)
        if is_of_view and use.word == "is_contiguous":
            yield use.name.note("a transposed view is expected to be contiguous here")
    for use in as_given:
        if use.index == RECEIVER and _OTHER_FORMAT.search(use.name.unit.spelling(use.name.whole)):
            yield use.name.note("the code knows of other memory formats")
    strides = {_dimension(u.name): u.name for u in as_given if u.word in vocabulary.STRIDES}
    sizes = {_dimension(use.name) for use in as_given if use.word in ("size", "sizes")}
    last = max({*sizes, *strides} - {None}, default=0, key=lambda index: index or 0) or 0
    for index, stride in strides.items():
        if index is None:
            continue
        if _is_compared_with_one(stride):
            if index != -1 and (index <= 0 or index < last):
                yield stride.note("a stride of 1 is expected here, and not in the last dimension")
        elif _is_compared_with_earlier_size(stride, index):
            yield stride.note("this stride is expected to span an earlier dimension")
        elif index in (-1, last) and None not in strides and not layout_checks.is_compared(stride):
            before = [-2] if index == -1 else range(last)
            if any(earlier not in strides for earlier in before):
                yield stride.note("the last stride is read, and an earlier one is not")


def _dimension(call: Name) -> int | None:
    found = _DIMENSION.match(call.code, call.span.end)
    return int(found[1]) if found else None


def _is_compared_with_earlier_size(stride: Name, index: int) -> bool:
    size = _IS_SIZE.match(stride.code, stride.whole.end)
    return bool(size and int(size[1]) < index and (int(size[1]) < 0) == (index < 0))


def _is_compared_with_one(stride: Name) -> bool:
    code, found = stride.code, _DIMENSION.match(stride.code, stride.span.end)
    value = Span(stride.whole.start, found.end()) if found else stride.whole
    holder = variables.assigned_to(stride.unit, value)
    later = variables.rest_of(holder, value.end) if holder else None
    return any(
        _IS_ONE.match(code, end)
        or _ONE_IS.search(code, max(0, start - 20), start)
        or (code.endswith("_EQ(", 0, start) and _AND_ONE.match(code, end))
        for start, end in (value, *(use.span for use in (later.uses if later else ())))
    )
