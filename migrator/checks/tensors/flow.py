"""Follows a tensor forward: through views, variables, macros and the project's own functions."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Flag, auto
from functools import reduce
from operator import or_

from migrator.checks.tensors import layout_checks, vocabulary
from migrator.checks.tensors.layout_checks import always_holds
from migrator.core.fixes import Note, Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered, remembered_in_cycles
from migrator.program.cxx import indirect_calls, variables
from migrator.program.cxx.control_flow import body_at, is_in_return, precedes, statement_end
from migrator.program.cxx.linking import Linked, binaries
from migrator.program.cxx.variables import Variable
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, with_parentheses
from migrator.syntax.cxx.lexical import token_after, token_before
from migrator.syntax.cxx.unit import Unit

RECEIVER = -1
ELSEWHERE = -2
_FREE_VIEWS = vocabulary.RESHAPES | vocabulary.RESTRIDES | vocabulary.SLICES | vocabulary.SPLITS
_FREE_VIEWS |= {"move", "forward", "get"}


class Via(Flag):
    """What has happened to the tensor on the way to a use."""

    NOTHING = 0
    CHECKED = auto()
    COPIED = auto()
    """By `.contiguous()`."""
    REBOUND = auto()
    """By `x = x.contiguous()`, though perhaps not on every path."""
    GUARDED = auto()
    """By the helper that also writes the copy back."""
    RESTRIDED = auto()
    CONVERTED = auto()
    REPLACED = auto()
    """The variable may hold another tensor by now."""
    ACCESSED = auto()
    """Through an accessor."""


@lazy_dataclass(frozen=True)
class TensorUse:
    name: Name
    """The method or PyTorch function that gets the tensor, or else the last name that held it."""
    index: int
    """The argument's, RECEIVER, or ELSEWHERE: in an operator, a `return`, a list and so on."""
    span: Span
    via: Via = Via.NOTHING
    chain: tuple[Note, ...] = ()

    @property
    def word(self) -> str:
        return "" if self.index == ELSEWHERE else self.name.word

    @property
    def is_subject(self) -> bool:
        """The `x` of both `x.f()` and `at::f(x)`."""
        return self.index == RECEIVER or (self.index == 0 and self.name.access is None)

    @property
    def keeps_layout(self) -> bool:
        return not self.via & ~(Via.CONVERTED | Via.ACCESSED)

    @property
    def is_raw(self) -> bool:
        is_of_accessor = self.name.word == "data" and Via.ACCESSED in self.via
        return self.index == RECEIVER and (is_of_accessor or vocabulary.gives_pointer(self.name))

    @property
    def is_returned(self) -> bool:
        """Alone, or in a list or a tuple."""
        unit, code = self.name.unit, self.name.code
        is_alone = token_before(code, self.span.start)[0] in ("return", "{", "(", ",")
        is_alone &= token_after(code, self.span.end)[0] in (";", "}", ")", ",")
        if self.index == ELSEWHERE:
            return is_alone and is_in_return(unit, self.span.start)
        return self.index >= 0 and self.word in vocabulary.COLLECTS

    def after(self, via: Via) -> "TensorUse":
        if via is Via.NOTHING:
            return self
        return TensorUse(self.name, self.index, self.span, self.via | via, self.chain)

    def notes(self, message: str) -> tuple[Note, ...]:
        return (*self.chain, self.name.note(message))


@dataclass(frozen=True)
class Trace:
    uses: tuple[TensorUse, ...] = ()
    leaves: Via = Via.NOTHING
    """What holds afterwards for the variable that was followed."""


def flows(project: Project, unit: Unit) -> list["Flow"]:
    """One for each binary that holds the file."""
    if not project.uses_torch(unit):
        return []
    found = binaries(project, unit) or [Linked((unit,), tuple(project.closure(unit)))]
    return [Flow.of(project, binary) for binary in found]


