"""Where CUDA's last error is read, and what the code then does about it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from migrator.checks.launches.fates import Answer, ErrorFate, fate_of_status, worst_of
from migrator.checks.launches.sites import CHECKED
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.control_flow import else_branches
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.scopes import surroundings
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, assignee
from migrator.syntax.cxx.lexical import closing_bracket, token_after

_READS = ("cudaGetLastError", "cudaPeekAtLastError")
_PRINTS = lazy_regex(r"f?printf|f?puts|perror|cout|cerr|clog|\w+_WARN|THCudaCheckWarn")
_EXITS = lazy_regex(r"_?exit|_Exit|abort|terminate|assert")
_CHECKS_LAUNCH = lazy_regex(r"(C10|TORCH)_CUDA_KERNEL_LAUNCH_CHECK")
_RAISES = lazy_regex(
    r"throw|(TORCH|AT|C10)_\w*(CHECK|ASSERTM?|ERROR)|TH(Cuda|Arg)Check|THError|THAssert(Msg)?"
)
_BUILD_SWITCH = lazy_regex(r"(?!.*(DEBUG|CHECK|SYNC)).*(CUDA|GPU|HIP|ROCM|VERSION).*")
_STATUS = lazy_regex(r"[-( ]*[\w:]+[ )]*")
_HARMLESS = lazy_regex(r"if|while|return|cudaGetError(String|Name)|fflush|cudaDeviceReset")
_DESCRIBES = ("cudaGetErrorString", "cudaGetErrorName")


def fate_after(
    graph: CallGraph, routine: Routine, end: int, chain: tuple[Routine, ...] = ()
) -> ErrorFate:
    """The fate of an error that is pending at `end`, on the worst way out through the callers."""

    def follow() -> ErrorFate:
        if found := _first_read(graph, routine, end, _names_after(graph, routine, end), ()):
            if found.answer is Answer.RETURNED:
                return fate_of_status(graph, routine)
            is_handled = found.answer is Answer.HANDLED
            return replace(found, handler=f"`{routine.name.word}`" if is_handled else "")
        calls = [call for call in graph.callers(routine) if call.caller not in chain]
        ways = []
        for call in calls:
            above = fate_after(graph, call.caller, call.name.whole.end, (*chain, routine))
            ways.append(replace(above, notes=(call.note, *above.notes)))
        is_inner = (calls or not routine.function) and routine not in graph.entries(routine.unit)
        return worst_of([*ways, ErrorFate(Answer.RAISED if is_inner else Answer.DROPPED)])

    return graph.once(follow, routine, end)


def _governed(code: str, start: int) -> Span:
    """The block or simple statement that begins at `start`."""
    token, span = token_after(code, start)
    if token == "{":
        return Span(span.start, (closing_bracket(code, span.start) or span.start) + 1)
    statement = lexical.up_to(code, start, (";", lexical.BOUNDARY))
    token, semicolon = token_after(code, statement.end)
    return Span(span.start, semicolon.end if token == ";" else statement.end)


def _names_after(graph: CallGraph, routine: Routine, end: int) -> Iterator[Name]:
    """What can run after `end`: not the `else` of a branch that holds it."""
    code = routine.unit.view(end - 1)
    ends = [_governed(code, end).end] if token_after(code, end)[0] == ";" else []
    blocks = (at for at in lexical.braces_around(code, end) if at > routine.body.start)
    ends += [(closing_bracket(code, opening) or opening) + 1 for opening in blocks]
    skipped = [else_branches(code, position) for position in ends]
    for name in graph.telling_names(routine, _is_read):
        if name.offset >= end and not any(span.contains(name.offset) for span in skipped):
            yield name


def _first_read(
    graph: CallGraph,
    routine: Routine,
    start: int,
    names: Iterable[Name],
    chain: tuple[Routine, ...],
) -> ErrorFate | None:
    pending = None
    for name in names:
        found = _read_at(graph, routine, name, chain)
        if found is None or (found.answer is Answer.RAISED and _may_be_skipped(name, start)):
            continue
        if name.word != _READS[1] or found.answer not in (Answer.PRINTED, Answer.DROPPED):
            return found
        pending = pending or found  # a peek leaves the error for a later check
    return pending


def _read_at(
    graph: CallGraph, routine: Routine, name: Name, chain: tuple[Routine, ...]
) -> ErrorFate | None:
    if _CHECKS_LAUNCH.fullmatch(name.word):
        return ErrorFate(Answer.RAISED)
    if name.word in _READS and name.arguments:
        return ErrorFate(_answer_to(graph, routine, name), (name.note("it is read here"),))
    for callee in graph.targets(name):
        if callee not in chain and name.word != CHECKED and _reads(graph, callee):
            # From the top of its file, as an `#if` may offer another definition.
            names = graph.telling_names(callee, _is_read)
            inner = _first_read(graph, callee, 0, names, (*chain, routine))
            if inner and inner.answer is Answer.RETURNED and callee.function:
                return replace(inner, answer=Answer.HANDLED)
            if inner:
                return inner
    return None


def _may_be_skipped(check: Name, start: int) -> bool:
    """Whether an `if` or `#if` that begins after `start` governs the check."""
    unit = check.unit
    switches = set(unit.conditions_at(check.offset)) - set(unit.conditions_at(start))
    return not all(map(_BUILD_SWITCH.fullmatch, switches)) or any(
        node.type == "if_statement"
        and node.start_byte >= start
        and (condition := node.child_by_field_name("condition")) is not None
        and condition.end_byte <= check.offset
        for node in surroundings(unit, check.offset)
    )


@remembered
def _reads(graph: CallGraph, routine: Routine) -> bool:
    return not routine.runs_on_device and graph.has_below(routine, _is_read)


def _is_read(word: str) -> bool:
    return word in _READS or bool(_CHECKS_LAUNCH.fullmatch(word))


def _answer_to(graph: CallGraph, routine: Routine, read: Name) -> Answer:
    answers = {_answer_at(graph, routine, read)}
    if variable := assignee(read.unit, read.whole):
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


def _answer_at(graph: CallGraph, routine: Routine, status: Name) -> Answer:
    """What one use of the status does with it."""
    code, start = status.code, status.whole.start
    statement = lexical.statement_start(code, start)
    leading = [name for name in routine.names if statement <= name.offset < start]
    if any(name.word == "return" for name in leading):
        return Answer.RETURNED
    for opening in lexical.parentheses_around(code, start):
        user = Name.ending_at(status.unit, opening, status.offset)
        if user is not None and user.word == "if":
            body = _governed(code, (closing_bracket(code, opening) or opening) + 1)
            if (link := token_after(code, body.end))[0] == "else":
                body = Span(body.start, _governed(code, link[1].end).end)
            return _reaction(graph, [n for n in routine.names if body.contains(n.offset)])
        if user is not None and user.word not in _DESCRIBES:
            return _reaction(graph, [user])
    if status.after == ";" and status.word in _READS:
        return Answer.DROPPED
    return _reaction(graph, leading)


def _reaction(graph: CallGraph, names: list[Name]) -> Answer:
    direct = [
        callee
        for name in names
        if not _RAISES.fullmatch(name.word)
        for callee in graph.targets(name)
    ]
    own = [*names, *graph.names_below(*direct)]
    if any(_RAISES.fullmatch(name.word) for name in own):
        return Answer.RAISED
    if any(_EXITS.fullmatch(name.word) and name.arguments for name in own):
        return Answer.EXITS
    # A status that is returned or stored is the caller's to judge.
    in_place = [*names, *(name for macro in direct if not macro.function for name in macro.names)]
    if any(
        name.word == "goto" or (name.after == "=" and name.before in ("{", ";", ")", "*"))
        for name in in_place
    ):
        return Answer.HANDLED
    returns = [name for name in in_place if name.word == "return" and name.after != ";"]
    if returns:
        # What calls something on its way out may be a fallback.
        values = (lexical.up_to(r.code, r.span.end, (";", lexical.BOUNDARY)) for r in returns)
        is_plain = all(
            _STATUS.fullmatch(r.unit.spelling(v)) for r, v in zip(returns, values, strict=True)
        )
        return Answer.RETURNED if is_plain and _only_complains(graph, in_place) else Answer.HANDLED
    if not _only_complains(graph, in_place):
        return Answer.HANDLED
    return Answer.PRINTED if any(_PRINTS.fullmatch(name.word) for name in own) else Answer.HANDLED


def _only_complains(graph: CallGraph, names: list[Name]) -> bool:
    """Anything else may be the way in which the code recovers, such as a smaller launch."""
    return all(
        name.word not in ("break", "continue")
        and (
            name.arguments is None
            or name.access is not None
            or any(known.fullmatch(name.word) for known in (_PRINTS, _HARMLESS))
            or name.word in _READS
            or (
                (callees := graph.targets(name))
                and not any(other.launches for other in graph.below(*callees))
            )
        )
        for name in names
    )
