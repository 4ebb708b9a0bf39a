"""Sets of edits to one file: making them consistent, and following offsets through them."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, zip_longest

from migrator.core.fixes import Edit, Unfixable
from migrator.core.regex import lazy_regex

_BLANK_LINE = lazy_regex(r"[ \t]*\n")
_ENDS_PARAGRAPH = lazy_regex(r"(\n[ \t]*|\{[ \t]*)\n\Z")
_SPLICING_COMMENT = lazy_regex(r"//(?=.*[\udc80-\udcff]).*[^\0-\x7f]\\[ \t]*\n")


def may_be_swallowed(text: str, offset: int) -> bool:
    """Whether the line at `offset` is part of the comment above it for some compilers only.

    In Shift-JIS, GBK and Big5 a character may end in the byte of a backslash. g++ then joins the
    lines, unless it is told the code page. MSVC does not.
    """
    start = text.rfind("\n", 0, offset) + 1
    above = text.rfind("\n", 0, max(start - 1, 0)) + 1
    return bool(_SPLICING_COMMENT.search(text, above, start))


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    return sorted(edits, key=_position)


def consistent(edits: Iterable[Edit]) -> list[Edit]:
    """One fix's edits to one file, without those that a larger one makes needless."""
    result: list[Edit] = []
    ordered = sorted(dict.fromkeys(edits), key=lambda e: (e.start, e.start != e.end, -e.end))
    for edit in ordered:
        if not result or edit.start >= result[-1].end:
            result.append(edit)
        elif edit.end > result[-1].end:
            if edit.text or result[-1].text:
                raise Unfixable("Its edits overlap. Port this by hand.")
            result[-1] = replace(result[-1], end=edit.end)
    return result


class EditSet:
    """The edits of several fixes to one file."""

    def __init__(self) -> None:
        self.edits: list[Edit] = []

    def clashes(self, edit: Edit) -> bool:
        index = bisect_left(self.edits, _position(edit), key=_position)
        nearby = self.edits[max(0, index - 2) : index + 2]
        return edit not in nearby and any(_clash(edit, other) for other in nearby)

    def add(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            index = bisect_left(self.edits, _position(edit), key=_position)
            if edit not in self.edits[index : index + 2]:
                insort(self.edits, edit, key=_position)


def tidied(text: str, edits: Sequence[Edit]) -> list[Edit]:
    """Deleted lines leave no doubled blank line, and a missing last newline stays missing."""
    merged: list[Edit] = []
    for edit in edits:
        if merged and merged[-1].end == edit.start and not edit.text and not merged[-1].text:
            merged[-1] = replace(merged[-1], end=edit.end)
        else:
            merged.append(edit)
    result: list[Edit] = []
    for edit, following in zip_longest(merged, merged[1:]):
        # The blank line that one deletion took may be all that parted it from the next.
        if result and result[-1].end == edit.start and not edit.text and not result[-1].text:
            edit = replace(edit, start=result.pop().start)
        if not result or result[-1].end != edit.start:
            edit = _with_blank_line(text, edit, following.start if following else len(text) + 1)
        result.append(edit)
    return result if text.isascii() else [_clear_of_comment(text, edit) for edit in result]


def _clear_of_comment(text: str, edit: Edit) -> Edit:
    """A comment that may swallow a line gets an empty one, rather than another than before."""
    moves_lines = "\n" in edit.text + text[edit.start : edit.end]
    if moves_lines and text[edit.start - 1 : edit.start] == "\n":
        if may_be_swallowed(text, edit.start):
            return replace(edit, text="\n" + edit.text)
    return edit


def _with_blank_line(text: str, edit: Edit, ceiling: int) -> Edit:
    if edit.text or text[edit.start - 1 : edit.start] not in ("", "\n"):
        return edit
    if edit.end == len(text) and not text.endswith("\n") and edit.start:
        return replace(edit, start=edit.start - 1)
    blank = _BLANK_LINE.match(text, edit.end)
    if text[edit.end - 1] != "\n" or not blank or blank.end() > ceiling:
        return edit
    above = text[max(0, edit.start - 200) : edit.start]
    return replace(edit, end=blank.end()) if not above or _ENDS_PARAGRAPH.search(above) else edit


class OffsetMap:
    """Offsets before and after a set of edits. One inside an edit goes to that edit's edge."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._old = [(edit.start, edit.end) for edit in edits]
        growth = [0, *accumulate(len(edit.text) - (edit.end - edit.start) for edit in edits)]
        self._new = [(e.start + growth[i], e.end + growth[i + 1]) for i, e in enumerate(edits)]

    def forward(self, offset: int, *, is_end: bool = False) -> int:
        return _mapped(self._old, self._new, offset, is_end=is_end)

    def backward(self, offset: int, *, is_end: bool = False) -> int:
        return _mapped(self._new, self._old, offset, is_end=is_end)


def _mapped(
    source: list[tuple[int, int]], target: list[tuple[int, int]], offset: int, *, is_end: bool
) -> int:
    search = bisect_left if is_end else bisect_right
    index = search(source, offset, key=lambda span: span[0]) - 1
    if index < 0:
        return offset
    if offset >= source[index][1]:
        return offset - source[index][1] + target[index][1]
    return target[index][is_end]


def _position(edit: Edit) -> tuple[int, int]:
    return edit.start, edit.end


def _clash(first: Edit, second: Edit) -> bool:
    if first.start == first.end or second.start == second.end:
        # Which side of its neighbour an insertion belongs on is unknown.
        return first.start <= second.end and second.start <= first.end
    return first.start < second.end and second.start < first.end
