"""What the target has lost of a name, and how to say it."""

from collections.abc import Iterable
from typing import NamedTuple

from migrator.catalogue import index
from migrator.catalogue.index import Entry, Kind, Library
from migrator.catalogue.target import target
from migrator.core.target import Release, dotted
from migrator.core.wording import counted

LIBRARIES = {Library.TORCH: "PyTorch", Library.CUDA: "CUDA", Library.NUMPY: "NumPy"}


class Loss(NamedTuple):
    library: Library
    kind: Kind
    name: str
    release: Release
    """The first that does not accept the use."""
    arguments: int | None = None
    """Where the name is still there: the number that it no longer takes."""

    @property
    def message(self) -> str:
        when = f"{LIBRARIES[self.library]} {dotted(self.release)}"
        if self.arguments is not None:
            return f"`{self.name}` does not take {counted(self.arguments, 'argument')} since {when}"
        known = index.releases(self.library)
        major, minor = known[known.index(self.release) - 1]
        # The index does not hold every release of CUDA and NumPy.
        is_exact = self.library is Library.TORCH or self.release == (major, minor + 1)
        return f"`{self.name}` was removed {'in' if is_exact else 'by'} {when}"


def target_release(library: Library) -> Release:
    aimed = {Library.TORCH: target().torch[:2], Library.CUDA: target().cuda}
    return aimed.get(library) or index.releases(library)[-1]


def exists(library: Library, kind: Kind, name: str) -> bool:
    found = index.entry(library, kind, name)
    return found is not None and found.exists_in(target_release(library))


def goes_later(kind: Kind, name: str) -> bool:
    """Whether the target still has what the newest PyTorch has lost."""
    release, newest = target_release(Library.TORCH), index.releases(Library.TORCH)[-1]
    found = index.entry(Library.TORCH, kind, name) if release < newest else None
    return found is not None and found.exists_in(release) and not found.exists_in(newest)


def accepts(library: Library, name: str, count: int | None) -> bool:
    """Whether the target has this C++ name, and may take so many arguments."""
    counts = index.counts_in(library, name, target_release(library))
    return counts is not None and (count is None or not counts or count in counts)


def loss_of(
    library: Library, kind: Kind, spellings: Iterable[str], count: int | None = None
) -> Loss | None:
    """For a use that may mean any of `spellings`. None if the target accepts one of them."""
    release = target_release(library)
    spellings = sorted(spellings)
    if kind is Kind.CXX and any(accepts(library, name, count) for name in spellings):
        return None  # the common case, which needs no other release
    entries = [e for name in spellings if (e := index.entry(library, kind, name))]
    present = [entry for entry in entries if entry.exists_in(release)]
    if not present:
        gone = (Loss(library, kind, e.name, w) for e in entries if (w := e.went_in(release)))
    elif count is None or any(_may_take(entry, release, count) for entry in present):
        return None
    else:
        ends = ((entry, _end_of_count(entry, release, count)) for entry in present)
        gone = (Loss(library, kind, entry.name, end, count) for entry, end in ends if end)
    return max(gone, key=lambda loss: loss.release, default=None)


def _may_take(entry: Entry, release: Release, count: int) -> bool:
    counts = entry.counts(release)
    return not counts or count in counts


def _end_of_count(entry: Entry, release: Release, count: int) -> Release | None:
    took = [old for old in entry.releases if old < release and count in entry.counts(old)]
    known = index.releases(entry.library)
    return known[known.index(max(took)) + 1] if took else None
