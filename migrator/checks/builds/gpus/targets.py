"""What nvcc can generate, which GPUs run it, and which toolkit a build's test asks for."""

import operator
import re
from collections.abc import Collection
from typing import NamedTuple

OLDEST = 75
_TOOLKIT = (13, 0)
_RENAMED = 101  # to 110
_DROPPED = (20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, _RENAMED)
_CURRENT = (OLDEST, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121)
GPUS = frozenset(_DROPPED + _CURRENT)
_COMPARISONS = {
    spelling: compare
    for compare, spellings in (
        (operator.lt, "< -lt LESS"),
        (operator.le, "<= -le LESS_EQUAL"),
        (operator.gt, "> -gt GREATER"),
        (operator.ge, ">= -ge GREATER_EQUAL"),
        (operator.eq, "== = -eq EQUAL STREQUAL ifeq"),
        (operator.ne, "!= -ne ifneq"),
    )
    for spelling in spellings.split()
}
TOOLKIT_VERSION = re.compile(r"(?i)(?:cuda|nvcc|bare_metal)\w*?_?(?:ver|major)|version\.cuda")
"""A name that holds the toolkit's version."""


class Target(NamedTuple):
    number: int
    is_ptx: bool
    suffix: str = ""
    """As in `sm_90a`, whose code runs on that GPU alone."""

    @property
    def is_rejected(self) -> bool:
        return self.number < OLDEST or self.number == _RENAMED

    @property
    def serves_newer_gpus(self) -> bool:
        return self.is_ptx and not self.suffix

    def runs_on(self, gpu: int) -> bool:
        if self.suffix:
            return gpu == self.number
        return gpu >= self.number and (self.is_ptx or gpu // 10 == self.number // 10)


def serve_all_gpus(targets: Collection[Target]) -> bool:
    return any(target.serves_newer_gpus for target in targets) and all(
        any(target.runs_on(gpu) for target in targets) for gpu in _CURRENT
    )


def toolkit_is(comparison: str, version: str) -> bool | None:
    """Whether today's toolkit compares so to a version: 11, 11.8, (11, 8), 118 or 11080."""
    compare = _COMPARISONS.get(comparison.removeprefix("VERSION_"))
    parts = [int(part) for part in re.findall(r"\d{1,5}", version)][:2]
    if compare is None or not parts:
        return None
    if len(parts) == 1 and parts[0] >= 1000:
        parts = [parts[0] // 1000, parts[0] % 1000 // 10]
    elif len(parts) == 1 and parts[0] >= 60:
        parts = list(divmod(parts[0], 10))
    # A smaller number is a minor version, or the outcome of another test.
    return compare(_TOOLKIT[: len(parts)], tuple(parts)) if 6 <= parts[0] < 20 else None


def combined(outcomes: Collection[bool | None], *, decisive: bool) -> bool | None:
    """`or`, where True is decisive, and `and`, where False is. None is an unknown outcome."""
    if decisive in outcomes:
        return decisive
    return None if None in outcomes else not decisive
