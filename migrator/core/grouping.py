"""Sorting items into groups."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def group_by(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """Groups and items keep their order. Unlike `itertools.groupby`, it needs no sorted input."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
