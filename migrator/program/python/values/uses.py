"""What the uses of a variable or a function show."""

import ast
from collections.abc import Iterator
from itertools import islice

from migrator.core.grouping import group_by
from migrator.core.memo import remembered
from migrator.program.python.callers import calls_of
from migrator.program.python.lasting import lasting
from migrator.program.python.origins import reaching
from migrator.program.python.references import imported_names, meanings, mentions
from migrator.program.python.repository import Repository
from migrator.program.python.values.operations import operation_on
from migrator.program.python.values.results import shows_tensor
from migrator.syntax.python.tree import Tree, find, last_name

_ASKS_TYPE = ("isinstance", "is_tensor", "type", "hasattr")


def uses_of(tree: Tree, binding: ast.AST) -> Iterator[ast.Name]:
    """The names in the same scope that may have the value which it is given there."""
    for use in _in_scope(tree, binding, getattr(binding, "arg", "") or last_name(binding)):
        is_read = isinstance(use.ctx, ast.Load) or isinstance(tree.parent(use), ast.AugAssign)
        if is_read and binding in reaching(tree, use):
            yield use


def is_used_as_tensor(tree: Tree, use: ast.Name, bindings: list[ast.AST]) -> bool:
    """Here, or at another place that sees the same values. Not if the code asks for its type."""
    return any(seen.issuperset(bindings) for seen in _as_tensor(tree, tree.scope(use), use.id))


@remembered
def _as_tensor(tree: Tree, scope: ast.AST, name: str) -> list[set[ast.AST]]:
    """The bindings that reach each use which only suits a tensor."""
    uses = _by_scope(tree, name).get(scope, [])
    if any(last_name(getattr(tree.parent(use), "func", None)) in _ASKS_TYPE for use in uses):
        return []
    return [set(reaching(tree, use)) for use in uses if _shows_tensor(tree, use)]


@lasting
def callers_in(
    repository: Repository, tree: Tree, function: ast.FunctionDef, most: int | None
) -> Iterator[tuple[Tree, ast.Call]]:
    """The files after that of the last one wanted are not parsed."""
    yield from islice(_callers(repository, tree, function), most)


def _callers(
    repository: Repository, tree: Tree, function: ast.FunctionDef
) -> Iterator[tuple[Tree, ast.Call]]:
    """For a constructor, the calls of its class."""
    owner = tree.parent(function)
    if function.name == "__init__" and isinstance(owner, ast.ClassDef):
        for home, node in mentions(repository, owner.name):
            if (call := home.call_of(node)) and owner in meanings(repository, home, node):
                yield home, call
    else:
        yield from ((caller.tree, caller.call) for caller in calls_of(repository, tree, function))


def are_all_seen(repository: Repository, tree: Tree, parameter: ast.arg) -> bool:
    """Whether `callers_in` has calls of the parameter's function, and may well have all."""
    function = tree.scope(parameter)
    if not isinstance(function, ast.FunctionDef) or function.name in ("forward", "__call__"):
        return False
    calls = [call for _, call in callers_in(repository, tree, function, None)]
    if not calls or any(keyword.arg is None for call in calls for keyword in call.keywords):
        return False
    return function.name == "__init__" or len(calls) >= len([*mentions(repository, function.name)])


@lasting
def calls_native(repository: Repository, tree: Tree, function: ast.expr) -> bool:
    names = imported_names(repository, tree, function)
    modules = {name.rpartition(".")[0] for name in names} - {""}
    return any(
        module.startswith(("torch.ops.", "torchvision.ops"))
        or repository.is_native(tree.script, module)
        for module in modules
    )


def _in_scope(tree: Tree, node: ast.AST, name: str) -> list[ast.Name]:
    return _by_scope(tree, name).get(tree.scope(node), [])


@remembered
def _by_scope(tree: Tree, name: str) -> dict[ast.AST, list[ast.Name]]:
    return group_by((n for n in tree.mentions(name) if isinstance(n, ast.Name)), tree.scope)


def _shows_tensor(tree: Tree, use: ast.Name) -> bool:
    if tree.member_of(use) == "is_cuda":
        return True
    node: ast.AST = use
    # Only a tensor gives a tensor for several indices.
    parent = tree.parent(use)
    if isinstance(parent, ast.Subscript) and parent.value is use and find(ast.Tuple, parent.slice):
        node = parent if find(ast.Slice, parent.slice) else use
    operation = operation_on(tree, node)
    return operation is not None and operation.operands[0] is node and shows_tensor(operation)
