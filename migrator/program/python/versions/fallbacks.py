"""Whether a `try` that provides for a missing module or name needs its handler."""

import ast
from collections.abc import Iterator

from migrator.program.python.versions.installed import Installed
from migrator.syntax.python.tree import Tree, find, last_name

_CATCHES = {
    ModuleNotFoundError: ("ModuleNotFoundError", "ImportError"),
    ImportError: ("ImportError",),
    AttributeError: ("AttributeError",),
}


def handler_for(statement: ast.Try, error: type[Exception]) -> ast.ExceptHandler | None:
    return next((h for h in statement.handlers if not h.type or _names_error(h.type, error)), None)


def suppresses(tree: Tree, statement: ast.With, error: type[Exception]) -> bool:
    calls = (item.context_expr for item in statement.items)
    return any(
        isinstance(call, ast.Call)
        and tree.full_name(call.func) == "contextlib.suppress"
        and _names_error(call, error)
        for call in calls
    )


def _names_error(caught: ast.expr, error: type[Exception]) -> bool:
    names = {"Exception", "BaseException", *_CATCHES.get(error, (error.__name__,))}
    return not names.isdisjoint(map(last_name, ast.walk(caught)))


def is_entered(tree: Tree, handler: ast.ExceptHandler, installed: Installed) -> bool | None:
    statement = tree.parent(handler)
    assert isinstance(statement, ast.Try)
    if error := first_error(tree, statement.body, installed):
        return True if handler_for(statement, error) is handler else None
    is_sure = all(map(_only_looks_up, statement.body)) and all(
        installed.has(name) for _, name in _looked_up(tree, statement.body)
    )
    return False if is_sure else None


def first_error(tree: Tree, block: list[ast.stmt], installed: Installed) -> type[Exception] | None:
    """What the block raises for a name that the libraries lack, whichever way it goes."""
    errors = (
        absence_of(tree, node, installed)
        for node, name in _looked_up(tree, block)
        if installed.has(name) is False or installed.is_stub(name)
    )
    return next(filter(None, errors), None)


def absence_of(tree: Tree, node: ast.AST, installed: Installed) -> type[Exception] | None:
    """The error that a use of a lost name raises there. A stub raises none until it is called."""
    statement = tree.parent(node) if isinstance(node, ast.alias) else node
    name = tree.imported(node) if isinstance(node, ast.alias) else ""
    if isinstance(node, ast.Name | ast.Attribute):
        name = tree.full_name(node) or f"torch.Tensor.{last_name(node)}"
    if installed.is_stub(name):
        # A handler for its `RuntimeError` is there for a singular matrix.
        return Exception if tree.call_of(node) else None
    if isinstance(statement, ast.ImportFrom):
        has_module = installed.has(statement.module or "")
        return ImportError if has_module else ModuleNotFoundError
    return ModuleNotFoundError if isinstance(statement, ast.Import) else AttributeError


def _looked_up(tree: Tree, block: list[ast.stmt]) -> Iterator[tuple[ast.AST, str]]:
    for statement in block:
        if isinstance(statement, ast.Import):
            yield from ((alias, alias.name) for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from ((alias, tree.imported(alias)) for alias in statement.names)
        elif isinstance(statement, ast.Assign | ast.Expr | ast.Return) and statement.value:
            parts = find(ast.expr, statement.value)
            if not any(isinstance(part, ast.IfExp | ast.BoolOp | ast.Lambda) for part in parts):
                members = (part for part in parts if isinstance(part, ast.Attribute))
                yield from ((member, tree.full_name(member)) for member in members)


def _only_looks_up(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign | ast.Expr):
        return isinstance(statement.value, ast.Attribute | ast.Constant)
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass)
