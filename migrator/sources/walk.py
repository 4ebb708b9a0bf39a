"""The sources under a folder, and what is passed over on the way."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from migrator.core.errors import cause_of
from migrator.core.memo import cached_property
from migrator.core.regex import lazy_regex
from migrator.sources.ignores import GitIgnores
from migrator.sources.vendored import Copies

IGNORED = "ignored by .gitignore"
_NEVER_SOURCES = lazy_regex(
    r"\.(git|hg|svn|eggs|tox|nox|ipynb_checkpoints)|__pycache__|__MACOSX|node_modules"
    r"|(site|dist)-packages|.*\.egg-info"
)
_NAMED_AS_OUTPUT = lazy_regex(r"_?build|CMakeFiles|cmake-build-.*")
_MADE_BY_A_BUILD = lazy_regex(r"CMakeFiles|(temp|lib|bdist)\.(linux|macosx|win).*")
_MAX_HIDDEN_FOLDERS = 200


class Walk:
    def __init__(self, root: Path, is_source: Callable[[Path], bool], limit: int = -1) -> None:
        """It enters no more than `limit` folders, the nearest first."""
        self.root = root
        self.sources: list[Path] = []
        self.links: list[Path] = []
        self.others: list[Path] = []
        """The files that are not sources by their names, ignored ones too."""
        self.hidden: dict[Path, str] = {}
        """The files and folders that are taken for no part of the project, with the reason."""
        self.unreadable: dict[Path, str] = {}
        self._ignores = GitIgnores(root)
        self._is_source = is_source
        self._copies = Copies()
        pending = [(root, False)]
        for folder, only_tracked in islice(pending, limit) if limit >= 0 else pending:
            pending += self._enter(folder, only_tracked=only_tracked)
        self.sources.sort()

    @cached_property
    def hidden_sources(self) -> dict[Path, str]:
        """Each with why it is hidden, without what tools made."""
        return {
            file: reason
            for path, reason in self.hidden.items()
            for file in self.inside(path, is_made_by_tools)
            if not file.is_symlink()
        }

    def is_ignored(self, file: Path) -> bool:
        return self._ignores.matches(file, is_folder=False) and not self._ignores.is_tracked(file)

    def inside(
        self, hidden: Path, is_out: Callable[[Path], bool] = lambda _: False
    ) -> Iterator[Path]:
        """The sources near the top of what was passed over, which may be a whole data set."""
        if self._is_source(hidden):
            yield hidden
        for folder, below, names in islice(os.walk(hidden), _MAX_HIDDEN_FOLDERS):
            if is_out(Path(folder)) or not self._may_hold_sources(Path(folder)):
                below[:] = names = []
            below.sort()
            paths = filter(self._is_source, (Path(folder, name) for name in sorted(names)))
            yield from (path for path in paths if not self._copies.library_of(path))

    def _enter(self, folder: Path, *, only_tracked: bool) -> Iterator[tuple[Path, bool]]:
        """Yields the folders in it that are to be entered."""
        has_copy = self._copies.has_copy(folder)
        for entry in self._entries(folder):
            path, is_plain = folder / entry.name, entry.is_file(follow_symlinks=False)
            # False, not an error, for a loop.
            is_folder = not is_plain and os.path.isdir(entry)  # noqa: PTH112
            if (is_folder and is_installed(path)) or (has_copy and self._copies.library_of(path)):
                continue
            if not is_folder and not self._is_source(path):
                self.others += [path] if is_plain else []
                continue
            reason = self._reason_to_hide(path, is_folder=is_folder, inherited=only_tracked)
            if reason and not self._ignores.is_tracked(path):
                self.hidden[path] = reason
            elif entry.is_symlink():
                self.links.append(path)
            elif is_folder:
                yield path, bool(reason)
            else:
                self.sources.append(path)

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable[folder] = cause_of(error)
            return []

    def _may_hold_sources(self, folder: Path) -> bool:
        return not is_installed(folder) and not self._copies.library_of(folder)

    def _reason_to_hide(self, path: Path, *, is_folder: bool, inherited: bool) -> str:
        if is_folder and self._is_named_as_output(path):
            return "build output"
        return IGNORED if inherited or self._ignores.matches(path, is_folder=is_folder) else ""

    def _is_named_as_output(self, folder: Path) -> bool:
        if folder.name == "dist":
            # Among the sources it is as likely to hold a distance operator.
            return folder.parent == self.root or os.path.lexists(folder.parent / "setup.py")
        return bool(_NAMED_AS_OUTPUT.fullmatch(folder.name))


def is_made_by_tools(folder: Path) -> bool:
    """Whether it holds what was built or installed, by more than a name that a person may pick."""
    if _NAMED_AS_OUTPUT.fullmatch(folder.name) and os.path.lexists(folder / "CMakeCache.txt"):
        return True
    return is_installed(folder) or bool(_MADE_BY_A_BUILD.fullmatch(folder.name))


def is_installed(folder: Path) -> bool:
    is_environment = any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return is_environment or bool(_NEVER_SOURCES.fullmatch(folder.name))
