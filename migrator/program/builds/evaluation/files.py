"""The files that a script can see: those on disk, with the changes that are planned."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from migrator.core.errors import UnreadableSource
from migrator.core.grouping import group_by
from migrator.core.memo import Remembering, remembered
from migrator.sources.limits import MAX_SCRIPT_SIZE
from migrator.sources.source import Source
from migrator.syntax.scripts import Script


class Files(Remembering):
    def __init__(
        self,
        planned: Mapping[Path, object] | None = None,
        original: Callable[[Path], Source | None] = lambda _: None,
    ) -> None:
        """Without arguments, it shows the disk as it is."""
        super().__init__()
        self._planned = planned or {}
        self._original = original

    @remembered
    def read(self, path: Path) -> Script | None:
        if isinstance(script := self._planned.get(path), Script):
            return script
        with suppress(UnreadableSource, OSError, ValueError):
            if path.stat().st_size <= MAX_SCRIPT_SIZE:
                return Script(Source.read(path))
        return None

    @remembered
    def entries(self, folder: Path) -> dict[str, bool]:
        """The names in a folder, each with whether it is a folder itself."""
        found = {}
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            found = {entry.name: os.path.isdir(entry) for entry in entries}  # noqa: PTH112
        for path in self._by_folder().get(folder, ()):
            if path.name not in found and (old := self._original(path)):
                if old.path.parent == folder:
                    found.pop(old.path.name, None)
            found[path.name] = False
        return dict(sorted(found.items()))

    def with_file(self, path: Path) -> "Files":
        return Files({**self._planned, path: None}, self._original)

    def still_has(self, path: Path, old: Script | None) -> bool:
        new = self.read(path)
        return new is old or bool(
            new and old and path not in self._planned and new.text == old.text
        )

    @remembered
    def _by_folder(self) -> dict[Path, list[Path]]:
        return group_by(self._planned, lambda path: path.parent)


class SeenFiles:
    """Notes what one evaluation looked at, which stays valid for as long as that does."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.scripts: dict[Path, Script | None] = {}
        self._folders: dict[Path, dict[str, bool]] = {}

    def read(self, path: Path) -> Script | None:
        return self.scripts.setdefault(path, self._files.read(path))

    def entries(self, folder: Path) -> dict[str, bool]:
        return self._folders.setdefault(folder, self._files.entries(folder))

    def are_as_in(self, files: Files) -> bool:
        self._files = files
        return all(files.entries(path) == old for path, old in self._folders.items()) and all(
            files.still_has(path, old) for path, old in self.scripts.items()
        )
