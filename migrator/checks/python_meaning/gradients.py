"""Integer tensors could require gradients in PyTorch 0.4 and before."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from migrator.checks.python_meaning.module import Findings, Module
from migrator.program.dtypes import WHOLE
from migrator.program.python.origins import reaching
from migrator.program.python.references import mentions
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find, last_name

_RULE = "python-integer-gradient"
_REFUSED_SINCE = (1, 0)
_ALL_DTYPES = ("get_all_dtypes", "_legacy_get_all_dtypes")


def integer_gradients(module: Module) -> Findings:
    tree = module.tree
    if "requires_grad" not in tree.script.text or module.is_before(_REFUSED_SINCE) is False:
        return
    for request, tensor in _requests(tree):
        value = module.value(tensor)
        if value.is_tensor and value.dtype in WHOLE:
            message = "an integer tensor can no longer require a gradient"
            yield module.restored(request, _RULE, message, ())
        elif value.dtype is None and _is_of_every_dtype(module, tensor):
            message = "this test runs for integer dtypes, which can no longer require a gradient"
            doubt = module.doubted(request, message, _REFUSED_SINCE, "")
            yield replace(doubt, help="Leave the integers out of its parameters.")


def _requests(tree: Tree) -> Iterator[tuple[ast.expr | ast.stmt, ast.expr]]:
    """Each place that turns the flag on, with its tensor."""
    for node in (*find(ast.Call, tree.root), *find(ast.Assign, tree.root)):
        match node:
            case ast.Assign([ast.Attribute(tensor, "requires_grad")], ast.Constant(True)):
                yield node, tensor
            case ast.Call(ast.Attribute(tensor, "requires_grad_"), [] | [ast.Constant(True)], []):
                yield node, tensor
            case ast.Call(function, _, keywords) if tree.full_name(function).startswith("torch."):
                flags = (k.value for k in keywords if k.arg == "requires_grad")
                if any(getattr(flag, "value", None) is True for flag in flags):
                    yield node, node


def _is_of_every_dtype(module: Module, tensor: ast.expr) -> bool:
    """It is made with a test's `dtype`, which pytest takes from the list of all dtypes."""
    tree = module.tree
    bindings = reaching(tree, tensor) if isinstance(tensor, ast.Name) else []
    made = [tensor, *(filter(None, map(tree.parent, bindings)))]
    if not any(name.id == "dtype" for name in find(ast.Name, *made)):
        return False
    decorators = getattr(tree.scope(tensor), "decorator_list", ())
    marks = [d for d in decorators if last_name(getattr(d, "func", None)) == "parametrize"]
    named = set(map(last_name, (*find(ast.Name, *marks), *find(ast.Attribute, *marks))))
    return bool(named) and not named.isdisjoint(_lists_of_dtypes(module))


def _lists_of_dtypes(module: Module) -> Iterator[str]:
    repository = Repository.around(module.project, module.tree.script)
    for word in _ALL_DTYPES:
        yield word
        for tree, node in mentions(repository, word):
            if (call := tree.call_of(node)) and (name := tree.assigned_name(call)):
                yield name
