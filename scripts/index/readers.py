"""Which reader gives which names, and the cache of what each found in each release."""

import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from migrator.catalogue.index import Kind, Library
from migrator.core.target import Release
from scripts.index import cross_check, cxx, layouts, operators, python

Names = Mapping[str, Collection[str]]
"""Each full name in one release, with its details: signatures, or argument counts."""
Found = Mapping[str, Names]
"""By kind. A reader may add other keys, for its own `reconcile`."""


class Reader(NamedTuple):
    name: str
    read: Callable[[Library, Path], Found]
    """Is given the folder of one unpacked release."""
    libraries: Collection[Library]
    kinds: Collection[Kind]
    revision: int = 1
    """Raise it when the reader changes, so that each release is read again."""
    reconcile: Callable[[Mapping[Release, Any]], None] | None = None
    """Corrects what was found in each release by its neighbours."""


READERS: list[Reader] = [
    Reader(
        "cxx",
        cxx.read,
        layouts.LAYOUTS,
        (Kind.HEADER, Kind.MACRO, Kind.CXX),
        reconcile=cross_check.restore_hidden,
    ),
    Reader(
        "operators",
        operators.read,
        [Library.TORCH],
        [Kind.OPERATOR],
        reconcile=operators.restore_unlisted,
    ),
    Reader("python", python.read, set(Library) - {Library.CUDA}, [Kind.PYTHON]),
]


def found_in(reader: Reader, library: Library, folder: Path) -> Found:
    saved = folder.with_name(f"{folder.name}.{reader.name}-{reader.revision}.json")
    if not saved.exists():
        print(f"{library} {folder.name}: reading {reader.name}", flush=True)
        saved.write_text(json.dumps(reader.read(library, folder), default=sorted))
    found: Found = json.loads(saved.read_text())
    return found
