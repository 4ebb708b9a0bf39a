"""What a routine puts on the default stream, and how each piece moves to the current one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from migrator.cxx import lexical
from migrator.cxx.calls import Name, enclosing_call
from migrator.cxx.editing import has_bare_comma, insert, replace
from migrator.cxx.lexical import WORD, token_after
from migrator.cxx.unit import Unit
from migrator.fixes import Change, Note, Span, Unfixable
from migrator.hazards.launches.edits import add_after, torch_header
from migrator.hazards.launches.graph import Graph, Routine, note
from migrator.hazards.launches.sites import Launch, launches_of

CURRENT = "at::cuda::getCurrentCUDAStream()"
_HEADER = "c10/cuda/CUDAStream.h"
_NULL = re.compile(
    r"(\(cudaStream_t\)|(static_cast<)?cudaStream_t>?)?\(?"
    r"(0|NULL|nullptr|cudaStreamDefault|cudaStreamLegacy)\)?"
)
# The arguments before the stream: the default of each, or "" where there is none.
_BEFORE_STREAM: dict[str, tuple[str, ...]] = {
    "cudaMemcpyAsync": ("",) * 4,
    "cudaMemcpy2DAsync": ("",) * 7,
    "cudaMemcpy3DAsync": ("",),
    "cudaMemcpyToSymbolAsync": ("", "", "", "0", "cudaMemcpyHostToDevice"),
    "cudaMemcpyFromSymbolAsync": ("", "", "", "0", "cudaMemcpyDeviceToHost"),
    "cudaMemsetAsync": ("",) * 3,
    "cudaMemset2DAsync": ("",) * 5,
    "cudaEventRecord": ("",),
    "cudaStreamSynchronize": (),
    "cudaStreamQuery": (),
    "cudaStreamWaitEvent": (),
    "cudaLaunchKernel": ("", "", "", "", "0"),
    "cudaLaunchCooperativeKernel": ("", "", "", "", "0"),
    **{f"{library}SetStream": ("",) for library in ("cublas", "cudnn", "cusparse", "curand")},
    "cufftSetStream": ("",),
}
_OTHER_TRANSFER = re.compile(
    r"cudaMem(cpy|set)\w*|cudaGraphics(Map|Unmap)Resources|cuMem(cpy|set)\w*"
)
_LIBRARY_CALL = re.compile(
    r"(cublas|cudnn|cusparse|cusolverDn|cufft|curand)(?!Get|Set|Create|Destroy)[A-Z]\w*"
)
_THRUST_WITHOUT_WORK = re.compile(
    r"make_\w+|\w+_(cast|iterator|ptr|error|category)|host_vector|get|tie|tuple|pair|complex|par"
    r"|min|max|swap|plus|minus|multiplies|divides|m(ax|in)imum|greater\w*|less\w*|\w*equal_to"
    r"|identity|negate|logical_\w+|distance"
)
_ASSIGNED = re.compile(r"(?:[\w:]+\s+)*\w+\s*=\s*\Z")


@dataclass(frozen=True)
class Work:
    name: Name
    move: Callable[[], list[Change]]
    """Raises `Unfixable` for work that has to stay."""
    launch: Launch | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class _Null:
    """A place that makes a stream the default one."""

    routine: Routine
    name: Name
    span: Span | None
    """None where an argument is left to its default."""


def default_stream_work(graph: Graph, routine: Routine) -> list[Work]:
    key = ("default stream work", graph, routine)
    return graph.project.remember(key, lambda: list(_Scan(graph, routine).work()))


class _Scan:
    def __init__(self, graph: Graph, routine: Routine) -> None:
        self._graph = graph
        self._routine = routine
        self._unit = routine.unit

    def work(self) -> Iterator[Work]:
        for launch in launches_of(self._routine):
            items = launch.configuration
            if len(items) < 2 or any(map(self._may_be_several, items)):
                yield _stays(launch.kernel, "has a configuration that a macro supplies")
            elif work := self._with_stream(launch.kernel, items, ("", "", "0"), launch):
                yield work
        for name in self._routine.names:
            is_candidate = name.word.startswith(("cu", "getDefault")) or name.scopes
            if is_candidate and (work := self._named(name)):
                yield work

    def _may_be_several(self, item: Span) -> bool:
        first = token_after(self._unit.code, item.start)[0]
        macros = self._graph.project.macros(self._unit, first)
        return first == "__VA_ARGS__" or any(has_bare_comma(u, m.body) for u, m in macros)

    def _named(self, name: Name) -> Work | None:
        word = name.word
        if name.scopes[:1] == ("thrust",) and word == "device_vector":
            return _stays(name, "fills and copies on the default stream")
        if name.arguments is None or name.access:
            return None
        items = name.arguments.items
        if word in _BEFORE_STREAM:
            return self._with_stream(name, items, _BEFORE_STREAM[word])
        if f"{word}Async" in _BEFORE_STREAM:
            return Work(name, lambda: self._made_async(name, items))
        if word == "cudaStreamCreate":
            return _stays(name, "makes a stream that waits for the default one, and for no other")
        if name.scopes == ("thrust",) and not _THRUST_WITHOUT_WORK.fullmatch(word) and items:
            return self._thrust(name, items[0])
        is_cub = "cub" in name.scopes and name.scopes[-1].startswith("Device")
        if is_cub or _OTHER_TRANSFER.fullmatch(word) or word == "getDefaultCUDAStream":
            has_stream = "stream" in self._unit.spelling(name.arguments.span).lower()
            return None if has_stream else _stays(name, "uses the default stream")
        if (library := _LIBRARY_CALL.fullmatch(word)) and self._has_own_handle(library[1]):
            return _stays(name, "uses a handle that is bound to the default stream")
        return None

    def _has_own_handle(self, library: str) -> bool:
        """PyTorch binds its own handles to the current stream."""
        files = [unit for binary in self._graph.binaries(self._unit) for unit in binary.files]
        creates = re.compile(rf"\b{library}(Create(_v2|Generator)?|Plan\w+)\s*\(")
        files = [unit for unit in files if library in unit.code]
        around = self._graph.below(*self._graph.above(self._routine))
        return any(creates.search(unit.code) for unit in files) and not any(
            routine.uses(f"{library}SetStream") for routine in around
        )

    def _thrust(self, name: Name, first: Span) -> Work | None:
        policy = self._unit.spelling(first)
        if policy in ("thrust::device", "thrust::cuda::par"):
            edit = replace(self._unit, first, f"thrust::cuda::par.on({CURRENT})")
            return Work(name, lambda: [edit, self._header(name)])
        if WORD.fullmatch(policy):
            values = (_value_after(use) for use in self._routine.uses(policy))
            policy = " ".join(self._unit.spelling(value) for value in values if value)
        is_elsewhere = re.search(r"\.on ?\((?! ?0)|thrust::(host|seq)\b", policy)
        return None if is_elsewhere else _stays(name, "is given no stream")

    def _with_stream(
        self, name: Name, items: list[Span], before: tuple[str, ...], launch: Launch | None = None
    ) -> Work | None:
        if len(items) <= len(before):
            return Work(name, lambda: self._appended(name, items, before), launch)
        nulls = list(_nulls(self._graph, self._routine, name, items[len(before)], ()))
        notes = tuple(
            note(null.name, "the default stream comes from here")
            for null in nulls
            if null.name != name
        )
        return Work(name, lambda: self._replaced(nulls), launch, notes) if nulls else None

    def _appended(self, name: Name, items: list[Span], before: tuple[str, ...]) -> list[Change]:
        missing = (*before[len(items) :], CURRENT)
        if not items or not all(missing):
            raise Unfixable(f"The arguments of `{name.word}` are not evident.")
        return [insert(self._unit, items[-1].end, f", {', '.join(missing)}"), self._header(name)]

    def _replaced(self, nulls: list[_Null]) -> list[Change]:
        changes: list[Change] = []
        for null in nulls:
            if null.span is None:
                raise Unfixable(f"A call of `{null.name.word}` leaves the stream to its default.")
            header = torch_header(self._graph, null.routine, null.span.start, _HEADER)
            changes += [replace(null.routine.unit, null.span, CURRENT), header]
        return changes

    def _made_async(self, name: Name, items: list[Span]) -> list[Change]:
        new = f"{name.word}Async"
        changes = [replace(self._unit, name.span, new)]
        appended = self._appended(name, items, _BEFORE_STREAM[new])
        if "Memset" in new or self._unit.spelling(items[-1]) == "cudaMemcpyDeviceToDevice":
            return [*changes, *appended]
        # The host goes on to use its side of the copy.
        wait = f"C10_CUDA_CHECK(cudaStreamSynchronize({CURRENT}))"
        return [*changes, *appended, *add_after(self._graph, name, _statement_of(name), wait)]

    def _header(self, name: Name) -> Change:
        return torch_header(self._graph, self._routine, name.offset, _HEADER)


def _stays(name: Name, reason: str) -> Work:
    def refuse() -> list[Change]:
        called = "::".join((*name.scopes, name.word))
        raise Unfixable(f"`{called}` in {name.unit.path.name} {reason}.")

    return Work(name, refuse)


def _statement_of(call: Name) -> Span:
    """The call with the check around it, or with the variable that takes its status."""
    wrapper = enclosing_call(call.unit, call.whole)
    span = wrapper[0].whole if wrapper else call.whole
    line = call.code.rfind("\n", 0, span.start) + 1
    assigned = _ASSIGNED.search(call.code, line, span.start)
    if assigned and not re.search(r"\b(else|return)\b", assigned.group()):
        return Span(assigned.start(), span.end)
    return span


def _value_after(use: Name) -> Span | None:
    """`value` in `name = value;`."""
    token, span = token_after(use.code, use.span.end)
    if token != "=":
        return None
    return lexical.split_at(use.code, span.end, ",", (";", ")", lexical.BOUNDARY))[0]


def _is_null(unit: Unit, span: Span) -> bool:
    return bool(_NULL.fullmatch(unit.spelling(span).replace(" ", "")))


def _nulls(
    graph: Graph, routine: Routine, user: Name, stream: Span, chain: tuple[Routine, ...]
) -> Iterator[_Null]:
    """Follow a stream through local variables and parameters to where it is written as 0."""
    word = routine.unit.spelling(stream)
    if _is_null(routine.unit, stream):
        yield _Null(routine, user, stream)
    if not WORD.fullmatch(word) or routine in chain:
        return
    uses = routine.uses(word)
    values = [(use, value) for use in uses if (value := _value_after(use))]
    if any(use.before == "&" for use in uses):
        return
    if word in routine.parameters and not values:
        index = routine.parameters.index(word)
        for call in graph.callers(routine):
            items = call.name.arguments.items if call.name.arguments else []
            if index < len(items):
                yield from _nulls(graph, call.caller, call.name, items[index], (*chain, routine))
            elif items and _defaults_to_null(graph, call.name, index):
                yield _Null(call.caller, call.name, None)
    elif len(values) == 1 and _is_null(routine.unit, values[0][1]):
        use, value = values[0]
        declaration = routine.unit.source.line(routine.unit.source.position(use.offset)[0])
        if use.before == "cudaStream_t" and not re.search(r"\b(static|constexpr)\b", declaration):
            yield _Null(routine, use, value)


def _defaults_to_null(graph: Graph, call: Name, index: int) -> bool:
    return any(
        _NULL.fullmatch(use.unit.spelling(item).partition("=")[2].strip())
        for use in graph.project.uses(graph.project.closure(call.unit), call.word)
        for item in (use.arguments.items[index : index + 1] if use.arguments else ())
    )
