"""Code that can have worked only while comparisons gave uint8."""

from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.target import Release
from migrator.program.cxx.dtypes.kinds import BOOL_COMPARISONS, BYTE_ELEMENTS, Dtype
from migrator.program.cxx.dtypes.model import Dtypes
from migrator.program.cxx.dtypes.operations import (
    COMPARISONS,
    Operation,
    operations_in,
)
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit

_READS = frozenset({"data", "data_ptr", "accessor", "packed_accessor"})


def old_idioms(project: Project, unit: Unit) -> Iterator[tuple[Span, Release]]:
    """A comparison that is subtracted, read as bytes, or counted past 1, and when that ended."""
    dtypes = Dtypes.of_project(project, None)
    for operation in operations_in(project, unit, COMPARISONS | _READS | {"sub"}):
        suspects = _must_not_be_bool(operation)
        if any(dtypes.is_tensor(unit, s) and dtypes.of(unit, s) is Dtype.BOOL for s in suspects):
            yield operation.span, BOOL_COMPARISONS


def _must_not_be_bool(operation: Operation) -> tuple[Span, ...]:
    unit, operands = operation.unit, operation.operands
    if operation.word == "sub":
        return operands[:2]
    if operation.call and operation.word in _READS:
        is_bytes = any(unit.spelling(t) in BYTE_ELEMENTS for t in operation.call.template_spans[:1])
        return operands[:1] if is_bytes else ()
    limit = unit.spelling(operands[1]) if len(operands) == 2 else ""
    least = 1 if operation.word in ("gt", "le") else 2
    return operands[:1] if limit.isdigit() and int(limit) >= least else ()
