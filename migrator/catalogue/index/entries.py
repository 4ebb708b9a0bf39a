"""What the index knows of one name."""

from bisect import bisect_right
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from migrator.catalogue.index.stored import Kind, Library, line_of, releases, releases_in
from migrator.core.target import Release

MOST_ARGUMENTS = 127
"""Where the counts of a variadic function end."""
Details = Mapping[Release, tuple[str, ...]]


class Entry(NamedTuple):
    """A release that was not read counts as the nearest before it, or else as the oldest."""

    library: Library
    name: str
    details: Details

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def releases(self) -> tuple[Release, ...]:
        return tuple(sorted(self.details))

    def exists_in(self, release: Release) -> bool:
        return self._nearest(release) in self.details

    def went_in(self, target: Release) -> Release | None:
        """The first release without it, if one before the target had it and the target has not."""
        earlier = [release for release in self.details if release < target]
        if not earlier or self.exists_in(target):
            return None
        known = releases(self.library)
        return known[known.index(max(earlier)) + 1]

    def counts(self, release: Release) -> frozenset[int]:
        """How many arguments a C++ call may pass. Empty if unknown, or if it is no function."""
        return argument_counts(self.signatures(release))

    def signatures(self, release: Release) -> tuple[str, ...]:
        return self.details.get(self._nearest(release), ())

    def _nearest(self, release: Release) -> Release:
        known = releases(self.library)
        return known[max(bisect_right(known, release) - 1, 0)]


@cache
def argument_counts(ranges: tuple[str, ...]) -> frozenset[int]:
    found: set[int] = set()
    for each in ranges:
        least, dash, most = each.partition("-")
        found.update(range(int(least), int(most or (MOST_ARGUMENTS if dash else least)) + 1))
    return frozenset(found)


@cache
def stored_details(library: Library, kind: Kind, name: str) -> Details:
    """For each release that declares exactly this name."""
    line = line_of(library, kind, name)
    if line is None:
        return {}
    _, everywhere, *fields = line.split("\t")
    details: dict[Release, tuple[str, ...]] = dict.fromkeys(releases_in(library, everywhere), ())
    for field in fields:
        spans, _, detail = field.partition(" ")
        for release in releases_in(library, spans or everywhere):
            details[release] += (detail,)
    return details
