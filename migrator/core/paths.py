"""Paths as reports give them."""

import os
from pathlib import Path


def shown(path: Path) -> str:
    """A path as reports give it: relative to the working folder, with forward slashes."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # another drive
        return path.as_posix()
