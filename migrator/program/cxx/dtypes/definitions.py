"""The values that a variable, a member or a function's result may have at a place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.cxx import scopes
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.statements import is_sole_body
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Arguments, Name, as_name, assignee, enclosing_call
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")


class Definition(NamedTuple):
    """A place that gives a variable its value."""

    name: Name
    value: Span | None
    """None where it is not written there."""
    element: int | None = None
    """The part of the value, if `std::tie` takes it apart."""

    @property
    def end(self) -> int:
        return (self.value or self.name.span).end


@remembered
def declaration_of(project: Project, name: Name) -> Declaration | None:
    if name.access is None:
        found = [own] if (own := declaration_at(name)) else scopes.lookup(project, name)
    else:
        owner = Types.of_project(project).of_receiver(name)
        word = owner.name.rpartition("::")[2] if owner else ""
        found = scopes.members(project, name.unit, word, name.word)
    return found[0] if len(found) == 1 else None


@remembered
def uses_of(project: Project, declaration: Declaration) -> list[Name]:
    word, unit = declaration.name.word, declaration.unit
    if declaration.is_automatic:
        found = declaration.uses
    else:
        found = project.uses([u for u in project.neighbours(unit) if word in u.words], word)
    others = (use for use in found if use is not declaration.name and use.unit.is_live(use.offset))
    return [use for use in others if declaration_of(project, use) is declaration]


@remembered
def reaching(project: Project, use: Name) -> list[Definition]:
    """The definitions whose value `use` may see. None of them, if the variable is unknown."""
    declaration = declaration_of(project, use)
    if declaration is None:
        return []
    found = _definitions(project, declaration)
    if not declaration.is_automatic or _runs_later(use, declaration):
        return found
    if any(_has_alias(d.name) or _runs_later(d.name, declaration) for d in found):
        return found
    before = [definition for definition in found if definition.end <= use.offset]
    sure = [i for i, d in enumerate(before) if d.name is declaration.name or _dominates(d, use)]
    before = before[sure[-1] :] if sure else before
    start = before[0].end if sure else declaration.name.offset
    around = scopes.surroundings(use.unit, use.offset)
    loops = [node.end_byte for node in around if node.type in _LOOPS and node.start_byte >= start]
    return before + [d for d in found if use.offset < d.end <= max(loops, default=0)]


def arguments_for(project: Project, parameter: Name) -> list[tuple[Unit, Span]]:
    """What the callers pass; nothing if there may be others, as Python is for an entry point."""
    graph = CallGraph.around(project, parameter.unit)
    declaration = declaration_at(parameter)
    body = declaration and declaration.scope and declaration.scope.child_by_field_name("body")
    routine = graph.routine_at(parameter.unit, body.start_byte) if body else None
    if not routine or not routine.function or parameter not in routine.function.parameter_names:
        return []
    entries = graph.entries(parameter.unit)
    is_closed = routine.function.is_internal or (entries and not routine.function.may_be_member)
    if not is_closed or routine in entries or graph.pointers_to(routine):
        return []
    index = routine.function.parameter_names.index(parameter)
    calls = [edge.name for edge in graph.callers(routine)]
    if any(index >= len(call.argument_spans) for call in calls):
        return []
    return [(call.unit, call.argument_spans[index]) for call in calls]


def instances_of(project: Project, name: Name) -> list[tuple[Unit, Span]]:
    """What is seen to be passed for a parameter of a macro, a function or a named lambda."""
    unit, macro = name.unit, name.unit.macro_at(name.offset)
    declaration = declaration_of(project, name)
    if macro and macro.parameters and name.word in macro.parameters:
        index, calls = macro.parameters.index(name.word), project.expansions(unit, macro)
    elif declaration and declaration.kind is Kind.PARAMETER and declaration.scope:
        own, scope = declaration.name, declaration.scope
        listed = Arguments.around(own.code, own.offset, "(")
        index = sum(item.end < own.offset for item in listed.items) if listed else 0
        if scope.type == "lambda_expression":
            holder = assignee(unit, span_of(scope))
            held = holder and declaration_of(project, holder)
            calls = uses_of(project, held) if held else []
        else:
            graph = CallGraph.around(project, unit)
            routine = graph.routine_at(unit, name.offset)
            calls = [edge.name for edge in graph.callers(routine)] if routine else []
    else:
        return []
    return [(call.unit, span) for call in calls for span in call.argument_spans[index : index + 1]]


def results_of(project: Project, call: Name) -> Iterator[tuple[Unit, Span]]:
    """What the project's own function returns."""
    for routine in CallGraph.around(project, call.unit).targets(call):
        unit = routine.unit
        for offset in unit.occurrences_in(routine.body, "return") if routine.function else ():
            if not scopes.innermost(unit, offset, "lambda_expression"):
                yield unit, _value_from(unit, offset + len("return"))


