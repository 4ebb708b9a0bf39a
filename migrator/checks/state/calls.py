"""The calls of a function or constructor that takes a THCState."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from migrator.checks.state.holders import member_initialiser
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at, declared_among
from migrator.syntax.cxx.lexical import token_after, token_before
from migrator.syntax.cxx.unit import Unit

_MAKERS = ("make_shared", "make_unique", "make_intrusive")
_LIBRARIES = (("std",), ("at",), ("torch",), ("c10",), ("thrust",))
_PASTED = re.compile(r"(\w{3,})\s*##|##\s*(\w{3,})")


@dataclass(frozen=True)
class CallSite:
    name: Name
    arguments: Arguments | None
    """None where the function is named without being called."""
    declares: bool = False
    may_be_another: bool = False
    """A library's function of the same name, or a copy constructor."""


def functions_named(units: list[Unit], word: str) -> list[Declaration]:
    found = declared_among(units, word, Kind.FUNCTION)
    return [d for d in found if not d.unit.is_for_old_torch(d.name.offset)]


def calls_of(project: Project, units: list[Unit], word: str) -> Iterator[CallSite]:
    is_class = bool(declared_among(units, word, Kind.CLASS))
    for use in project.uses(units, word):
        if declaration_at(use) or use.before == "~":
            continue
        if is_class:
            if (call := _construction(use)) is not None:
                may_copy = call.arguments is not None and len(call.arguments.items) == 1
                yield replace(call, may_be_another=may_copy)
        elif use.arguments is not None:
            is_foreign = use.access is not None or use.scopes[:1] in _LIBRARIES
            yield CallSite(use, use.arguments, may_be_another=is_foreign)
        elif not lookup(project, use) and not use.is_macro_parameter and use.access is None:
            yield CallSite(use, None)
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


def _construction(use: Name) -> CallSite | None:
    code = use.code
    token, span = token_after(code, use.head_end)
    if token == "(" or (
        token == "{" and token_before(code, use.offset)[0] in ("new", "=", "return")
    ):
        return CallSite(use, Arguments.at(code, span.start))
    if variable := use.next_name:
        declaration = declaration_at(variable)
        bracket, opening = token_after(code, span.end)
        if bracket == "=":
            bracket, opening = token_after(code, opening.end)
            bracket = bracket.replace("(", "")
        if bracket in ("(", "{") and not (declaration and _is_prototype(declaration)):
            return CallSite(variable, Arguments.at(code, opening.start), declares=True)
        return None
    left, angle = token_before(code, use.qualified_span.start)
    maker = Name.ending_at(use.unit, angle.start, use.offset) if left == "<" else None
    if maker is not None and maker.word in _MAKERS and maker.arguments is not None:
        return CallSite(maker, maker.arguments)
    return None


def _is_prototype(declaration: Declaration) -> bool:
    """At namespace scope `Pool pool(state);` parses as a prototype."""
    if declaration.kind is not Kind.FUNCTION or declaration.name.arguments is None:
        return False
    written = [declaration.unit.spelling(item) for item in declaration.name.arguments.items]
    return declaration.body is not None or not written or any(" " in item for item in written)


def _member_constructions(project: Project, units: list[Unit], word: str) -> Iterator[CallSite]:
    """`pool_(state, 4)` in the initialiser list of a class that has such a member."""
    for use in project.uses(units, word):
        member = declaration_at(use.next_name)
        if member is not None and member.kind is Kind.FIELD:
            for name in project.uses(project.visible(use.unit), member.name.word):
                if brackets := member_initialiser(name):
                    yield CallSite(name, brackets)
