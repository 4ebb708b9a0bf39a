"""`view` of a result that old PyTorch made contiguous."""

import ast
import re

from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Match, Span
from migrator.program.python.changed_layouts import ChangedLayouts
from migrator.program.python.repository import Repository
from migrator.program.python.values.operations import operation_on
from migrator.program.python.values.value import Form

_RULE = "python-strided-view"
_MESSAGE = "this tensor was contiguous, and now has the order of a transposed one, so `view` throws"
_IS_DTYPE = re.compile(r"(torch|np|numpy)\.\w+|.*dtype")


def views(module: Module) -> Findings:
    tree = module.tree
    # A pin or a weak clue alone counts only where this very file transposes the tensor.
    is_dated = module.written.is_certain
    seen = Repository.around(module.project, tree.script) if is_dated else Repository([tree.script])
    layouts = ChangedLayouts(seen, module.written)
    for view in module.operations("view", "view_as"):
        call, whole = view.call, view.operands[0]
        if not (call and isinstance(call.func, ast.Attribute) and view.operands[1:]):
            continue
        if _IS_DTYPE.fullmatch(tree.text(view.operands[1])) and not view.operands[2:]:
            continue
        if not layouts.was_contiguous(tree, whole) or module.value(whole).form is Form.ARRAY:
            continue
        is_renamed = tree.assigned_name(call) == tree.text(whole)
        is_shared = not isinstance(whole, ast.Call | ast.BinOp | ast.Compare) and not is_renamed
        if is_shared and any(_is_written(module, end) for end in module.ends(view)):
            advice = "A write goes through this view, so make the tensor `contiguous()` before."
            path, span = tree.script.path, tree.span(call)
            yield Match(path, span, _MESSAGE, None, advice, rule="python-changed-meaning")
        else:
            end = tree.span(call.func).end
            name = tree.replace(
                Span(end - len(view.word), end), view.word.replace("view", "reshape")
            )
            yield module.restored(call, _RULE, _MESSAGE, [name])


def _is_written(module: Module, node: ast.AST) -> bool:
    """`reshape` may copy, and the write would be lost."""
    parent, use = module.tree.parent(node), operation_on(module.tree, node)
    is_stored = isinstance(parent, ast.Subscript) and parent.value is node
    return is_stored or (use is not None and use.is_in_place and use.operands[0] is node)
