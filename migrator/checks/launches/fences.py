"""Work that cannot leave the default stream is fenced: that stream stands in for the current one.

A fence is as narrow as it can be. PyTorch gives a tensor's memory back to the stream that it was
made on, so no tensor that is made inside one may be used after it.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.checks.launches.contexts import pragma_before
from migrator.checks.launches.torch_headers import require_torch
from migrator.core.fixes import Change, NeedsHelper, Span, Unfixable
from migrator.core.graphs import reachable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallEdge, CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.scopes import surroundings
from migrator.program.cxx.types import Types
from migrator.rule.editing import insert_statement, is_split, unused_name, wrap
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.lexical import block_end, token_before

if TYPE_CHECKING:
    from tree_sitter import Node

_AROUND_CALL = "on_default_stream"
_TO_END_OF_BLOCK = "DefaultStreamGuard"
_BINDS_STREAM = lazy_regex(r"cudaStream_t|CUDAStream|getCurrentCUDA\w+|getCudnnHandle")
_RESIZES = ("resize_", "resize_as_", "set_")
_RETURNS_TENSORS = lazy_regex(r"\b(Tensor|Variable|\w+_list|auto)\b")
_TAKES_RESULT = lazy_regex(r"(?!const\b).*\bTensor\b[> ]*[&*].*")


class Fences:
    """Those that a binary has, and those that its fix adds."""

    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._spans: dict[Routine, list[Span]] = {}
        words = (_AROUND_CALL, _TO_END_OF_BLOCK)
        self._has_any = any(not unit.words.isdisjoint(words) for unit in graph.units)
        self._passed_up: set[Routine] = set()

    def holds(self, routine: Routine, name: Name) -> bool:
        """Whether every way to `name` leads through a fence."""

        def open_callers(other: Routine) -> Iterator[Routine]:
            return (c.caller for c in self._ways_in(other) if not self._covers(c.caller, c.name))

        return self._has_any and (
            self._covers(routine, name)
            or all(map(self._ways_in, reachable([routine], open_callers)))
        )

    def add(self, routine: Routine, name: Name, call: Span | None) -> list[Change]:
        """Around `call`, or else from `name` on; failing that, around each call of the routine."""
        if routine in self._passed_up or self.holds(routine, name):
            return []
        self._has_any = True
        try:
            require_torch(self._graph, routine, name.offset)
            if call and not is_split(routine.unit, call):
                return self._around(routine, call)
            return self._from(routine, name)
        except Unfixable:
            if not self._ways_in(routine):
                raise
        self._passed_up.add(routine)
        return [
            change
            for way in self._ways_in(routine)
            for change in self.add(way.caller, way.name, self._whole(way))
        ]

    def _covers(self, routine: Routine, name: Name) -> bool:
        return any(span.contains(name.offset) for span in self._in(routine))

    def _in(self, routine: Routine) -> list[Span]:
        if routine not in self._spans:
            self._spans[routine] = list(_written(routine))
        return self._spans[routine]

    def _ways_in(self, routine: Routine) -> list[CallEdge]:
        """Nothing, if it is also reached other than by a call."""
        graph = self._graph
        if routine in graph.entries(routine.unit) or graph.pointers_to(routine):
            return []
        calls = (call for call in graph.callers(routine) if not graph.is_device_code(call.name))
        return [call for call in calls if graph.runs_for_torch(call.caller)]

    def _whole(self, call: CallEdge) -> Span | None:
        """The call, if a lambda can make it and no stream or tensor crosses the fence."""
        callee, name = call.callee.function, call.name
        if callee is None or name.arguments is None or callee.name.word != name.word:
            return None
        is_plain = name.word not in callee.scopes and "&" not in callee.head
        if not is_plain or _first_stream(call.caller, name) or _takes_stream(call.caller):
            return None
        leaks = self._leaks(call.callee, call.callee.body)
        return None if leaks else name.whole

    def _around(self, routine: Routine, call: Span) -> list[Change]:
        unit = routine.unit
        self._in(routine).append(call)
        edits = wrap(unit, call, f"migrate_thc::{_AROUND_CALL}([&] {{ return ", "; })")
        return [*edits, NeedsHelper(unit.path, call.start, _AROUND_CALL)]

    def _from(self, routine: Routine, name: Name) -> list[Change]:
        unit, word = routine.unit, routine.name.word
        if _takes_stream(routine):
            raise Unfixable(f"`{word}` also works on a stream that it is given.")
        statement = _statement(_first_stream(routine, name) or name, name)
        if not routine.function or statement is None or routine.uses("goto"):
            raise Unfixable(f"`{word}` has no place for a guard.")
        start = statement.start_byte
        span = Span(start, (statement.parent or statement).end_byte)
        if self._leaks(routine, span):
            raise Unfixable(
                f"`{word}` goes on to make a tensor, which has to be on the current one."
            )
        self._in(routine).append(span)
        taken = sum(1 for other in self._in(routine) if other.end == span.end) - 1
        variable = unused_name("stream_guard" + "_" * taken, routine.uses)
        guard = f"const migrate_thc::{_TO_END_OF_BLOCK} {variable};"
        return [
            insert_statement(unit, start, guard),
            NeedsHelper(unit.path, start, _TO_END_OF_BLOCK),
        ]

    def _leaks(self, routine: Routine, span: Span) -> bool:
        """Whether a tensor that is made in `span` may outlive it."""
        graph, function = self._graph, routine.function
        own = [name for name in routine.names if span.contains(name.offset)]
        names = own + graph.names_below(*(callee for name in own for callee in graph.targets(name)))
        if any(name.word in _RESIZES for name in names):
            return True
        if function is not None and span.end == routine.body.end and not function.may_be_member:
            parameters = map(routine.unit.spelling, function.parameters.items)
            is_lambda = routine.name.word == "def"
            if not is_lambda and not _RETURNS_TENSORS.search(function.head):
                if not any(map(_TAKES_RESULT.fullmatch, parameters)):
                    return False
        return any(map(self._makes_tensor, names))

    def _makes_tensor(self, name: Name) -> bool:
        project = self._graph.project
        if not project.uses_torch(name.unit) or name.word.endswith("_") or name.next_member:
            return False
        is_operand = name.arguments is None and not {name.before, name.after}.isdisjoint("+-*/")
        if name.arguments is None and not is_operand:
            return False
        if name.arguments and name.scopes in (("at",), ("torch",)):
            return name.word not in ("device_of", "ceil_div")
        is_own = bool(self._graph.targets(name))
        return not is_own and Types.of_project(project).of(name.unit, name.whole) == TENSOR


def _written(routine: Routine) -> Iterator[Span]:
    for name in routine.uses(_AROUND_CALL):
        yield name.whole
    for name in routine.uses(_TO_END_OF_BLOCK):
        yield Span(name.offset, block_end(name.code, name.offset) + 1)


def _takes_stream(routine: Routine) -> bool:
    parameters = routine.function.parameters.span if routine.function else Span(0, 0)
    return bool(_BINDS_STREAM.search(routine.unit.code, *parameters))


def _first_stream(routine: Routine, before: Name) -> Name | None:
    """A stream that is kept from before the fence would still be the caller's."""
    for name in routine.names:
        if name.offset < before.offset and _BINDS_STREAM.fullmatch(name.word):
            is_kept = name.arguments is None or token_before(name.code, name.whole.start)[0] == "="
            if is_kept and name.after not in (")", ">"):
                return name
    return None


def _statement(first: Name, last: Name) -> "Node | None":
    """The innermost that holds `first`, in a block that holds `last`, if one can go before it."""
    unit = first.unit
    for node in surroundings(unit, first.offset):
        block = node.parent
        if block is None or block.type != "compound_statement" or block.end_byte <= last.offset:
            continue
        is_switch = block.parent is not None and block.parent.type == "switch_statement"
        conditions = set(unit.conditions_at(node.start_byte))
        if conditions <= set(unit.conditions_at(last.offset)) and not node.is_error:
            if not is_switch and not pragma_before(unit, node):
                return node
    return None