class Flow:
    def __init__(self, project: Project, binary: Linked) -> None:
        self.project, self.memo = project, project.memo
        self.binary = binary

    @staticmethod
    @remembered
    def of(project: Project, binary: Linked) -> "Flow":
        return Flow(project, binary)

    def of_result(self, call: Name, span: Span | None = None) -> tuple[TensorUse, ...]:
        """The uses of what `call` gives; `span` if that is a larger expression."""
        return self._expression(call, span or call.whole, None).uses

    def of_variable(self, variable: Variable | None) -> tuple[TensorUse, ...]:
        return self._trace(variable).uses if variable else ()

    @remembered_in_cycles(Trace())
    def _trace(self, variable: Variable) -> Trace:
        captured = dict(variables.captures(self.project, variable))
        marks: list[tuple[Name, Span, Via]] = []
        uses: dict[tuple[Name, int, Via], TensorUse] = {}
        leaves = Via.NOTHING
        for name in sorted([*variable.uses, *captured], key=lambda name: name.offset):
            if name in captured:
                trace = self._entered(name, captured[name])
            else:
                trace = self._occurrence(name)
            via = Via.NOTHING
            for marked, reach, mark in marks:
                if reach.contains(name.offset) and precedes(marked, name):
                    via |= mark if always_holds(marked, name) else mark & Via.RESTRIDED
            for use in (use.after(via) for use in trace.uses):
                uses.setdefault((use.name, use.index, use.via), use)
            if trace.leaves:
                marks.append((name, _reach(name, trace.leaves), trace.leaves))
                if not variables.is_declared(name):
                    leaves |= trace.leaves if always_holds(name) else trace.leaves & Via.RESTRIDED
        return Trace(tuple(uses.values()), leaves)

    def _occurrence(self, name: Name) -> Trace:
        if variables.is_declared(name):
            return Trace(leaves=Via.REPLACED)
        token, sign = token_after(name.code, name.span.end)
        if token != "=":
            return self._expression(name, name.span, name.word)
        is_derived = token_after(name.code, sign.end)[0] == name.word
        return Trace(
            (TensorUse(name, ELSEWHERE, name.span),), Via.NOTHING if is_derived else Via.REPLACED
        )

    def _expression(self, name: Name, span: Span, holder: str | None) -> Trace:
        """Follow the value at `span`, which is the variable `holder`, if it is any."""
        code, via, leaves = name.code, Via.NOTHING, Via.NOTHING
        uses = []
        while True:
            span = with_parentheses(name.unit, span)
            if (end := lexical.after_subscripts(code, span.end)) != span.end:
                span = Span(span.start, end)
                continue
            method = name.member_after(span.end)
            if method is None:
                wider = variables.with_conditional(name.unit, _dereferenced(code, span))
                if wider == span:
                    break
                span = wider
                continue
            if method.arguments is None:
                # Any field of an object that holds the tensor may be that tensor.
                uses.append(TensorUse(name, ELSEWHERE, span, via))
                if method.word == "data" and not _is_handed_on(name):
                    uses.append(TensorUse(method, RECEIVER, span, via))
                span = Span(span.start, method.span.end)
                continue
            uses.append(TensorUse(method, RECEIVER, span, via))
            span = Span(span.start, method.arguments.closing + 1)
            leaves |= _effect(method) if not via else Via.NOTHING
            step = _step(method)
            if step is None:
                is_rebound = holder and _target(name, span) == holder
                return _without_numbers(uses, leaves | Via.REPLACED if is_rebound else leaves)
            via |= step
        if holder and _target(name, span) == holder:
            rebound = Via.REBOUND if via & Via.COPIED else Via.NOTHING
            return _without_numbers(uses, leaves | rebound | (via & ~Via.COPIED))
        onward = self._destination(name, span)
        uses += [use.after(via) for use in onward.uses]
        return _without_numbers(uses, leaves if via else leaves | onward.leaves)

    def _destination(self, name: Name, span: Span) -> Trace:
        unit = name.unit
        elsewhere = TensorUse(name, ELSEWHERE, span)
        if target := variables.assigned_to(unit, span):
            uses = self.of_variable(variables.rest_of(target, span.end))
            # A variable that was declared elsewhere may be a member, or be read by a loop's top.
            return Trace(uses if variables.is_declared(target) else (*uses, elsewhere))
        if parts := variables.unpacked_into(unit, span):
            return Trace((elsewhere, *(use for part in parts for use in self.of_variable(part))))
        if variables.is_discarded(unit, span):
            return Trace()
        if item := variables.loop_variable(unit, span):
            return self._entered(name, item, f"`{item.word}` is one of them")
        before, sign = token_before(name.code, span.start)
        if before == "&":
            return Trace((elsewhere, *self._destination(name, Span(sign.start, span.end)).uses))
        found = variables.call_taking(unit, span)
        if found and token_before(found[0].code, found[0].offset)[0] == vocabulary.GUARD:
            return Trace(leaves=Via.GUARDED)
        direct = self._argument(*found, span) if found else Trace((elsewhere,))
        if items := indirect_calls.list_around(unit, span):
            listed = self._destination(name, items)
            return Trace((*direct.uses, *listed.uses), listed.leaves & Via.CHECKED)
        return Trace((*direct.uses, *self._indirect(name, span)), direct.leaves)

    def _indirect(self, name: Name, span: Span) -> Iterator[TensorUse]:
        """Through a local object, or a call that does not name its function."""
        if local := indirect_calls.local_given(self.project, name.unit, span):
            yield from self.of_variable(variables.rest_of(local, span.end))
        for variable in indirect_calls.parameters_reached(
            self.project, self.binary, name.unit, span
        ):
            yield from self._entered(name, variable, f"may be passed on as `{variable.word}`").uses

    def _argument(self, call: Name, index: int, span: Span) -> Trace:
        if call.word == "tie" and call.after == "=":
            return Trace((TensorUse(call, index, span),), Via.REPLACED)
        if call.scopes == ("migrate_thc",) and call.word in vocabulary.HONOUR_STRIDES:
            is_written = index == 0 and call.word != "get_element"
            if call.word == "copy_elements" and not is_written:
                return Trace((TensorUse(call, index, span, Via.COPIED),))
            return Trace((TensorUse(call, index, span),) if is_written else ())
        if call.scopes == ("migrate_thc",) and call.word == "whole_storage":
            return Trace(self.of_result(call))
        if call.scopes == ("migrate_thc",) and call.word == vocabulary.CONVERTED:
            return Trace(tuple(self._result(call, Via.CONVERTED)) if index == 0 else ())
        behind = variables.parameters_behind(self.project, self.binary, call, index)
        if not behind or call.word.startswith("AT_DISPATCH"):
            uses = [TensorUse(call, index, span)]
            if call.word == vocabulary.TENSOR_INFO:
                uses += self._result(call, Via.ACCESSED)
            if uses[0].is_subject and call.word in _FREE_VIEWS:
                uses += self._result(call, _step(call) or Via.NOTHING)
            is_check = layout_checks.names_a_check(call)
            return Trace(tuple(uses), Via.CHECKED if is_check else Via.NOTHING)
        traces = [self._entered(call, variable) for variable in behind]
        leaves = reduce(or_, (trace.leaves for trace in traces))
        uses = [use for trace in traces for use in trace.uses]
        returned = (u for u in uses if len(u.chain) == 1 and u.index == ELSEWHERE and u.is_returned)
        for via in dict.fromkeys(use.via for use in returned):
            uses += self._result(call, via)
        return Trace(tuple(uses), leaves)

    def _result(self, call: Name, via: Via) -> list[TensorUse]:
        return [use.after(via) for use in self.of_result(call)]

    def _entered(self, call: Name, variable: Variable, message: str = "") -> Trace:
        trace = self._trace(variable)
        step = call.note(message or f"passed to `{call.word}`")
        uses = tuple(
            TensorUse(u.name, u.index, u.span, u.via, (step, *u.chain)) for u in trace.uses
        )
        return Trace(uses, trace.leaves if "&" in variable.declared else trace.leaves & Via.CHECKED)


