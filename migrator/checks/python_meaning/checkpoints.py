"""`torch.load` refuses pickled objects since 2.6. Only the user knows if a file may be trusted."""

import ast
from collections.abc import Iterator

from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.program.python.origins import reaching
from migrator.program.python.references import mentions
from migrator.program.python.repository import Repository
from migrator.program.python.values.model import value_of
from migrator.program.python.values.operations import operation_on
from migrator.program.python.values.uses import uses_of
from migrator.program.python.values.value import Form
from migrator.syntax.python.tree import Tree, last_name, literal

_WEIGHTS_ONLY_SINCE = (2, 6)
_OF_A_MODULE = ("eval", "train", "state_dict", "parameters", "module", "load_state_dict")
_COUNTERS = ("epoch", "iteration", "iter", "step", "it")
_SAVES = r"torch\.save\("


def loads(module: Module) -> Findings:
    tree = module.tree
    is_old = module.written.is_before(_WEIGHTS_ONLY_SINCE) is not False
    for load in module.operations("load"):
        if load.library is not Form.TENSOR or load.given("weights_only"):
            continue
        if load.given("pickle_module", 2):
            continue
        uses = list(_uses(tree, load.node))
        if any(tree.member_of(use) in _OF_A_MODULE for use in uses):
            message = "`torch.load` no longer loads a whole module by default"
        elif is_old and not _is_plain(module, uses):
            message = "`torch.load` throws now if the file holds more than tensors and plain values"
        else:
            continue
        yield Match(tree.script.path, tree.span(load.node), message, rule="python-weights-only")


def _uses(tree: Tree, node: ast.AST) -> Iterator[ast.AST]:
    match tree.parent(node):
        case ast.Assign([ast.Name() as name]):
            yield from uses_of(tree, name)
        case _:
            yield node


def _is_plain(module: Module, uses: list[ast.AST]) -> bool:
    """It is a state dict as a whole, or the repository saves its keys with nothing else."""
    tree = module.tree
    if any(_is_state(tree, use) for use in uses):
        return True
    keys = {literal(getattr(tree.parent(use), "slice", None)) for use in uses} - {None}
    saved = _saved(module.project, Repository.around(module.project, tree.script))
    fitting = [is_plain for names, is_plain in saved if keys and keys <= names]
    return bool(fitting) and all(fitting)


def _is_state(tree: Tree, use: ast.AST) -> bool:
    call = operation_on(tree, use)
    return call is not None and call.word == "load_state_dict" and call.given("", 1) is use


@remembered
def _saved(project: Project, repository: Repository) -> Iterator[tuple[set[str | None], bool]]:
    """The keys of each dictionary that is saved, and whether all its values are harmless."""
    for tree, node in mentions(repository, "save", _SAVES):
        call = tree.call_of(node)
        if call and call.args and tree.full_name(node) == "torch.save":
            if items := _items(tree, call.args[0]):
                is_plain = all(_is_harmless(project, tree, value) for value in items.values())
                yield set(items), is_plain and None not in items


def _items(tree: Tree, node: ast.expr) -> dict[str | None, ast.expr]:
    if isinstance(node, ast.Dict):
        return dict(zip(map(literal, node.keys), node.values, strict=True))
    items: dict[str | None, ast.expr] = {}
    for binding in reaching(tree, node) if isinstance(node, ast.Name) else ():
        made = getattr(tree.parent(binding), "value", None)
        items |= _items(tree, made) if isinstance(made, ast.Dict) else {None: node}
        for use in uses_of(tree, binding):
            element = tree.parent(use)
            if isinstance(element, ast.Subscript) and isinstance(element.ctx, ast.Store):
                items[literal(element.slice)] = getattr(tree.parent(element), "value", node)
            elif tree.member_of(use) == "update":
                items[None] = node
    return items


def _is_harmless(project: Project, tree: Tree, node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and last_name(node.func) == "state_dict":
        return True
    counted = node.left if isinstance(node, ast.BinOp) else node
    if isinstance(node, ast.Constant) or last_name(counted) in _COUNTERS:
        return True
    return value_of(project, tree, node).form in (Form.TENSOR, Form.NUMBER)
