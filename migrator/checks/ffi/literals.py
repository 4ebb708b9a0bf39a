"""Respells the literals in which scripts list files."""

import ast
import re
from collections.abc import Callable
from pathlib import Path

from migrator.checks.ffi.draft import Draft
from migrator.checks.ffi.recipe import Recipe
from migrator.core.fixes import Span
from migrator.core.paths import shown
from migrator.program.builds.binary import Listed
from migrator.program.builds.evaluation.values import Origin, Text
from migrator.rule import python_editing as editing
from migrator.syntax.python.tree import Display, Tree, find, last_name


class Literals:
    def __init__(self, draft_of: Callable[[Tree], Draft]) -> None:
        self._draft_of = draft_of

    def respell(self, listed: Listed, old: str, new: str) -> None:
        """Changes the end of the literal that a listed path ends in, if there is such a one."""
        tree, node = _ending(listed)
        pattern = re.compile(rf"{re.escape(old)}(?=['\"]*\Z)")
        if found := pattern.search(tree.script.text, *tree.span(node)):
            self._draft_of(tree).replace(Span(*found.span()), new)

    def list_kernel(self, built: Listed, source: Path) -> None:
        literal = str(getattr(_ending(built).node, "value", ""))
        tail = literal.lstrip("./")
        if built.text.endswith(f"/{tail}") and not built.item.pattern:
            base = built.text.removesuffix(tail)
            if source.is_relative_to(base) or not literal.startswith((".", "/")):
                self.respell(built, tail, shown(source, Path(base)))
                return
        self.respell(built, "".join(Path(built.item.pattern or built.text).suffixes), source.suffix)

    def follow_tests(self, recipe: Recipe, built: Path, source: Path) -> None:
        """A script that asks whether an object has been built now asks for its source."""
        tree = recipe.call.tree
        for node in find(ast.Constant, tree.root):
            calls = (above.func for above in tree.ancestors(node) if isinstance(above, ast.Call))
            if {"exists", "isfile"} & set(map(last_name, calls)):
                if (text := str(node.value)) and built.as_posix().endswith(f"/{text}"):
                    new = shown(source, Path(built.as_posix().removesuffix(text)))
                    self._draft_of(tree).replace(node, editing.quoted(tree, new))

    def drop(self, listed: Listed) -> None:
        """Takes a file, or the `glob` that found it, out of its list."""
        tree, start = listed.origin
        for node in (start, *tree.ancestors(start)):
            parent = tree.parent(node)
            if isinstance(parent, Display):
                return self._draft_of(tree).remove_items(parent, [node])
            if isinstance(node, ast.Call) and last_name(node.func) == "glob":
                if isinstance(parent, ast.AugAssign):
                    return self._draft_of(tree).add(*editing.remove_statements(tree, [parent]))
                return self._draft_of(tree).replace(node, "[]")
        return None


def _ending(listed: Listed) -> Origin:
    value = listed.item.value
    return (value.ending if isinstance(value, Text) else None) or listed.origin
