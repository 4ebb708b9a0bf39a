"""What stands between the start of a function or module and one of its nodes."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from migrator.syntax.python.tree import Tree

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Condition(NamedTuple):
    node: ast.AST
    """A test, with the outcome that it must have. An `if` or `try` statement must not jump away,
    a handler must be entered, and anything else may or may not let the run pass."""
    outcome: bool = True


def conditions(tree: Tree, node: ast.AST) -> Iterator[Condition]:
    """The nearest first."""
    for parent in tree.ancestors(node):
        yield from _within(parent, node)
        if isinstance(parent, _FUNCTIONS):
            return
        node = parent


def _within(parent: ast.AST, child: ast.AST) -> Iterator[Condition]:
    for name in ("body", "orelse", "finalbody"):
        block = getattr(parent, name, None)
        if isinstance(block, list) and child in block:
            earlier = block[: block.index(child)]
            yield from (Condition(s) for s in earlier if isinstance(s, ast.If | ast.Try))
    match parent:
        case ast.If(test, body) if child is not test:
            yield Condition(test, child in body)
        case ast.IfExp(test, body) if child is not test:
            yield Condition(test, child is body)
        case ast.BoolOp(op, values):
            before = values[: list[ast.AST](values).index(child)]
            yield from (Condition(value, isinstance(op, ast.And)) for value in before)
        case ast.Try(handlers=handlers, orelse=orelse) if child in orelse:
            yield from (Condition(handler, False) for handler in handlers)
        case ast.ExceptHandler() | ast.match_case() | ast.For() | ast.AsyncFor() | ast.While():
            yield Condition(parent)


def is_repeated(tree: Tree, node: ast.AST) -> bool:
    return any(isinstance(above, _LOOPS) for above in tree.ancestors(node))


def gives_up(statement: ast.AST) -> bool:
    """Whether it raises or exits, whatever happens."""
    match statement:
        case ast.Expr(ast.Call(function)):
            return ast.unparse(function) in ("exit", "quit", "sys.exit", "os._exit")
        case ast.Assert(ast.Constant(value)):
            return not value
    return isinstance(statement, ast.Raise)
