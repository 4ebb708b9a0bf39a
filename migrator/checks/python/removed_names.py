"""Whatever Python an earlier PyTorch, torchvision or NumPy accepted, and the target does not."""

import ast
from collections.abc import Iterator

from migrator.catalogue.index import python
from migrator.catalogue.successors import successor
from migrator.core.fixes import Match
from migrator.program.extensions import is_cffi_wrapper
from migrator.program.python.losses.inherited import lost_by_subclasses
from migrator.program.python.losses.loss import FFI, Loss, What, exists, target_release
from migrator.program.python.losses.members import lost_members
from migrator.program.python.losses.uses import Use, lost_uses
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree


def mend(file: ScriptFile) -> Iterator[Match]:
    """The names that have a successor, and the dead imports that nothing uses."""
    uses = [use for use in _uses(file) if use.loss.what is not What.CALL]
    if uses and (tree := Tree.of(file.script)):
        from migrator.checks.python.name_fixes import fixes

        for use, fix in fixes(file.project, tree, uses).items():
            yield Match(file.script.path, tree.span(use.node), use.loss.message, fix)


def report(file: ScriptFile) -> Iterator[Match]:
    return report_uses(file, _uses(file))


def report_uses(file: ScriptFile, found: list[Use]) -> Iterator[Match]:
    uses = [use for use in found if not use.is_repeated]
    if uses and (tree := Tree.of(file.script)):
        from migrator.program.python.liveness import blocks

        # A module is reported once for all the names that one statement takes from it.
        once = {(_place(tree, use), use.loss): use for use in reversed(uses)}
        for node, loss, _ in once.values():
            error = TypeError if loss.what is What.CALL else None
            if blocks(file.project, tree, node, error):
                yield Match(file.script.path, tree.span(node), loss.message, help=_advice(loss))


def _place(tree: Tree, use: Use) -> ast.AST | None:
    return tree.parent(use.node) if isinstance(use.node, ast.alias) else use.node


def _uses(file: ScriptFile) -> list[Use]:
    project, script = file.project, file.script
    uses = [*lost_uses(project, script), *lost_members(project, script)]
    uses += lost_by_subclasses(project, script)
    # The ffi port answers for its scripts as a whole.
    if uses and (project.extension(script).has_ffi_script or is_cffi_wrapper(script.text)):
        return [use for use in uses if not use.loss.name.startswith(FFI)]
    return uses


def _advice(loss: Loss) -> str:
    if loss.library and loss.what is What.CALL:
        forms = python.signatures(loss.name, target_release(loss.library))
        return f"It now takes {' or '.join(f'`{form}`' for form in forms)}."
    new = successor(loss.name)
    if new.help and (not new.moved or exists(new.moved) is not False):
        return new.help
    return python.farewell(loss.name)
