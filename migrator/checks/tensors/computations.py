"""What is computed from a tensor, and where a result goes once it leaves its function."""

from collections.abc import Iterator

from migrator.checks.tensors import vocabulary
from migrator.checks.tensors.flow import ELSEWHERE, Flow, TensorUse
from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered, remembered_in_cycles
from migrator.program.cxx import variables
from migrator.program.cxx.dtypes.operations import FILL_FIRST, operation_on
from migrator.program.cxx.types import Types
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import token_before
from migrator.syntax.cxx.unit import Unit

_ELEMENTWISE_WITH = {"max": 2, "min": 2, "where": 3}
"""With other operands than so many tensors, these are other operators."""


@lazy_dataclass(frozen=True)
class Computation:
    """An operation that gives a new tensor, from which the flow can go on."""

    word: str
    """ATen's name for it, also where it is written as a C++ operator."""
    name: Name
    """The function or method; for a C++ operator, the last name of an operand."""
    span: Span
    is_reversed: bool = False
    """`1 - x`, `1 / x` and `1 % x` write into an `empty_like(x)`."""

    @classmethod
    def of_call(cls, call: Name) -> "Computation":
        return cls(call.word, call, call.whole)

    @property
    def is_call(self) -> bool:
        return self.word == self.name.word and self.span == self.name.whole


def computation_on(flow: Flow, use: TensorUse) -> Computation | None:
    """The call of PyTorch's, or the C++ operator, that has the tensor as an operand."""
    name = use.name
    if use.index == ELSEWHERE:
        found = operation_on(flow.project, name.unit, use.span)
        if found is None or found.call or found.written:
            return None
        is_reversed = found.word in FILL_FIRST and _is_number(flow, name.unit, found.operands[0])
        return Computation(found.word, name, found.span, is_reversed)
    if name.arguments is None or not vocabulary.is_torch_call(name):
        return None
    if use.word in vocabulary.LIKES | vocabulary.CONVERSIONS and not use.is_subject:
        return None
    if count := _ELEMENTWISE_WITH.get(use.word):
        items, types = name.argument_spans, Types.of_project(flow.project)
        if len(items) + (name.access is not None) != count:
            return None
        if count == 2 and use.is_subject and types.of(name.unit, items[-1]) != TENSOR:
            return None
    return Computation.of_call(name)


def _is_number(flow: Flow, unit: Unit, span: Span) -> bool:
    found = Types.of_project(flow.project).of(unit, span)
    return found is not None and (found.is_integer or found.is_floating)


@remembered_in_cycles(())
def uses_of_result(flow: Flow, operation: Computation) -> tuple[TensorUse, ...]:
    """Also in the callers of a function that returns it, and wherever a member holds it."""
    uses = flow.of_result(operation.name, operation.span)
    onward: list[Name] = []
    function = function_at(operation.name.unit, operation.name.offset)
    for use in (use for use in uses if use.keeps_layout):
        if function and use.is_returned and not use.chain:
            calls = flow.project.uses(flow.binary.files, function.name.word)
            onward += [call for call in calls if function_at(call.unit, call.offset)]
        elif holder := holder_given(flow, use):
            onward += mentions_of_holder(flow, holder.word)
    further = (uses_of_result(flow, Computation.of_call(name)) for name in dict.fromkeys(onward))
    return tuple(dict.fromkeys((*uses, *(use for found in further for use in found))))


def holder_given(flow: Flow, use: TensorUse) -> Name | None:
    """The member or the global that is assigned the tensor."""
    if use.index != ELSEWHERE or use.name.code[use.span.end : use.span.end + 1] != ";":
        return None
    holder = variables.holder_of(use.name.unit, use.span)
    if holder is None or variables.is_on_stack(flow.project, holder):
        return None
    sign = token_before(holder.code, use.span.start)[1]
    return Name.ending_at(holder.unit, sign.start, holder.offset) or holder


@remembered
def mentions_of_holder(flow: Flow, word: str) -> Iterator[Name]:
    """By its name alone."""
    for name in flow.project.uses(flow.binary.files, word):
        if name.access or not variables.is_on_stack(flow.project, name):
            yield name
