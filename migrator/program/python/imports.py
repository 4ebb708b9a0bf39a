"""Each place where a module asks for another: by a statement, or by a name in a string."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from migrator.core.memo import remembered
from migrator.syntax.python.tree import Tree, argument, find, literal

_BY_NAME = ("importlib.import_module", "importlib.__import__", "__import__")


class Import(NamedTuple):
    tree: Tree
    node: ast.alias | ast.Call | ast.Subscript
    module: str
    """Empty if it is computed. A relative one starts with its dots."""
    member: str = ""
    """The dotted name of what `from` takes, which may be a module too."""
    given: ast.expr | None = None
    """The expression that names the module."""


@remembered
def imports_in(tree: Tree) -> list[Import]:
    """In the order of the text."""
    return sorted(_imports(tree), key=lambda found: (found.node.lineno, found.node.col_offset))


def _imports(tree: Tree) -> Iterator[Import]:
    for node in find(ast.AST, tree.root):
        match node:
            case ast.Import(aliases):
                yield from (Import(tree, alias, alias.name) for alias in aliases)
            case ast.ImportFrom(module, aliases, level):
                name = "." * level + (module or "")
                yield from (Import(tree, alias, name, tree.imported(alias)) for alias in aliases)
            case ast.Call(function) if _spelled(tree, function) in _BY_NAME:
                given = argument(node, "name", 0)
                yield Import(tree, node, literal(given) or "", given=given)
            case ast.Subscript(owner, given, ast.Load()) if tree.full_name(owner) == "sys.modules":
                yield Import(tree, node, literal(given) or "", given=given)


def _spelled(tree: Tree, function: ast.expr) -> str:
    return tree.full_name(function) or getattr(function, "id", "")
