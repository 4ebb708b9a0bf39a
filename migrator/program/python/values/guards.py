"""What the test of an `if` shows of a variable in its body."""

import ast
import re
from collections.abc import Iterable

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.python.tree import Tree, find

_TYPE = r"torch\.(?:cuda\.)?(?:Long|Int|Short)Tensor"
_TESTS_FOR_INTEGERS = lazy_regex(rf"(\w+)\.type\(\) == '{_TYPE}'|isinstance\((\w+), {_TYPE}\)")


def is_tested_for_integers(tree: Tree, use: ast.Name, bindings: Iterable[ast.AST]) -> bool:
    """As in `if x.type() == "torch.LongTensor": return x`."""
    if use.id not in _ever_tested(tree):
        return False
    inner: ast.AST = use
    for outer in tree.ancestors(use):
        if isinstance(outer, ast.FunctionDef | ast.Lambda):
            break
        if isinstance(outer, ast.If) and inner in outer.body and use.id in _tested(outer.test):
            return not any(outer in tree.ancestors(binding) for binding in bindings)
        inner = outer
    return False


@remembered
def _ever_tested(tree: Tree) -> set[str]:
    return {name for branch in find(ast.If, tree.root) for name in _tested(branch.test)}


def _tested(test: ast.expr) -> set[str]:
    match test:
        case ast.BoolOp(ast.And(), parts):
            return set().union(*map(_tested, parts))
        case ast.Compare(ast.Call(ast.Attribute(_, "type"))) | ast.Call(
            ast.Name("isinstance"), [_, ast.Attribute()]
        ):
            found: re.Match[str] | None = _TESTS_FOR_INTEGERS.fullmatch(ast.unparse(test))
            return {found[1] or found[2]} if found else set()
    return set()
