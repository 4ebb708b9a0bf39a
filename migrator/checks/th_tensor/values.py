"""Which expressions are pointers to TH tensors or storages."""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto

from migrator.checks.th_tensor.names import Family, THCall, call_at, family_of, is_type
from migrator.core.fixes import Span
from migrator.core.memo import remembered_in_cycles
from migrator.program.cxx.scopes import lookup, macro_arguments
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_name, is_null_pointer, without_parentheses
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.declarations import Declaration
from migrator.syntax.cxx.lexical import WORD, token_after
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_MAKES_STORAGE = ("storage", "newSizeOf", "newStrideOf")


class Other(Enum):
    UNKNOWN = auto()
    NO_TENSOR = auto()
    MIXED = auto()
    """A tensor in some expansions of a macro, and something else in others."""
    PORTED = auto()
    """An at::Tensor already."""


Value = Family | Other


def as_call(unit: Unit, span: Span) -> THCall | None:
    span = without_parentheses(unit, span)
    word, found = token_after(unit.view(span.start), span.start)
    call = call_at(Name(unit, word, found.start))
    return call if call is not None and call.span == span else None


class THValues:
    def __init__(self, project: Project) -> None:
        self.project, self.memo = project, project.memo
        self.types = Types.of_project(project)

    def of(self, unit: Unit, span: Span) -> Value:
        return self._expression(unit, without_parentheses(unit, span))

    def of_declaration(self, declaration: Declaration) -> Value:
        if declaration.has_specifier("auto") and declaration.value is not None:
            return self.of(declaration.unit, span_of(declaration.value))
        return of_type(self.types.of_declaration(declaration))

    @remembered_in_cycles(Other.UNKNOWN)
    def _expression(self, unit: Unit, span: Span) -> Value:
        if span.start >= span.end:
            return Other.UNKNOWN
        if call := as_call(unit, span):
            family = call.family
            if call.function in _MAKES_STORAGE:
                return _storage(family) if call.function == "storage" else _storage(Family("Long"))
            if call.function.startswith("new"):
                return family
        name = as_name(unit, span)
        if name is not None and name.arguments is None:
            if name.access is None:
                return self._variable(name)
            owner = name.receiver and name.word == "storage" and self.of(unit, name.receiver)
            if isinstance(owner, Family):
                return _storage(owner)
        return of_type(self.types.of(unit, span))

    def _variable(self, name: Name) -> Value:
        if declarations := lookup(self.project, name):
            return _agreed(map(self.of_declaration, declarations))
        macro = name.unit.macro_at(name.offset)
        if macro is None:
            return of_type(self.types.of(name.unit, name.span))
        if not name.is_macro_parameter:
            uses = self.project.expansions(name.unit, macro)
            return _agreed(self._free(Name(use.unit, name.word, use.offset)) for use in uses)
        return _agreed(
            Other.NO_TENSOR if is_null_pointer(*given) else self.of(*given)
            for given in macro_arguments(self.project, name)
        )

    @remembered_in_cycles(Other.UNKNOWN)
    def _free(self, name: Name) -> Value:
        """What a macro's own word means at the place where the macro is used."""
        is_visible = name.unit.macro_at(name.offset) or lookup(self.project, name)
        return self._variable(name) if is_visible else Other.UNKNOWN


def of_type(found: CType | None) -> Value:
    if found is None:
        return Other.UNKNOWN
    word = WORD.findall(found.name)[-1:]
    family = family_of(word[0]) if word and is_type(word[0]) else None
    if family is not None and found.pointers == 1:
        return family
    if found == ctype.TENSOR:
        return Other.PORTED
    return Other.UNKNOWN if found.is_opaque else Other.NO_TENSOR


def _storage(family: Family) -> Family:
    return replace(family, is_storage=True)


def _agreed(values: Iterable[Value]) -> Value:
    distinct = set(values) - {Other.UNKNOWN}
    families = [value for value in distinct if isinstance(value, Family)]
    if len(distinct) < 2:
        return next(iter(distinct), Other.UNKNOWN)
    if not families:
        return Other.UNKNOWN
    if distinct & {Other.NO_TENSOR, Other.MIXED} or len({f.is_storage for f in families}) > 1:
        return Other.MIXED
    return Family(
        "", is_storage=families[0].is_storage, varies=len(families) > 1 or families[0].varies
    )
