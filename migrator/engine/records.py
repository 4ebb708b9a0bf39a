"""What the planner returns."""

from dataclasses import dataclass, field
from pathlib import Path

from migrator.engine.workspace import Workspace
from migrator.fixes import Match


@dataclass(frozen=True)
class Record:
    match: Match
    version: int
    """The workspace version that the match's offsets refer to."""
    planned: bool = False


@dataclass
class Plan:
    workspace: Workspace
    records: list[Record] = field(default_factory=list)
    errors: dict[Path, str] = field(default_factory=dict)