def _without_numbers(uses: list[TensorUse], leaves: Via) -> Trace:
    """What an accessor gives is a number, and of no interest, unless it is a pointer."""
    return Trace(tuple(use for use in uses if Via.ACCESSED not in use.via or use.is_raw), leaves)


def _is_handed_on(info: Name) -> bool:
    """A `TensorInfo` that its function passes to another, as to `IndexToOffset` for an offset."""
    body = body_at(info.unit, info.offset)
    uses = Variable(info.unit, info.word, body).uses if body else []
    return any(variables.call_taking(use.unit, use.span) for use in uses)


def _dereferenced(code: str, span: Span) -> Span:
    """`*x`, of an optional or a pointer."""
    token, star = token_before(code, span.start)
    is_unary = token == "*" and not lexical.follows_operand(code, star.start)
    follows_number = token_before(code, star.start)[0].startswith(tuple("0123456789."))
    return Span(star.start, span.end) if is_unary and not follows_number else span


def _reach(name: Name, mark: Via) -> Span:
    start = name.offset if mark is Via.CHECKED else statement_end(name)
    end = lexical.block_end(name.code, name.offset)
    return Span(start, end if variables.is_declared(name) else len(name.code))


def _target(name: Name, span: Span) -> str:
    target = variables.assigned_to(name.unit, span)
    return target.word if target and not variables.is_declared(target) else ""


def _effect(method: Name) -> Via:
    """What calling the method does to the variable itself."""
    if layout_checks.is_enforced(method):
        return Via.CHECKED
    return Via.RESTRIDED if method.word in vocabulary.RESTRIDES_IN_PLACE else Via.NOTHING


def _step(method: Name) -> Via | None:
    """How the method's result relates to the tensor; None if it never shares its memory."""
    word = method.word
    items = method.argument_spans if method.access else method.argument_spans[1:]
    if word == "contiguous":
        return Via.COPIED
    if word in vocabulary.CONVERSIONS:
        return Via.CONVERTED
    if word in vocabulary.ACCESSORS:
        return Via.ACCESSED
    if word in vocabulary.SLICES:
        is_outermost = bool(items) and method.unit.spelling(items[0]) == "0"
        return Via.NOTHING if is_outermost else Via.RESTRIDED
    if word in vocabulary.SPLITS:
        dimension = items[word != "unbind" :]
        is_outermost = not dimension or method.unit.spelling(dimension[0]) == "0"
        return Via.NOTHING if is_outermost else Via.RESTRIDED
    if word in vocabulary.RESTRIDES or word in vocabulary.RESTRIDES_IN_PLACE:
        return Via.RESTRIDED
    is_same = word in vocabulary.RESHAPES or word in vocabulary.UNWRAPS or word.endswith("_")
    is_tensor = word == "data" and not vocabulary.gives_pointer(method)
    return Via.NOTHING if is_same or is_tensor else None
