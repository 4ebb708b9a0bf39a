"""Which reader gives which names, and the cache of what each found in each release."""

import json
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from migrator.catalogue.index import Kind, Library

Names = Mapping[str, Collection[str]]
"""Each full name in one release, with its details: signatures, or argument counts."""
Found = Mapping[Kind, Names]


class Reader(NamedTuple):
    name: str
    read: Callable[[Library, Path], Found]
    """Is given the folder of one unpacked release."""
    libraries: Collection[Library]
    kinds: Collection[Kind]
    revision: int = 1
    """Raise it when the reader changes, so that each release is read again."""


READERS: list[Reader] = []


def found_in(reader: Reader, library: Library, folder: Path) -> Found:
    saved = folder.with_name(f"{folder.name}.{reader.name}-{reader.revision}.json")
    if not saved.exists():
        print(f"{library} {folder.name}: reading {reader.name}", flush=True)
        saved.write_text(json.dumps(reader.read(library, folder), default=sorted))
    return {Kind(kind): names for kind, names in json.loads(saved.read_text()).items()}
