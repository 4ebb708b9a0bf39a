"""What a function takes for granted about the layout of a tensor that it is given."""

import re
from collections.abc import Iterator

from migrator.checks.tensors import layout_checks, vocabulary
from migrator.checks.tensors.arguments import Argument, computed_raw, first_raw_use
from migrator.checks.tensors.computations import holder_given, mentions_of_holder
from migrator.checks.tensors.flow import Flow, TensorUse, Via
from migrator.checks.tensors.orders import other_orders
from migrator.checks.tensors.pointers import Effect, access
from migrator.core.fixes import Note
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.regex import lazy_regex
from migrator.program.cxx import variables
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name

_MADE_CONTIGUOUS = Via.COPIED | Via.REBOUND
_OUTLIVES_STATEMENT = lazy_regex(r"(=|\breturn\b)\s*(\([^()]*\)|\w+_cast\s*<[^()]*>\s*\()?\s*\Z")
_RUNS_LATER = lazy_regex(r"\bstd\s*::\s*(thread|async)\b|cudaLaunchHostFunc|cudaStreamAddCallback")
_WAITS = lazy_regex(r"\b(join|wait|get|cuda\w+Synchronize)\s*\(")


@lazy_dataclass(frozen=True)
class Fault:
    """Where a tensor that is not contiguous makes the code go wrong."""

    message: str
    use: TensorUse
    loses_writes: bool = False
    is_refusal: bool = False
    """A check throws, so nothing goes wrong in silence."""


def fault_of(argument: Argument) -> Fault | None:
    flow, word = argument.flow, f"`{argument.name.word}`"
    uses = tuple(use for use in argument.uses if Via.GUARDED not in use.via)
    if lost := _lost_write(argument, uses):
        return Fault(f"{word} is written through `.contiguous()`, which may be a copy", lost, True)
    if next(other_orders(argument.uses), None):
        return None
    spanning = (u for u in uses if u.is_raw and Effect.SPANS in access(flow, u.name))
    # A slice of an inner dimension is of use only with its strides.
    ignored = Via.CONVERTED | Via.ACCESSED
    ignored |= Via.RESTRIDED if any(u.word in vocabulary.STRIDES for u in uses) else Via.NOTHING
    if raw := next((use for use in spanning if not use.via & ~ignored), None):
        said = "reaches a raw pointer, and the C++ never makes sure that it is contiguous"
        return Fault(f"{word} {said}", raw)
    if raw := computed_raw(flow, uses):
        return Fault(f"a tensor with the strides of {word} reaches a raw pointer", raw)
    for holder in _holders(argument):
        if raw := _raw_use_anywhere(argument.flow, holder.word):
            return Fault(f"{word} is stored in `{holder.word}`, which reaches a raw pointer", raw)
    check = refusal_of(argument)
    if check and any(use.word == "contiguous" and _is_rebinding(use) for use in uses):
        said = "is made contiguous, but only after a check has refused it"
        return Fault(f"{word} {said}", check, is_refusal=True)
    if dangling := next(filter(_dangles, uses), None):
        return Fault(f"a pointer into the copy of {word} outlives that copy", dangling)
    return None


def refusal_of(argument: Argument) -> TensorUse | None:
    """The check that throws unless the tensor is contiguous."""
    asked = (use for use in argument.uses if use.word == "is_contiguous" and not use.via)
    return next((use for use in asked if layout_checks.is_refusal(use.name)), None)


def may_follow_others(argument: Argument) -> bool:
    """Whether one index may run over it and another tensor, so that their layouts must agree."""
    for use in argument.uses:
        if use.via & (_MADE_CONTIGUOUS | Via.GUARDED | Via.REPLACED):
            continue
        if use.is_raw and Effect.SPANS in access(argument.flow, use.name):
            return True
        if use.word == "is_contiguous":
            return True  # or the function would take one tensor in a layout, and refuse its twin
        if use.word in vocabulary.LIKES and use.is_subject:
            if first_raw_use(argument.flow, argument.flow.of_result(use.name)):
                return True
        elif use.index >= 0 and _is_opaque(use):
            return True
    return False


