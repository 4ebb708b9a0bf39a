"""`default-stream`. Work that the default stream kept in order moves together, or not at all."""

from collections import defaultdict
from collections.abc import Iterator

from migrator.engine.site import File
from migrator.fixes import Fix, Match, Note, Unfixable
from migrator.hazards.launches.graph import Graph, Routine, note, reachable
from migrator.hazards.launches.sites import host_launches, launches_of
from migrator.hazards.launches.stream_work import Work, default_stream_work

_MAX_NOTES = 5


def default_stream(file: File) -> Iterator[Match]:
    for graph, routine, launch in host_launches(file):
        work = next((w for w in default_stream_work(graph, routine) if w.launch is launch), None)
        if work is not None:
            fix, reason, notes = _moved(graph, routine)
            message = file.rule.message.replace("{name}", launch.kernel.word)
            help = f"{file.rule.help} Not done for you: {reason}" if reason else ""
            yield Match(file.unit.path, launch.kernel.span, message, fix, help, work.notes + notes)


def _moved(graph: Graph, routine: Routine) -> tuple[Fix | None, str, tuple[Note, ...]]:
    group = _group(graph, routine)

    def plan() -> tuple[Fix | None, str, tuple[Note, ...]]:
        routines = sorted(group | _bare_transfers(graph, routine), key=_position)
        work = [piece for member in routines for piece in default_stream_work(graph, member)]
        changes = []
        for piece in work:
            try:
                changes += piece.move()
            except Unfixable as reason:
                return None, str(reason), (note(piece.name, "this has to move with the launch"),)
        return Fix(tuple(dict.fromkeys(changes)), safe=False), "", _companions(work)

    return graph.project.remember(("moved to the current stream", graph, group), plan)


def _companions(work: list[Work]) -> tuple[Note, ...]:
    others = [piece.name for piece in work if piece.launch is None][:_MAX_NOTES]
    return tuple(note(name, f"`{name.word}` has to move with the launch") for name in others)


def _group(graph: Graph, routine: Routine) -> frozenset[Routine]:
    """The callers, all that they put on the default stream, the callers of that, and so on."""

    def linked(member: Routine) -> Iterator[Routine]:
        yield from (call.caller for call in graph.callers(member) if not call.caller.runs_on_device)
        yield from (call.callee for call in graph.calls(member) if _has_work(graph, call.callee))

    return frozenset(reachable([routine], linked))


def _has_work(graph: Graph, routine: Routine) -> bool:
    known: dict[Routine, bool] = graph.project.remember(("has default stream work", graph), dict)
    if routine not in known:
        # One walk settles all that lies below, so that a long chain of calls is not quadratic.
        callers = defaultdict(list)

        def callees(member: Routine) -> Iterator[Routine]:
            for call in () if member in known else graph.calls(member):
                callers[call.callee].append(member)
                yield call.callee

        below = reachable([routine], callees)
        working = (m for m in below if known.get(m) or default_stream_work(graph, m))
        found = set(reachable(working, callers.__getitem__))
        known |= {member: member in found for member in below}
    return known[routine]


def _bare_transfers(graph: Graph, routine: Routine) -> set[Routine]:
    """An entry point that launches nothing gets no finding, but may fetch what a kernel wrote."""
    return {
        member
        for entry in graph.entries(routine.unit)
        if _has_work(graph, entry) and not any(map(launches_of, graph.below(entry)))
        for member in _group(graph, entry)
    }


def _position(routine: Routine) -> tuple[str, int]:
    return str(routine.unit.path), routine.body.start
