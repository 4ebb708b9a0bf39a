"""A Python script with the edits that a port has made to it so far."""

import ast
import re
from collections.abc import Collection, Iterable

from migrator.core.fixes import Edit, Span
from migrator.program.ffi.obstacle import Obstacle
from migrator.rule import python_editing as editing
from migrator.syntax.python.tree import Display, Located, Tree


class Draft:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.edits: list[Edit] = []

    def obstacle(self, node: Located, message: str, help: str) -> Obstacle:
        return Obstacle.at((self.tree, node), message, help)

    def add(self, *edits: Edit) -> None:
        """Each takes the place of the earlier ones that lie in it."""
        for edit in edits:
            span = Span(edit.start, edit.end)
            inside = [
                e for e in self.edits if e.start < e.end and span.covers(Span(e.start, e.end))
            ]
            self.edits = [*(e for e in self.edits if e not in inside), edit]

    def replace(self, target: Located | Span, text: str) -> None:
        self.add(self.tree.replace(target, text))

    def remove_items(self, holder: Display | ast.Call, doomed: Collection[ast.AST]) -> None:
        if doomed:
            self.add(editing.remove_items(self.tree, holder, doomed, self.edits))

    def text(self, node: ast.expr) -> str:
        return editing.rendered(self.tree, self.tree.outer_span(node), self.edits)

    def quoted(self, text: str) -> str:
        return editing.quoted(self.tree, text)

    def listed(self, texts: Iterable[str]) -> str:
        return f"[{', '.join(map(self.quoted, texts))}]"

    def free_name(self, *names: str) -> str:
        taken = set(re.findall(r"\w+", self.tree.code))
        return next((name for name in names if name not in taken), f"_{names[0]}_")
