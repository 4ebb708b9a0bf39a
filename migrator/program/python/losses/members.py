"""The methods and attributes that tensors and arrays have lost, where the receiver is evident."""

import ast
from collections.abc import Iterator
from functools import cache

from migrator.catalogue.index import Kind, Library, names
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.losses.loss import loss_of
from migrator.program.python.losses.own_names import is_patched
from migrator.program.python.losses.uses import Use
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find
from migrator.syntax.scripts import Script

LOADER_NEXT = "torch.utils.data.dataloader._BaseDataLoaderIter.next"
_CLASSES = {Library.TORCH: "torch.Tensor", Library.NUMPY: "numpy.ndarray"}


def lost_members(project: Project, script: Script) -> Iterator[Use]:
    """Apart from `lost_uses`, since what a value is depends on the age that those give the code."""
    for library, owner in _CLASSES.items():
        words = _suspect_words(script, library)
        tree = Tree.of(script) if words else None
        for node in (node for word in words for node in tree.mentions(word)) if tree else ():
            if tree and isinstance(node, ast.Attribute) and _is_of(project, tree, node, library):
                loss = loss_of(f"{owner}.{node.attr}")
                if loss and not is_patched(project, Repository.around(project, script), loss.name):
                    yield Use(node, loss)
    if ".next(" in script.text and "iter(" in script.text and (loss := loss_of(LOADER_NEXT)):
        tree = Tree.of(script)
        for node in tree.mentions("next") if tree else ():
            if tree and isinstance(node, ast.Attribute) and _iterates_loader(tree, node.value):
                yield Use(node, loss)


@remembered
def _suspect_words(script: Script, library: Library) -> list[str]:
    members = sorted(_members(library) & script.words)
    return [w for w in members if loss_of(f"{_CLASSES[library]}.{w}") and f".{w}" in script.text]


def _iterates_loader(tree: Tree, value: ast.expr) -> bool:
    """Whether it always comes from `iter`, in a file that speaks of loaders."""
    sources: list[ast.AST | None] = [value]
    if isinstance(value, ast.Name):
        sources = [_assigned(tree, target) for target in tree.bindings(value.id, value)]
    elif isinstance(value, ast.Attribute):
        same = (n for n in find(ast.Attribute, tree.root) if tree.text(n) == tree.text(value))
        sources = [_assigned(tree, each) for each in same if isinstance(each.ctx, ast.Store)]
    forms = {ast.unparse(getattr(s, "func", s)) if s else "" for s in sources} - {"None"}
    return forms == {"iter"} and "loader" in tree.script.text.lower()


def _assigned(tree: Tree, target: ast.AST) -> ast.expr | None:
    statement = tree.parent(target)
    return statement.value if isinstance(statement, ast.Assign) else None


def _is_of(project: Project, tree: Tree, member: ast.Attribute, library: Library) -> bool:
    if not isinstance(member.ctx, ast.Load) or library_name(project, tree, member):
        return False
    from migrator.program.python.values.model import value_of
    from migrator.program.python.values.value import Form

    form = Form.TENSOR if library is Library.TORCH else Form.ARRAY
    return value_of(project, tree, member.value).form is form


@cache
def _members(library: Library) -> frozenset[str]:
    prefix = f"{_CLASSES[library]}."
    return frozenset(name.removeprefix(prefix) for name in names(library, Kind.PYTHON, prefix))
