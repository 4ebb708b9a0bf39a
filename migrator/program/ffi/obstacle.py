"""What stands in the way of a port."""

from pathlib import Path

from migrator.core.fixes import Span


class Obstacle(Exception):
    def __init__(self, path: Path, span: Span, message: str, help: str) -> None:
        super().__init__(message)
        self.path, self.span, self.message, self.help = path, span, message, help
