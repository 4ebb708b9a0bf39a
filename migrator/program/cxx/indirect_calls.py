"""What gets a tensor where no plain call names it: objects, lambdas, pointers to functions."""

import re

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.cxx.bindings import callees, entry_points
from migrator.program.cxx.linking import Linked, definitions
from migrator.program.cxx.scopes import lookup
from migrator.program.cxx.types import Types
from migrator.program.cxx.variables import Variable, call_taking, holder_of, is_on_stack, parameter
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Arguments, Name, as_grouped_name, names
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.functions import Function, calls_in, functions_in, lambda_at
from migrator.syntax.cxx.lexical import token_after, token_before
from migrator.syntax.cxx.unit import Unit

_ADDS_ITEM = ("push_back", "emplace_back")
_NO_TYPES = ("else", "do", "try", "struct", "class")


def list_around(unit: Unit, span: Span) -> Span | None:
    """The `{a, span}` that has `span` as an item."""
    items = Arguments.around(unit.view(span.start), span.start, "{")
    return items.span if items and span in items.items else None


def local_given(project: Project, unit: Unit, span: Span) -> Name | None:
    """The local `a` of `T a(span)`, `T a{span}`, `a.b = span` and `a.push_back(span)`."""
    code = unit.view(span.start)
    holder = holder_of(unit, span) if token_after(code, span.end)[0] == ";" else None
    if code[span.start] == "{" and (name := Name.ending_at(unit, span.start, span.start)):
        return name if type_before(name) else None
    if found := call_taking(unit, span):
        call = found[0]
        if type_before(call):
            return call
        if call.word in _ADDS_ITEM and call.receiver:
            holder = as_grouped_name(unit, call.receiver)
    # `out[0] = span` copies the elements.
    if holder is None or Types.of_project(project).of(unit, holder.span) == TENSOR:
        return None
    return holder if is_on_stack(project, holder) else None


def type_before(name: Name) -> Name | None:
    found = Name.ending_at(name.unit, name.offset, name.offset)
    is_keyword = found and (
        found.word in lexical.KEYWORDS_BEFORE_OPERAND or found.word in _NO_TYPES
    )
    return None if is_keyword or name.unit.macro_at(name.offset) else found


def parameters_reached(project: Project, binary: Linked, unit: Unit, span: Span) -> list[Variable]:
    """What `span` may be called in the functions that a call reaches without naming them."""
    code = unit.view(span.start)
    given = Arguments.around(code, span.start, "(")
    if not given or span not in given.items:
        return []
    call = (call_taking(unit, span) or [None])[0]
    if call is None and token_before(code, given.opening)[0] not in (")", "]"):
        return []
    named, functions = _candidates(project, binary, call) if call else (0, _stored(project, binary))
    index, count = given.items.index(span) - named, len(given.items) - named
    found = (parameter(f, index) for f in functions if index >= 0 and f.accepts(count))
    return [variable for variable in found if variable]


def _candidates(project: Project, binary: Linked, call: Name) -> tuple[int, list[Function]]:
    """With the number of leading arguments that are not passed on to them."""
    if kind := type_before(call):
        return 0, definitions(project, binary, kind.word)
    forwarders = [
        (unit, macro.body, macro.parameters or ())
        for unit, macro in project.macros(call.unit, call.word)
    ] or [
        (f.unit, f.body, tuple(map(f.unit.spelling, f.parameters.items)))
        for f in callees(project, binary, call)
    ]
    for unit, body, parameters in forwarders:
        if parameters and "..." in parameters[-1]:
            called = [f for inner in calls_in(unit, body) for f in _bodies(project, binary, inner)]
            return len(parameters) - 1, [*called, *_stored(project, binary)]
    variables = project.declarations(call.unit, call.word) if call.access else lookup(project, call)
    # The parser takes `float (*f)(Tensor) = g;` for an assignment.
    is_pointer = re.search(rf"\(\s*\*\s*{call.word}\s*\)\s*\(", call.code)
    if forwarders or not (variables or is_pointer):
        return 0, []
    lambdas = [_lambda_named(variable.name) for variable in variables]
    return 0, list(filter(None, lambdas)) or _stored(project, binary)


def _bodies(project: Project, binary: Linked, call: Name) -> list[Function]:
    return [] if call.access else definitions(project, binary, call.word)


def _lambda_named(name: Name) -> Function | None:
    """In `name = [...](...) {...}`."""
    sign, found = token_after(name.code, name.span.end)
    return lambda_at(name, lexical.skip_space(name.code, found.end)) if sign == "=" else None


@remembered
def _stored(project: Project, binary: Linked) -> list[Function]:
    """The operators, and the functions that are named without being called or bound."""

    def is_stored(word: str) -> bool:
        mentions = (n for unit in binary.files if word in unit.words for n in names(unit, word))
        return word == "operator" or any(name.arguments is None for name in mentions)

    bound = entry_points(project, binary)
    return [
        function
        for unit in binary.files
        for function in functions_in(unit)
        if "Tensor" in unit.spelling(function.parameters.span) and function not in bound
        if function.head and "migrate_thc" not in function.scopes
        if is_stored(function.name.word)
    ]
