"""The modules, names, calls and operators in a Python file that the target has lost."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.program.python.library_names import USUAL_NAMES, library_name
from migrator.program.python.losses.loss import (
    Loss,
    has_changed,
    loss_of,
    loss_of_call,
    loss_of_module,
    loss_of_operator,
)
from migrator.program.python.losses.own_names import is_patched
from migrator.program.python.losses.spellings import call_at, spellings
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import ASYNC_NAME, Tree, last_name, literal
from migrator.syntax.python.walking import nodes_of
from migrator.syntax.scripts import Script

_IN_STRING = lazy_regex(
    r"""(?:getattr\( *([\w.]+), *|(?:import_module|__import__)\( *)["']([\w.]+)["'] *\)"""
)
_NAMES_SOMETHING = ast.Name | ast.Attribute | ast.Call | ast.alias
_OPERATOR = lazy_regex(r"aten::\w+")
# Elsewhere such a string may only be compared with a node's kind.
_LOOKS_UP = lazy_regex(
    r"torch\.(_C\._(jit_get_operation|get_schema|dispatch_find\w+)|library\.\w+)"
)


class Use(NamedTuple):
    node: ast.expr | ast.alias
    """Of a call that no longer fits, what is called."""
    loss: Loss
    is_repeated: bool = False
    """It goes through an import or an alias that is lost itself, and fails first."""


@remembered
def lost_uses(project: Project, script: Script) -> list[Use]:
    """Whether or not they may run, but without what the project patches in."""
    tree = Tree.of(script) if any(suspects(script)) else None
    if tree is None:
        return []
    found = [
        use for node in nodes_of(_NAMES_SOMETHING, tree.root) for use in _at(project, tree, node)
    ]
    repository = Repository.around(project, script)
    found = [use for use in found if not is_patched(project, repository, use.loss.name)]
    return sorted(found, key=lambda use: tree.span(use.node))


@remembered
def suspects(script: Script) -> Iterator[Loss]:
    """What the text alone suggests. It holds all that `lost_uses` finds."""
    for name, ends in spellings(script).items():
        parts = name.split(".")
        losses = [loss_of(".".join(parts[: count + 1])) for count in range(len(parts))]
        if 0 in ends:
            losses += [_lost_module(name.removesuffix(".*"))]
        for end in ends if has_changed(name) else ():
            if script.text.startswith("(", end) and (call := call_at(script, end)):
                losses += [misfit(name, call, is_bound) for is_bound in (False, True)]
        yield from filter(None, losses)
    may_look_up = any(map(script.text.__contains__, ("getattr(", "import_")))
    for owner, word in _IN_STRING.findall(script.text) if may_look_up else ():
        head, dot, rest = owner.partition(".")
        name = f"{USUAL_NAMES.get(head)}{dot}{rest}.{word}"
        yield from filter(None, [loss_of(name) if owner else _lost_module(word)])
    yield from filter(None, map(loss_of_operator, _OPERATOR.findall(script.text)))


def _at(project: Project, tree: Tree, node: ast.AST) -> Iterator[Use]:
    if isinstance(node, ast.Name | ast.Attribute):
        if not isinstance(tree.parent(node), ast.Attribute):
            yield from _in_chain(project, tree, node)
    elif isinstance(node, ast.Call):
        yield from _in_call(project, tree, node)
    elif isinstance(node, ast.alias):
        yield from _in_import(project, tree, node)


def _in_import(project: Project, tree: Tree, alias: ast.alias) -> Iterator[Use]:
    statement = tree.parent(alias)
    is_from = isinstance(statement, ast.ImportFrom)
    # A name that the project's own module passes on fails there.
    name = library_name(project, tree, alias)
    if name and name == (tree.imported(alias) if is_from else alias.name):
        module = name.rpartition(".")[0] if is_from else name
        if loss := (is_from and loss_of(name)) or _lost_module(module):
            yield Use(alias, loss)


def _lost_module(name: str) -> Loss | None:
    return (loss_of_module(name) or _lost_module(name.rpartition(".")[0])) if name else None


def _in_chain(project: Project, tree: Tree, node: ast.expr) -> Iterator[Use]:
    """Of `a.b.c` the longest part that is gone stands for all."""
    parts = [node]
    while isinstance(last := parts[-1], ast.Attribute):
        parts.append(last.value)
    for part in parts:
        if isinstance(getattr(part, "ctx", None), ast.Load):
            if loss := loss_of(library_name(project, tree, part)):
                head = parts[-1]
                is_lost = loss_of(library_name(project, tree, head)) is not None
                is_bound = not isinstance(head, ast.Name) or bool(tree.bindings(head.id, head))
                yield Use(part, loss, is_lost and is_bound)
                return


def _in_call(project: Project, tree: Tree, call: ast.Call) -> Iterator[Use]:
    name = library_name(project, tree, call.func)
    text = (literal(call.args[0]) if call.args else None) or ""
    if last_name(call.func) == "getattr":
        if loss := loss_of(library_name(project, tree, call)):
            yield Use(call, loss)
    elif last_name(call.func) in ("import_module", "__import__"):
        if loss := _lost_module(text):
            yield Use(call.args[0], loss)
    elif _LOOKS_UP.fullmatch(name) and (operator := _OPERATOR.match(text)):
        if loss := loss_of_operator(operator[0]):
            yield Use(call.args[0], loss)
    elif has_changed(name):
        is_bound = isinstance(getattr(call.func, "value", None), ast.Call)
        if loss := misfit(name, call, is_bound):
            yield Use(call.func, loss)


def misfit(name: str, call: ast.Call, is_bound: bool) -> Loss | None:
    keywords = tuple(keyword.arg or "**" for keyword in call.keywords)
    if {"**", ASYNC_NAME} & {*keywords} or any(isinstance(a, ast.Starred) for a in call.args):
        return None
    count = len(call.args)
    if is_bound or not name.split(".")[-2:][0].lstrip("_")[:1].isupper():
        return loss_of_call(name, (count,), keywords)
    # A method that is taken from its class gets `self` too, unless it is static.
    counts = (count - 1,) if name.endswith(".__init__") else (count - 1, count)
    return loss_of_call(name, tuple(each for each in counts if each >= 0), keywords)
