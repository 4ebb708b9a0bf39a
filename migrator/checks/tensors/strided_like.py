"""`zeros_like` and `clone` gave contiguous tensors until 1.5; now they copy the strides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.tensors import layout_checks, vocabulary
from migrator.checks.tensors.arguments import (
    Argument,
    arguments_of,
    computed_raw,
    first_raw_use,
    functions_given_tensors,
    heeds_strides,
)
from migrator.checks.tensors.flow import RECEIVER, Flow, TensorUse, Via, flows
from migrator.checks.tensors.passed import passed_to
from migrator.checks.tensors.pointers import Effect, access
from migrator.core.fixes import Fix, Match, Note
from migrator.core.memo import remembered
from migrator.program.cxx import variables
from migrator.program.cxx.control_flow import body_at, precedes
from migrator.rule import editing
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, as_grouped_name
from migrator.syntax.cxx.functions import function_at

_CONTIGUOUS = "at::MemoryFormat::Contiguous"
_KEEP_STRIDES = vocabulary.LIKES | vocabulary.ONCE_CONTIGUOUS
_VIEWED = "viewed"
_CHECKED = "required to be contiguous"
_IS_ONE = re.compile(r"\s*==\s*1\s*[,)&]")


@dataclass(frozen=True)
class _Model:
    """A tensor that may not be contiguous."""

    description: str
    origin: Note
    uses: tuple[TensorUse, ...]
    has_raw_sibling: bool = False
    """Another tensor is read raw as it came, and may well lie in memory in the same order."""
    is_permuted_raw: bool = False
    """The tensor that was transposed is read raw, as channels-last code does."""
    argument: Argument | None = None


def strided_like(file: File) -> Iterator[Match]:
    if _KEEP_STRIDES.isdisjoint(file.unit.words):
        return
    found: dict[int, Match] = {}
    for flow in flows(file.project, file.unit):
        for match in _in_binary(flow):
            if match.path == file.unit.path:
                known = found.setdefault(match.span.start, match)
                if known.fix and known.fix.safe and match.fix and not match.fix.safe:
                    found[match.span.start] = match
    yield from found.values()


@remembered
def _in_binary(flow: Flow) -> list[Match]:
    models = [*_transposed(flow), *_from_python(flow)]
    return [match for model in models for match in _matches(flow, model)]


def _transposed(flow: Flow) -> Iterator[_Model]:
    for unit in flow.binary.files:
        calls = variables.live_calls(unit, vocabulary.TRANSPOSES)
        for call in calls:
            if (call.is_unqualified) or not vocabulary.is_torch_call(call):
                continue
            if _undoes_another(call, calls):
                continue
            uses = flow.of_result(call)
            holder = as_grouped_name(unit, call.receiver) if call.receiver else None
            later = flow.of_variable(variables.rest_of(holder, call.whole.end)) if holder else ()
            origin = call.note("transposed here")
            if call.word.endswith("_"):
                yield _Model("a transposed tensor", origin, uses + later)
            else:
                is_raw = call.word == "permute" and first_raw_use(flow, later) is not None
                yield _Model("a transposed tensor", origin, uses, is_permuted_raw=is_raw)


def _undoes_another(call: Name, calls: list[Name]) -> bool:
    """The second of two like `x.transpose_(1, 2)`, or `x = x.transpose(1, 2)`."""
    unit = call.unit
    target = variables.assigned_to(unit, call.whole)
    is_reassigned = target and call.receiver and target.word == unit.spelling(call.receiver)
    body = body_at(unit, call.offset)
    if body is None or call.word == "permute" or not (call.word.endswith("_") or is_reassigned):
        return False
    earlier = [c for c in calls if body.contains(c.offset) and precedes(c, call)]
    return sum(unit.spelling(c.whole) == unit.spelling(call.whole) for c in earlier) % 2 == 1


def _from_python(flow: Flow) -> Iterator[_Model]:
    for entry in functions_given_tensors(flow):
        arguments = arguments_of(flow, entry)
        for argument in (a for a in arguments if any(map(_copies_strides, a.uses))):
            if _is_vector(argument):
                continue
            yield _Model(
                f"the argument `{argument.name.word}`, which may not be contiguous",
                argument.name.note("comes from Python in any layout"),
                argument.uses,
                any(other.raw_use or computed_raw(flow, other.uses) for other in arguments),
                argument=argument,
            )


def _is_vector(argument: Argument) -> bool:
    """The copy of a vector is contiguous whatever its stride."""
    ranks = (use.name for use in argument.uses if use.word in ("dim", "ndimension"))
    return any(
        _IS_ONE.match(rank.code, rank.whole.end) and layout_checks.is_in_check(rank)
        for rank in ranks
    )


def _matches(flow: Flow, model: _Model) -> Iterator[Match]:
    likes = [use for use in model.uses if use.keeps_layout and _copies_strides(use)]
    # Code that walks both tensors with one index needs their strides to agree.
    if not likes or first_raw_use(flow, model.uses) or heeds_strides(model.uses):
        return
    is_checked = any(map(_is_refusal, model.uses))
    for like in likes:
        call = like.name
        found = _needs_contiguity(flow, _uses_of_result(flow, like), is_checked=is_checked)
        if found is None or call.arguments is None:
            continue
        use, what, consequence = found
        is_like = call.word in vocabulary.LIKES
        if given := model.argument:
            # For a raw pointer, `non-contiguous` mends the argument itself.
            is_mended = not is_like and what not in (_VIEWED, _CHECKED)
            if is_mended or passed_to(flow, given.entry).are_contiguous([given]):
                continue
        items = call.arguments.items
        offset, comma = (items[-1].end, ", ") if items else (call.arguments.opening + 1, "")
        edit = editing.insert(call.unit, offset, comma + _CONTIGUOUS)
        if not is_like:
            edit = editing.insert(call.unit, call.whole.end, ".contiguous()")
        is_in_step = what != _VIEWED and model.is_permuted_raw
        fix: Fix | None = Fix((edit,), safe=not (model.has_raw_sibling or is_in_step))
        cure = f"Pass {_CONTIGUOUS}." if is_like else "Call `.contiguous()` on it."
        notes = use.notes(f"{what} here")
        if is_like and (twin := computed_raw(flow, model.uses)):
            fix, cure = None, "Make the source contiguous, so that all that is made from it is."
            notes += twin.notes("a tensor with the same strides is read here")
        yield Match(
            call.unit.path,
            call.span,
            f"`{call.word}` keeps the strides of {model.description}, and its result is {what}",
            fix,
            f"In old PyTorch the result was contiguous. Now {consequence}. {cure}",
            (model.origin, *like.chain, *notes),
        )


def _copies_strides(use: TensorUse) -> bool:
    call = use.name
    if use.word not in _KEEP_STRIDES or not use.is_subject or call.arguments is None:
        return False
    if use.word not in vocabulary.LIKES:
        return vocabulary.is_torch_call(call)
    text = call.unit.spelling(call.arguments.span).lower().replace("_", "")
    most = {"clone": 1, "full_like": 3}.get(call.word, 2) - (use.index == RECEIVER)
    names_format = "memoryformat" in text or "format" in text.rpartition(",")[2]
    return vocabulary.is_torch_call(call) and len(call.arguments.items) <= most and not names_format


def _uses_of_result(flow: Flow, like: TensorUse) -> tuple[TensorUse, ...]:
    """Also in the callers of a helper that returns it."""
    uses = flow.of_result(like.name)
    helper = function_at(like.name.unit, like.name.offset)
    if helper and like.chain and any(use.is_returned and use.keeps_layout for use in uses):
        for call in flow.project.uses(flow.binary.files, helper.name.word):
            if (call.unit.path, call.offset) == (like.chain[-1].path, like.chain[-1].offset):
                uses += flow.of_result(call)
    return uses


def _is_refusal(use: TensorUse) -> bool:
    return use.word == "is_contiguous" and use.keeps_layout and layout_checks.is_refusal(use.name)


def _needs_contiguity(
    flow: Flow, uses: tuple[TensorUse, ...], *, is_checked: bool
) -> tuple[TensorUse, str, str] | None:
    """`is_checked`: the source is refused too, unless it is contiguous."""
    if heeds_strides(uses) or any(use.via & Via.REBOUND for use in uses):
        return None
    kept = [use for use in uses if use.keeps_layout and use.index == RECEIVER]
    for use in kept:
        if use.word in vocabulary.VIEWS:
            return use, _VIEWED, "`view` throws, unless the shape happens to fit the strides"
        if _is_refusal(use) and not is_checked:
            return use, _CHECKED, "the check throws"
        if use.word in vocabulary.LAYOUT_CHECKS or use.word == "reshape":
            return None
    if raw := first_raw_use(flow, uses):
        return raw, "used through a raw pointer", "its elements are in another order, with no error"
    for use in kept:
        pointer = use.name.next_member if use.word == "contiguous" else None
        if pointer and vocabulary.gives_pointer(pointer) and access(flow, pointer) & Effect.WRITES:
            return use, "written through `.contiguous()`", "the writes go to a copy and are lost"
    return None
