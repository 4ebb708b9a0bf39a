"""What the ported code must build with. Every reader asks this when it meets a version test."""

from collections.abc import Collection
from typing import NamedTuple

Release = tuple[int, int]


class Target(NamedTuple):
    torch: tuple[int, int, int]
    cuda: tuple[int, int]
    gpus: tuple[int, ...]
    """The compute capabilities that the toolkit accepts, the oldest first."""
    cxx_standard: int
    """The year, as in C++20."""


TARGET = Target(
    torch=(2, 14, 1),
    cuda=(13, 0),
    gpus=(75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121),
    cxx_standard=20,
)


def target() -> Target:
    return TARGET


def any_of(answers: Collection[bool | None]) -> bool | None:
    """`or`, where None is unknown."""
    return True if True in answers else None if None in answers else False


def all_of(answers: Collection[bool | None]) -> bool | None:
    """`and`, where None is unknown."""
    return False if False in answers else None if None in answers else True
