"""A result that old PyTorch made contiguous, and that now has other strides."""

from collections.abc import Iterator

from migrator.catalogue import layouts
from migrator.checks.tensors import strided_fix, vocabulary
from migrator.checks.tensors.arguments import computed_raw, first_raw_use, only_reads, reads_strides
from migrator.checks.tensors.computations import Computation, uses_of_result
from migrator.checks.tensors.flow import Flow, TensorUse, flows
from migrator.checks.tensors.non_contiguous import made_contiguous
from migrator.checks.tensors.passed import passed_to
from migrator.checks.tensors.strided_needs import (
    CHECKED,
    MAY_STAY_STRIDED,
    RAW,
    VIEWED,
    Need,
    gave_contiguous,
    handing_on,
    need_among,
    refuses_strided,
    with_computed,
)
from migrator.checks.tensors.strided_sources import Source, strided_by_themselves, strided_sources
from migrator.core.fixes import Change, Fix, Match
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.program.cxx import variables
from migrator.program.cxx.types import Types
from migrator.program.written_for import written_for
from migrator.rule import editing
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, as_grouped_name
from migrator.syntax.cxx.ctype import TENSOR


@lazy_dataclass(frozen=True)
class _Result:
    """Of an operation that hands on the strides of its operand."""

    operation: Computation
    operand: TensorUse
    operand_uses: tuple[TensorUse, ...]
    was_contiguous: bool | None
    """In the releases that the code may have been written for."""


def strided_like(file: File) -> Iterator[Match]:
    found: dict[int, Match] = {}
    for flow in flows(file.project, file.unit):
        for match in _in_binary(flow):
            if match.path == file.unit.path:
                known = found.setdefault(match.span.start, match)
                if _rank(match) > _rank(known):
                    found[match.span.start] = match
    yield from found.values()


def conversion_edits(file: File, call: Name) -> list[Change]:
    """`toType` with a type object, as today's `to`. Its copy was always contiguous."""
    found = [_strided_conversions(flow).get(call) for flow in flows(file.project, file.unit)]
    if True in found and (edits := strided_fix.contiguous_if_copied(call)):
        return edits
    renamed: list[Change] = [editing.replace(call.unit, call.span, "to")]
    if False in found:
        return renamed + strided_fix.contiguous_result(Computation.of_call(call))[0]
    return renamed


def _rank(match: Match) -> int:
    """Of two findings for one place, the more cautious stands."""
    return int(match.fix is not None and not match.fix.safe)


@remembered
def _strided_conversions(flow: Flow) -> dict[Name, bool]:
    """The calls of `toType` that need mending, and whether each must go on giving an alias."""
    found: dict[Name, bool] = {}
    for source in strided_sources(flow):
        for use in with_computed(flow, source.uses, source.layouts, through_all=True):
            if use.word != "toType" or use.via & ~MAY_STAY_STRIDED:
                continue
            uses = uses_of_result(flow, Computation.of_call(use.name))
            need = need_among(flow, uses, source.layouts)
            if source.argument is None or (need and not source.is_passed_contiguous):
                found.setdefault(use.name, _needs_alias(source, need, uses))
    return found


def _needs_alias(source: Source, need: Need | None, uses: tuple[TensorUse, ...]) -> bool:
    """Whether a copy would not do where a conversion changes nothing, and gave its operand."""
    is_in_memory_order = source.argument is None and not (need and need.what == VIEWED)
    return is_in_memory_order or not all(u.is_returned or only_reads(source.flow, u) for u in uses)


@remembered
def _in_binary(flow: Flow) -> Iterator[Match]:
    mended = set()
    for operation in strided_by_themselves(flow):
        if match := _for_strided_result(flow, operation):
            mended.add((match.path, match.span.start))
            yield match
    for unit in flow.binary.files:
        calls = variables.live_calls(unit, frozenset({"nonzero_out"}))
        yield from filter(None, (_for_resized_output(flow, call) for call in calls))
    for source in strided_sources(flow):
        if (source.origin.path, source.origin.offset) not in mended:
            yield from _for_source(flow, source)


def _for_strided_result(flow: Flow, operation: Computation) -> Match | None:
    call = operation.name
    was_contiguous = gave_contiguous(flow, operation, layouts.CONTIGUOUS)
    following = call.next_member
    # Only one column can be squeezed, and that is contiguous either way.
    if was_contiguous is False or (
        following and following.word == "squeeze" and following.argument_spans
    ):
        return None
    uses = uses_of_result(flow, operation)
    need = need_among(flow, uses, layouts.TRANSPOSED, is_old=bool(was_contiguous))
    if need is None:
        return None
    edits, cure = strided_fix.contiguous_result(operation)
    message = f"`{call.word}` gives a transposed tensor, and its result is {need.what}"
    fix = Fix(tuple(edits), safe=written_for(flow.project, call.unit).is_certain)
    return Match(call.unit.path, call.span, message, fix, f"{need.help} {cure}", need.notes)


