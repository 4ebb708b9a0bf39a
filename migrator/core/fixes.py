"""What a rule hands to the planner. Offsets index `Source.text`."""

from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from migrator.core.lazy_dataclass import lazy_dataclass


class Span(NamedTuple):
    start: int
    end: int

    def contains(self, offset: int) -> bool:
        return self.start <= offset < self.end

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


@lazy_dataclass(frozen=True)
class Edit:
    path: Path
    start: int
    end: int
    text: str


@lazy_dataclass(frozen=True)
class NeedsInclude:
    """`header` must be in effect at `offset`. The planner decides whether and where to add it."""

    path: Path
    offset: int
    header: str
    lost_at: tuple[tuple[Path, int], ...] = ()
    """The ends of the includes that brought it. Nothing is lost if it is in effect at each."""


@lazy_dataclass(frozen=True)
class NeedsHelper:
    """The code at `offset` calls `helper` of the generated header."""

    path: Path
    offset: int
    helper: str


@lazy_dataclass(frozen=True)
class Create:
    """A new file, in the extension of the file `beside`."""

    path: Path
    text: str
    beside: Path


@lazy_dataclass(frozen=True)
class Move:
    """Made after the fix's edits, which name the file by its old path."""

    path: Path
    target: Path


@lazy_dataclass(frozen=True)
class Delete:
    path: Path


FileOperation = Create | Move | Delete
Change = Edit | NeedsInclude | NeedsHelper | FileOperation


@lazy_dataclass(frozen=True)
class Fix:
    """Applied whole or not at all. Matches that carry equal fixes share one."""

    changes: tuple[Change, ...]
    safe: bool = True
    last: bool = False
    """Waits until no other fix is left, and is made together with the new includes."""
    advice: frozenset[str] = frozenset()
    """What whoever builds the result has to know. The report ends with it."""
    suits_c: bool = False
    """The new code is valid C, and needs nothing of ATen."""

    def __hash__(self) -> int:
        # One fix can hold thousands of edits and be shared by as many matches.
        return hash((len(self.changes), self.changes[:1], self.changes[-1:]))


class Withheld(Enum):
    """Why a fix that a rule offered is not made."""

    AWAITS_PORT = auto()
    GROUP_INCOMPLETE = auto()
    NOT_CXX = auto()
    OUT_OF_REACH = auto()
    NOT_WRITABLE = auto()
    ACCEPTED = auto()
    BROKEN_REWRITE = auto()
    TOO_DEEP = auto()
    TOO_NEW = auto()


class Objection(NamedTuple):
    reason: Withheld
    help: str


@lazy_dataclass(frozen=True)
class Note:
    path: Path
    offset: int
    message: str


@lazy_dataclass(frozen=True)
class Match:
    path: Path
    span: Span
    message: str
    fix: Fix | None = None
    help: str = ""
    """Replaces the help of the rule's entry."""
    notes: tuple[Note, ...] = ()
    rule: str = ""
    """Set by a function that serves several rules; otherwise the runner fills it in."""
    kept: bool = False
    """Left alone on purpose; `message` is the reason."""
    group: Path | None = None
    """The build script of the port that this speaks for. A port's fix opens a group, which holds
    every later fix to what it compiles, and is taken back whole if a blocker remains there."""
    withheld: Withheld | None = None


class Unfixable(Exception):
    """The site is legacy, but no faithful rewrite is known. The message says what to do."""
