"""The words that make a file worth a look: the last parts of names that went or changed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from migrator.catalogue.index import Entry, Kind, Library, entry, names, releases
from migrator.catalogue.index.entries import stored_details
from migrator.catalogue.index.stored import ALSO


def changed_words(library: Library, kind: Kind) -> set[str]:
    """Of the section as it was just written, so that it is judged as users' names will be."""
    spellings = _cxx_spellings(library) if kind is Kind.CXX else names(library, kind)
    words = set()
    for name in spellings:
        word = _last_word(kind, name)
        if word not in words and (found := entry(library, kind, name)) and _changed(kind, found):
            words.add(word)
    return words


def _last_word(kind: Kind, name: str) -> str:
    """A header's is its file name without the suffix."""
    words: list[str] = re.findall(r"\w+", name.rsplit(".", 1)[0] if kind is Kind.HEADER else name)
    return words[-1]


def _changed(kind: Kind, found: Entry) -> bool:
    for before, after in pairwise(releases(found.library)):
        if found.exists_in(before) and not found.exists_in(after):
            return True
        if kind is Kind.CXX:
            if found.counts(after) and found.counts(before) - found.counts(after):
                return True
        elif set(found.signatures(before)) - set(found.signatures(after)):
            return True
    return False


def _cxx_spellings(library: Library) -> Iterator[str]:
    """A name also goes when a scope stops looking in the one that declares it."""
    declared = names(library, Kind.CXX)
    yield from declared
    members = defaultdict(list)
    for name in declared:
        scope, _, member = name.rpartition("::")
        members[scope].append(member)
    for scope in declared:
        links = stored_details(library, Kind.CXX, f"{scope}::{ALSO}")
        lost = {
            other
            for before, after in pairwise(releases(library))
            if after in stored_details(library, Kind.CXX, scope)
            for other in set(links.get(before, ())) - set(links.get(after, ()))
        }
        for other in lost:
            yield from (f"{scope}::{member}" for member in members[other])
