"""What the ported code must build with."""

from collections.abc import Collection
from typing import NamedTuple

Release = tuple[int, int]

# The first release of PyTorch that builds extensions with each standard.
_STANDARDS = {(1, 0): 11, (1, 5): 14, (2, 1): 17, (2, 13): 20}
_NEVER = (99, 0)
GPUS: dict[int, tuple[Release, Release]] = {
    **dict.fromkeys((20, 21), ((0, 0), (9, 0))),
    **dict.fromkeys((30, 32), ((0, 0), (11, 0))),
    **dict.fromkeys((35, 37), ((0, 0), (12, 0))),
    **dict.fromkeys((50, 52, 53, 60, 61, 62, 70, 72), ((0, 0), (13, 0))),
    **dict.fromkeys((75, 80, 86, 87, 89, 90), ((0, 0), _NEVER)),
    **dict.fromkeys((100, 120), ((12, 8), _NEVER)),
    101: ((12, 8), (13, 0)),  # renamed to 110
    **dict.fromkeys((103, 121), ((12, 9), _NEVER)),
    **dict.fromkeys((88, 107, 110), ((13, 0), _NEVER)),
}
"""For each compute capability, the first toolkit that takes it and the first that does not."""


class Target(NamedTuple):
    torch: tuple[int, int, int]
    cuda: Release
    from_torch: Release | None = None
    """The release that the user says the code was written for."""

    @property
    def gpus(self) -> tuple[int, ...]:
        """The compute capabilities that the toolkit accepts, the oldest first."""
        return tuple(sorted(gpu for gpu, (came, went) in GPUS.items() if came <= self.cuda < went))

    @property
    def cxx_standard(self) -> int:
        """The year, as in C++20."""
        year = max(year for first, year in _STANDARDS.items() if first <= self.torch[:2])
        return year if self.cuda >= (12, 0) else min(year, 17)

    def has_reached(self, version: str) -> bool:
        """For a text such as `torch 1.11`, `cuda 13.0` or `c++ 20`."""
        name, number = version.split()
        own = {"torch": self.torch, "cuda": self.cuda, "c++": (self.cxx_standard,)}[name]
        return own >= tuple(map(int, number.split(".")))


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def any_of(answers: Collection[bool | None]) -> bool | None:
    """`or`, where None is unknown."""
    return True if True in answers else None if None in answers else False


def all_of(answers: Collection[bool | None]) -> bool | None:
    """`and`, where None is unknown."""
    return False if False in answers else None if None in answers else True
