"""`default-stream`. What the default stream kept in order in one binary changes together."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from migrator.checks.launches.contexts import require_callers_thread
from migrator.checks.launches.fences import Fences
from migrator.checks.launches.foreign_work import foreign_launchers
from migrator.checks.launches.library_work import device_holders
from migrator.checks.launches.null_streams import blocking_streams
from migrator.checks.launches.rules import mentions_work
from migrator.checks.launches.stream_work import default_stream_work
from migrator.checks.launches.work import Work
from migrator.core.fixes import Change, Fix, Match, Note, Unfixable
from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.linking import Linked
from migrator.program.cxx.routines import Routine
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.launches import launches_in
from migrator.syntax.cxx.unit import Unit

_MAX_NOTES = 5
_PLAIN_WORK = lazy_regex(r"(?<!operator)<<<|\bcudaMem(cpy|set)(2D|ToSymbol|FromSymbol)?\b")
_SWITCHES_STREAM = lazy_regex(r"(Optional)?(CUDA)?(Multi)?StreamGuard|setCurrentCUDAStream")
_Piece = tuple[Routine, Work]


@dataclass(frozen=True)
class _StreamChange:
    reported: list[Work]
    fix: Fix | None
    reason: str = ""
    notes: tuple[Note, ...] = ()


def default_stream(file: File) -> Iterator[Match]:
    graph = CallGraph.around(file.project, file.unit)
    if not _work_in(graph, file.unit):
        return
    group = _group(graph, file.unit)
    plan = _plan(graph, group)
    help = f"{file.rule.help} Not done for you: {plan.reason}" if plan.reason else ""
    for work in plan.reported:
        if work.name.unit is file.unit:
            message = file.rule.message.replace("{name}", work.name.word)
            notes = (*work.notes, *(n for n in plan.notes if n.offset != work.name.offset))
            yield Match(file.unit.path, work.name.span, message, plan.fix, help, notes)


@remembered
def _work_in(graph: CallGraph, unit: Unit) -> list[_Piece]:
    """Without what no PyTorch code runs, and what is fenced already."""

    fences = _fences(graph)
    known = (device_holders(graph), blocking_streams(graph), foreign_launchers(graph))
    may_have_work = mentions_work(unit) or not all(map(unit.words.isdisjoint, known))
    return [
        (routine, work)
        for routine in (graph.routines_in(unit) if graph.binaries(unit) and may_have_work else ())
        if not routine.runs_on_device
        for work in default_stream_work(graph, routine)
        if graph.runs_for_torch(routine) and not fences.holds(routine, work.name)
    ]


def _group(graph: CallGraph, unit: Unit) -> frozenset[Linked]:
    """The file's binaries, and those that share other such files with them."""
    return frozenset(reachable(graph.binaries(unit), partial(_sharing_work, graph)))


@remembered
def _sharing_work(graph: CallGraph, binary: Linked) -> set[Linked]:
    shared = (u for u in binary.files if len(graph.binaries(u)) > 1 and _work_in(graph, u))
    return {other for unit in shared for other in graph.binaries(unit)}


@remembered
def _plan(graph: CallGraph, group: frozenset[Linked]) -> _StreamChange:
    units = sorted({unit for binary in group for unit in binary.files}, key=lambda u: u.path)
    pieces = [piece for unit in units for piece in _work_in(graph, unit)]
    # Where there are launches, they stand for the copies and calls around them.
    launches = [work for _, work in pieces if work.is_launch]
    reported = launches or [
        work
        for routine, work in pieces
        if not work.is_companion
        if any(graph.project.uses_torch(other.unit) for other in graph.above(routine))
    ]
    if switch := next(_switches(graph, units), None):
        reason = f"`{switch.word}` in {switch.unit.path.name} makes another stream current."
        return _StreamChange(reported, None, reason, (switch.note("the work would follow this"),))
    if unread := next(_unread(graph, units), None):
        reason = f"A use of `{unread.word}` in {unread.unit.path.name} is not followed."
        return _StreamChange(reported, None, reason, (unread.note("this would stay behind"),))
    fences = Fences(graph)
    changes: list[Change] = []
    moves = []
    for routine, work in pieces:
        try:
            require_callers_thread(graph, routine, work.name)
            if move := _move(work):
                moves.append((routine, work, move))
            else:
                changes += fences.add(routine, work.name, work.call)
        except Unfixable as why:
            reason = f"`{work.spelling}` in {routine.unit.path.name} has to stay on it. {why}"
            return _StreamChange(reported, None, reason, (work.name.note("this has to stay"),))
    changes += (
        c for routine, work, move in moves if not fences.holds(routine, work.name) for c in move
    )
    others = [work.name for _, work in pieces if launches and not work.is_launch][:_MAX_NOTES]
    notes = tuple(name.note(f"`{name.word}` has to move with the launch") for name in others)
    return _StreamChange(reported, Fix(tuple(dict.fromkeys(changes))), notes=notes)


def _move(work: Work) -> list[Change]:
    try:
        return work.move() if work.move else []
    except Unfixable:
        return []


@remembered
def _plain_work(unit: Unit) -> list[re.Match[str]]:
    may_have = "<<<" in unit.code or "cudaMem" in unit.code
    return list(_PLAIN_WORK.finditer(unit.code)) if may_have else []


def _unread(graph: CallGraph, units: list[Unit]) -> Iterator[Name]:
    """Launches and copies outside a function's body, or that a macro holds only a part of."""
    for unit in units:
        for found in _plain_work(unit):
            name, at = Name(unit, found[0], found.start()), found.start()
            routine = graph.routine_at(unit, at)
            is_whole = name.arguments or any(each.span.contains(at) for each in launches_in(unit))
            is_read = routine and is_whole and routine.body.contains(at)
            if not unit.is_live(at):
                continue
            if routine is None or graph.runs_for_torch(routine):
                yield from () if is_read else [name]
            elif (
                routine.runs_on_device
                and routine.function
                and routine.function.has_specifier("__host__")
            ):
                yield name


def _switches(graph: CallGraph, units: list[Unit]) -> Iterator[Name]:
    """Where the code makes another stream current, which work that moved would follow."""
    for unit in units:
        for name in graph.project.uses([unit], *_switching_words(unit)):
            routine = graph.routine_at(unit, name.offset)
            below = graph.below(routine) if routine else []
            if any(r == other for other in below for r, _ in _work_in(graph, other.unit)):
                yield name


@remembered
def _switching_words(unit: Unit) -> list[str]:
    return sorted(w for w in unit.words if "Stream" in w and _SWITCHES_STREAM.fullmatch(w))


@remembered
def _fences(graph: CallGraph) -> Fences:
    return Fences(graph)
