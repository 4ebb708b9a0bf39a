"""How each release of PyTorch lays out an operator's result, as scripts/record_layouts.py found.

For each call, layouts.json has one letter for each layout of the operands: `c` where the result is
contiguous, `s` where it has other strides, `a` where it is the operand itself, and `-` where the
call throws. A release is named only where it differs from the one before.
"""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from migrator.core.target import Release

Layouts = frozenset[str]
CONTIGUOUS = frozenset({"contiguous"})
TRANSPOSED = frozenset({"transposed", "permuted"})
ANY_ORDER = TRANSPOSED | {"channels-last"}

# A move between devices cannot be recorded without a GPU. It is the same operator as `to`.
_SAME_AS = dict.fromkeys(("cpu", "cuda", "toBackend"), "to")


class LayoutChange(NamedTuple):
    """An operator's result was contiguous, and need no longer be."""

    first: Release
    """It was contiguous in all earlier releases."""
    last: Release
    """From this one on it is laid out as today. Some operators changed back and forth."""


@cache
def is_strided(operator: str, operands: Layouts) -> bool:
    """Whether the newest release gives a result that is not contiguous, for one of the layouts."""
    return any(history[-1][1] == "s" for history in _histories(operator, operands))


@cache
def layout_change(operator: str, operands: Layouts) -> LayoutChange | None:
    after = []
    for history in _histories(operator, operands):
        contiguous = [release for release, letter in history if letter == "c"]
        if contiguous and history[-1][1] == "s":
            strided = next(release for release, letter in history if letter == "s")
            steady = [release for release in contiguous if release < strided] or contiguous
            after += [(major, minor + 1) for major, minor in (steady[-1], contiguous[-1])]
    return LayoutChange(min(after), max(after)) if after else None


@cache
def strided_operators(operands: Layouts) -> frozenset[str]:
    return frozenset(word for word in (*_calls(), *_SAME_AS) if is_strided(word, operands))


def _histories(operator: str, operands: Layouts) -> Iterator[list[tuple[Release, str]]]:
    """The letter of every release, for each call of the operator and each of the layouts."""
    recording = _recording()
    for changes in _calls().get(_SAME_AS.get(operator, operator), ()):
        rows, row = [], ""
        for release in recording["releases"]:
            row = changes.get(release, row)
            major, minor = map(int, release.split("."))
            rows.append(((major, minor), row))
        for column in map(recording["layouts"].index, operands):
            yield [(release, row[column]) for release, row in rows]


@cache
def _calls() -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {}
    for call, changes in _recording()["calls"].items():
        found.setdefault(call.partition("(")[0], []).append(changes)
    return found


@cache
def _recording() -> Any:
    return json.loads(Path(__file__).with_name("layouts.json").read_text("ascii"))
