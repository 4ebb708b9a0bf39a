"""Walking a graph that is given by a function."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that they lead to, each once, nearest first."""
    return list(walk(starts, successors))


def walk(starts: Iterable[T], successors: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """As `reachable`, for a search that may stop early."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        yield node
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
