"""An integer among Adam's `betas`. Since a beta is below 1, that can only be 0."""

import ast
import re
from collections.abc import Iterator

from migrator.core.fixes import Fix, Match
from migrator.program.python.origins import reaching
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, argument, find, last_name, literal

_OPTIMIZES = re.compile(r"(?i)adam|optim")


def float_betas(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None or not _OPTIMIZES.search(file.script.text):
        return
    pairs = (pair for value in _betas(tree) for pair in _origins(tree, value))
    zeros = [
        origin
        for pair in pairs
        if isinstance(pair, ast.Tuple | ast.List) and len(pair.elts) == 2
        if not any(
            isinstance(b, ast.Constant) and not re.match(r"0?(\.|$)", tree.text(b))
            for b in pair.elts
        )
        for beta in pair.elts
        for origin in _origins(tree, beta)
        if tree.text(origin) == "0"
    ]
    for zero in dict.fromkeys(zeros):
        fix = Fix((tree.replace(zero, "0.0"),))
        yield Match(file.script.path, tree.span(zero), file.rule.message, fix)


def _betas(tree: Tree) -> Iterator[ast.expr]:
    for node in find(ast.AST, tree.root):
        match node:
            case ast.Call(func):
                place = 2 if last_name(func) in ("Adam", "AdamW") else None
                yield from filter(None, [argument(node, "betas", place)])
            case ast.Dict(keys, values):
                yield from (v for k, v in zip(keys, values, strict=True) if literal(k) == "betas")
            case ast.Assign(
                [ast.Attribute(attr="betas") | ast.Subscript(_, ast.Constant("betas"))]
            ):
                yield node.value


def _origins(tree: Tree, value: ast.expr) -> Iterator[ast.expr]:
    """Itself, or what a variable, a parameter's default or an option's default gives it."""
    yield value
    if isinstance(value, ast.Name):
        for binding in reaching(tree, value):
            match tree.parent(binding):
                case ast.Assign([ast.Name()], assigned):
                    yield assigned
                case ast.arguments(args=names, defaults=defaults):
                    pairs = zip(reversed(names), reversed(defaults), strict=False)
                    yield from (default for name, default in pairs if name is binding)
    elif isinstance(value, ast.Attribute):
        for option in tree.mentions(f"--{value.attr}"):
            # argparse applies `type` to a default only if that is a string.
            if isinstance(call := tree.parent(option), ast.Call):
                yield from filter(None, [argument(call, "default")])
