"""Which tensor parameter of an entry point tells the device that its kernels need."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from migrator.cxx import lexical
from migrator.cxx.calls import Name
from migrator.cxx.lexical import token_before
from migrator.hazards.launches.graph import Graph, Routine
from migrator.hazards.launches.sites import launches_of

_TENSOR = re.compile(r"(const )?(\w*::)*(Tensor|Variable)( const)?[ &]+\w+( ?=.*)?")
_SAME_MEMORY = re.compile(
    r"data|data_ptr|\w+_data_ptr|\w*packed_accessor\d*|contiguous|clone|detach|view|reshape|t"
    r"|(un)?squeeze|transpose|permute|flatten|select|narrow|index_select|options"
)
_ASSIGNED = re.compile(r"=\s*(\([\w\s:*]+\))?\s*([\w:]+\s*(<[^;]*>\s*)?\([^;=]*)?\Z")
_NUMBER = re.compile(r"int|long|bool|float|double|size_t|u?int\d+_t|dim3")
_ASKS_FOR_CUDA = re.compile(r"\)?(\s*\.\s*(type|device|options)\(\))?\s*\.\s*is_cuda\b")


class _Sign(Enum):
    CHECKED = auto()
    LAUNCHED = auto()
    ON_HOST = auto()
    OPTIONAL = auto()
    """It may be undefined, or be moved to the GPU first."""


def gpu_tensor(graph: Graph, entry: Routine) -> str | None:
    """The first that is checked to be on the GPU, or else the first that a kernel is given."""
    items = entry.function.parameters.items if entry.function else []
    tensors = [
        word
        for word, item in zip(entry.parameters, items, strict=True)
        if word and _TENSOR.fullmatch(entry.unit.spelling(item))
    ]
    launched = None
    for word in tensors:
        signs = set(_evidence(graph, entry, word, set()))
        # A function that tests `is_cuda` may well have a CPU branch too.
        if _Sign.CHECKED in signs and _Sign.OPTIONAL not in signs:
            return word
        if launched is None and signs == {_Sign.LAUNCHED}:
            launched = word
    return launched


def _evidence(
    graph: Graph, routine: Routine, word: str, seen: set[tuple[Routine, str]]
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
        elif _is_read_on_host(routine, use, members):
            yield _Sign.ON_HOST
        elif all(_SAME_MEMORY.fullmatch(member.word) for member in members):
            if any(launch.arguments.span.contains(use.offset) for launch in launches_of(routine)):
                yield _Sign.LAUNCHED
            for other, alias in _handed_to(graph, routine, use):
                yield from _evidence(graph, other, alias, seen)


def _members(use: Name) -> Iterator[Name]:
    member = use.next_member
    while member is not None:
        yield member
        member = member.next_member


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


def _handed_to(graph: Graph, routine: Routine, use: Name) -> Iterator[tuple[Routine, str]]:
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
    statement = max(code.rfind(mark, 0, use.offset) for mark in ";{}" + lexical.BOUNDARY) + 1
    if match := _ASSIGNED.search(code, statement, use.offset):
        variable, span = token_before(code, match.start())
        if not _NUMBER.fullmatch(token_before(code, span.start)[0]):
            yield routine, variable
