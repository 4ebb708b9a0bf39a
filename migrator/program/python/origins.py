"""Where a value in Python may come from: earlier statements, members and called functions."""

import ast
from collections.abc import Iterator

from migrator.program.python.references import definitions
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, bound_name, find, last_name


def functions_named(
    repository: Repository, tree: Tree, node: ast.expr
) -> list[tuple[Tree, ast.FunctionDef | ast.Lambda]]:
    found: list[tuple[Tree, ast.AST | None]] = [*definitions(repository, tree, node), (tree, node)]
    match node:
        case ast.Attribute(owner, name):
            classes = [*definitions(repository, tree, owner)]
            if last_name(owner) in ("self", "cls") and (around := tree.class_around(node)):
                classes = [(tree, around)]
            found += [(t, i) for t, c in classes for i in c.body if getattr(i, "name", "") == name]
        case ast.Name(name):
            found += [
                (tree, getattr(tree.parent(b), "value", None)) for b in tree.bindings(name, node)
            ]
    return [(home, f) for home, f in found if isinstance(f, ast.FunctionDef | ast.Lambda)]


def results_of(function: ast.FunctionDef | ast.Lambda) -> list[ast.expr | None]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    return [statement.value for statement in find(ast.Return, function)]


def saved_tensors(tree: Tree, node: ast.expr) -> list[list[ast.expr]]:
    """The arguments of each `save_for_backward` in the class."""
    calls = find(ast.Call, tree.class_around(node) or node)
    return [call.args for call in calls if last_name(call.func) == "save_for_backward"]


def stores_to(tree: Tree, member: ast.Attribute) -> list[ast.Attribute]:
    """Where the class assigns to it."""
    owner = tree.class_around(member)
    mentions = (node for node in tree.mentions(member.attr) if isinstance(node, ast.Attribute))
    stores = (node for node in mentions if isinstance(node.ctx, ast.Store))
    return [store for store in stores if owner and tree.class_around(store) is owner]


def statements_back_from(tree: Tree, node: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """What may run before the node in its function, nearest first, and whether it must have."""
    scope = tree.scope(node)
    for parent in tree.ancestors(node):
        for block in (getattr(parent, name, None) for name in ("body", "orelse", "finalbody")):
            if isinstance(block, list) and node in block:
                yield from ((earlier, True) for earlier in reversed(block[: block.index(node)]))
        if parent is scope:
            return
        if not isinstance(parent, ast.If | ast.With) and hasattr(parent, "body"):
            yield parent, False
        elif isinstance(parent, ast.ListComp | ast.GeneratorExp):
            yield from ((loop, False) for loop in parent.generators)
        node = parent


def always_assigns(statement: ast.AST, name: str) -> bool:
    match statement:
        case ast.Assign(targets):
            return name in map(bound_name, find(ast.Name, *targets))
        case ast.If(body=body, orelse=orelse):
            return all(any(always_assigns(s, name) for s in block) for block in (body, orelse))
    return False
