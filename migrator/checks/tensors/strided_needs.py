"""Which operations hand on their strides, and which uses take the result for contiguous."""

from typing import NamedTuple

from migrator.catalogue import layouts
from migrator.catalogue.layouts import Layouts
from migrator.checks.tensors import layout_checks, vocabulary
from migrator.checks.tensors.arguments import first_raw_use
from migrator.checks.tensors.computations import Computation, computation_on, uses_of_result
from migrator.checks.tensors.flow import RECEIVER, Flow, TensorUse, Via
from migrator.checks.tensors.pointers import Effect, access
from migrator.core.fixes import Note
from migrator.program.written_for import written_for

VIEWED = "viewed"
CHECKED = "required to be contiguous"
RAW = "used through a raw pointer"
_REINTERPRETED = "given new strides"
_CONSEQUENCES = {
    _REINTERPRETED: "its elements are in another order, with no error",
    VIEWED: "`view` throws, unless the shape happens to fit the strides",
    CHECKED: "the check throws",
    RAW: "its elements are in another order, with no error",
}
_LOST_WRITES = "the writes go to a copy and are lost"
MAY_STAY_STRIDED = Via.CONVERTED | Via.RESTRIDED


class Need(NamedTuple):
    """A use that takes a result for contiguous."""

    use: TensorUse
    what: str

    @property
    def help(self) -> str:
        consequence = _CONSEQUENCES.get(self.what, _LOST_WRITES)
        return f"In old PyTorch the result was contiguous. Now {consequence}."

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.use.notes(f"{self.what} here")


def gave_contiguous(flow: Flow, operation: Computation, operands: Layouts) -> bool | None:
    word = "empty_like" if operation.is_reversed else operation.word.removesuffix("_out")
    change = layouts.layout_change(word, operands)
    if change is None:
        return False
    written = written_for(flow.project, operation.name.unit)
    return written.is_before(change.first) or (
        None if written.is_before(change.last) is not False else False
    )


def handing_on(flow: Flow, use: TensorUse, operands: Layouts) -> Computation | None:
    """The operation whose result takes its strides from this operand."""
    if use.word and not layouts.is_strided(use.word, operands):
        return None
    operation = computation_on(flow, use)
    if operation is None or not layouts.is_strided(operation.word, operands):
        return None
    is_by_itself = layouts.is_strided(operation.word, layouts.CONTIGUOUS)
    return None if is_by_itself or (operation.is_call and _names_format(use)) else operation


def _names_format(use: TensorUse) -> bool:
    call = use.name
    if use.word not in vocabulary.LIKES | {"to"} or call.arguments is None:
        return False
    text = call.unit.spelling(call.arguments.span).lower().replace("_", "")
    most = {"clone": 1, "full_like": 3, "to": 5}.get(call.word, 2) - (use.index == RECEIVER)
    is_named = "memoryformat" in text or "format" in text.rpartition(",")[2]
    return is_named or len(call.arguments.items) > most


def with_computed(
    flow: Flow, uses: tuple[TensorUse, ...], operands: Layouts, *, through_all: bool = False
) -> list[TensorUse]:
    """With the uses of what has always had the same strides, such as `x * 2`."""
    found, seen = list(uses), set()
    for use in found:
        operation = handing_on(flow, use, operands) if use.keeps_layout else None
        if operation is None or operation in seen:
            continue
        if through_all or gave_contiguous(flow, operation, operands) is False:
            seen.add(operation)
            found += uses_of_result(flow, operation)
    return found


def refuses_strided(use: TensorUse) -> bool:
    return use.word == "is_contiguous" and use.keeps_layout and layout_checks.is_refusal(use.name)


def need_among(
    flow: Flow,
    uses: tuple[TensorUse, ...],
    operands: Layouts,
    *,
    is_old: bool = False,
    is_checked: bool = False,
) -> Need | None:
    """`is_checked`: the source is refused too, unless it is contiguous."""
    if any(use.via & Via.REBOUND for use in uses):
        return None
    uses = tuple(with_computed(flow, uses, operands))
    kept = [use for use in uses if use.keeps_layout and use.index == RECEIVER]
    for use in kept:
        if use.word in vocabulary.VIEWS:
            return Need(use, VIEWED)
        if refuses_strided(use) and not is_checked:
            return Need(use, CHECKED)
        if is_old and use.word in vocabulary.REINTERPRETS:
            return Need(use, _REINTERPRETED)
        if not is_old and (use.word in vocabulary.LAYOUT_CHECKS or use.word == "reshape"):
            return None
    if raw := first_raw_use(flow, uses):
        return Need(raw, RAW)
    if is_old:
        # Also through a column or a transposed view. No kernel ever met the new strides.
        for use in (use for use in uses if use.is_raw and not use.via & ~MAY_STAY_STRIDED):
            if access(flow, use.name) & Effect.SPANS:
                return Need(use, RAW)
    for use in kept:
        pointer = use.name.next_member if use.word == "contiguous" else None
        if pointer and vocabulary.gives_pointer(pointer) and access(flow, pointer) & Effect.WRITES:
            return Need(use, "written through `.contiguous()`")
    return None
