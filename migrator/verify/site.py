"""The built project in its throwaway place, as the stages after the build see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from migrator.verify.mirror import Mirror
from migrator.verify.processes import Scratch


@dataclass(frozen=True)
class BuiltBinary:
    """Paths are those of the copy."""

    name: str
    path: Path
    is_module: bool
    """False for a library that only registers operators."""
    script: Path
    sources: tuple[Path, ...]
    is_installed: bool = True
    """False for one that was only built in place, whose name need not be the one to import."""


@dataclass(frozen=True)
class Site:
    scratch: Scratch
    mirror: Mirror
    python: str
    environment: Mapping[str, str]
    """Under it `python` is the interpreter, and the project imports as it does once installed."""
    root: Path
    """The project's root in the copy."""
    binaries: tuple[BuiltBinary, ...]
    progress: Callable[[str], None]
