"""Whether the project supplies a name itself: as its own, or as a polyfill for the library's."""

import re

from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.scopes import lookup, namespaces_around
from migrator.program.cxx.types import TORCH_NAMESPACES
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.lexical import KEYWORDS_BEFORE_OPERAND, WORD


def is_own(project: Project, name: Name) -> bool:
    """Unlike a fix, a report needs no more than one definition that the target may compile."""
    unit = name.unit
    if any(u.is_for_target(macro.line.start) for u, macro in project.macros(unit, name.word)):
        return True
    if lookup(project, name, tuple(Kind)) and not name.scopes:
        return any(d.unit.is_for_target(d.name.offset) for d in lookup(project, name, tuple(Kind)))
    others = project.uses(project.visible(unit), name.word)
    if any(_declares(other, name) and other.unit.is_for_target(other.offset) for other in others):
        return True
    if name.scopes:
        return _has_own_qualifier(project, name)
    flag = re.compile(rf"(?:\b|-D){name.word}\b")
    return bool(flag.search(build_strings(project, project.extension(unit))))


def is_own_member(project: Project, name: Name) -> bool:
    others = project.uses(project.visible(name.unit), name.word)
    return any(other.is_unqualified for other in others)


def _declares(other: Name, use: Name) -> bool:
    """Whether `other` may bring the word into a scope in which `use` looks."""
    if other.access:
        return False
    if other.before == "using":
        # What it names is judged where it stands.
        is_declaration = other is not use and other.scopes[-1:] != use.scopes[-1:]
        is_declaration &= bool(use.scopes) or not _is_of_library(other)
    elif other.before == "namespace":
        is_declaration = other.after != ";"
    else:
        is_declaration = declaration_at(other) is not None or _looks_declared(other)
    if not is_declaration or not use.scopes:
        return is_declaration
    home = "".join(namespaces_around(other.unit, other.offset)[-1:])
    return home == use.scopes[-1] or {home, use.scopes[-1]} <= {*TORCH_NAMESPACES}


def _is_of_library(name: Name) -> bool:
    return bool(name.scopes) and name.scopes[0] in (*TORCH_NAMESPACES, "thrust", "cub")


def _looks_declared(name: Name) -> bool:
    """Where a macro keeps the parser from seeing it: a word that follows a type."""
    before = name.before
    follows_type = bool(WORD.fullmatch(before)) and before not in KEYWORDS_BEFORE_OPERAND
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
