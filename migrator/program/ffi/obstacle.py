"""What stands in the way of a port."""

from pathlib import Path

from migrator.core.fixes import Span
from migrator.syntax.python.tree import Located, Tree


class Obstacle(Exception):
    def __init__(self, path: Path, span: Span, message: str, help: str) -> None:
        super().__init__(message)
        self.path, self.span, self.message, self.help = path, span, message, help

    @classmethod
    def at(cls, place: tuple[Tree, Located], message: str, help: str) -> "Obstacle":
        tree, node = place
        start, first_line = tree.span(node).start, tree.text(node).partition("\n")[0]
        return cls(tree.script.path, Span(start, start + len(first_line)), message, help)
