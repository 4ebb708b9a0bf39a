"""What a routine puts on the default stream, and how each piece moves to the current one."""

from collections.abc import Iterator

from migrator.checks.launches.contexts import never_throws
from migrator.checks.launches.foreign_work import foreign_work
from migrator.checks.launches.library_work import device_holders, library_work
from migrator.checks.launches.null_streams import (
    Null,
    blocking_streams,
    is_blocking_stream,
    is_null,
    nulls,
)
from migrator.checks.launches.sites import expanded_configuration
from migrator.checks.launches.torch_headers import stream_header
from migrator.checks.launches.work import CURRENT, Work
from migrator.core.fixes import Change, Edit, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.statements import is_sole_body, semicolon_after, starts_statement
from migrator.program.project import Project
from migrator.rule.editing import indentation, insert, is_split, replace
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, enclosing_call
from migrator.syntax.cxx.launches import Launch
from migrator.syntax.cxx.lexical import token_after, token_before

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
_ONLY_ONCE = lazy_regex(r"return\b|(\w+ )+\w+ ?[=(]")
_CONFIGURED_LAUNCH = lazy_regex(r"cu(da)?LaunchKernelExC?")
_OTHER_TRANSFER = lazy_regex(
    r"cuda(Mem(cpy|set|PrefetchAsync)\w*|Graphics(Map|Unmap)Resources|GraphLaunch|LaunchHostFunc"
    r"|StreamAddCallback|(Malloc|Free)Async)|cuMem(cpy|set)\w*|cuLaunch\w*Kernel"
    r"|cublas[GS]et(Vector|Matrix)"
)


def default_stream_work(graph: CallGraph, routine: Routine) -> list[Work]:
    return sorted(_Scan(graph, routine).work(), key=lambda piece: piece.name.offset)


