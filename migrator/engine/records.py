"""What the planner returns, and how a caller takes part in its work."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from migrator.core.fixes import Fix, Match, Objection
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.engine.workspace import Workspace
from migrator.program.project import Project


@lazy_dataclass(frozen=True)
class Record:
    match: Match
    version: int
    """The workspace version that the match's offsets refer to."""
    planned: bool = False

    def withheld(self, objection: Objection) -> "Record":
        match = replace(self.match, fix=None, withheld=objection.reason, help=objection.help)
        return replace(self, match=match)


@dataclass
class Plan:
    workspace: Workspace
    records: list[Record] = field(default_factory=list)
    errors: dict[Path, str] = field(default_factory=dict)
    as_read: Project | None = None


class Hooks(NamedTuple):
    veto: Callable[[Workspace, Iterable[Record]], Mapping[Fix, str]] = lambda *_: {}
    """Given the open findings, the fixes that must not be made, each with the reason."""
    on_file: Callable[[str, int, int], None] = lambda *_: None
    """Told the stage, how many of its files are done, and how many it has."""
    watches: Callable[[Workspace], bool] = lambda _: False
    """Whether `veto` takes note of findings that a later pass may lose, and so has to see all."""
