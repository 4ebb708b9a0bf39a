"""Starts each interpreter of the throwaway environment: adds the packages of the one below it."""

import json
import os
import site
import sys
from importlib import machinery
from pathlib import Path
from typing import Any

_started: list[bool] = []


class _Without(machinery.FileFinder):
    """Finds what a folder holds, but for the files of an earlier install."""

    def __init__(self, folder: str, hidden: set[str]) -> None:
        super().__init__(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
        self._hidden = hidden

    def find_spec(self, fullname: str, target: Any = None) -> Any:
        spec = super().find_spec(fullname, target)
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return spec if self._hidden.isdisjoint(places) else None


def _in_copy(entry: str, copies: dict[str, str]) -> str:
    for original, copy in copies.items():
        if Path(entry).is_relative_to(original):
            if (moved := Path(copy, Path(entry).relative_to(original))).exists():
                return str(moved)
    return entry


def start() -> None:
    # A virtual environment reads its .pth files twice.
    if _started:
        return
    _started.append(True)
    below = json.loads(Path(sys.prefix, "below.json").read_text())
    hidden, own = set(below["hidden"]), len(sys.path)
    for folder in below["sites"]:
        if folder not in sys.path:
            sys.path.append(folder)
        for file in sorted(Path(folder).glob("[!.]*.pth")):
            if str(file) not in hidden:
                site.addpackage(folder, file.name, set(sys.path))
    added = (entry for entry in sys.path[own:] if entry not in hidden)
    sys.path[own:] = [_in_copy(entry, below["copies"]) for entry in added]
    for folder in {str(Path(path).parent) for path in hidden}.intersection(sys.path):
        sys.path_importer_cache[folder] = _Without(folder, hidden)
    if "MIGRATE_THC_BUILD" in os.environ:
        from .startup import watch

        watch()
