"""What becomes of a launch's error, and of a status that stands for it."""

import ast
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial

from migrator.core.fixes import Note
from migrator.program.builds.mentions import names_module
from migrator.program.cxx.bindings import python_names
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.statements import whole_statement
from migrator.program.python.callers import callers_of
from migrator.program.python.repository import Repository


class Answer(Enum):
    """To a failed launch. Whatever is not understood counts as handled."""

    HANDLED = "is handled"
    RETURNED = "is returned as a status"
    RAISED = "raises"
    EXITS = "ends the whole Python process, with no traceback and no chance to catch it"
    PRINTED = "is only printed: the program goes on with output that was never written"
    DROPPED = "is dropped: the output stays unwritten, or a later operation takes the blame"

    @property
    def is_hazard(self) -> bool:
        return self in (Answer.EXITS, Answer.PRINTED, Answer.DROPPED)


@dataclass(frozen=True)
class ErrorFate:
    answer: Answer
    notes: tuple[Note, ...] = ()
    handler: str = ""
    """Who deals with the error on another way out, and would be passed over by an exception."""


def worst_of(ways: list[ErrorFate]) -> ErrorFate:
    worst = next((way for way in ways if way.answer.is_hazard), ways[0])
    return replace(worst, handler=next((way.handler for way in ways if way.handler), ""))


def fate_of_status(
    graph: CallGraph, routine: Routine, chain: tuple[Routine, ...] = ()
) -> ErrorFate:
    """A status is handled unless a caller throws it away."""
    ways = []
    for call in graph.callers(routine) if routine.function else ():
        if call.caller in chain:
            continue
        if call.caller.function and call.name.before == "return" and call.name.after == ";":
            above = fate_of_status(graph, call.caller, (*chain, routine))
            ways.append(replace(above, notes=(call.note, *above.notes)))
        elif call.caller.function and whole_statement(call.name):
            ways.append(ErrorFate(Answer.DROPPED, (call.name.note("its status is ignored here"),)))
        else:
            ways.append(ErrorFate(Answer.HANDLED, handler=f"`{call.caller.name.word}`"))
    if not ways or routine in graph.entries(routine.unit):
        ways.append(_fate_in_python(graph, routine))
    return worst_of(ways)


def _fate_in_python(graph: CallGraph, routine: Routine) -> ErrorFate:
    project = graph.project
    repository = Repository.holding(project, routine.unit.path)
    is_own = partial(names_module, project, project.extension(routine.unit))
    is_ignored: list[bool] = []
    for binary in graph.binaries(routine.unit):
        for function, words in python_names(project, binary).items():
            for word in words if Routine.of(function) == routine else ():
                found = callers_of(repository, word, is_own)
                is_ignored += [False] * found.is_handed_on + [
                    isinstance(caller.tree.parent(caller.call), ast.Expr)
                    for caller in found.calls
                    if function.accepts(len(caller.call.args) + len(caller.call.keywords))
                    or any(isinstance(argument, ast.Starred) for argument in caller.call.args)
                ]
    handler = "" if is_ignored and all(is_ignored) else "Python code"
    return ErrorFate(Answer.DROPPED if any(is_ignored) else Answer.HANDLED, handler=handler)
