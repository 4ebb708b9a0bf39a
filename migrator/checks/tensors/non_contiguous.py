"""A tensor from Python that reaches a raw pointer in whatever layout it came."""

from collections.abc import Iterator, Sequence

from migrator.checks.tensors import reliance
from migrator.checks.tensors.arguments import Argument, arguments_of, functions_given_tensors
from migrator.checks.tensors.flow import Flow, flows
from migrator.checks.tensors.orders import other_orders
from migrator.checks.tensors.passed import passed_to
from migrator.core.fixes import Fix, Match, Note, Span, Unfixable
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.rule.site import File
from migrator.syntax.cxx.functions import Function

_RISK = (
    "If a caller passes a slice, a transposed or channels-last tensor, or the gradient of `sum()`, "
    "the wrong elements are used, with no error."
)
_REFUSED = "The call throws for a transposed or channels-last tensor."
_BY_HAND = "Check the layout that the code needs, or make the tensor contiguous in the caller."


@lazy_dataclass(frozen=True)
class _ReasonNotToCopy:
    reason: str
    notes: tuple[Note, ...] = ()
    is_alone: bool = False
    """The other arguments can be made contiguous all the same."""


@lazy_dataclass
class _Parameter:
    versions: list[Argument]
    """One for each binary that binds its function."""

    @cached_property
    def fault(self) -> reliance.Fault | None:
        return next(filter(None, map(_fault_of, self.versions)), None)

    @cached_property
    def is_involved(self) -> bool:
        return self.fault is not None or any(map(reliance.may_follow_others, self.versions))

    @cached_property
    def is_written(self) -> bool:
        loses_writes = self.fault is not None and self.fault.loses_writes
        return loses_writes or not all(argument.is_only_read for argument in self.versions)

    @cached_property
    def obstacle(self) -> _ReasonNotToCopy | None:
        for argument in self.versions:
            word = argument.name.word
            if found := next(other_orders(argument.uses), None):
                return _ReasonNotToCopy(
                    f"The code may count on another layout for `{word}`.", (found,)
                )
            if not self.is_involved:
                continue
            if choice := passed_to(argument.flow, argument.entry).choice_for(argument):
                reason = f"A caller may mean `{word}` to be read in another order."
                return _ReasonNotToCopy(reason, (choice.note,), choice.is_alone)
            if found := reliance.kept_at(argument):
                return _ReasonNotToCopy(f"A copy of `{word}` would not last long enough.", (found,))
        return None


def _fault_of(argument: Argument) -> reliance.Fault | None:
    if fault := reliance.fault_of(argument):
        return fault
    if (check := reliance.refusal_of(argument)) is None:
        return None
    flow, entry = argument.flow, argument.entry
    checked = [other for other in arguments_of(flow, entry) if reliance.refusal_of(other)]
    if not passed_to(flow, entry).inherits_layout(argument, checked):
        return None
    said = "must be contiguous, and its caller's copy of another tensor need no longer be"
    return reliance.Fault(f"`{argument.name.word}` {said}", check, is_refusal=True)


def non_contiguous(file: File) -> Iterator[Match]:
    by_entry: dict[int, dict[int, list[Argument]]] = {}
    for flow in flows(file.project, file.unit):
        for entry in functions_given_tensors(flow):
            for argument in arguments_of(flow, entry) if entry.unit is file.unit else ():
                by_index = by_entry.setdefault(entry.body.start, {})
                by_index.setdefault(argument.index, []).append(argument)
    for by_index in by_entry.values():
        yield from _matches([_Parameter(versions) for versions in by_index.values()])


@remembered
def made_contiguous(flow: Flow, entry: Function) -> set[Span]:
    """The names of the function's parameters that this rule has a fix for."""
    parameters = [_Parameter([argument]) for argument in arguments_of(flow, entry)]
    return {match.span for match in _matches(parameters) if match.fix}


def _matches(parameters: Sequence[_Parameter]) -> Iterator[Match]:
    faulty = [parameter for parameter in parameters if parameter.fault]
    if all(
        passed_to(argument.flow, argument.entry).are_contiguous([argument])
        for parameter in faulty
        for argument in parameter.versions
    ):
        return
    # Tensors whose layouts agree today must agree afterwards, so they are copied together.
    shared = next((p.obstacle for p in parameters if p.obstacle and not p.obstacle.is_alone), None)
    free = [p for p in parameters if p.is_involved and not p.obstacle]
    fix: Fix | None = None
    if shared is None and any(parameter.fault for parameter in free):
        inputs = [p.versions[0] for p in free if not p.is_written]
        from migrator.checks.tensors.contiguous_fix import contiguous_fix

        try:
            fix = contiguous_fix(inputs, [p.versions[0] for p in free if p.is_written])
        except Unfixable as reason:
            shared = _ReasonNotToCopy(str(reason))
    for parameter in faulty:
        yield from _match(parameter, fix, parameter.obstacle or shared)


def _match(
    parameter: _Parameter, fix: Fix | None, obstacle: _ReasonNotToCopy | None
) -> Iterator[Match]:
    name, fault = parameter.versions[0].name, parameter.fault
    if fault is None:
        return
    notes = fault.use.notes("refused here" if fault.is_refusal else "the pointer is taken here")
    risk = _REFUSED if fault.is_refusal else _RISK
    if obstacle:
        fix, cure, notes = None, f"{obstacle.reason} {_BY_HAND}", notes + obstacle.notes
    elif parameter.is_written:
        cure = "It may be written, so work on a contiguous copy, and copy that back."
    else:
        cure = f"Use `{name.word}.contiguous()`, kept in a variable."
    yield Match(name.unit.path, name.span, fault.message, fix, f"{risk} {cure}", notes)
