"""What the user asked to have built, run, compared and installed."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    paths: tuple[Path, ...]
    """As they were named."""
    folders: Collection[Path]
    reported: Collection[str]
    """The rules that may give findings."""
    python: str | None
    jobs: int | None
    progress: Callable[[str], None]
    run: str | None = None
    against: str | None = None
    record: Path | None = None
    is_excluded: Callable[[Path], bool] = lambda _: False
