"""A file's change as replacements of whole lines, which a review comment can suggest."""

import re
from dataclasses import dataclass
from io import BytesIO

from migrator.core.findings import FileChange
from migrator.core.hunks import ChangedBlock, changed_blocks

# UTF-16, or line ends that git does not count.
_NOT_LINES = re.compile(rb"\0|\r(?!\n)")


@dataclass(frozen=True)
class Suggestion:
    """Replaces `lines`, up to the line end of the last, with `text`."""

    lines: range
    end_column: int
    """1-based, in bytes."""
    text: str


def suggestions(change: FileChange) -> list[Suggestion]:
    """All that it takes to make the change, or none if they could not make it byte for byte."""
    if not change.before or not change.after or _NOT_LINES.search(change.before):
        return []
    old, new = BytesIO(change.before).readlines(), BytesIO(change.after).readlines()
    found = []
    for block in _anchored(changed_blocks(old, new)):
        last = old[block.end - 1]
        content = last.rstrip(b"\r\n")
        line_end, text = last[len(content) :], b"".join(new[block.new_start : block.new_end])
        if not text.endswith(line_end):
            return []
        try:
            decoded = text.removesuffix(line_end).decode()
        except UnicodeDecodeError:
            return []
        found.append(Suggestion(range(block.start + 1, block.end + 1), len(content) + 1, decoded))
    return found


def _anchored(blocks: list[ChangedBlock]) -> list[ChangedBlock]:
    """An insertion or a deletion takes in a neighbour, so that lines always replace lines."""
    anchored: list[ChangedBlock] = []
    for start, end, new_start, new_end in blocks:
        if start == end or new_start == new_end:
            if start:
                start, new_start = start - 1, new_start - 1
            else:
                end, new_end = end + 1, new_end + 1
        if anchored and start < anchored[-1].end:
            start, _, new_start, _ = anchored.pop()
        anchored.append(ChangedBlock(start, end, new_start, new_end))
    return anchored
