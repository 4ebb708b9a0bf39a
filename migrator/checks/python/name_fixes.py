"""Writes the successor of a removed Python name where it is used."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from migrator.catalogue.successors import Successor, successor
from migrator.checks.python.import_fixes import import_edits, moved_to
from migrator.core.fixes import Edit, Fix, Span
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.liveness import has_fallback, is_probed, may_run
from migrator.program.python.losses.members import LOADER_NEXT
from migrator.program.python.losses.uses import Use
from migrator.rule.python_editing import items_of, quoted
from migrator.rule.python_folding import folded
from migrator.rule.python_imports import orphans, readers_of, remove_imports, spelled
from migrator.syntax.python.tree import Tree, find, last_name, literal

_QUOTE = re.compile("['\"]")
_TORCHSCRIPT = (
    "PyTorch 2.16 keeps TorchScript only under private names, which the port uses. "
    "Plan to move to torch.compile or torch.export."
)


def fixes(project: Project, tree: Tree, uses: Sequence[Use]) -> dict[Use, Fix]:
    """An import waits for a later pass while the uses that go through it are being replaced."""
    live = [use for use in uses if _is_to_be_mended(project, tree, use)]
    edits = {use: found for use in live if (found := _replacement(project, tree, use))}
    replaced = [Span(edit.start, edit.end) for found in edits.values() for edit in found]
    imports = [use for use in live if isinstance(use.node, ast.alias)]
    edits |= import_edits(project, tree, imports, uses, replaced)
    edits = {use: found for use, found in edits.items() if not _is_spare(tree, use, list(edits))}
    _remove_orphans(project, tree, edits)
    return {use: Fix(tuple(found), advice=_advice(use)) for use, found in edits.items()}


def _advice(use: Use) -> frozenset[str]:
    return frozenset([_TORCHSCRIPT] if moved_to(use.loss.name).startswith("torch.jit._") else [])


def _is_to_be_mended(project: Project, tree: Tree, use: Use) -> bool:
    runs = may_run(project, tree, use.node)
    if isinstance(use.node, ast.alias):
        is_in_handler = any(isinstance(a, ast.ExceptHandler) for a in tree.ancestors(use.node))
        is_needed = runs or (runs is None and not is_in_handler)
        return is_needed and not has_fallback(tree, use.node)
    return runs is not False and not (has_fallback(tree, use.node) and _is_probe(tree, use.node))


def _is_probe(tree: Tree, node: ast.expr) -> bool:
    """Whether the `try` is about the name. One that catches everything would hide the failure."""
    return isinstance(tree.parent(node), ast.stmt) or is_probed(tree, node, ["AttributeError"])


def _is_spare(tree: Tree, use: Use, mended: list[Use]) -> bool:
    """In the fallback of a `try` that is about to work."""
    handlers = (a for a in tree.ancestors(use.node) if isinstance(a, ast.ExceptHandler))
    tried = [s for h in handlers for s in getattr(tree.parent(h), "body", ())]
    return any(above in tried for other in mended for above in tree.ancestors(other.node))


def _remove_orphans(project: Project, tree: Tree, edits: dict[Use, list[Edit]]) -> None:
    """The uses that orphan an import between them get one fix."""
    doomed = orphans(project, tree, [edit for found in edits.values() for edit in found])
    readers = [tree.span(reader) for alias in doomed for reader in readers_of(tree, alias)]
    group = [
        use
        for use, found in edits.items()
        if any(Span(edit.start, edit.end).covers(span) for edit in found for span in readers)
    ]
    shared = [*(edit for use in group for edit in edits[use]), *remove_imports(tree, doomed)]
    for use in group:
        edits[use] = list(dict.fromkeys(shared))


def _replacement(project: Project, tree: Tree, use: Use) -> list[Edit]:
    node, new = use.node, successor(use.loss.name)
    if not isinstance(node, ast.Name | ast.Attribute):
        return []
    if tree.is_in_f_string(node) and tree.text(node) != ast.unparse(node):
        return []
    if use.is_repeated and _is_mended_at_its_source(project, tree, node, new):
        return []
    if (call := tree.call_of(node)) and (edits := _as_syntax(tree, use.loss.name, call)):
        return edits
    if new.value:
        edits = _with_value(project, tree, node, new.value)
        return _with_other_quotes(tree, node, edits) if tree.is_in_f_string(node) else edits
    moved = moved_to(use.loss.name)
    owner, _, word = moved.replace(":", ".").rpartition(".")
    if moved and owner == use.loss.name.rpartition(".")[0]:
        end = tree.span(node).end
        if isinstance(node, ast.Attribute) or not tree.bindings(word, node):
            return [tree.replace(Span(end - len(last_name(node)), end), word)]
    found = spelled(project, tree, moved, node) if moved else None
    return [tree.replace(node, found[0]), *found[1]] if found else []


def _with_other_quotes(tree: Tree, node: ast.expr, edits: list[Edit]) -> list[Edit]:
    """Before Python 3.12, an f-string cannot hold its own quotes."""
    *_, outermost = (a for a in tree.ancestors(node) if isinstance(a, ast.JoinedStr))
    free = next((quote for quote in "'\"" if quote not in tree.text(outermost)), None)
    if free is None:
        return [] if any(_QUOTE.search(edit.text) for edit in edits) else edits
    return [replace(edit, text=_QUOTE.sub(free, edit.text)) for edit in edits]


def _is_mended_at_its_source(project: Project, tree: Tree, node: ast.expr, new: Successor) -> bool:
    [head] = find(ast.Name, node)[:1]
    if not all(isinstance(binding, ast.alias) for binding in tree.bindings(head.id, head)):
        return True
    name = library_name(project, tree, head) or tree.full_name(head)
    if tree.full_name(head) != name or moved_to(name):
        return True
    return head is node and (new.value == head.id or "\n" in new.value)


def _as_syntax(tree: Tree, name: str, call: ast.Call) -> list[Edit]:
    """What stood in for syntax that Python 2 lacked."""
    if name == LOADER_NEXT and isinstance(call.func, ast.Attribute) and not items_of(call):
        is_hidden = bool(tree.bindings("next", call))
        return [] if is_hidden else [tree.replace(call, f"next({tree.text(call.func.value)})")]
    if call.keywords or not call.args or any(isinstance(a, ast.Starred) for a in call.args):
        return []
    first, *rest = (tree.script.slice(tree.outer_span(given)) for given in call.args)
    match name, tree.parent(call), rest:
        case "torch._six.with_metaclass", ast.ClassDef(bases=[_], keywords=[]), _:
            return [tree.replace(call, ", ".join([*rest, f"metaclass={first}"]))]
        case "torch._six.raise_from", ast.Expr(), [cause]:
            return [tree.replace(call, f"raise {first} from {cause}")]
    return []


def _with_value(project: Project, tree: Tree, node: ast.expr, value: str) -> list[Edit]:
    parsed = ast.parse(value, mode="eval").body
    if isinstance(parsed, ast.Constant) and isinstance(parsed.value, bool):
        return folded(tree, node, parsed.value)
    if isinstance(parsed, ast.Dict):
        match tree.parent(node):
            case ast.Subscript(table, key, ast.Load()) as item if table is node:
                text = ast.literal_eval(parsed).get(literal(key))
                return [tree.replace(item, quoted(tree, text))] if text else []
        return []
    needs: list[Edit] = []
    for name in sorted(find(ast.Name, parsed), key=lambda name: -name.col_offset):
        if _is_hidden(tree, name.id, node):
            found = spelled(project, tree, f"builtins:{name.id}", node)
            if found is None:
                return []
            value = value[: name.col_offset] + found[0] + value[name.end_col_offset :]
            needs += found[1]
    return [tree.replace(node, value), *dict.fromkeys(needs)]


def _is_hidden(tree: Tree, builtin: str, at: ast.expr) -> bool:
    """`from torch import *` brings a `float` and an `int` of its own."""
    stars = (star for star in tree.bindings("*", tree.root) if isinstance(star, ast.alias))
    return bool(tree.bindings(builtin, at)) or "torch.*" in map(tree.imported, stars)
