"""What git would ignore."""

import os
import re
import subprocess
from pathlib import Path

from pathspec import GitIgnoreSpec


def repository_root(folder: Path) -> Path | None:
    return next((f for f in (folder, *folder.parents) if os.path.lexists(f / ".git")), None)


def compile_patterns(lines: list[str]) -> GitIgnoreSpec:
    """A malformed pattern matches nothing, as in git."""
    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        if len(lines) == 1:
            return GitIgnoreSpec.from_lines([])
        return GitIgnoreSpec.from_lines(line for line in lines if len(compile_patterns([line])))


class GitIgnores:
    def __init__(self, root: Path) -> None:
        self._top = repository_root(root) or root
        self._specs: dict[tuple[Path, bool], GitIgnoreSpec] = {}
        self._tracked: dict[Path, frozenset[str]] = {}
        # Naming an ignored folder overrides the patterns that hide it.
        if any(self.matches(folder, is_folder=True) for folder in (root, *root.parents)):
            self._top = root

    def matches(self, path: Path, *, is_folder: bool) -> bool:
        """Whether a pattern names `path` itself. The nearest .gitignore decides."""
        for folder in path.parents:
            if not folder.is_relative_to(self._top):
                break
            relative = path.relative_to(folder).as_posix()
            verdict = self._spec(folder, for_folders=is_folder).check_file(relative).include
            if verdict is not None:
                return verdict
        return False

    def is_tracked(self, path: Path) -> bool:
        """Patterns do not apply to what was committed, and research code often has both."""
        repository = repository_root(path.parent)
        if repository is None:
            return False
        if repository not in self._tracked:
            self._tracked[repository] = _tracked_paths(repository)
        return path.relative_to(repository).as_posix() in self._tracked[repository]

    def _spec(self, folder: Path, *, for_folders: bool) -> GitIgnoreSpec:
        if (folder, for_folders) not in self._specs:
            lines = _read_lines(folder / ".git/info/exclude") + _read_lines(folder / ".gitignore")
            if for_folders:
                # Folders are matched as if they were files, or pathspec lets `*` beat `!*/`.
                lines = [line.rstrip().removesuffix("/") for line in lines]
            self._specs[folder, for_folders] = compile_patterns(lines)
        return self._specs[folder, for_folders]


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig", "surrogateescape").splitlines() if path.is_file() else []
    except OSError:
        return []


def _tracked_paths(repository: Path) -> frozenset[str]:
    """Tracked files and the folders that hold them."""
    # A repository's configuration can name a file system monitor, which git would run.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z"]
    try:
        listing = subprocess.run(command, cwd=repository, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return frozenset()
    paths: set[str] = set()
    for name in os.fsdecode(listing).split("\0"):
        while name and name not in paths:
            paths.add(name)
            name = name.rpartition("/")[0]
    return frozenset(paths)