def kept_at(argument: Argument) -> Note | None:
    """Where the tensor or its address outlives the call, as a temporary copy would not."""
    for use in (use for use in argument.uses if not use.via & (_MADE_CONTIGUOUS | Via.REPLACED)):
        name = use.name
        if use.is_raw and Effect.KEEPS in access(argument.flow, name):
            return name.note("this address outlives the call")
        if use.index >= 0 and variables.makes_heap_object(name):
            return name.note("the tensor is stored here")
    if holder := next(_holders(argument), None):
        return holder.note("the tensor is stored here")
    entry = argument.entry
    later = _RUNS_LATER.search(entry.name.code, *entry.body)
    if later and not _WAITS.search(entry.name.code, later.end(), entry.body.end):
        return Note(entry.unit.path, later.start(), "this goes on after the call")
    return None


def _holders(argument: Argument) -> Iterator[Name]:
    """The members and globals that are given the tensor itself."""
    entry, word = argument.entry, argument.name.word
    initialiser = re.compile(rf"(\w+)\s*[({{]\s*(?:std::move\(\s*)?{word}\s*[)}}]")
    for found in initialiser.finditer(entry.name.code, entry.parameters.closing, entry.body.start):
        yield Name(entry.unit, found[1], found.start())
    for use in argument.uses:
        if use.keeps_layout and (holder := holder_given(argument.flow, use)):
            yield holder


def _raw_use_anywhere(flow: Flow, word: str) -> TensorUse | None:
    mentions = (name for name in mentions_of_holder(flow, word) if name.after == ".")
    return next(filter(None, (first_raw_use(flow, flow.of_result(m)) for m in mentions)), None)


def _lost_write(argument: Argument, uses: tuple[TensorUse, ...]) -> TensorUse | None:
    """A store into `x.contiguous()`, where nothing else becomes of that tensor."""
    on_copy = [use for use in uses if use.via & _MADE_CONTIGUOUS and Via.REPLACED not in use.via]
    is_copied = any(use.word == "contiguous" and use.keeps_layout for use in uses)
    if not is_copied or not all(use.is_raw or _only_asks(use) for use in on_copy):
        return None
    raw = (use for use in on_copy if use.is_raw)
    return next((use for use in raw if Effect.STORES in access(argument.flow, use.name)), None)


def _only_asks(use: TensorUse) -> bool:
    passes_on = vocabulary.RESHAPES | vocabulary.SLICES | {"contiguous", "zero_", "fill_"}
    return use.word in vocabulary.METADATA | vocabulary.TYPE_QUERIES | passes_on


def _is_rebinding(use: TensorUse) -> bool:
    """`x = x.contiguous();`, which the check before it makes pointless."""
    call = use.name
    target = variables.assigned_to(call.unit, call.whole)
    return use.via == Via.CHECKED and bool(target and target.word == call.unit.spelling(use.span))


def _dangles(use: TensorUse) -> bool:
    """`p = x.contiguous().data_ptr();`"""
    pointer = use.name.next_member if use.word == "contiguous" and use.keeps_layout else None
    if pointer is None or not vocabulary.gives_pointer(pointer):
        return False
    code, start = pointer.code, pointer.whole.start
    return bool(_OUTLIVES_STATEMENT.search(code[lexical.statement_start(code, start) : start]))


def _is_opaque(use: TensorUse) -> bool:
    """Given to a function that is neither PyTorch's nor in sight."""
    call = use.name
    is_torch = bool(call.scopes) and call.scopes[0] in TORCH_NAMESPACES
    is_known = call.word in vocabulary.METADATA | vocabulary.COMPUTATIONS | vocabulary.COLLECTS
    is_method = call.access is not None and (call.word.endswith(("_", "_as")) or is_known)
    is_check = call.word.isupper() and re.search("CHECK|ASSERT", call.word)
    return not (is_torch or is_known or is_method or is_check)
