"""The result of a run. With the classes that it holds, this is the public Python API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from migrator.core.findings import (
    ExtensionFiles,
    FileChange,
    Finding,
    LeftAlone,
    Provenance,
    Severity,
)
from migrator.core.reach import Reach

if TYPE_CHECKING:
    from migrator.catalogue.entries import Rule
    from migrator.core.verification import Installation, Verification


def _built_in_rules() -> "Mapping[str, Rule]":
    from migrator.catalogue.entries import load_catalogue

    return {rule.name: rule for rule in load_catalogue().rules}


@dataclass(frozen=True)
class Result:
    findings: tuple[Finding, ...]
    changes: tuple[FileChange, ...]
    left_alone: tuple[LeftAlone, ...]
    applied: bool
    files_checked: int
    build_commands: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """Faults of this tool. Each cost the analysis of one file."""
    verification: "Verification | None" = None
    rules: "Mapping[str, Rule]" = field(default_factory=_built_in_rules, repr=False, compare=False)
    """Every rule that the run knew, the user's own too, by name."""
    extensions: tuple[ExtensionFiles, ...] = ()
    fail_on: Severity = Severity.BLOCKER
    accepted: int = 0
    """How many findings a comment or the baseline silenced. They are listed in `left_alone`."""
    undone: bool = False
    """`changes` took back an earlier run's, and nothing was checked."""
    advice: tuple[str, ...] = ()
    """What whoever builds the changed code has to know."""
    target_torch: str = ""
    """Such as `2.14`. Empty for an undo."""
    target_cuda: str = ""
    written_for: tuple[Provenance, ...] = ()
    """For each extension under a named folder that has findings and shows its age."""
    installation: "Installation | None" = None
    recording: str | None = None
    """The file that `record` wrote."""

    @property
    def reach(self) -> Reach:
        if self.verification:
            return self.verification.reach
        return Reach.IMPORTED if self.installation and self.installation.passed else Reach.READ

    @property
    def failing(self) -> tuple[Finding, ...]:
        """The remaining findings at or above `fail_on`."""
        return tuple(f for f in self.remaining if f.severity.rank <= self.fail_on.rank)

    @property
    def remaining(self) -> tuple[Finding, ...]:
        """The findings that are still there once the changes are written."""
        return tuple(finding for finding in self.findings if not finding.planned)

    @property
    def files_changed(self) -> tuple[FileChange, ...]:
        """The changes as a person counts them: a renamed file once, under its new name."""
        moved = {change.moved_from.location for change in self.changes if change.moved_from}
        return tuple(change for change in self.changes if change.location not in moved)
