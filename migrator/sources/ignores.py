"""What git would ignore, and what the user excludes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.memo import Remembering, remembered
from migrator.core.paths import is_under, real_path
from migrator.sources.git import git_output
from migrator.sources.source import text_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def repository_root(folder: Path) -> Path | None:
    name = os.fspath(folder)
    while not os.path.lexists(os.path.join(name, ".git")):  # noqa: PTH118 - pathlib is slow
        name, below = os.path.split(name)
        if not below:
            return None
    return Path(name)


def compile_patterns(lines: list[str]) -> "GitIgnoreSpec":
    """A malformed pattern matches nothing, as in git."""
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        if len(lines) == 1:
            return GitIgnoreSpec.from_lines([])
        return GitIgnoreSpec.from_lines(line for line in lines if len(compile_patterns([line])))


class Exclusions:
    def __init__(self, exclude: Sequence[str], base: Path | None) -> None:
        self._base = base
        patterns = [pattern.removeprefix("./") for pattern in exclude]
        self._patterns = compile_patterns(patterns) if patterns else None
        self._paths = [
            real_path(Path(base or "", pattern))
            for pattern in exclude
            if pattern.startswith("../") or Path(pattern).is_absolute()
        ]

    def match(self, path: Path, named: Path) -> bool:
        if self._patterns is None:
            return False
        for excluded in self._paths:
            if any(p == excluded or p.match(str(excluded)) for p in (path, *path.parents)):
                return True
        bases = [base for base in (Path.cwd(), named) if path.is_relative_to(base)]
        if self._base and path.is_relative_to(self._base):
            bases = [self._base]
        names = [path.relative_to(base).as_posix() for base in bases] or [path.as_posix()]
        tail = "/" if os.path.isdir(path) else ""  # noqa: PTH112
        return any(self._patterns.match_file(name + tail) for name in names)


class GitIgnores(Remembering):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self._top = repository_root(root) or root
        # Naming an ignored folder overrides the patterns that hide it.
        if any(self.matches(folder, is_folder=True) for folder in (root, *root.parents)):
            self._top = root
            self.forget()

    def matches(self, path: Path, *, is_folder: bool) -> bool:
        """Whether a pattern names `path` itself. The nearest .gitignore decides."""
        parent = path.parent
        for depth, spec in self._specs_at(parent, is_folder) if parent != path else ():
            verdict = spec.check_file("/".join(path.parts[depth:])).include
            if verdict is not None:
                return verdict
        return False

    def is_tracked(self, path: Path) -> bool:
        """Patterns do not apply to what was committed, and research code often has both."""
        top = repository_root(path.parent)
        return top is not None and path.relative_to(top).as_posix() in _tracked_paths(self, top)

    @remembered
    def _specs_at(self, folder: Path, for_folders: bool) -> list[tuple[int, "GitIgnoreSpec"]]:
        """The patterns that hold in `folder`, nearest first, each with the depth of its folder."""
        if not is_under(folder, self._top):
            return []
        texts = (text_of(folder / name) for name in (".git/info/exclude", ".gitignore"))
        lines = [line for text in texts for line in text.splitlines()]
        if for_folders:
            # Folders are matched as if they were files, or pathspec lets `*` beat `!*/`.
            lines = [line.rstrip().removesuffix("/") for line in lines]
        specs = [(len(folder.parts), compile_patterns(lines))] if lines else []
        return specs + (self._specs_at(folder.parent, for_folders) if folder != self._top else [])


@remembered
def _tracked_paths(_: GitIgnores, repository: Path) -> frozenset[str]:
    """Tracked files and the folders that hold them."""
    paths: set[str] = set()
    for name in git_output(repository, "ls-files", "-z").split("\0"):
        while name and name not in paths:
            paths.add(name)
            name = name.rpartition("/")[0]
    return frozenset(paths)
