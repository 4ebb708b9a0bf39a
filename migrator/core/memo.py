"""Working things out once."""

import sys
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")
__all__ = ["Remembering", "cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property:
        """Python 3.11's own takes a lock, which costs more than most of what is cached here."""

        def __init__(self, compute):
            self._compute = compute
            self._name = compute.__name__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self._name] = self._compute(instance)
            return value


class Remembering:
    """What is remembered must depend on this object alone, since it lives as long."""

    def __init__(self) -> None:
        self._memo: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        value: T = self._memo.get(key, self)
        if value is self:
            value = self._memo[key] = compute()
        return value

    def forget(self) -> None:
        """What is remembered refers back to this, so only a slow search would find it garbage."""
        self._memo.clear()
