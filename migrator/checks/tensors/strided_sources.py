"""Where a tensor that may not be contiguous comes from."""

from collections.abc import Iterator

from migrator.catalogue import layouts
from migrator.catalogue.layouts import Layouts
from migrator.checks.tensors import layout_checks, vocabulary
from migrator.checks.tensors.arguments import (
    Argument,
    arguments_of,
    computed_raw,
    first_raw_use,
    functions_given_tensors,
)
from migrator.checks.tensors.computations import Computation, uses_of_result
from migrator.checks.tensors.flow import Flow, TensorUse
from migrator.checks.tensors.passed import passed_to
from migrator.core.fixes import Note
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx import variables
from migrator.program.cxx.control_flow import body_at, precedes
from migrator.syntax.cxx.calls import Name, as_grouped_name

_IS_ONE = lazy_regex(r"\s*==\s*1\s*[,)&]")
_REORDER_FREELY = ("permute", "movedim")


@lazy_dataclass(frozen=True)
class Source:
    flow: Flow
    description: str
    origin: Note
    uses: tuple[TensorUse, ...]
    layouts: Layouts = layouts.TRANSPOSED
    """Those that it may have."""
    is_permuted_raw: bool = False
    """The tensor that was transposed is read raw, as channels-last code does."""
    argument: Argument | None = None

    @cached_property
    def has_raw_sibling(self) -> bool:
        """Another tensor is read raw as it came, and may well lie in memory in the same order."""
        others = arguments_of(self.flow, self.argument.entry) if self.argument else ()
        return any(other.raw_use or computed_raw(self.flow, other.uses) for other in others)

    @cached_property
    def is_passed_contiguous(self) -> bool:
        given = self.argument
        return given is not None and passed_to(self.flow, given.entry).are_contiguous([given])


@remembered
def strided_sources(flow: Flow) -> Iterator[Source]:
    yield from _transposed(flow)
    for operation in strided_by_themselves(flow):
        origin = operation.name.note("this result is not contiguous")
        uses = uses_of_result(flow, operation)
        yield Source(flow, f"the result of `{operation.word}`", origin, uses)
    yield from _from_python(flow)


def strided_by_themselves(flow: Flow) -> Iterator[Computation]:
    """Calls such as `nonzero` and `inverse`, whose results are not contiguous for any operand."""
    for unit in flow.binary.files:
        for call in variables.live_calls(unit, layouts.strided_operators(layouts.CONTIGUOUS)):
            is_own = not call.scopes and flow.project.own_definitions(unit, call.word)
            if vocabulary.is_torch_call(call) and not (is_own and call.access is None):
                yield Computation.of_call(call)


def _transposed(flow: Flow) -> Iterator[Source]:
    for unit in flow.binary.files:
        calls = variables.live_calls(unit, vocabulary.TRANSPOSES)
        for call in calls:
            if call.is_unqualified or not vocabulary.is_torch_call(call):
                continue
            if _undoes_another(call, calls):
                continue
            uses = uses_of_result(flow, Computation.of_call(call))
            holder = as_grouped_name(unit, call.receiver) if call.receiver else None
            later = flow.of_variable(variables.rest_of(holder, call.whole.end)) if holder else ()
            yield Source(
                flow,
                "a transposed tensor",
                call.note("transposed here"),
                uses + later if call.word.endswith("_") else uses,
                layouts.ANY_ORDER if call.word in _REORDER_FREELY else layouts.TRANSPOSED,
                is_permuted_raw=call.word == "permute" and first_raw_use(flow, later) is not None,
            )


def _undoes_another(call: Name, calls: list[Name]) -> bool:
    """The second of two like `x.transpose_(1, 2)`, or `x = x.transpose(1, 2)`."""
    unit = call.unit
    target = variables.assigned_to(unit, call.whole)
    is_reassigned = target and call.receiver and target.word == unit.spelling(call.receiver)
    body = body_at(unit, call.offset)
    if body is None or call.word == "permute" or not (call.word.endswith("_") or is_reassigned):
        return False
    earlier = [c for c in calls if body.contains(c.offset) and precedes(c, call)]
    return sum(unit.spelling(c.whole) == unit.spelling(call.whole) for c in earlier) % 2 == 1


def _from_python(flow: Flow) -> Iterator[Source]:
    for entry in functions_given_tensors(flow):
        for argument in (a for a in arguments_of(flow, entry) if not _is_vector(a)):
            yield Source(
                flow,
                f"the argument `{argument.name.word}`, which may not be contiguous",
                argument.name.note("comes from Python in any layout"),
                argument.uses,
                layouts.ANY_ORDER,
                argument=argument,
            )


def _is_vector(argument: Argument) -> bool:
    """The copy of a vector is contiguous whatever its stride."""
    ranks = (use.name for use in argument.uses if use.word in ("dim", "ndimension"))
    return any(
        _IS_ONE.match(rank.code, rank.whole.end) and layout_checks.is_in_check(rank)
        for rank in ranks
    )