def _for_resized_output(flow: Flow, call: Name) -> Match | None:
    """`nonzero_out` gives the tensor that it resizes the strides of its own result."""
    unit, given = call.unit, call.argument_spans
    holder = as_grouped_name(unit, given[0]) if len(given) == 2 else None
    was_contiguous = gave_contiguous(flow, Computation.of_call(call), layouts.CONTIGUOUS)
    if holder is None or was_contiguous is False or not vocabulary.is_torch_call(call):
        return None
    uses = flow.of_variable(variables.rest_of(holder, call.whole.end))
    need = need_among(flow, uses, layouts.TRANSPOSED, is_old=bool(was_contiguous))
    if need is None:
        return None
    edits = strided_fix.stored_contiguous(call)
    fix = Fix(tuple(edits), safe=written_for(flow.project, unit).is_certain) if edits else None
    message = f"`{call.word}` leaves a transposed tensor, which is {need.what}"
    cure = "Copy the result of `nonzero` into it."
    return Match(unit.path, call.span, message, fix, f"{need.help} {cure}", need.notes)


def _for_source(flow: Flow, source: Source) -> Iterator[Match]:
    """The last operation before the use is mended, as it may have other operands too."""
    pending = [(use, source.uses) for use in source.uses]
    seen: set[Computation] = set()
    for use, beside in pending:
        if use.via & ~MAY_STAY_STRIDED:
            continue
        operation = handing_on(flow, use, source.layouts)
        if operation is None or operation in seen:
            continue
        seen.add(operation)
        result = _Result(operation, use, beside, gave_contiguous(flow, operation, source.layouts))
        if _may_be_mended(source, result) and (match := _match(source, result)):
            yield match
        elif use.keeps_layout or result.was_contiguous:
            uses = uses_of_result(flow, operation)
            pending += [(onward, uses) for onward in uses]


def _may_be_mended(source: Source, result: _Result) -> bool:
    if not result.operand.keeps_layout:
        return bool(result.was_contiguous)
    return result.was_contiguous is not False or _is_plain_copy(source, result)


def _is_plain_copy(source: Source, result: _Result) -> bool:
    """A copy or a common function of the source itself is mended with no sign of the code's age."""
    operation, use = result.operation, result.operand
    if result.operand_uses is not source.uses:
        return False
    if not layouts.layout_change(operation.word, source.layouts):
        return False
    is_written_out = use.is_subject if operation.is_call else source.argument is None
    return is_written_out and operation.word in vocabulary.LIKES | vocabulary.ELEMENTWISE


def _match(source: Source, result: _Result) -> Match | None:
    flow, operation, given = source.flow, result.operation, source.argument
    call = operation.name
    if _is_excluded(flow, result):
        return None
    uses = uses_of_result(flow, operation)
    is_checked = any(map(refuses_strided, source.uses))
    is_old = bool(result.was_contiguous)
    # Newer code may transpose a tensor to get a result in that order.
    if not is_old and given is None and reads_strides(uses):
        return None
    need = need_among(flow, uses, source.layouts, is_old=is_old, is_checked=is_checked)
    if need is None or source.is_passed_contiguous:
        return None
    is_like = operation.word in vocabulary.LIKES
    # For a raw pointer, `non-contiguous` mends the argument itself where it can.
    is_mended = given is not None and given.name.span in made_contiguous(flow, given.entry)
    is_for_pointer = given and not is_like and need.what not in (VIEWED, CHECKED)
    if is_for_pointer and (is_mended or result.was_contiguous is False):
        return None
    is_settled = is_old and not is_mended
    # Code that walks both tensors with one index needs their strides to agree.
    walked = (source.uses, result.operand_uses)
    if not is_settled and any(first_raw_use(flow, u) or reads_strides(u) for u in walked):
        return None
    edits, cure = strided_fix.contiguous_result(
        operation, result.operand.span, may_alias=_needs_alias(source, need, uses)
    )
    is_in_step = source.has_raw_sibling or (need.what != VIEWED and source.is_permuted_raw)
    is_in_step = is_in_step or _caller_may_mean_layout(source, need, uses)
    is_called_for = (
        _is_plain_copy(source, result) or written_for(flow.project, call.unit).is_certain
    )
    fix = (
        Fix(tuple(edits), safe=is_called_for and (is_settled or not is_in_step)) if edits else None
    )
    notes = need.notes
    if is_like and not is_settled and (twin := computed_raw(flow, source.uses)):
        fix, cure = None, "Make the source contiguous, so that all that is made from it is."
        notes += twin.notes("a tensor with the same strides is read here")
    return Match(
        call.unit.path,
        call.span if operation.is_call else operation.span,
        f"`{operation.word}` keeps the strides of {source.description}, "
        f"and its result is {need.what}",
        fix,
        f"{need.help} {cure}",
        (source.origin, *result.operand.chain, *notes),
    )


def _caller_may_mean_layout(source: Source, need: Need, uses: tuple[TensorUse, ...]) -> bool:
    """It may transpose a tensor to get a result in that order, or pass on its strides."""
    if (given := source.argument) is None:
        return False
    choice = passed_to(source.flow, given.entry).choice_for(given)
    return choice is not None and (
        reads_strides(uses) or (choice.reads_strides and need.what == RAW)
    )


def _is_excluded(flow: Flow, result: _Result) -> bool:
    """It is the tool's own code, or the operand may be a number that an object holds beside it."""
    operation, call = result.operation, result.operation.name
    if call.unit.path.name == HEADER_NAME:
        return True
    kind = Types.of_project(flow.project).of(call.unit, result.operand.span)
    if operation.is_call:
        return call.is_unqualified and kind is not None and (kind.is_integer or kind.is_floating)
    return kind != TENSOR
