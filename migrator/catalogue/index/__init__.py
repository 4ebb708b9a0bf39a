"""Which releases of PyTorch, torchvision, NumPy and CUDA have a name. See docs/index.md."""

from collections.abc import Iterable
from functools import cache

from migrator.catalogue.index.entries import Entry, argument_counts, stored_details
from migrator.catalogue.index.lookup import declarations
from migrator.catalogue.index.stored import (
    ALSO,
    Kind,
    Library,
    lines,
    releases,
    unpacked,
    words_file,
)
from migrator.core.target import Release

__all__ = ["Entry", "Kind", "Library", "changed_words", "counts_in", "entry", "names", "releases"]


@cache
def entry(library: Library, kind: Kind, name: str) -> Entry | None:
    """None if no release had it. A C++ name is found through `using`, aliases and base classes."""
    if kind is not Kind.CXX:
        details = stored_details(library, kind, name)
    else:
        details = {
            release: tuple(
                c for each in found for c in stored_details(library, kind, each)[release]
            )
            for release in releases(library)
            if (found := declarations(library, name, release))
        }
    return Entry(library, name, details) if details else None


def counts_in(library: Library, name: str, release: Release) -> frozenset[int] | None:
    """As `Entry.counts`, or None if this release lacks the C++ name. It asks no other release."""
    found = declarations(library, name, release)
    details = (c for each in found for c in stored_details(library, Kind.CXX, each)[release])
    return argument_counts(tuple(details)) if found else None


@cache
def names(library: Library, kind: Kind, prefix: str = "") -> tuple[str, ...]:
    """Sorted. A C++ name is listed where it is declared, and not wherever `entry` finds it."""
    stored = (line.partition("\t")[0] for line in lines(library, kind, prefix))
    return tuple(name for name in stored if not name.endswith(ALSO))


def changed_words(library: Library, kinds: Iterable[Kind]) -> frozenset[str]:
    """The last parts of the names that ever went or changed. It loads no section."""
    return _changed_words(library, frozenset(kinds))


@cache
def _changed_words(library: Library, kinds: frozenset[Kind]) -> frozenset[str]:
    return frozenset("".join(unpacked(words_file(library, kind)) for kind in kinds).split())
