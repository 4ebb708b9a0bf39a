"""Mends the import of a removed Python name. It binds the same word, so no use has to change."""

import ast
import re
import sys
from collections.abc import Sequence
from textwrap import indent

from migrator.catalogue.successors import successor
from migrator.core.fixes import Edit, Span
from migrator.core.grouping import group_by
from migrator.program.project import Project
from migrator.program.python.losses.loss import What, exists
from migrator.program.python.losses.uses import Use
from migrator.rule.python_editing import separator
from migrator.rule.python_imports import (
    extensions_after,
    is_in_force,
    may_be_exported,
    readers_of,
    remove_imports,
)
from migrator.syntax.python.tree import Located, Tree, bound_name, find

_Statement = ast.Import | ast.ImportFrom


def moved_to(name: str) -> str:
    """Empty if the target lacks the successor."""
    new = successor(name).moved
    return "" if exists(new) is False else new


def import_edits(
    project: Project, tree: Tree, imports: list[Use], uses: Sequence[Use], replaced: list[Span]
) -> dict[Use, list[Edit]]:
    """The imports of one statement share their edits, as do those that may empty a block."""
    lines: dict[ast.alias, str] = {}
    for use in imports:
        assert isinstance(use.node, ast.alias)
        spans = [tree.span(use.node), *map(tree.span, _readers(tree, use.node, uses))]
        if not any(
            done.start <= span.end and span.start < done.end for done in replaced for span in spans
        ):
            if (line := _new_line(project, tree, use.node, use, uses)) is not None:
                lines[use.node] = line
    found: dict[ast.AST, list[Edit]] = {}
    for aliases in group_by(lines, lambda alias: _unit(tree, alias)).values():
        found |= dict.fromkeys(aliases, _rewritten(tree, {a: lines[a] for a in aliases}))
    return {use: found[use.node] for use in imports if use.node in found}


def _statement(tree: Tree, alias: ast.alias) -> _Statement:
    statement = tree.parent(alias)
    assert isinstance(statement, _Statement)
    return statement


def _unit(tree: Tree, alias: ast.alias) -> ast.stmt:
    block = tree.block(statement := _statement(tree, alias))
    return statement if block is tree.root.body else block[0]


def _binds_package(tree: Tree, alias: ast.alias) -> bool:
    """As `import torch._six` binds `torch`."""
    return isinstance(tree.parent(alias), ast.Import) and not alias.asname


def _readers(tree: Tree, alias: ast.alias, uses: Sequence[Use]) -> Sequence[ast.expr]:
    if not _binds_package(tree, alias):
        return readers_of(tree, alias)
    inside = (use.node for use in uses if f"{use.loss.name}.".startswith(f"{alias.name}."))
    return [node for node in inside if isinstance(node, ast.expr)]


def _new_line(
    project: Project, tree: Tree, alias: ast.alias, use: Use, uses: Sequence[Use]
) -> str | None:
    """Empty to delete the import, and None to leave it."""
    word, name = bound_name(alias), use.loss.name
    if _binds_package(tree, alias):
        return None if _readers(tree, alias, uses) else _package_line(tree, alias)
    if use.loss.what is What.MODULE:
        name = tree.imported(alias)
    moved, value = moved_to(name), successor(name).value
    if word == "*":
        return f"from {moved} import *" if moved and name == use.loss.name else None
    is_read = value != word and readers_of(tree, alias)
    if not is_read and not may_be_exported(project, tree, alias):
        return ""
    if name != (alias.name if isinstance(tree.parent(alias), ast.Import) else tree.imported(alias)):
        return None
    if use.loss.what is What.MODULE and name == "torch.tensor":
        # The function of that name always hid the module, so that is what the import bound.
        return "from torch import tensor" + f" as {word}" * (word != "tensor")
    if value and value != word:
        margin = tree.indent(_statement(tree, alias)) or ""
        return f"{word} = {indent(value, margin).strip()}"
    return (
        _import_line(f"builtins:{word}" if value else moved, tree, alias)
        if value or moved
        else None
    )


def _package_line(tree: Tree, alias: ast.alias) -> str:
    """The package itself stays imported for its readers, and for an extension that follows."""
    word, aliases = bound_name(alias), find(ast.alias, tree.root)
    needing: list[Located] = [*readers_of(tree, alias)]
    needing += extensions_after(tree, alias) if word == "torch" else []
    others = [a for a in aliases if bound_name(a) == word and a is not alias and exists(a.name)]
    is_spare = all(any(is_in_force(tree, other, node) for other in others) for node in needing)
    return "" if is_spare else f"import {word}"


def _import_line(new: str, tree: Tree, old: ast.alias) -> str:
    is_standard = re.split(r"[.:]", new)[0] in sys.stdlib_module_names
    is_whole = is_standard or isinstance(tree.parent(old), ast.Import)
    module, _, name = new.rpartition(":" if is_whole else ".")
    line = f"from {module} import {name}" if module else f"import {name}"
    return line if name == bound_name(old) else f"{line} as {bound_name(old)}"


def _rewritten(tree: Tree, lines: dict[ast.alias, str]) -> list[Edit]:
    edits, doomed = [], []
    for statement, aliases in group_by(lines, lambda alias: _statement(tree, alias)).items():
        new = [lines[alias] for alias in aliases if lines[alias]]
        if new and len(aliases) == len(statement.names):
            edits += _in_place(tree, statement, new) or [
                tree.replace(statement, separator(tree, statement).join(new))
            ]
            continue
        doomed += aliases
        if new:
            text = "".join(line + separator(tree, statement) for line in new)
            edits.append(tree.insert(tree.span(statement).start, text))
    return edits + remove_imports(tree, doomed)


def _in_place(tree: Tree, statement: _Statement, lines: list[str]) -> list[Edit]:
    """Where all names go to one module, the list keeps its layout and its comments."""
    parts = [line.partition(" import ") for line in lines]
    starts = {start for start, keyword, _ in parts if keyword}
    is_whole = len(lines) == len(statement.names) and all(keyword for _, keyword, _ in parts)
    if len(starts) != 1 or not is_whole or not isinstance(statement, ast.ImportFrom):
        return []
    start = tree.span(statement).start
    module = statement.module or ""
    end = tree.code.find(module, start) + len(module)
    names = (tree.replace(old, new[2]) for old, new in zip(statement.names, parts, strict=True))
    return [tree.replace(Span(start, end), starts.pop()), *names]
