"""Which tensor parameter of an entry point tells the device that its kernels need."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.types import Types
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.lexical import token_before

_SAME_MEMORY = lazy_regex(
    r"data|data_ptr|DATA_PTR|\w+_data_ptr|\w*packed_accessor\d*|contiguous|clone|detach|view|reshape|t"
    r"|(un)?squeeze|transpose|permute|flatten|select|narrow|index_select|options"
)
_ASSIGNED = lazy_regex(r"=\s*(\([\w\s:*]+\))?\s*([\w:]+\s*(<[^;]*>\s*)?\([^;=]*)?\Z")
_LIBRARY = lazy_regex(r"\bthrust::device_p|\bcu(blas|dnn|sparse|fft)[A-Z]\w*\s*\(")
_NUMBER = lazy_regex(r"int|long|bool|float|double|size_t|u?int\d+_t|dim3")
_ASKS_FOR_CUDA = lazy_regex(r"\)?(\s*\.\s*(type|device|options)\(\))?\s*\.\s*is_cuda\b")


class _Sign(Enum):
    CHECKED = auto()
    LAUNCHED = auto()
    ON_HOST = auto()
    OPTIONAL = auto()
    """It may be undefined, or be moved to the GPU first."""
    COPIED = auto()
    """A copy can read it from any device."""


def gpu_tensor(graph: CallGraph, entry: Routine) -> str | None:
    """The first that a kernel is given or that is checked to be on the GPU; both, if one is."""
    types = Types.of_project(graph.project)
    uses = (use for word in entry.parameters for use in entry.uses(word)[:1])
    tensors = [use.word for use in uses if types.of(use.unit, use.span) == TENSOR]
    ranks = {word: _rank(set(_evidence(graph, entry, word, set()))) for word in tensors}
    return max(filter(ranks.__getitem__, tensors), key=ranks.__getitem__, default=None)


def _rank(signs: set[_Sign]) -> int:
    if _Sign.OPTIONAL in signs:
        return 0
    # A function that tests `is_cuda` may well have a CPU branch too.
    if {_Sign.CHECKED, _Sign.LAUNCHED} <= signs:
        return 3
    if _Sign.LAUNCHED in signs and _Sign.ON_HOST not in signs:
        return 2
    return _Sign.CHECKED in signs and _Sign.COPIED not in signs


def _evidence(
    graph: CallGraph, routine: Routine, word: str, seen: set[tuple[Routine, str]]
) -> Iterator[_Sign]:
    if not word or (routine, word) in seen:
        return
    seen.add((routine, word))
    for use in routine.uses(word):
        members = list(_members(use))
        if _ASKS_FOR_CUDA.match(use.code, use.span.end):
            yield _Sign.ON_HOST if _must_not_hold(use) else _Sign.CHECKED
        elif members and members[0].word in ("cuda", "defined"):
            yield _Sign.OPTIONAL
        elif any(member.word in ("to", "cpu") for member in members) or _is_copied(use):
            yield _Sign.COPIED
        elif _is_read_on_host(routine, use, members):
            yield _Sign.ON_HOST
        elif all(_SAME_MEMORY.fullmatch(member.word) for member in members):
            if any(launch.arguments.span.contains(use.offset) for launch in routine.launches):
                yield _Sign.LAUNCHED
            if _LIBRARY.search(use.code, lexical.statement_start(use.code, use.offset), use.offset):
                yield _Sign.LAUNCHED
            for other, alias in _handed_to(graph, routine, use):
                yield from _evidence(graph, other, alias, seen)


def _members(use: Name) -> Iterator[Name]:
    member = use.next_member
    while member is not None:
        yield member
        member = member.next_member


def _is_copied(use: Name) -> bool:
    return lexical.enclosing_word(use.code, use.offset).startswith(("cudaMemcpy", "copy_"))


def _is_read_on_host(routine: Routine, use: Name, members: list[Name]) -> bool:
    last = members[-1] if members else use
    is_pointer = (
        last.word.startswith("data") if members else routine.uses(use.word)[0].before == "*"
    )
    return last.word == "accessor" or (is_pointer and last.after == "[" and use.before != "&")


def _must_not_hold(tensor: Name) -> bool:
    """`CHECK(!x.is_cuda())`, as against `if (!x.is_cuda()) fail();`."""
    before = tensor.code[max(0, tensor.offset - 40) : tensor.offset]
    return bool(re.search(r"(CHECK|ASSERTM?|assert)\s*\(\s*(!|not\b)[\s(]*\Z", before))


def _handed_to(graph: CallGraph, routine: Routine, use: Name) -> Iterator[tuple[Routine, str]]:
    for call in graph.calls(routine):
        arguments = call.name.arguments
        if arguments is None or not arguments.opening < use.offset < arguments.closing:
            continue
        # `Op::apply(x)` calls `forward(context, x)`.
        parameters = call.callee.parameters[call.name.word != call.callee.name.word :]
        for parameter, item in zip(parameters, arguments.items, strict=False):
            if item.contains(use.offset):
                yield call.callee, parameter
    code = use.code
    if match := _ASSIGNED.search(code, lexical.statement_start(use.code, use.offset), use.offset):
        variable, span = token_before(code, match.start())
        if not _NUMBER.fullmatch(token_before(code, span.start)[0]):
            yield routine, variable
