"""Which headers of others a translation unit may have read by the time that it reaches a line."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

COMPUTED = "<computed>"
"""Stands for `#include MACRO`."""
_COMPUTED_INCLUDE = lazy_regex(r"include[ \t]+[A-Za-z_]")


@dataclass
class IncludeOrder:
    """An include counts unless the target is sure to skip it."""

    headers: list[str] = field(default_factory=list)
    _marks: dict[Unit, list[tuple[int, int]]] = field(default_factory=dict)
    """How many of them have been read at each offset, when a file is first included."""
    _routes: dict[Unit, tuple[int, ...]] = field(default_factory=dict)
    """The offsets of the includes that first lead to each file."""

    def position(self, unit: Unit, offset: int) -> tuple[int, ...] | None:
        """Smaller for what the compiler reads earlier. None if the file is never reached."""
        return (*self._routes.get(unit, ()), offset) if unit in self._marks else None

    def before(self, unit: Unit, offset: int) -> list[str] | None:
        """None if the file is never reached."""
        count = self.count_before(unit, offset)
        return None if count is None else self.headers[:count]

    def count_before(self, unit: Unit, offset: int) -> int | None:
        marks = self._marks.get(unit)
        if marks is None:
            return None
        return marks[bisect_right(marks, offset, key=lambda mark: mark[0]) - 1][1]

    def enter(self, project: Project, unit: Unit) -> Iterator[Unit]:
        """Yields each of the project's files, which the caller reads before it goes on."""
        if _has_computed_include(unit):
            self.headers.append(COMPUTED)
        marks = self._marks[unit] = [(0, len(self.headers))]
        for include, own in _taken(project, unit):
            if own is None and include.header not in self.headers:
                self.headers.append(include.header)
            elif own is not None and own not in self._marks:
                self._routes[own] = (*self._routes.get(unit, ()), include.span.start)
                yield own
            marks.append((include.span.end, len(self.headers)))


@remembered
def include_order(project: Project, root: Unit) -> IncludeOrder:
    order = IncludeOrder()
    # Not recursive, since a chain of includes can be longer than Python's stack.
    reading = [order.enter(project, root)]
    while reading:
        if included := next(reading[-1], None):
            reading.append(order.enter(project, included))
        else:
            reading.pop()
    return order


@remembered
def _taken(project: Project, unit: Unit) -> list[tuple[Include, Unit | None]]:
    return [pair for pair in project.includes(unit) if unit.is_for_target(pair[0].span.start)]


@remembered
def _has_computed_include(unit: Unit) -> bool:
    return any(not unit.is_code(m.start()) for m in _COMPUTED_INCLUDE.finditer(unit.code))
