"""What the uses of a tensor say of its dtype: with any other, they would have thrown."""

from collections.abc import Iterable
from itertools import takewhile

from migrator.core.fixes import Span
from migrator.core.memo import remembered_in_cycles
from migrator.core.regex import lazy_regex
from migrator.program import dtypes
from migrator.program.cxx import aten, scopes, variables
from migrator.program.cxx.control_flow import branches_around
from migrator.program.cxx.dtypes import definitions
from migrator.program.cxx.dtypes.operations import Operation, operation_on
from migrator.program.cxx.linking import binaries
from migrator.program.cxx.types import Types
from migrator.program.dtypes import FLOATING_ONLY, KEEP_DTYPE, Dtype
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, assignee, callee_around, with_parentheses
from migrator.syntax.cxx.unit import Unit

_TYPED_ACCESS = lazy_regex(r"data|\w*data_ptr|\w*accessor\d*")
_INDEX_POSITIONS = {
    "take": 1,
    "select": 1,
    "put": 1,
    "embedding": 1,
    "bincount": 0,
} | dict.fromkeys(
    ("index_select", "gather", "scatter", "scatter_add", "index_add", "index_fill", "index_copy"), 2
)
_NAME_THE_DTYPE = ("type", "scalar_type", "scalarType", "dtype", "options")
_TESTS_DTYPE = lazy_regex(r"(?i)type|is_?(floating|integral)")
_GRADIENT = lazy_regex(
    r"(?i)grad(?!e|.*(ind|idx|ids?\b|count|num|mask))\w*|(top|bottom)_(grad|diff)"
)
_CHECK = lazy_regex(r"\w*(CHECK|ASSERT|assert)\w*")


@remembered_in_cycles(None)
def demanded(project: Project, unit: Unit, span: Span) -> Dtype | None:
    """For the value of the expression at `span`, wherever it goes."""
    span = with_parentheses(unit, span)
    if operation := operation_on(project, unit, span):
        return _by_operation(project, operation, operation.operands.index(span))
    is_whole = lexical.token_after(unit.view(span.start), span.end)[0] in (";", ",")
    if is_whole and (holder := assignee(unit, span)):
        return _by_holder(project, holder)
    if passed := variables.call_taking(unit, span):
        return _by_callee(project, *passed)
    return None


def demanded_of_variable(project: Project, name: Name) -> Dtype | None:
    """By any use that sees the same value as this one."""
    declaration, seen = (
        definitions.declaration_of(project, name),
        definitions.reaching(project, name),
    )
    uses = definitions.uses_of(project, declaration) if declaration else []
    same = (use for use in uses if definitions.reaching(project, use) == seen)
    return _by_any(project, same) or _by_name(name)


def _by_holder(project: Project, holder: Name) -> Dtype | None:
    declaration = definitions.declaration_of(project, holder)
    uses = definitions.uses_of(project, declaration) if declaration else []
    reached = (u for u in uses if [d.name for d in definitions.reaching(project, u)] == [holder])
    return _by_any(project, reached) or _by_name(holder)


def _by_name(variable: Name) -> Dtype | None:
    """Only floats have gradients."""
    return Dtype.FLOATING if _GRADIENT.fullmatch(variable.word) else None


def _by_any(project: Project, uses: Iterable[Name]) -> Dtype | None:
    found = ((use, demanded(project, use.unit, use.whole)) for use in uses if not use.arguments)
    return dtypes.agreed(dtype for use, dtype in found if dtype and not _is_for_some_dtypes(use))


def _is_for_some_dtypes(use: Name) -> bool:
    in_switch = scopes.innermost(use.unit, use.offset, "case_statement")
    return bool(in_switch) or any(_TESTS_DTYPE.search(test) for test, _ in branches_around(use))


def _by_callee(project: Project, call: Name, index: int) -> Dtype | None:
    return dtypes.agreed(
        _by_any(project, takewhile(lambda use: use.after != "=", variable.uses))
        for binary in binaries(project, call.unit)
        for variable in variables.parameters_behind(project, binary, call, index)
    )


def _by_operation(project: Project, operation: Operation, position: int) -> Dtype | None:
    unit, word, call = operation.unit, operation.word, operation.call
    if call and call.template_spans and _TYPED_ACCESS.fullmatch(word):
        return _of_element(project, call)
    if _INDEX_POSITIONS.get(word) == position:
        return Dtype.INTEGRAL
    if word in FLOATING_ONLY and position == 0:
        return Dtype.FLOATING
    if position == 0 and word in _NAME_THE_DTYPE:
        return _by_naming(project, unit, operation.span)
    if position == 0 and word in ("zeros_like", "ones_like", "empty_like"):
        return demanded(project, unit, operation.span) if len(operation.operands) == 1 else None
    return demanded(project, unit, operation.span) if position == 0 and word in KEEP_DTYPE else None


def _by_naming(project: Project, unit: Unit, span: Span) -> Dtype | None:
    """For `x.type()` and its kin."""
    operation, around = operation_on(project, unit, span), callee_around(unit, span.start)
    if operation and operation.word == "scalarType":
        return _by_naming(project, unit, operation.span)
    if operation and operation.word in aten.FACTORIES:
        return demanded(project, unit, operation.span)
    if around and around.argument_spans[:1] == [span]:
        return _dispatched(around.word)
    if operation and operation.word == "eq" and around and _CHECK.fullmatch(around.word):
        if around.argument_spans[0] == operation.span:
            return dtypes.of_constant(unit.spelling(operation.operands[1]))
    return None


def _of_element(project: Project, access: Name) -> Dtype | None:
    unit, element = access.unit, access.template_spans[0]
    if unit.spelling(element) == "bool":
        return Dtype.BOOL
    if unit.spelling(element) == "scalar_t":
        for opening in lexical.brackets_around(access.code, access.offset):
            around = callee_around(unit, opening + 1)
            if around and around.word.startswith("AT_DISPATCH"):
                return _dispatched(around.word)
    return dtypes.of_number(Types.of_project(project).spelled(unit, element))


def _dispatched(macro: str) -> Dtype | None:
    if macro in ("AT_DISPATCH_FLOATING_TYPES", "AT_DISPATCH_FLOATING_TYPES_AND_HALF"):
        return Dtype.FLOATING
    return (
        Dtype.INTEGRAL
        if macro in ("AT_DISPATCH_INTEGRAL_TYPES", "AT_DISPATCH_INDEX_TYPES")
        else None
    )
