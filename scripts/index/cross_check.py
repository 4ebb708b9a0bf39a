"""A name that the parser did not see must not look removed, since that blocks users' code."""

from collections.abc import Collection, Mapping
from itertools import pairwise

from migrator.catalogue.index import Kind
from migrator.catalogue.index.stored import ALSO
from migrator.core.target import Release
from scripts.index.cxx import HOMES, UNREAD

Read = dict[str, dict[str, Collection[str]]]


def restore_hidden(by_release: Mapping[Release, Read]) -> None:
    """Gives a release each name of the one before it that it may still have, with no counts."""
    last_homes: dict[str, Collection[str]] = {}
    guessed: set[str] = set()
    for before, after in pairwise(by_release.values()):
        last_homes |= before[HOMES]
        unread = {header: set(words) for header, words in after[UNREAD].items()}
        _restore_counts(before, after, unread)
        _restore_names(before, after, unread, guessed)
        _restore_members(before, after)
        _restore_returned(last_homes, after, unread.keys() - before[Kind.HEADER].keys())
        for name in (before[Kind.MACRO].keys() - after[Kind.MACRO].keys()) & after[Kind.CXX].keys():
            after[Kind.MACRO][name] = ()


def _restore_counts(before: Read, after: Read, unread: Mapping[str, set[str]]) -> None:
    """An overload can be hidden while another is seen. C headers only repeat their functions."""
    for name in before[HOMES].keys() & after[HOMES].keys():
        old, new = before[Kind.CXX][name], after[Kind.CXX][name]
        if new and old != new and "::" in name:
            word, homes = name.rpartition("::")[2], {*before[HOMES][name], *after[HOMES][name]}
            if any(word in unread.get(header, ()) for header in homes):
                after[Kind.CXX][name] = sorted({*old, *new})


def _restore_names(
    before: Read, after: Read, unread: Mapping[str, set[str]], guessed: set[str]
) -> None:
    """`guessed` gains the names that are only thought to have moved to another header."""
    guessed.difference_update(after[Kind.CXX])
    declared = {(n.rpartition("::")[2], h) for n, homes in after[HOMES].items() for h in homes}
    seen = {name.rpartition("::")[2] for name in after[Kind.CXX]}
    new_headers = unread.keys() - before[Kind.HEADER].keys()
    # Sorted, so that a scope comes back before its members are judged.
    for name in sorted(before[HOMES].keys() - after[Kind.CXX].keys()):
        scope, _, word = name.rpartition("::")
        if scope and scope not in after[Kind.CXX]:
            continue
        if name in guessed and any((word, header) in declared for header in before[HOMES][name]):
            continue  # That header has been read now, and declares the word in another scope.
        # It may have moved, unless another declaration explains the word.
        places = {*before[HOMES][name], *(() if word in seen else new_headers)}
        homes = [header for header in places if word in unread.get(header, ())]
        if homes and set(homes).isdisjoint(before[HOMES][name]):
            guessed.add(name)
        if homes or name in after[Kind.MACRO]:
            after[Kind.CXX][name], after[HOMES][name] = (), homes
            if f"{name}::{ALSO}" in before[Kind.CXX]:
                after[Kind.CXX][f"{name}::{ALSO}"] = before[Kind.CXX][f"{name}::{ALSO}"]


def _restore_returned(homes: Mapping[str, Collection[str]], after: Read, new: set[str]) -> None:
    """A header that the wheels left out for a while brings its names back."""
    for name in homes.keys() - after[Kind.CXX].keys():
        word = name.rpartition("::")[2]
        if back := [each for each in homes[name] if each in new and word in after[UNREAD][each]]:
            after[Kind.CXX][name], after[HOMES][name] = (), back


def _restore_members(before: Read, after: Read) -> None:
    """Nothing is known of the members of what now is an alias of a class that is not held."""
    names = after[Kind.CXX]
    opened = {name.rpartition("::")[0] for name in names}
    for name in before[Kind.CXX].keys() - names.keys():
        scope = name.rpartition("::")[0]
        is_class = scope.rpartition("::")[2][:1].isupper()
        is_foreign = any(other not in opened for other in names.get(f"{scope}::{ALSO}", ()))
        if scope in names and is_class and (is_foreign or scope not in opened):
            names[name] = before[Kind.CXX][name]
