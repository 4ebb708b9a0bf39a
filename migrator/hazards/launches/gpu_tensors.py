"""Which tensor parameter of an entry point tells the device that its kernels need."""

import re
from collections.abc import Iterator

from migrator.cxx import lexical
from migrator.cxx.calls import Name
from migrator.cxx.lexical import token_before
from migrator.hazards.launches.graph import Graph, Routine
from migrator.hazards.launches.sites import launches_of

_TENSOR = re.compile(r"(const )?(\w*::)*(Tensor|Variable)( const)?[ &]+\w+( ?=.*)?")
_SAME_MEMORY = re.compile(
    r"data|data_ptr|\w+_data_ptr|\w*packed_accessor\d*|contiguous|clone|detach|view|reshape|t"
    r"|(un)?squeeze|transpose|permute|flatten|select|narrow|index_select"
)
_ASKS_FOR_CUDA = re.compile(r"\)?(\s*\.\s*(type|device|options)\(\))?\s*\.\s*is_cuda\b")


def gpu_tensor(graph: Graph, entry: Routine) -> str | None:
    """The first that is checked to be on the GPU, or else the first that a kernel is given."""
    items = entry.function.parameters.items if entry.function else []
    tensors = [
        word
        for word, item in zip(entry.parameters, items, strict=True)
        if word and _TENSOR.fullmatch(entry.unit.spelling(item))
    ]
    evidence = {word: set(_evidence(graph, entry, word, set())) for word in tensors}
    sure = [word for word in tensors if "elsewhere" not in evidence[word]]
    ranked = (w for kind in ("checked", "launched") for w in sure if kind in evidence[w])
    return next(ranked, None)


def _evidence(
    graph: Graph, routine: Routine, word: str, seen: set[tuple[Routine, str]]
) -> Iterator[str]:
    if not word or (routine, word) in seen:
        return
    seen.add((routine, word))
    for use in routine.uses(word):
        members = list(_members(use))
        if _ASKS_FOR_CUDA.match(use.code, use.span.end):
            yield "elsewhere" if _must_not_hold(use) else "checked"
        elif members and members[0].word in ("cuda", "defined", "accessor"):
            yield "elsewhere"
        elif all(_SAME_MEMORY.fullmatch(member.word) for member in members):
            if any(launch.arguments.span.contains(use.offset) for launch in launches_of(routine)):
                yield "launched"
            for other, alias in _handed_to(graph, routine, use):
                yield from _evidence(graph, other, alias, seen)


def _members(use: Name) -> Iterator[Name]:
    member = use.next_member
    while member is not None:
        yield member
        member = member.next_member


def _must_not_hold(tensor: Name) -> bool:
    """`CHECK(!x.is_cuda())`, as against `if (!x.is_cuda()) fail();`."""
    before = tensor.code[max(0, tensor.offset - 40) : tensor.offset]
    return bool(re.search(r"(CHECK|ASSERTM?|assert)\s*\(\s*(!|not\b)[\s(]*\Z", before))


def _handed_to(graph: Graph, routine: Routine, use: Name) -> Iterator[tuple[Routine, str]]:
    for call in graph.calls(routine):
        items = call.name.arguments.items if call.name.arguments else []
        # `Op::apply(x)` calls `forward(context, x)`.
        parameters = call.callee.parameters[call.name.word != call.callee.name.word :]
        for parameter, item in zip(parameters, items, strict=False):
            if item.contains(use.offset):
                yield call.callee, parameter
    code = use.code
    statement = max(code.rfind(mark, 0, use.offset) for mark in ";{}" + lexical.BOUNDARY) + 1
    assigned = re.compile(r"=\s*(\([\w\s:*]+\)|\w+_cast<[^;]*>\s*\()?\s*\Z")
    if match := assigned.search(code, statement, use.offset):
        yield routine, token_before(code, match.start())[0]
