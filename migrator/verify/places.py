"""From a line of the copy to the line that the user will find on disk."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from migrator.core.findings import FileChange
from migrator.core.hunks import changed_blocks
from migrator.core.paths import shown
from migrator.sources.source import lines_of


class Excerpt(NamedTuple):
    """A line on disk, with the stretch of it to mark."""

    path: str
    line: int
    column: int
    end_column: int
    text: str


class Places:
    def __init__(self, changes: Sequence[FileChange], *, applied: bool) -> None:
        self._changes = {change.location: change for change in changes}
        self._applied = applied

    def exists(self, path: Path) -> bool:
        """False for what the build generated."""
        return path in self._changes or path.is_file()

    def migrated_lines(self, path: Path) -> list[str]:
        change = self._changes.get(path)
        return lines_of(path, change.after if change else path.read_bytes())

    def path_on_disk(self, path: Path) -> str:
        origin = self._origin(path)
        return origin.path if origin else shown(path)

    def on_disk(self, path: Path, line: int, column: int = 0, word: str = "") -> Excerpt:
        """`word` says what to mark where there is no column."""
        lines = self.migrated_lines(path)
        line = min(max(line, 1), len(lines))
        built = lines[line - 1]
        if column and (token := re.match(r"\w+|.", built[column - 1 :])):
            word = token[0]
        if origin := self._origin(path):
            old = lines_of(path, origin.before)
            lines, line = old, _old_line(old, lines, line)
        text = lines[line - 1]
        if not (column and text == built and column <= len(text)):
            found = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) if word else None
            word = word if found else text.strip()
            column = (found.start() if found else text.find(word)) + 1
        return Excerpt(self.path_on_disk(path), line, column, column + len(word), text)

    def _origin(self, path: Path) -> FileChange | None:
        """The file on disk, where it is not the one that was built. A new file has none."""
        change = None if self._applied else self._changes.get(path)
        origin = change and (change.moved_from or change)
        return origin if origin and origin.before is not None else None


def _old_line(old: list[str], new: list[str], line: int) -> int:
    """For a rewritten line, the most similar of those that it replaced."""
    shift = 0
    for start, end, new_start, new_end in changed_blocks(old, new):
        if new_start < line <= new_end:
            level = start + line - new_start - 1
            ranked = (
                (SequenceMatcher(None, old[i], new[line - 1]).ratio(), -abs(i - level), i + 1)
                for i in range(start, end)
            )
            return max(ranked)[-1] if start < end else max(start, 1)
        if new_end < line:
            shift = end - new_end
    return line + shift
