"""Whether the project supplies a name itself: as its own, or as a polyfill for the library's."""

import re

from migrator.core.memo import remembered
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.scopes import lookup, namespaces_around
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.lexical import KEYWORDS_BEFORE_OPERAND, WORD
from migrator.syntax.cxx.unit import Unit

_NOT_TYPES = KEYWORDS_BEFORE_OPERAND | {"namespace"}


def is_own(project: Project, name: Name) -> bool:
    """Unlike a fix, a report needs no more than one definition that the target may compile."""
    unit = name.unit
    if any(u.is_for_target(macro.line.start) for u, macro in project.macros(unit, name.word)):
        return True
    if not name.scopes and (declared := lookup(project, name, tuple(Kind))):
        return any(each.unit.is_for_target(each.name.offset) for each in declared)
    if any(_supplies(other, name) for other in _declarers(project, unit, name.word)):
        return True
    return _has_own_qualifier(project, name) if name.scopes else _is_flag(project, unit, name.word)


def is_own_member(project: Project, name: Name) -> bool:
    others = project.uses(project.visible(name.unit), name.word)
    return any(other.is_unqualified for other in others)


@remembered
def _is_flag(project: Project, unit: Unit, word: str) -> bool:
    return bool(re.search(rf"(?:\b|-D){word}\b", build_strings(project, project.extension(unit))))


@remembered
def _declarers(project: Project, unit: Unit, word: str) -> list[Name]:
    """The places that may bring the word into some scope."""
    return [
        name
        for name in project.uses(project.visible(unit), word)
        if not name.access and name.unit.is_for_target(name.offset)
        if name.before == "using"
        or (name.before == "namespace" and name.after != ";")
        or declaration_at(name)
        or _looks_declared(name)
    ]


def _supplies(declarer: Name, use: Name) -> bool:
    """Whether it is in a scope in which `use` looks."""
    if declarer.before == "using":
        # To import the library's own name is one more use of it.
        is_same = declarer.scopes[-1:] == use.scopes[-1:]
        if is_same or (not use.scopes and _is_of_library(declarer)):
            return False
    if not use.scopes:
        return True
    home = "".join(namespaces_around(declarer.unit, declarer.offset)[-1:])
    return home == use.scopes[-1] or {home, use.scopes[-1]} <= {*TORCH_NAMESPACES}


def _is_of_library(name: Name) -> bool:
    return bool(name.scopes) and name.scopes[0] in (*TORCH_NAMESPACES, "thrust", "cub")


def _looks_declared(name: Name) -> bool:
    """Where a macro keeps the parser from seeing it: a word that follows a type."""
    before = name.before
    follows_type = bool(WORD.fullmatch(before)) and before not in _NOT_TYPES
    return follows_type and not name.scopes and not name.unit.parses_around(name.offset)


def _has_own_qualifier(project: Project, name: Name) -> bool:
    """A class of the project's, or a namespace that it supplies: `namespace guts = std`."""
    first = Name(name.unit, name.scopes[0], name.qualified_span.start)
    if lookup(project, first, (Kind.CLASS, Kind.TEMPLATE_PARAMETER)):
        return True
    return any(
        use.before == "namespace" and use.after == "="
        for use in project.uses(project.visible(name.unit), *name.scopes[1:])
    ) or any(project.macros(name.unit, scope) for scope in name.scopes)
