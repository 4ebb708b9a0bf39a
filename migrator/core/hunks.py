"""Compares two lists of lines.

difflib is quadratic on files with many repeated lines, and its autojunk cure marks unchanged lines
as changed. This is Myers' algorithm with the two usual guards against slow inputs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

_Line = TypeVar("_Line", bound=str | bytes)
_MAX_EDITS_PER_SEARCH = 128


@dataclass(frozen=True)
class Hunk(Generic[_Line]):
    header: str
    lines: list[tuple[str, _Line]]
    """Each line with its sign: a space, `-` or `+`."""


class ChangedBlock(NamedTuple):
    """`old[start:end]` becomes `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def hunks(old: Sequence[_Line], new: Sequence[_Line], context: int = 3) -> Iterator[Hunk[_Line]]:
    groups: list[list[ChangedBlock]] = []
    for block in changed_blocks(old, new):
        if not groups or block.start - groups[-1][-1].end > 2 * context:
            groups.append([])
        groups[-1].append(block)
    for group in groups:
        first, last = group[0], group[-1]
        lead, tail = min(context, first.start), min(context, len(old) - last.end)
        lines = _signed(old, new, group, first.start - lead, last.end + tail)
        before = _range(first.start - lead, last.end + tail)
        after = _range(first.new_start - lead, last.new_end + tail)
        yield Hunk(f"@@ -{before} +{after} @@", lines)


def whole_diff(old: Sequence[_Line], new: Sequence[_Line]) -> list[tuple[str, _Line]]:
    """Every line of both, with its sign."""
    return _signed(old, new, changed_blocks(old, new), 0, len(old))


def _signed(
    old: Sequence[_Line], new: Sequence[_Line], blocks: list[ChangedBlock], start: int, end: int
) -> list[tuple[str, _Line]]:
    lines: list[tuple[str, _Line]] = []
    for block in blocks:
        lines += [(" ", line) for line in old[start : block.start]]
        lines += [("-", line) for line in old[block.start : block.end]]
        lines += [("+", line) for line in new[block.new_start : block.new_end]]
        start = block.end
    return lines + [(" ", line) for line in old[start:end]]


def _range(start: int, end: int) -> str:
    length = end - start
    return str(end) if length == 1 else f"{start + 1 if length else start},{length}"


def changed_blocks(old: Sequence[_Line], new: Sequence[_Line]) -> list[ChangedBlock]:
    # A line found on one side only cannot match. Most edits of a codemod are such lines, so that
    # little is left to search.
    shared = set(old) & set(new)
    in_old = [index for index, line in enumerate(old) if line in shared]
    in_new = [index for index, line in enumerate(new) if line in shared]
    pairs = _matches([old[index] for index in in_old], [new[index] for index in in_new])
    matched = [(in_old[x], in_new[y]) for x, y in pairs]
    blocks: list[ChangedBlock] = []
    start = new_start = 0
    for end, new_end in [*matched, (len(old), len(new))]:
        if (start, new_start) != (end, new_end):
            block = ChangedBlock(start, end, new_start, new_end)
            if blocks and (joined := _joined(blocks[-1], block, old, new)):
                blocks[-1] = joined
            else:
                blocks.append(block)
        start, new_start = end + 1, new_end + 1
    return blocks


def _joined(
    first: ChangedBlock, second: ChangedBlock, old: Sequence[_Line], new: Sequence[_Line]
) -> ChangedBlock | None:
    """One block for two, where the lines between them can as well be matched after the second."""
    gap = second.start - first.end
    end, new_end = second.end - gap, second.new_end - gap
    if old[end : second.end] != new[new_end : second.new_end]:
        return None
    return ChangedBlock(first.start, end, first.new_start, new_end)


def _matches(old: Sequence[_Line], new: Sequence[_Line]) -> list[tuple[int, int]]:
    pairs: list[tuple[int, int]] = []
    x = y = 0
    while x < len(old) and y < len(new):
        rounds, diagonal = _search(old, new, x, y)
        x = rounds[-1][diagonal].end
        y = x - diagonal
        found: list[tuple[int, int]] = []
        for runs in reversed(rounds):
            run = runs[diagonal]
            found += [(index, index - diagonal) for index in reversed(range(run.start, run.end))]
            diagonal = run.came_from
        pairs += reversed(found)
    return pairs


class _Run(NamedTuple):
    """Matching lines, as indices of `old`, on the diagonal where `x - y` is constant."""

    start: int
    end: int
    came_from: int


def _search(
    old: Sequence[_Line], new: Sequence[_Line], x: int, y: int
) -> tuple[list[dict[int, _Run]], int]:
    """The furthest run on each diagonal after 0, 1, 2... edits, and the diagonal that won.

    A long search settles for the furthest point so far, which keeps the whole linear.
    """
    rounds: list[dict[int, _Run]] = []
    starts = {x - y: (x, x - y)}
    while starts and len(rounds) <= _MAX_EDITS_PER_SEARCH:
        runs: dict[int, _Run] = {}
        rounds.append(runs)
        following: dict[int, tuple[int, int]] = {}
        for diagonal, (start, came_from) in starts.items():
            x, y = start, start - diagonal
            while x < len(old) and y < len(new) and old[x] == new[y]:
                x, y = x + 1, y + 1
            runs[diagonal] = _Run(start, x, came_from)
            if x == len(old) and y == len(new):
                return rounds, diagonal
            for step in (0, 1):  # add a line, or remove one
                neighbour = diagonal + 2 * step - 1
                fits = x < len(old) if step else y < len(new)
                if fits and (neighbour not in following or following[neighbour][0] < x + step):
                    following[neighbour] = (x + step, diagonal)
        starts = following
    last = rounds[-1]
    return rounds, max(last, key=lambda diagonal: 2 * last[diagonal].end - diagonal)
