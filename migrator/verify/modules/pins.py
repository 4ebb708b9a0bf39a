"""How to get the release of a third-party package that a project was written with."""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from statistics import median_low

from migrator.sources.git import last_commit_day

_FIRST_PYTORCH = date(2016, 9, 1)
_JUST_COPIED = timedelta(days=30)


def pin_advice(distribution: str, version: str, top: Path, files: Iterable[Path]) -> list[str]:
    day, event = last_commit_day(top), "The project's last commit is of"
    if day is None:
        day, event = _day_of(files), "The project's files date from"
    if day is None:
        older = shlex.quote(f"{distribution}<{version}")
        return [f"No commit dates the project. Try older releases: pip install --no-deps {older}"]
    # Both installers keep what is there unless told to reinstall, and would then also replace
    # what the package depends on, PyTorch included.
    name = shlex.quote(distribution)
    return [
        f"{event} {day}. For the release of that day, run one of:",
        f"  uv pip install --reinstall --no-deps --exclude-newer {day} {name}",
        f"  pip install --force-reinstall --no-deps --uploaded-prior-to {day} {name}",
    ]


def _day_of(files: Iterable[Path]) -> date | None:
    """An archive of a commit keeps its date. A copy has its own, and some tools set none."""
    with suppress(OSError, ValueError, OverflowError):
        day = date.fromtimestamp(median_low(f.stat().st_mtime for f in files if f.exists()))
        return day if _FIRST_PYTORCH < day < date.today() - _JUST_COPIED else None
    return None
