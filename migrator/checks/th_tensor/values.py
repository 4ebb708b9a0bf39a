"""Which expressions are pointers to TH tensors or storages."""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import TYPE_CHECKING

from migrator.checks.th_tensor.names import Call, Family, call_at, family_of, is_type
from migrator.core.fixes import Span
from migrator.program.cxx.scopes import lookup
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_name, without_parentheses
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.declarations import Declaration, Kind
from migrator.syntax.cxx.lexical import WORD, token_after
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from collections.abc import Hashable

_NULL = re.compile(r"NULL|nullptr|0L?|\(\s*(void|TH\w+)\s*\*\s*\)\s*(NULL|0)")
_MAKES_STORAGE = ("storage", "newSizeOf", "newStrideOf")


class Other(Enum):
    UNKNOWN = auto()
    NO_TENSOR = auto()
    MIXED = auto()
    """A tensor in some expansions of a macro, and something else in others."""
    PORTED = auto()
    """An at::Tensor already."""


Value = Family | Other


def is_null(unit: Unit, span: Span) -> bool:
    return bool(_NULL.fullmatch(unit.spelling(without_parentheses(unit, span))))


def as_call(unit: Unit, span: Span) -> Call | None:
    span = without_parentheses(unit, span)
    word, found = token_after(unit.view(span.start), span.start)
    call = call_at(Name(unit, word, found.start))
    return call if call is not None and call.span == span else None


def is_automatic(declaration: Declaration) -> bool:
    """Whether the variable ends with its block."""
    is_local = declaration.scope is not None and declaration.kind is Kind.VARIABLE
    return is_local and not declaration.has_specifier("static", "extern", "thread_local")


class Values:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.types = Types.of_project(project)
        self._known: dict[Hashable, Value] = {}

    def of(self, unit: Unit, span: Span) -> Value:
        key = (unit, without_parentheses(unit, span))
        if key not in self._known:
            self._known[key] = Other.UNKNOWN  # a cycle ends here
            self._known[key] = self._expression(*key)
        return self._known[key]

    def of_declaration(self, declaration: Declaration) -> Value:
        if declaration.has_specifier("auto") and declaration.value is not None:
            return self.of(declaration.unit, span_of(declaration.value))
        return of_type(self.types.of_declaration(declaration))

    def variable(self, unit: Unit, span: Span) -> Declaration | None:
        """The one declaration of the plain variable that `span` names."""
        name = as_name(unit, without_parentheses(unit, span))
        if name is None or name.access or name.arguments:
            return None
        found = lookup(self.project, name)
        return found[0] if len(found) == 1 else None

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
        uses = self.project.expansions(name.unit, macro)
        if name.word not in (macro.parameters or ()):
            return _agreed(self._free(Name(use.unit, name.word, use.offset)) for use in uses)
        index = (macro.parameters or ()).index(name.word)
        return _agreed(
            Other.NO_TENSOR if is_null(use.unit, item) else self.of(use.unit, item)
            for use in uses
            for item in (use.arguments.items[index : index + 1] if use.arguments else ())
        )

    def _free(self, name: Name) -> Value:
        """What a macro's own word means at the place where the macro is used."""
        if name not in self._known:
            self._known[name] = Other.UNKNOWN
            is_visible = name.unit.macro_at(name.offset) or lookup(self.project, name)
            self._known[name] = self._variable(name) if is_visible else Other.UNKNOWN
        return self._known[name]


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
