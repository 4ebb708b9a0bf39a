"""The tests that a script makes of its machine, and what depends on them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from migrator.core.memo import cached_property
from migrator.core.target import all_of


@dataclass(frozen=True, eq=False)
class Test:
    on_target: bool | None = None
    """Its outcome on every machine with the target's versions."""
    by_default: bool | None = None
    """Its outcome on such a machine with a GPU, where no option or variable is set."""
    age: int = field(default_factory=count().__next__)

    @cached_property
    def passed(self) -> "Guard":
        return Guard(self)

    @cached_property
    def failed(self) -> "Guard":
        return Guard(self, False)


class Invocation(NamedTuple):
    """How a script is started. It decides what `by_default` means."""

    options: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    has_gpu: bool = True


class Guard(NamedTuple):
    test: Test
    outcome: bool = True

    def __invert__(self) -> "Guard":
        return self.test.failed if self.outcome else self.test.passed


When = frozenset[Guard]
"""All of these must hold."""
_AGE = attrgetter("test.age")
ALWAYS: When = frozenset()
NEVER = Guard(Test(on_target=False, by_default=False))


def on_target(when: Iterable[Guard]) -> bool | None:
    return all_of([_agrees(guard.test.on_target, guard) for guard in when])


def by_default(when: Iterable[Guard]) -> bool | None:
    return all_of([_agrees(guard.test.by_default, guard) for guard in when])


def exclude(first: When, second: When) -> bool:
    fewer, more = (first, second) if len(first) < len(second) else (second, first)
    return any((test, not outcome) in more for test, outcome in fewer)


def oldest(when: When) -> Guard:
    return min(when, key=_AGE)


def unless(when: When, other: When) -> When | None:
    """`when` and not `other`. None if that cannot be."""
    if exclude(when, other):
        return when
    rest = other - when
    if len(rest) > 1:
        rest = frozenset({Guard(Test(on_target(rest), by_default(rest)))})
    return when | {~guard for guard in rest} if rest else None


def _agrees(outcome: bool | None, guard: Guard) -> bool | None:
    return None if outcome is None else outcome == guard.outcome
