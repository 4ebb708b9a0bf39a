"""Name lookup on the tree: what a name refers to, and which function and namespaces surround it."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING

from migrator.core.fixes import Span
from migrator.core.grouping import group_by
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, as_grouped_name
from migrator.syntax.cxx.declarations import (
    CLASS_NODES,
    VALUES,
    Declaration,
    Kind,
    class_name,
    declared_in,
)
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_USING = lazy_regex(r"\busing\s+(namespace\s+)?(?:::)?([\w:]+)\s*;")
_NAMESPACE_ALIAS = lazy_regex(r"\bnamespace\s+(\w+)\s*=\s*(?:::)?([\w:]+)\s*;")
_MAX_BASE_DEPTH = 8


def lookup(project: Project, name: Name, kinds: tuple[Kind, ...] = VALUES) -> list[Declaration]:
    """The declarations that `name` may refer to. There are several when `#if` offers a choice."""
    unit = name.unit
    if name.is_macro_parameter:
        return []
    if local := _local(unit, name, kinds):
        return local
    outer = _not_local(project, unit, name.word)
    if any(declaration.is_member for declaration in outer):
        owner = name.scopes[-1] if name.scopes else enclosing_class(unit, name.offset)
        if found := [d for d in members(project, unit, owner, name.word) if d.kind in kinds]:
            return found
    return [d for d in outer if d.kind in kinds and d.scope is None]


@remembered
def _local(unit: Unit, name: Name, kinds: tuple[Kind, ...]) -> list[Declaration]:
    around = () if name.scopes else _declared_around(name)
    local = [d for d in around if d.kind in kinds and _is_in_scope(d, name)]
    if len(local) < 2:
        return local
    start = max(map(_scope_start, local))
    return [declaration for declaration in local if _scope_start(declaration) == start]


@remembered
def _not_local(project: Project, unit: Unit, word: str) -> list[Declaration]:
    return [d for d in project.declarations(unit, word) if d.scope is None or d.is_member]


def variable_named(project: Project, unit: Unit, span: Span) -> Declaration | None:
    """The one declaration of the plain variable that `span` names."""
    name = as_grouped_name(unit, span)
    found = lookup(project, name) if name and not name.access and not name.arguments else []
    return found[0] if len(found) == 1 else None


def macro_arguments(project: Project, parameter: Name) -> list[tuple[Unit, Span]]:
    """What the uses of a macro give for its parameter; nothing for any other name."""
    macro = parameter.unit.macro_at(parameter.offset)
    word = "..." if parameter.word == "__VA_ARGS__" else parameter.word
    if macro is None or not macro.parameters or word not in macro.parameters:
        return []
    index = macro.parameters.index(word)
    uses = project.expansions(parameter.unit, macro)
    return [(use.unit, item) for use in uses for item in use.argument_spans[index : index + 1]]


def members(
    project: Project, unit: Unit, owner: str, word: str, depth: int = 0
) -> list[Declaration]:
    """The members called `word` of the class `owner`, or of its nearest base that has any."""
    if not owner or depth > _MAX_BASE_DEPTH or not _members_by_owner(project, unit, word):
        return []
    found = list(_members_by_owner(project, unit, word).get(owner, ()))
    return found or [
        member
        for base in base_classes(project, unit, owner)
        for member in members(project, unit, base, word, depth + 1)
    ]


@remembered
def _members_by_owner(project: Project, unit: Unit, word: str) -> dict[str, list[Declaration]]:
    return group_by((d for d in project.declarations(unit, word) if d.is_member), lambda d: d.owner)


@remembered
def base_classes(project: Project, unit: Unit, owner: str) -> list[str]:
    return [
        definition.unit.text_of(base).partition("<")[0].rpartition("::")[2].strip()
        for definition in project.declarations(unit, owner)
        if definition.kind is Kind.CLASS
        for clause in definition.node.children
        if clause.type == "base_class_clause"
        for base in clause.named_children
        if base.type != "access_specifier"
    ]


def surroundings(unit: Unit, offset: int) -> list["Node"]:
    """The nodes around `offset`, innermost first."""
    node = unit.node_around(Span(offset, offset + 1))
    if node is None:
        return []
    # From the top, since tree-sitter finds each parent by a new walk from the root.
    found = [unit.tree(offset).root_node]
    while found[-1] != node and (child := found[-1].child_with_descendant(node)):
        found.append(child)
    return found[::-1]


def innermost(unit: Unit, offset: int, *kinds: str) -> "Node | None":
    return next((node for node in surroundings(unit, offset) if node.type in kinds), None)


def enclosing_function(unit: Unit, offset: int) -> "Node | None":
    """The outermost function or lambda around `offset`. A macro body is not in one."""
    if unit.macro_at(offset):
        return None
    kinds = ("function_definition", "lambda_expression")
    return next((n for n in reversed(surroundings(unit, offset)) if n.type in kinds), None)


def function_name(unit: Unit, function: "Node") -> Name | None:
    node = function.child_by_field_name("declarator")
    while node is not None and node.type != "function_declarator":
        node = node.child_by_field_name("declarator") or next(iter(node.named_children), None)
    parameters = node.child_by_field_name("parameters") if node else None
    return Name.ending_at(unit, parameters.start_byte, function.start_byte) if parameters else None


@remembered
def enclosing_class(unit: Unit, offset: int) -> str:
    for node in surroundings(unit, offset):
        if node.type in CLASS_NODES:
            return class_name(unit, node)
        if node.type == "function_definition":
            name = function_name(unit, node)
            if name is not None and name.scopes:
                return name.scopes[-1]
            if name is not None and name.before == "~":
                return name.word
    return ""


@remembered
def namespaces_around(unit: Unit, offset: int) -> tuple[str, ...]:
    """The outermost first."""
    nodes = reversed(surroundings(unit, offset)) if "namespace" in unit.code else ()
    named = (n.child_by_field_name("name") for n in nodes if n.type == "namespace_definition")
    return tuple(part for name in named for part in _parts(unit.text_of(name)))


def full_names(project: Project, name: Name) -> frozenset[tuple[str, ...]]:
    """The namespaces that `name` may live in, given its qualifier and what `using` has opened."""
    around = namespaces_around(name.unit, name.offset)
    return _full_names(project, name.unit, around, name.scopes, name.word)


@remembered
def _full_names(
    project: Project, unit: Unit, around: tuple[str, ...], scopes: tuple[str, ...], word: str
) -> frozenset[tuple[str, ...]]:
    opened, imported, aliases = _usings(project, unit)
    if scopes and scopes[0] in aliases:
        scopes = aliases[scopes[0]] + scopes[1:]
    prefixes = {*opened, *(around[:depth] for depth in range(len(around) + 1))}
    first = scopes[0] if scopes else word
    prefixes |= {path[:-1] for path in imported if path[-1] == first}
    return frozenset(prefix + scopes for prefix in prefixes)


@remembered
def _usings(
    project: Project, viewer: Unit
) -> tuple[set[tuple[str, ...]], set[tuple[str, ...]], dict[str, tuple[str, ...]]]:
    opened, imported, aliases = _usings_under(project, tuple(project.roots(viewer)))
    if len(dict(aliases)) < len(set(aliases)):  # then the order of the files decides
        aliases = _aliases_in(project.visible(viewer))
    return opened, imported, {alias: _parts(path) for alias, path in aliases}


@remembered
def _usings_under(
    project: Project, roots: tuple[Unit, ...]
) -> tuple[set[tuple[str, ...]], set[tuple[str, ...]], list[tuple[str, str]]]:
    """Most headers of a library are in the same translation units."""
    units = list({unit for root in roots for unit in project.closure(root)})
    found = [groups for unit in units for groups in unit.findall(_USING, "using")]
    opened = {_parts(path) for is_namespace, path in found if is_namespace}
    imported = {_parts(path) for is_namespace, path in found if not is_namespace} - {()}
    return opened, imported, _aliases_in(units)


def _aliases_in(units: list[Unit]) -> list[tuple[str, str]]:
    return [pair for unit in units for pair in unit.findall(_NAMESPACE_ALIAS, "namespace")]


def _parts(path: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", path))


def _declared_around(name: Name) -> list[Declaration]:
    """The local declarations of the word, without most of those whose scope is elsewhere."""

    local, starts, reaches = _locals_by_scope(name.unit, name.word)
    return local[bisect_right(reaches, name.offset) : bisect_right(starts, name.offset)]


def _is_in_scope(declaration: Declaration, name: Name) -> bool:
    scope, unit = declaration.scope, name.unit
    if scope is None or not scope.start_byte <= name.offset < scope.end_byte:
        return False
    if unit.directives.are_exclusive(declaration.name.offset, name.offset):
        return False
    if unit.macro_at(name.offset) != unit.macro_at(declaration.name.offset):
        # A macro that is defined inside a function may be expanded anywhere.
        return False
    return declaration.is_member or declaration.name.offset <= name.offset


def _scope_start(declaration: Declaration) -> int:
    return declaration.scope.start_byte if declaration.scope else -1


@remembered
def _locals_by_scope(unit: Unit, word: str) -> tuple[list[Declaration], list[int], list[int]]:
    local = sorted((d for d in declared_in(unit, word) if d.scope), key=_scope_start)
    ends = (d.scope.end_byte for d in local if d.scope)
    return local, list(map(_scope_start, local)), list(accumulate(ends, max))