class _Scan:
    def __init__(self, graph: CallGraph, routine: Routine) -> None:
        self._graph = graph
        self._routine = routine
        self._unit = routine.unit

    def work(self) -> Iterator[Work]:
        kernels = {launch.kernel: launch for launch in self._routine.launches}
        found = list(map(self._launched, kernels.values()))
        routine, graph = self._routine, self._graph
        # Any other name is work only as a call.
        holders = routine.words.intersection([*device_holders(graph), *blocking_streams(graph)])
        for name in dict.fromkeys([*routine.called, *routine.names_among(holders)]):
            is_call = name.word.startswith("cu") and name.arguments and not name.access
            work = self._called(name) if is_call and not self._graph.targets(name) else None
            if is_blocking_stream(self._graph, name):
                work = Work(name, None, is_companion=True)
            work = work or library_work(self._graph, self._routine, name)
            work = work or (None if name in kernels else foreign_work(self._graph, name))
            if work and work.stream:
                work = self._if_null(name, work.call, work.stream)
            found.append(work)
        return (work for work in found if work and not self._graph.is_device_code(work.name))

    def _launched(self, launch: Launch) -> Work | None:
        name, written = launch.kernel, launch.configuration
        items = expanded_configuration(self._graph.project, launch)
        if items is None:
            return Work(name, launch.span, is_launch=True)
        if len(items) < 4:
            missing = ("0",) * (3 - len(items))
            return Work(name, launch.span, lambda: self._appended(name, written, missing), True)
        if items[3] == (self._unit, written[-1]):
            return self._if_null(name, launch.span, written[-1], is_launch=True)
        return Work(name, launch.span, is_launch=True) if is_null(*items[3]) else None

    def _called(self, name: Name) -> Work | None:
        word, items = name.word, name.argument_spans
        if word in _BEFORE_STREAM:
            missing = _BEFORE_STREAM[word][len(items) :]
            if len(items) <= len(_BEFORE_STREAM[word]):
                return Work(name, name.whole, lambda: self._appended(name, items, missing))
            return self._if_null(name, name.whole, items[len(_BEFORE_STREAM[word])])
        if f"{word}Async" in _BEFORE_STREAM:
            return Work(name, name.whole, lambda: self._made_async(name, items))
        if _CONFIGURED_LAUNCH.fullmatch(word):
            # Its stream is a member of a struct. A fence is right whichever that is.
            has_stream = any(other.word.endswith("tream") for other in self._routine.names)
            return Work(name, name.whole, is_companion=has_stream)
        if _OTHER_TRANSFER.fullmatch(word):
            has_stream = "stream" in self._unit.spelling(name.whole)[len(word) :].lower()
            return None if has_stream else Work(name, name.whole)
        return None

    def _if_null(
        self, name: Name, call: Span | None, stream: Span, *, is_launch: bool = False
    ) -> Work | None:
        found = list(nulls(self._graph, self._routine, name, stream))
        origins = (null.name for null in found if null.name != name)
        notes = tuple(origin.note("the default stream comes from here") for origin in origins)
        return Work(name, call, lambda: self._replaced(found), is_launch, notes) if found else None

    def _appended(self, name: Name, items: list[Span], missing: tuple[str, ...]) -> list[Change]:
        if not items or not all(missing) or is_split(self._unit, Span(name.offset, items[-1].end)):
            raise Unfixable(f"The arguments of `{name.word}` are not evident.")
        # Not an insertion, so that the last argument can be wrapped in the same pass.
        following = Span(items[-1].end, items[-1].end + 1)
        text = f", {', '.join((*missing, CURRENT))}{self._unit.slice(following)}"
        return [replace(self._unit, following, text), self._header(self._routine, name.offset)]

    def _replaced(self, found: list[Null]) -> list[Change]:
        changes: list[Change] = []
        for null in found:
            if null.span is None:
                raise Unfixable(f"A call of `{null.name.word}` leaves the stream to its default.")
            text = CURRENT if null.span.start < null.span.end else f", {CURRENT}"
            header = self._header(null.routine, null.span.start)
            changes += [replace(null.routine.unit, null.span, text), header]
        return changes

    def _made_async(self, name: Name, items: list[Span]) -> list[Change]:
        new = f"{name.word}Async"
        changes = [replace(self._unit, name.span, new)]
        appended = self._appended(name, items, _BEFORE_STREAM[new][len(items) :])
        if "Memset" in new or self._unit.spelling(items[-1]) == "cudaMemcpyDeviceToDevice":
            return [*changes, *appended]
        return [*changes, *appended, *_wait_after(self._graph.project, name)]

    def _header(self, routine: Routine, offset: int) -> Change:
        if never_throws(routine):
            # At exit there may be no device to ask for its stream.
            raise Unfixable(f"An exception cannot leave `{routine.name.word}`.")
        return stream_header(self._graph, routine, offset)


def _wait_after(project: Project, copy: Name) -> list[Edit]:
    """The host goes on to use its side. The wait's status is treated as the copy's was."""
    unit, code = copy.unit, copy.code
    span, wait = copy.whole, f"cudaStreamSynchronize({CURRENT})"
    check, _ = enclosing_call(unit, span) or (None, 0)
    if check and not check.access and check.argument_spans == [span]:
        bodies = [other.spelling(macro.body) for other, macro in project.macros(unit, check.word)]
        if any(map(_ONLY_ONCE.match, [check.word, *bodies])):
            raise Unfixable(f"`{check.word}` cannot be used twice in a row.")
        span = check.whole
        wait = f"{unit.spelling(Span(span.start, check.head_end))}({wait})"
    semicolon = semicolon_after(unit, span)
    if semicolon is None or not starts_statement(unit, span.start) or is_split(unit, span):
        raise Unfixable(f"The status of `{copy.word}` is used.")
    before = token_before(code, span.start)[0]
    # A macro that was one statement may itself be all that an `if` governs.
    if before == lexical.BOUNDARY:
        raise Unfixable(f"No statement can be added after `{copy.word}` where it stands.")
    is_governed = before != ":" and is_sole_body(unit, span.start)
    if is_governed or token_after(code, semicolon.end)[0] == "else":
        return [insert(unit, span.start, "{ "), insert(unit, semicolon.end, f" {wait}; }}")]
    end = unit.code.find("\n", semicolon.end)
    if unit.macro_at(span.start) or end < 0 or lexical.skip_space(unit.code, semicolon.end) < end:
        return [insert(unit, semicolon.end, f" {wait};")]
    return [insert(unit, end, f"\n{indentation(unit, span.start)}{wait};")]