@remembered
def _definitions(project: Project, declaration: Declaration) -> Iterator[Definition]:
    name, value = declaration.name, declaration.value
    if value is not None and value.type in ("argument_list", "initializer_list"):
        only = value.named_children[0] if value.named_child_count == 1 else None
        yield Definition(name, only and span_of(only))
    elif declaration.kind is Kind.PARAMETER or declaration.node.type == "for_range_loop":
        yield Definition(name, None)
    elif value is not None:
        is_moving = name.before == "&" and _is_assigned_later(project, name.unit, span_of(value))
        yield Definition(name, None if is_moving else span_of(value))
    elif name.after != ";" and name.after != ",":
        yield Definition(name, None)
    for use in uses_of(project, declaration):
        if definition := _defined_at(project, use):
            yield definition


def _defined_at(project: Project, use: Name) -> Definition | None:
    unit = use.unit
    if use.arguments:  # a constructor's initialiser
        return Definition(use, use.argument_spans[0] if len(use.argument_spans) == 1 else None)
    token, sign = lexical.token_after(use.code, use.span.end)
    if token == "=":
        return Definition(use, _value_from(unit, sign.end))
    if token == "{" or _has_alias(use) or (use.next_member and use.next_member.word == "set_data"):
        return Definition(use, None)
    call, index = enclosing_call(unit, use.whole) or (None, 0)
    if call is None:
        return None
    if call.word == "tie":
        token, sign = lexical.token_after(use.code, call.whole.end)
        return Definition(use, _value_from(unit, sign.end), index) if token == "=" else None
    may_assign = call.word == "swap" or any(
        _assigns_parameter(project, function, index)
        for function in scopes.lookup(project, call, (Kind.FUNCTION,))
    )
    return Definition(use, None) if may_assign else None


def _is_assigned_later(project: Project, unit: Unit, span: Span) -> bool:
    name = as_name(unit, span)
    declaration = declaration_of(project, name) if name and not name.arguments else None
    uses = uses_of(project, declaration) if declaration else []
    return any(use.after == "=" and use.offset > span.end for use in uses)


def _has_alias(use: Name) -> bool:
    """A pointer or a reference is taken, through which it may be assigned at any time."""
    if use.after not in (",", ")", ";") or declaration_at(use):
        return False
    holder = assignee(use.unit, use.whole)
    is_reference = holder and holder.before == "&" and declaration_at(holder)
    line = use.code[use.code.rfind(";", 0, use.offset) + 1 : use.offset]
    return use.before == "&" or bool(is_reference and "const" not in lexical.WORD.findall(line))


def _runs_later(use: Name, declaration: Declaration) -> bool:
    """It is in a lambda that is kept in a variable, and so does not run where it stands."""
    return any(
        node.type == "lambda_expression"
        and node.start_byte > declaration.name.offset
        and node.parent is not None
        and node.parent.type in ("init_declarator", "assignment_expression")
        for node in scopes.surroundings(use.unit, use.offset)
    )


def _assigns_parameter(project: Project, function: Declaration, index: int) -> bool:
    items = function.name.argument_spans[index : index + 1]
    written = function.unit.spelling(items[0]) if items else ""
    if "&" not in written or "const" in written:
        return False
    assigned = re.compile(rf"\b{lexical.WORD.findall(written)[-1]}\s*=[^=]|\btie\b")
    return function.body is None or bool(assigned.search(function.unit.text_of(function.body)))


def _value_from(unit: Unit, start: int) -> Span:
    code = unit.view(start)
    if node := unit.node_around(Span(start - 1, start)):
        if node.type in ("assignment_expression", "return_statement") and node.named_children:
            return span_of(node.named_children[-1])
    return lexical.trimmed(code, *lexical.up_to(code, start, (";", ")", lexical.BOUNDARY)))


def _dominates(definition: Definition, use: Name) -> bool:
    """Whether every way to `use` passes the definition, which stands before it."""
    name = definition.name
    call = enclosing_call(name.unit, name.whole) if definition.element is not None else None
    start = call[0].whole.start if call else name.offset
    is_statement = lexical.token_before(name.code, start)[0] in (";", "{", "}")
    return (
        definition.value is not None
        and is_statement
        and not is_sole_body(name.unit, start)
        and use.offset < lexical.block_end(name.code, start)
        and not re.search(r"\b(case|default)\b|\n\s*#", name.unit.code[start : use.offset])
    )
