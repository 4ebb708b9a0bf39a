"""Which releases of PyTorch the code may have been written for.

It is judged on the files as the run first read them, since the port removes the evidence.
"""

from typing import NamedTuple

from migrator.core.target import Release, dotted, target
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script


class WrittenFor(NamedTuple):
    oldest: Release = (0, 1)
    newest: Release | None = None
    """None where nothing says that the code is old."""
    is_certain: bool = True
    """False where only a pin says so, or the evidence contradicts itself."""
    evidence: str = ""

    def is_before(self, release: Release) -> bool | None:
        """Whether the code predates a change in that release, which the target has."""
        if self.newest is None or not self.oldest < release <= target().torch[:2]:
            return False
        return True if self.is_certain and self.newest < release else None


def written_for(project: Project, document: Unit | Script) -> WrittenFor:
    if given := target().from_torch:
        return WrittenFor(given, given, evidence=f"--from-torch {dotted(given)}")
    return WrittenFor()
