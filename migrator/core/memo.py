"""Working things out once."""

import sys
import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

P = ParamSpec("P")
T = TypeVar("T")
Owner = TypeVar("Owner", bound="HasMemo")
Analysis = TypeVar("Analysis", bound=Callable[..., Any])
Memo = dict[Hashable, Any]
_TAKES_ANY_NUMBER = 0x04  # inspect.CO_VARARGS
__all__ = [
    "Memo",
    "Remembering",
    "cached_property",
    "forgetting",
    "remembered",
    "remembered_in_cycles",
]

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
            # Not through `__dict__`, which an object only has to make once it is asked for.
            _store(instance, self._name, value := self._compute(instance))
            return value

    _store = object.__setattr__


class HasMemo(Protocol):
    @property
    def memo(self) -> Memo: ...


class Remembering:
    """What is remembered must depend on this object alone, since it lives as long."""

    def __init__(self) -> None:
        self.memo: Memo = {}
        if (made := _made.get()) is not None:
            made.append(weakref.ref(self))

    def forget(self) -> None:
        """What is remembered refers back to this, so only a slow search would find it garbage."""
        self.memo.clear()


_made: ContextVar[list["weakref.ref[Remembering]"] | None] = ContextVar("made", default=None)


@contextmanager
def forgetting() -> Iterator[None]:
    """What is made inside forgets at the end, which frees it faster than a search for garbage."""
    made: list[weakref.ref[Remembering]] = []
    token = _made.set(made)
    try:
        yield
    finally:
        _made.reset(token)
        for reference in made:
            if owner := reference():
                owner.forget()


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

    # These are the commonest calls of a run, and fixed parameters halve their cost.
    def of_one(owner: Any) -> Any:
        memo, key = owner.memo, (analysis, owner)
        answer = memo.get(key, memo)
        return _kept(memo, key, analysis(owner)) if answer is memo else answer

    def of_two(owner: Any, first: Any) -> Any:
        memo, key = owner.memo, (analysis, owner, first)
        answer = memo.get(key, memo)
        return _kept(memo, key, analysis(owner, first)) if answer is memo else answer

    def of_three(owner: Any, first: Any, second: Any) -> Any:
        memo, key = owner.memo, (analysis, owner, first, second)
        answer = memo.get(key, memo)
        return _kept(memo, key, analysis(owner, first, second)) if answer is memo else answer

    def of_any(*given: Any) -> Any:
        memo, key = given[0].memo, (analysis, given)
        answer = memo.get(key, memo)
        return _kept(memo, key, analysis(*given)) if answer is memo else answer

    code = analysis.__code__
    is_fixed = not analysis.__defaults__ and not code.co_flags & _TAKES_ANY_NUMBER
    by_count: dict[int, Callable[..., Any]] = {1: of_one, 2: of_two, 3: of_three}
    return wraps(analysis)(by_count.get(code.co_argcount, of_any) if is_fixed else of_any)


def _kept(memo: Memo, key: Hashable, answer: Any) -> Any:
    answer = memo[key] = list(answer) if hasattr(answer, "__next__") else answer
    return answer


def remembered_in_cycles(provisional: object) -> Callable[[Analysis], Analysis]:
    """For an analysis that may come back to a question it has begun, which gets `provisional`."""

    def decorate(analysis: Analysis) -> Analysis:
        @wraps(analysis)
        def recall(*given: Any) -> Any:
            memo, key = given[0].memo, (analysis, given)
            answer = memo.get(key, memo)
            if answer is memo:
                memo[key] = provisional
                answer = memo[key] = analysis(*given)
            return answer

        return cast("Analysis", recall)

    return decorate
