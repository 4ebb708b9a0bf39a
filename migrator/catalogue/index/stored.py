"""How the index lies on disk. `make index` writes it; see docs/index.md.

Each library and kind has one gzipped section, with a sorted line for each name:

    at::linspace <tab> 1.0- <tab> 1.0-1.10 2-4 <tab> 1.11- 3-4

The releases that have the name come first. Each further field gives a detail, after the releases
that it holds for: argument counts, a signature or, for `scope::*`, another scope to look in.

Nearly every file needs a few C++ or Python names, so those sections are gzipped in blocks that
unpack one by one. A table gives the offset and the first name of each.
"""

import zlib
from bisect import bisect_left, bisect_right
from functools import cache
from pathlib import Path

from migrator.core.enums import StrEnum
from migrator.core.target import Release

FOLDER = Path(__file__).parent / "data"
ALSO = "*"
"""The member of a C++ scope that lists its using-directives, bases or aliased class."""


class Library(StrEnum):
    TORCH = "torch"
    TORCHVISION = "torchvision"
    NUMPY = "numpy"
    CUDA = "cuda"


class Kind(StrEnum):
    HEADER = "header"
    MACRO = "macro"
    CXX = "cxx"
    OPERATOR = "operator"
    PYTHON = "python"


def releases_file(library: Library) -> Path:
    return FOLDER / f"{library}.txt"


def section_file(library: Library, kind: Kind) -> Path:
    return FOLDER / f"{library}-{kind}.gz"


def words_file(library: Library, kind: Kind) -> Path:
    return FOLDER / f"{library}-{kind}-changed.gz"


def blocks_file(library: Library, kind: Kind) -> Path:
    return FOLDER / f"{library}-{kind}-blocks.gz"


def release_of(version: str) -> Release:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)


@cache
def releases(library: Library) -> tuple[Release, ...]:
    """The minor releases that were read, the oldest first."""
    return tuple(map(release_of, releases_file(library).read_text("ascii").split()))


@cache
def releases_in(library: Library, spans: str) -> frozenset[Release]:
    known = releases(library)
    found: set[Release] = set()
    for span in spans.split(","):
        first, dash, last = span.partition("-")
        start = release_of(first)
        end = release_of(last) if last else known[-1] if dash else start
        found.update(known[bisect_left(known, start) : bisect_right(known, end)])
    return frozenset(found)


def unpacked(path: Path) -> str:
    """Empty where a library has no names of a kind."""
    return zlib.decompress(path.read_bytes(), wbits=31).decode() if path.exists() else ""


def lines(library: Library, kind: Kind, prefix: str = "") -> list[str]:
    end = f"{prefix}\U0010ffff"
    blocks = range(_block_for(library, kind, prefix), _block_for(library, kind, end) + 1)
    near = [line for number in blocks for line in _block(library, kind, number)]
    return near[bisect_left(near, prefix) : bisect_left(near, end)]


def line_of(library: Library, kind: Kind, name: str) -> str | None:
    block, start = _block(library, kind, _block_for(library, kind, name)), f"{name}\t"
    at = bisect_left(block, start)
    return block[at] if at < len(block) and block[at].startswith(start) else None


def _block_for(library: Library, kind: Kind, name: str) -> int:
    return max(bisect_right(_table(library, kind), name, key=lambda row: row[1]) - 1, 0)


@cache
def _table(library: Library, kind: Kind) -> list[list[str]]:
    rows = unpacked(blocks_file(library, kind)).splitlines()
    return [row.split("\t") for row in rows] or [["0", ""]]


@cache
def _block(library: Library, kind: Kind, number: int) -> list[str]:
    path = section_file(library, kind)
    if not path.exists():
        return []
    start, *end = (int(row[0]) for row in _table(library, kind)[number : number + 2])
    with path.open("rb") as section:
        section.seek(start)
        packed = section.read(end[0] - start if end else -1)
    return zlib.decompress(packed, wbits=31).decode().splitlines()
