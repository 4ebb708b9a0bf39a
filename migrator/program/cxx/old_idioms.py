"""Code whose names all still exist, but that can have worked only before some release."""

from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.target import Release
from migrator.program.cxx.dtypes.model import Dtypes
from migrator.program.cxx.dtypes.operations import Operation, operations_in
from migrator.program.cxx.types import Types
from migrator.program.cxx.variables import live_calls
from migrator.program.dtypes import (
    BOOL_COMPARISONS,
    BYTE_ELEMENTS,
    COMPARISONS,
    TO_SCALAR_TYPE_ONLY,
    Dtype,
)
from migrator.program.project import Project
from migrator.syntax.cxx.ctype import TYPE_PROPERTIES
from migrator.syntax.cxx.unit import Unit

ENDED_IN = (TO_SCALAR_TYPE_ONLY, BOOL_COMPARISONS)
"""Every release that `old_idioms` gives."""
_READS = frozenset({"data", "data_ptr", "accessor", "packed_accessor"})


def old_idioms(project: Project, unit: Unit) -> Iterator[tuple[Span, Release]]:
    """Each with the first release in which it cannot work."""
    if not project.uses_torch(unit):
        return
    dtypes = Dtypes.of_project(project, None)
    for call in live_calls(unit, frozenset({"toType"})):
        given = (Types.of_project(project).of(unit, span) for span in call.argument_spans[:1])
        if call.receiver and TYPE_PROPERTIES in given:
            yield call.whole, TO_SCALAR_TYPE_ONLY
    for operation in operations_in(project, unit, COMPARISONS | _READS | {"sub"}):
        suspects = _must_not_be_bool(operation)
        if any(dtypes.is_tensor(unit, s) and dtypes.of(unit, s) is Dtype.BOOL for s in suspects):
            yield operation.span, BOOL_COMPARISONS


def _must_not_be_bool(operation: Operation) -> tuple[Span, ...]:
    """What it subtracts, reads as bytes, or expects to have counted past 1."""
    unit, operands = operation.unit, operation.operands
    if operation.word == "sub":
        return operands[:2]
    if operation.call and operation.word in _READS:
        is_bytes = any(unit.spelling(t) in BYTE_ELEMENTS for t in operation.call.template_spans[:1])
        return operands[:1] if is_bytes else ()
    limit = unit.spelling(operands[1]) if len(operands) == 2 else ""
    least = 1 if operation.word in ("gt", "le") else 2
    return operands[:1] if limit.isdigit() and int(limit) >= least else ()
