"""The names that a project puts back into a library, as in `np.float = float`."""

import ast

from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.losses.loss import loss_of
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, literal


@remembered
def is_patched(project: Project, repository: Repository, name: str) -> bool:
    """Whether any file assigns to the name, or to a module that holds it."""
    owner, _, word = name.rpartition(".")
    if not owner:
        return False
    assigns = rf"""{word}(?:(?<=\.{word})(?:, *[\w.]+)* *=(?!=)|["'] *(?:,|\] *=))"""
    scripts = repository.with_match(assigns)
    return (loss_of(owner) is not None and is_patched(project, repository, owner)) or any(
        _assigned_name(project, tree, node) == name
        for tree in filter(None, map(Tree.of, scripts))
        for node in (*tree.mentions(word), *tree.mentions(name))
    )


def _assigned_name(project: Project, tree: Tree, node: ast.expr) -> str:
    match node, tree.parent(node):
        case ast.Attribute(ctx=ast.Store()), _:
            return library_name(project, tree, node) or tree.full_name(node)
        case ast.Constant(word), ast.Call(ast.Name("setattr"), [owner, *_]):
            return f"{library_name(project, tree, owner) or tree.full_name(owner)}.{word!s}"
        case _, ast.Subscript(table, ctx=ast.Store()) if tree.full_name(table) == "sys.modules":
            return literal(node) or ""
    return ""
