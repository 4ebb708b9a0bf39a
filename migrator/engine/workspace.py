"""The files of a run, in memory: as they were read, as they are now, and the steps between."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from migrator.cxx.unit import Unit
from migrator.engine.edits import OffsetMap, tidied
from migrator.errors import UnreadableSource
from migrator.fixes import Edit
from migrator.sources.discovery import Discovery
from migrator.sources.extensions import Extension
from migrator.sources.source import Source


class Workspace:
    def __init__(self, found: Discovery) -> None:
        self.units: dict[Path, Unit] = {}
        self.originals: dict[Path, Source] = {}
        self.extensions = dict(found.files)
        self.unreadable = dict(found.unreadable)
        self._steps: list[dict[Path, OffsetMap]] = []
        for path in sorted(found.files):
            try:
                unit = Unit(Source.read(path))
                unit.directives  # noqa: B018 - an unclosed comment shows here
            except UnreadableSource as reason:
                if path in found.selected:
                    self.unreadable[path] = str(reason)
            else:
                self.units[path], self.originals[path] = unit, unit.source

    @property
    def version(self) -> int:
        return len(self._steps)

    def create(self, path: Path, text: str, extension: Extension) -> None:
        self.units[path] = Unit(Source(path, text))
        self.extensions[path] = extension

    def trial(self, path: Path, edits: Sequence[Edit]) -> tuple[Unit, OffsetMap]:
        unit = self.units[path]
        final = tidied(unit.text, edits)
        return Unit(unit.source.edited(final)), OffsetMap(final)

    def commit(self, trials: Mapping[Path, tuple[Unit, OffsetMap]]) -> None:
        self.units = self.units | {path: unit for path, (unit, _) in trials.items()}
        self._steps.append({path: offsets for path, (_, offsets) in trials.items()})

    def to_current(self, path: Path, offset: int, version: int, *, is_end: bool = False) -> int:
        for step in self._steps[version:]:
            if path in step:
                offset = step[path].forward(offset, is_end=is_end)
        return offset

    def to_original(self, path: Path, offset: int, version: int, *, is_end: bool = False) -> int:
        for step in reversed(self._steps[:version]):
            if path in step:
                offset = step[path].backward(offset, is_end=is_end)
        return offset
