"""What a run finds and changes, as plain data. These classes are the public Python API."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from migrator.core.enums import StrEnum


class Severity(StrEnum):
    BLOCKER = "blocker"
    HAZARD = "hazard"
    DEPRECATED = "deprecated"
    STYLE = "style"

    @property
    def rank(self) -> int:
        """0 for the most severe."""
        return list(Severity).index(self)


@dataclass(frozen=True)
class Related:
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Finding:
    """Positions are 1-based, count characters, end exclusively and refer to the file on disk."""

    rule: str
    severity: Severity
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    help: str
    fix: Literal["safe", "unsafe"] | None
    applied: bool
    related: tuple[Related, ...] = ()
    planned: bool = False
    """The fix is part of `Result.changes`, whether or not they were written."""
    source_line: str = ""
    in_extension: bool = True
    """False in Python that is neither loaded with an extension nor in one package with it."""


@dataclass(frozen=True)
class LeftAlone:
    """Code that looks legacy and was kept on purpose. `line` is 0 for a whole file or folder."""

    path: str
    line: int
    reason: str


@dataclass(frozen=True)
class Reason:
    """Why some lines of a file changed. The ranges hold line numbers, and either may be empty."""

    rule: str
    severity: Severity
    message: str
    unsafe: bool
    before: range
    after: range


@dataclass(frozen=True)
class FileChange:
    path: str
    location: Path
    before: bytes | None
    """None for a new file."""
    after: bytes | None
    """None for a file that is deleted."""
    moved_from: "FileChange | None" = None
    """For a renamed file, which is listed as new, the deletion of its old self."""
    reasons: tuple[Reason, ...] = ()
    """For the edits that rules made. The includes and helpers that those need have none."""


@dataclass(frozen=True)
class ExtensionFiles:
    """One extension, or a folder of sources that no build script claims."""

    folder: str
    script: str | None
    paths: tuple[str, ...]
    """The files that were checked or created, under their old and new names."""


@dataclass(frozen=True)
class Provenance:
    """The releases of PyTorch that one extension may have been written for."""

    folder: str
    oldest: str | None
    """None where nothing rules out the first releases."""
    newest: str
    evidence: tuple[Related, ...]
    """Empty if `from_torch` gave it."""
    certain: bool = True
    """False where it rests on a pin alone, or the evidence contradicts itself."""

    @property
    def releases(self) -> str:
        if self.oldest is None:
            return f"{self.newest} or older"
        return self.newest if self.oldest == self.newest else f"{self.oldest} to {self.newest}"
