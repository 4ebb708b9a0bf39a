"""Working things out once."""

import sys
from collections.abc import Callable, Hashable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

P = ParamSpec("P")
T = TypeVar("T")
Owner = TypeVar("Owner", bound="HasMemo")
Analysis = TypeVar("Analysis", bound=Callable[..., Any])
Memo = dict[Hashable, Any]
__all__ = ["Memo", "Remembering", "cached_property", "remembered", "remembered_in_cycles"]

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


class HasMemo(Protocol):
    @property
    def memo(self) -> Memo: ...


class Remembering:
    """What is remembered must depend on this object alone, since it lives as long."""

    def __init__(self) -> None:
        self.memo: Memo = {}

    def forget(self) -> None:
        """What is remembered refers back to this, so only a slow search would find it garbage."""
        self.memo.clear()


@overload
def remembered(
    analysis: Callable[Concatenate[Owner, P], Iterator[T]],
) -> Callable[Concatenate[Owner, P], list[T]]: ...
@overload
def remembered(
    analysis: Callable[Concatenate[Owner, P], T],
) -> Callable[Concatenate[Owner, P], T]: ...
def remembered(analysis: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps each answer in the `memo` of the first argument. What is yielded becomes a list."""

    @wraps(analysis)
    def recall(*given: Any) -> Any:
        memo, key = given[0].memo, (analysis, given)
        answer = memo.get(key, memo)
        if answer is memo:
            answer = analysis(*given)
            answer = memo[key] = list(answer) if isinstance(answer, Iterator) else answer
        return answer

    return recall


def remembered_in_cycles(provisional: object) -> Callable[[Analysis], Analysis]:
    """For an analysis that may come back to a question it has begun, which gets `provisional`."""

    def decorate(analysis: Analysis) -> Analysis:
        @wraps(analysis)
        def recall(*given: Any) -> Any:
            memo, key = given[0].memo, (analysis, given)
            if key not in memo:
                memo[key] = provisional
                memo[key] = analysis(*given)
            return memo[key]

        return cast("Analysis", recall)

    return decorate
