"""Until 1.1, `x.data` shared its shape with `x`. Now it shares only the elements."""

import ast
from collections.abc import Iterator

from migrator.checks.variables.sites import Module
from migrator.core.fixes import Match
from migrator.program.written_for import written_for
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name

_RESHAPES = ("resize_", "resize_as_", "set_", "t_", "transpose_", "squeeze_", "unsqueeze_")


def mend(file: ScriptFile) -> Iterator[Match]:
    module = Module.of(file)
    if module is None:
        return
    tree, written = module.tree, written_for(file.project, file.script)
    for call, data in module.methods(*_RESHAPES):
        if not isinstance(data, ast.Attribute) or data.attr != "data":
            continue
        if last_name(data.value) == "self" or module.value(data.value).is_tensor is False:
            continue
        statement = tree.parent(_chain(tree, call))
        if isinstance(statement, ast.Assign) and tree.text(statement.targets[0]) == tree.text(data):
            continue
        is_old = module.is_old or written.is_before((1, 1))
        if is_old is False or not module.may_run(call):
            continue
        owner = tree.text(data.value)
        message = f"`{tree.text(call.func)}` no longer changes `{owner}`"
        # Where the result is dropped, changing the tensor can have been the only purpose.
        if isinstance(statement, ast.Expr) and not find(ast.Call, data):
            assignment = tree.insert(tree.span(statement).start, f"{tree.text(data)} = ")
            yield module.fixed(call, message, [assignment])
        elif is_old:
            yield module.doubted(call, message, f"Assign the result to `{owner}.data` too.")


def _chain(tree: Tree, call: ast.Call) -> ast.Call:
    """With the in-place calls that follow it, each of which gives the same tensor."""
    parent = tree.parent(call)
    following = tree.call_of(parent) if parent and tree.member_of(call).endswith("_") else None
    return _chain(tree, following) if following else call
