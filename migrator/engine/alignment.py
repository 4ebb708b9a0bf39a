"""What was lined up before the fixes is lined up after them: arguments, and a macro's backslashes.

It runs once, on the finished files, so it cannot clash with a fix. It changes only spaces.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from migrator.core.edits import in_order
from migrator.core.fixes import Edit, Span
from migrator.core.regex import lazy_regex
from migrator.engine.workspace import Place, Workspace
from migrator.syntax.cxx.masking import mask
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.quoting import scanner
from migrator.syntax.scripts import Language, language_of

_BRACKET = lazy_regex(r"[()\[\]{}]")
_INDENTATION = lazy_regex(r"\n([ \t]*+)(?!\\?\n)")
_SPACE = lazy_regex(r"[ \t]*")
_Follow = Callable[[int], int]
"""From the offset of a character in the old text to its offset in the new."""


class _Text(NamedTuple):
    text: str
    code: str
    """Without comments and the contents of literals."""

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def column(self, offset: int) -> int:
        return len(self.text[self.line_start(offset) : offset].expandtabs())

    def is_in_literal(self, offset: int) -> bool:
        return self.code.count('"', self.code.rfind("\n", 0, offset) + 1, offset) % 2 == 1


def realign(files: Workspace) -> None:
    trials = {}
    for path, original in files.originals.items():
        current = files.to_current(Place(path, 0), 0).path
        document = files.documents.get(current)
        if document is None or document.text == original.text:
            continue
        if isinstance(document, Unit) or document.language is Language.PYTHON:
            old, new = _read(current, original.text), _read(current, document.text)
            if edits := _edits(current, old, new, partial(_follow, files, path)):
                trials[current] = files.trial(current, edits)
    if trials:
        files.commit(trials, ())


def _follow(files: Workspace, path: Path, offset: int) -> int:
    return files.to_current(Place(path, offset + 1), 0, is_end=True).offset - 1


def _read(path: Path, text: str) -> _Text:
    def blank(match: re.Match[str]) -> str:
        size = len(match[0])
        return " " * size if match["comment"] else '"'.ljust(size - 1) + '"'

    code = scanner(Language.PYTHON).sub(blank, text) if language_of(path) else mask(text)[0]
    return _Text(text, code)


def _edits(path: Path, old: _Text, new: _Text, follow: _Follow) -> list[Edit]:
    shifts = _shifts(old, new, follow)
    edits = [
        _resized(path, _end_of_space(new, line), shift) for line, shift in shifts.items() if shift
    ]
    for backslash, column in _aligned_backslashes(old):
        offset = follow(backslash)
        if new.text.startswith(" \\\n", offset - 1) and not new.is_in_literal(offset):
            line = new.line_start(offset)
            head = new.text[line:offset]
            spare = len(head) - len(head.rstrip(" ")) - 1
            growth = max(column - new.column(offset) - shifts.get(line, 0), -spare)
            if growth and head.strip():
                edits.append(_resized(path, offset, growth))
    return in_order({edit.end: edit for edit in edits}.values())


def _resized(path: Path, end: int, growth: int) -> Edit:
    """Add or remove spaces before `end`."""
    return Edit(path, end + min(growth, 0), end, " " * growth)


def _shifts(old: _Text, new: _Text, follow: _Follow) -> dict[int, int]:
    """How far each line moves, by the offset of its start."""
    # A fix often replaces the opening bracket, but it keeps the closing one or ends with it.
    columns = {
        follow(brackets.end): column
        for brackets, column in _lists(old)
        if _aligned_lines(old, brackets, column)
    }
    shifts: dict[int, int] = {}
    for brackets, column in sorted(_lists(new)) if columns else ():
        if brackets.end in columns:
            lines = _aligned_lines(new, brackets, columns[brackets.end])
            shift = column + shifts.get(new.line_start(brackets.start), 0) - columns[brackets.end]
            if all(new.text.endswith(" " * -shift, *indentation) for indentation in lines):
                shifts |= {indentation.start: shift for indentation in lines}
    return shifts


def _lists(file: _Text) -> Iterator[tuple[Span, int]]:
    """The brackets around several lines, with the column of an item that follows the first."""
    openings: list[int] = []
    for match in _BRACKET.finditer(file.code):
        if match[0] in "([{":
            openings.append(match.start())
        elif openings:
            opening = openings.pop()
            line_end = file.text.find("\n", opening, match.start())
            if line_end >= 0 and file.code[opening + 1 : line_end].strip():
                yield Span(opening, match.start()), file.column(_end_of_space(file, opening + 1))


def _aligned_lines(file: _Text, brackets: Span, column: int) -> list[Span]:
    """The indentation of each later line, if the leftmost of them starts at `column`."""
    lines, is_exact = [], False
    for match in _INDENTATION.finditer(file.text, brackets.start, brackets.end + 1):
        width = len(match[1].expandtabs())
        if width < column and match.end() == brackets.end:
            continue
        if width < column or file.is_in_literal(match.start()):
            return []
        lines.append(Span(*match.span(1)))
        is_exact |= width == column
    return lines if is_exact else []


def _aligned_backslashes(file: _Text) -> Iterator[tuple[int, int]]:
    """Each one that stands in the same column as that of a neighbouring line, and that column."""
    ends = [match.end() - 2 for match in re.finditer(r" \\\n", file.text)]
    columns = {file.line_start(end): file.column(end) for end in ends}
    for end in ends:
        start = file.line_start(end)
        above = columns.get(file.line_start(start - 1)) if start else None
        if columns[start] in (above, columns.get(end + 2)):
            yield end, columns[start]


def _end_of_space(file: _Text, offset: int) -> int:
    match = _SPACE.match(file.text, offset)
    return match.end() if match else offset
