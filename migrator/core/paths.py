"""Paths as reports give them, and as the disk has them."""

import os
from pathlib import Path


def shown(path: Path, start: Path | None = None) -> str:
    """With forward slashes, and relative to `start`, or as in reports to the working folder."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # another drive
        return path.as_posix()


def real_path(path: str | Path) -> Path:
    """Unlike `Path.resolve` before Python 3.13, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def is_under(path: Path, folder: Path) -> bool:
    """`Path.is_relative_to` for real paths, and many times quicker."""
    return path.parts[: len(folder.parts)] == folder.parts


def folder_of(path: Path) -> Path:
    """A folder itself, and a file's parent."""
    return path if os.path.isdir(path) else path.parent  # noqa: PTH112 - is_dir raises on bad names
