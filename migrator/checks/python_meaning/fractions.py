"""Quotients of integers that only make sense as fractions, so that their author meant floats."""

import ast

from migrator.checks.python_meaning.module import Module
from migrator.program.dtypes import FLOATING_ONLY, Dtype
from migrator.program.python.origins import reaching
from migrator.program.python.values.operations import Operation, operation_at, operation_on

_MOST_STEPS = 6
_COUNTS = ("size", "numel", "nelement", "sum")
_SAME_NUMBERS = ("view", "reshape", "unsqueeze", "expand", "repeat", "cuda", "cpu", "to", "long")


def is_fraction(module: Module, division: Operation) -> bool:
    """Truncated, it was all but always 0, or went where integers were refused."""
    top, bottom = (_source(module, operand) for operand in division.operands)
    uses = (operation_on(module.tree, end) for end in module.ends(division))
    if any(use and use.word in FLOATING_ONLY for use in uses):
        return True
    if module.value(division.operands[0]).is_byte and getattr(bottom, "value", 0) in (255, 256):
        return True
    made = operation_at(module.tree, top)
    if made is None:
        return False
    if made.word == "arange":
        bounds = [_source(module, bound) for bound in made.operands[:2]]
        return ast.dump(_without_one(module, bottom)) == ast.dump(_without_one(module, bounds[-1]))
    is_tally = made.word == "sum" and module.value(made.operands[0]).dtype is Dtype.BOOL
    return is_tally and _is_count(module, bottom)


def _source(module: Module, node: ast.expr, steps: int = _MOST_STEPS) -> ast.expr:
    """What computed it, through variables and changes of shape."""
    tree = module.tree
    match node:
        case ast.Name() if steps and len(bindings := reaching(tree, node)) == 1:
            if isinstance(statement := tree.parent(bindings[0]), ast.Assign):
                return _source(module, statement.value, steps - 1)
        case ast.Call(ast.Attribute(owner, name)) if name in _SAME_NUMBERS:
            return _source(module, owner, steps)
    return node


def _without_one(module: Module, node: ast.expr) -> ast.expr:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Constant(1)):
            return _source(module, left)
    return node


def _is_count(module: Module, node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("len")) | ast.Subscript(ast.Attribute(_, "shape")):
            return True
    made = operation_at(module.tree, node)
    return made is not None and made.word in _COUNTS
