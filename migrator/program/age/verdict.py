"""A range of PyTorch's releases, with the evidence for it."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from migrator.catalogue.target import target
from migrator.core.paths import shown
from migrator.core.target import Release, dotted

FIRST: Release = (0, 1)


class Clue(NamedTuple):
    release: Release
    """For what is legacy, the first that rejects it; for what is modern, the first that has it."""
    text: str
    path: Path
    line: int
    is_firm: bool = True
    """False where the code may have been in use on a release that rejects it."""


def strongest(clues: Iterable[Clue | None]) -> Clue | None:
    """Of legacy clues, the one that went first, and a firm one if there is any."""
    return min(filter(None, clues), key=lambda clue: (not clue.is_firm, clue), default=None)


class WrittenFor(NamedTuple):
    oldest: Release = FIRST
    newest: Release | None = None
    """None where nothing says that the code is old."""
    is_certain: bool = True
    """False where only a pin or a weak clue says so, or the evidence contradicts itself."""
    clues: tuple[Clue, ...] = ()

    def is_before(self, release: Release) -> bool | None:
        """Whether the code predates a change in that release, which the target has."""
        if self.newest is None or not self.oldest < release <= target().torch[:2]:
            return False
        return True if self.is_certain and self.newest < release else None

    @property
    def evidence(self) -> str:
        if given := target().from_torch:
            return f"--from-torch {dotted(given)}"
        return "; ".join(f"{clue.text} ({shown(clue.path)}:{clue.line})" for clue in self.clues)
