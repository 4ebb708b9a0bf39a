"""Where CUDA's last error is read, and what the code then does about it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from migrator.cxx import lexical
from migrator.cxx.calls import Name
from migrator.cxx.lexical import closing_bracket, token_after, token_before
from migrator.fixes import Note, Span
from migrator.hazards.launches.graph import Graph, Routine

READS = ("cudaGetLastError", "cudaPeekAtLastError")
PRINTS = re.compile(r"f?printf|f?puts|perror|cout|cerr|clog|\w+_WARN|THCudaCheckWarn")
EXITS = re.compile(r"_?exit|_Exit|abort|terminate|assert")
_CHECKS_LAUNCH = re.compile(r"(C10|TORCH)_CUDA_KERNEL_LAUNCH_CHECK")
_RAISES = re.compile(
    r"throw|(TORCH|AT|C10)_\w*(CHECK|ASSERTM?|ERROR)|TH(Cuda|Arg)Check|THError|THAssert(Msg)?"
)
_DESCRIBES = ("cudaGetErrorString", "cudaGetErrorName")


class Answer(Enum):
    """To a failed launch. Whatever is not understood counts as handled."""

    HANDLED = "is handled"
    EXITS = "ends the whole Python process, with no traceback and no chance to catch it"
    PRINTED = "is only printed: the program goes on with output that was never written"
    DROPPED = "is dropped: the output stays unwritten, or a later operation takes the blame"


@dataclass(frozen=True)
class Outcome:
    answer: Answer
    reader: Name | None = None
    """The read, or the call that leads to it."""
    notes: tuple[Note, ...] = ()


def outcome_after(
    graph: Graph, routine: Routine, end: int, chain: tuple[Routine, ...] = ()
) -> Outcome:
    """The fate of an error that is pending at `end`, on the worst way out through the callers."""

    def follow() -> Outcome:
        if found := _first_read(graph, routine, _names_after(routine, end), ()):
            return found
        calls = [call for call in graph.callers(routine) if call.caller not in chain]
        for call in calls:
            above = outcome_after(graph, call.caller, call.name.whole.end, (*chain, routine))
            if above.answer is not Answer.HANDLED:
                return Outcome(above.answer, None, (call.note, *above.notes))
        is_inner = (calls or not routine.function) and routine not in graph.entries(routine.unit)
        return Outcome(Answer.HANDLED if is_inner else Answer.DROPPED)

    return graph.project.remember(("launch error", graph, routine, end), follow)


def governed(code: str, start: int) -> Span:
    """The block or simple statement that begins at `start`."""
    token, span = token_after(code, start)
    if token == "{":
        return Span(span.start, (closing_bracket(code, span.start) or span.start) + 1)
    statement = lexical.up_to(code, start, (";", lexical.BOUNDARY))
    token, semicolon = token_after(code, statement.end)
    return Span(span.start, semicolon.end if token == ";" else statement.end)


def variable_of(read: Name) -> Name | None:
    token, span = token_before(read.code, read.whole.start)
    return Name.ending_at(read.unit, span.start, read.offset) if token == "=" else None


def _names_after(routine: Routine, end: int) -> Iterator[Name]:
    """What can run after `end`: not the `else` of a branch that holds it."""
    code = routine.unit.view(end - 1)
    skipped = []
    ends = [governed(code, end).end] if token_after(code, end)[0] == ";" else []
    opening = lexical.enclosing_bracket(code, end)
    while opening and opening > routine.body.start:
        ends.append((closing_bracket(code, opening) or opening) + 1)
        opening = lexical.enclosing_bracket(code, opening)
    for position in ends:
        start = position
        while (link := token_after(code, position))[0] == "else":
            token, span = token_after(code, link[1].end)
            condition = closing_bracket(code, code.find("(", span.end)) if token == "if" else None
            position = governed(code, condition + 1 if condition else link[1].end).end
        skipped.append(Span(start, position))
    skipped = [span for span in skipped if span.start < span.end]
    for name in routine.names:
        if name.offset >= end and not any(span.contains(name.offset) for span in skipped):
            yield name


def _first_read(
    graph: Graph, routine: Routine, names: Iterable[Name], chain: tuple[Routine, ...]
) -> Outcome | None:
    pending = None
    for name in names:
        if _CHECKS_LAUNCH.fullmatch(name.word):
            return Outcome(Answer.HANDLED, name)
        if name.word in READS and name.arguments:
            answer = _answer_to(graph, routine, name)
            found = Outcome(answer, name, (Note(name.unit.path, name.offset, "it is read here"),))
            if name.word == READS[0] or answer in (Answer.HANDLED, Answer.EXITS):
                return found
            pending = pending or found  # a peek leaves the error for a later check
        for callee in graph.targets(name):
            if callee not in chain and _reads(graph, callee):
                if inner := _first_read(graph, callee, callee.names, (*chain, routine)):
                    return Outcome(inner.answer, name, inner.notes)
    return pending


def _reads(graph: Graph, routine: Routine) -> bool:
    def decide() -> bool:
        words = {name.word for other in graph.below(routine) for name in other.names}
        return not words.isdisjoint(READS) or any(map(_CHECKS_LAUNCH.fullmatch, words))

    return not routine.runs_on_device and graph.project.remember(("reads", graph, routine), decide)


def _answer_to(graph: Graph, routine: Routine, read: Name) -> Answer:
    answers = {_answer_at(graph, routine, read)}
    if variable := variable_of(read):
        if (
            variable.access
            or variable.before == "*"
            or routine.uses(variable.word)[0].before == "&"
        ):
            return Answer.HANDLED
        later = [use for use in routine.uses(variable.word) if use.offset > read.offset]
        if not later and (variable.word in routine.parameters or not routine.function):
            return Answer.HANDLED
        for use in later:
            if use.after == "=":
                break
            answers.add(_answer_at(graph, routine, use))
    return next(answer for answer in Answer if answer in answers)


def _answer_at(graph: Graph, routine: Routine, status: Name) -> Answer:
    """What one use of the status does with it."""
    code, start = status.code, status.whole.start
    statement = max(code.rfind(mark, 0, start) for mark in ";{}\x01") + 1
    leading = [name for name in routine.names if statement <= name.offset < start]
    if any(name.word == "return" for name in leading):
        return Answer.HANDLED
    opening = lexical.enclosing_bracket(code, start)
    while opening is not None and code[opening] == "(":
        user = Name.ending_at(status.unit, opening, status.offset)
        if user is not None and user.word == "if":
            body = governed(code, (closing_bracket(code, opening) or opening) + 1)
            if (link := token_after(code, body.end))[0] == "else":
                body = Span(body.start, governed(code, link[1].end).end)
            return _reaction(graph, [n for n in routine.names if body.contains(n.offset)])
        if user is not None and user.word not in _DESCRIBES:
            return _reaction(graph, [user])
        opening = lexical.enclosing_bracket(code, opening)
    if status.after == ";" and status.word in READS:
        return Answer.DROPPED
    return _reaction(graph, leading)


def _reaction(graph: Graph, names: list[Name]) -> Answer:
    direct = [
        callee
        for name in names
        if not _RAISES.fullmatch(name.word)
        for callee in graph.targets(name)
    ]
    own = [*names, *(name for routine in graph.below(*direct) for name in routine.names)]
    if any(_RAISES.fullmatch(name.word) for name in own):
        return Answer.HANDLED
    if any(EXITS.fullmatch(name.word) and name.arguments for name in own):
        return Answer.EXITS
    # A status that is returned or stored is the caller's to judge.
    in_place = [*names, *(name for macro in direct if not macro.function for name in macro.names)]
    if any(
        (name.word == "return" and name.after != ";")
        or name.word == "goto"
        or (name.after == "=" and name.before in ("{", ";", ")", "*"))
        for name in in_place
    ):
        return Answer.HANDLED
    return Answer.PRINTED if any(PRINTS.fullmatch(name.word) for name in own) else Answer.HANDLED
