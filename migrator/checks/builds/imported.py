"""Flags that a build script imports are reported where the script takes them in."""

import ast
from collections.abc import Callable
from dataclasses import replace

from migrator.core.fixes import Fix, Match, Note
from migrator.program.builds.evaluation.values import Value
from migrator.program.builds.model import BuildModel
from migrator.program.builds.origins import origins, values_of
from migrator.program.project import Project
from migrator.syntax.python.tree import Tree, find


def way_in(build: BuildModel, leads_there: Callable[[Value], bool]) -> ast.expr | None:
    """The script's first name, or call of a name, that has such a value."""
    tree = build.tree
    uses = (
        n for n in find(ast.expr, tree.root) if isinstance(n, ast.Name | ast.Attribute | ast.Call)
    )
    found = (
        u for u in uses if not tree.member_of(u) and any(map(leads_there, values_of(build, u)))
    )
    first = min(found, key=lambda use: tree.span(use).end, default=None)
    return first.func if isinstance(first, ast.Call) else first


def flag_match(
    project: Project,
    build: BuildModel,
    tree: Tree,
    node: ast.expr,
    rule: str,
    message: str,
    fix: Fix | None,
) -> Match:
    own = build.tree.script
    paths = (
        {tree.script.path, *(change.path for change in fix.changes)} if fix else {tree.script.path}
    )
    # A text that is given to `exec`, or a module outside the repository, is not among these.
    known = {s.path for s in project.python_around(own.path)} if paths != {own.path} else paths
    match = Match(own.path, tree.span(node), message, fix if paths <= known else None, rule=rule)
    if tree is build.tree:
        return match
    spelled = {node, *tree.ancestors(node)}
    use = way_in(build, lambda value: node in origins(value)) or way_in(
        build, lambda value: not spelled.isdisjoint(origins(value))
    )
    notes = (Note(tree.script.path, match.span.start, "the flag is here"),)
    span = build.tree.span(use or build.tree.root.body[0])
    return replace(match, span=span, notes=notes if tree.script.path in known else ())
