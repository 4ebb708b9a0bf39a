"""The calls of a function or constructor that takes a THCState."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from migrator.checks.state.holders import member_initialiser
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at, declared_in
from migrator.syntax.cxx.lexical import token_after, token_before
from migrator.syntax.cxx.unit import Unit

_MAKERS = ("make_shared", "make_unique", "make_intrusive")
_LIBRARIES = (("std",), ("at",), ("torch",), ("c10",), ("thrust",))
_PASTED = re.compile(r"(\w{3,})\s*##|##\s*(\w{3,})")


@dataclass(frozen=True)
class Call:
    name: Name
    arguments: Arguments | None
    """None where the function is named without being called."""
    declares: bool = False
    may_be_another: bool = False
    """A library's function of the same name, or a copy constructor."""


def functions_named(units: list[Unit], word: str) -> list[Declaration]:
    return [
        declaration
        for unit in units
        for declaration in declared_in(unit, word)
        if declaration.kind is Kind.FUNCTION and not unit.is_for_old_torch(declaration.name.offset)
    ]


def calls_of(project: Project, units: list[Unit], word: str) -> Iterator[Call]:
    is_class = any(d.kind is Kind.CLASS for unit in units for d in declared_in(unit, word))
    for use in project.uses(units, word):
        declaration = declaration_at(use)
        if declaration is not None or use.before == "~":
            continue
        if is_class:
            if (call := _construction(use)) is not None:
                yield replace(call, may_be_another=_may_copy(call))
        elif use.arguments is not None:
            is_foreign = use.access is not None or use.scopes[:1] in _LIBRARIES
            yield Call(use, use.arguments, may_be_another=is_foreign)
        elif not lookup(project, use) and not use.is_macro_parameter and use.access is None:
            yield Call(use, None)
    if is_class:
        yield from _member_constructions(project, units, word)


def may_be_pasted(units: list[Unit], word: str) -> bool:
    """Whether some macro could put this name together, which would hide a call."""
    return any(
        word != head + tail and ((head and word.startswith(head)) or (tail and word.endswith(tail)))
        for unit in units
        if "##" in unit.code
        for head, tail in _PASTED.findall(unit.code)
    )


def _construction(use: Name) -> Call | None:
    code = use.code
    token, span = token_after(code, use.head_end)
    if token == "(" or (
        token == "{" and token_before(code, use.offset)[0] in ("new", "=", "return")
    ):
        return Call(use, Arguments.at(code, span.start))
    if token.isidentifier():
        variable = Name(use.unit, token, span.start)
        declaration = declaration_at(variable)
        bracket, opening = token_after(code, span.end)
        if bracket == "=":
            bracket, opening = token_after(code, opening.end)
            bracket = bracket.replace("(", "")
        is_function = declaration is not None and declaration.kind is Kind.FUNCTION
        if bracket in ("(", "{") and not (is_function and _has_parameters(declaration)):
            return Call(variable, Arguments.at(code, opening.start), declares=True)
        return None
    left, angle = token_before(code, use.qualified_span.start)
    maker = Name.ending_at(use.unit, angle.start, use.offset) if left == "<" else None
    if maker is not None and maker.word in _MAKERS and maker.arguments is not None:
        return Call(maker, maker.arguments)
    return None


def _may_copy(call: Call) -> bool:
    return call.arguments is not None and len(call.arguments.items) == 1


def _has_parameters(declaration: Declaration | None) -> bool:
    """At namespace scope `Pool pool(state);` parses as a prototype."""
    if declaration is None or declaration.name.arguments is None:
        return False
    written = [declaration.unit.spelling(item) for item in declaration.name.arguments.items]
    return declaration.body is not None or not written or any(" " in item for item in written)


def _member_constructions(project: Project, units: list[Unit], word: str) -> Iterator[Call]:
    """`pool_(state, 4)` in the initialiser list of a class that has such a member."""
    for use in project.uses(units, word):
        token, span = token_after(use.code, use.head_end)
        member = declaration_at(Name(use.unit, token, span.start)) if token.isidentifier() else None
        if member is not None and member.kind is Kind.FIELD:
            for name in project.uses(project.visible(use.unit), token):
                if brackets := member_initialiser(name):
                    yield Call(name, brackets)
