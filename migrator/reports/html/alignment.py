"""Sets a file's old and new lines side by side, and each reason by the line that it explains."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from migrator.core.findings import Reason
from migrator.core.hunks import whole_diff

_TOKEN = re.compile(r"\w+|\s+|.")
_WORD = re.compile(r"\w+")
_MAX_PAIRS_COMPARED = 2500
_MAX_LENGTH_COMPARED = 1000
_MIN_LIKENESS = 0.25


class Line(NamedTuple):
    number: int
    text: str


@dataclass
class Row:
    old: Line | None
    new: Line | None
    is_changed: bool
    reasons: list[Reason] = field(default_factory=list)


Pieces = list[tuple[bool, str]]
"""A line in parts, each with whether it differs from the other side."""


def aligned(old: Sequence[str], new: Sequence[str], reasons: Sequence[Reason]) -> list[Row]:
    """Every line of the file."""
    rows: list[Row] = []
    olds, news = (map(Line._make, enumerate(side, 1)) for side in (old, new))
    for is_kept, run in groupby(whole_diff(old, new), key=lambda line: line[0] == " "):
        signs = [sign for sign, _ in run]
        if is_kept:
            rows += [Row(next(olds), next(news), False) for _ in signs]
        else:
            removed = [next(olds) for _ in range(signs.count("-"))]
            added = [next(news) for _ in range(signs.count("+"))]
            rows += [Row(*pair, True) for pair in _paired(removed, added)]
    _attach(reasons, rows)
    return rows


def differences(old: str, new: str) -> tuple[Pieces, Pieces]:
    """Nothing is marked in lines that have too little in common for marks to help."""
    if len(old) + len(new) > _MAX_LENGTH_COMPARED or not _likeness(old, new):
        return [(False, old)], [(False, new)]
    tokens = whole_diff(_TOKEN.findall(old), _TOKEN.findall(new))
    return _side(tokens, "-"), _side(tokens, "+")


def _side(tokens: Sequence[tuple[str, str]], sign: str) -> Pieces:
    own = (token for token in tokens if token[0] in (" ", sign))
    runs = groupby(own, key=lambda token: token[0] == sign)
    return [(differs, "".join(text for _, text in run)) for differs, run in runs]


def _paired(old: list[Line], new: list[Line]) -> Iterator[tuple[Line | None, Line | None]]:
    x = y = 0
    for old_index, new_index in _most_alike(old, new):
        yield from zip_longest(old[x:old_index], new[y:new_index])
        yield old[old_index], new[new_index]
        x, y = old_index + 1, new_index + 1
    yield from zip_longest(old[x:], new[y:])


def _most_alike(old: list[Line], new: list[Line]) -> tuple[tuple[int, int], ...]:
    """The pairs, in order on both sides, whose likeness adds up to the most."""
    if not 1 < len(old) * len(new) <= _MAX_PAIRS_COMPARED:
        return ()
    best: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0, ())] * (len(new) + 1)
    for x, left in enumerate(old):
        above, best = best, best[:1]
        for y, right in enumerate(new):
            options = [above[y + 1], best[y]]
            if likeness := _likeness(left.text, right.text):
                options.append((above[y][0] + likeness, (*above[y][1], (x, y))))
            best.append(max(options, key=lambda option: option[0]))
    return best[-1][1]


def _likeness(old: str, new: str) -> float:
    left, right = set(_WORD.findall(old)), set(_WORD.findall(new))
    share = len(left & right) / (len(left | right) or 1)
    return share if share >= _MIN_LIKENESS else 0


def _attach(reasons: Sequence[Reason], rows: list[Row]) -> None:
    by_old = {row.old.number: index for index, row in enumerate(rows) if row.old}
    by_new = {row.new.number: index for index, row in enumerate(rows) if row.new}
    changed = [index for index, row in enumerate(rows) if row.is_changed]
    for reason in reasons if changed else ():
        covered = {by_old[number] for number in reason.before if number in by_old}
        covered |= {by_new[number] for number in reason.after if number in by_new}
        hit = {index for index in covered if rows[index].is_changed}
        if not hit:
            # Among equal lines, the diff may have blamed a neighbour.
            near = min(covered, default=by_old.get(reason.before.start, len(rows)))
            hit = {min(changed, key=lambda index: abs(index - near))}
        for index in hit:
            rows[index].reasons.append(reason)
    # A blank line comes or goes with the code above it.
    for above, row in pairwise(rows):
        is_blank = not any(line.text.strip() for line in (row.old, row.new) if line)
        if row.is_changed and is_blank and not row.reasons:
            row.reasons = above.reasons
