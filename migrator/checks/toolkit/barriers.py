"""Whether a barrier stands between two places in device code."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from migrator.checks.toolkit.convergence import (
    path_in_body,
)
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.cxx.control_flow import body_at
from migrator.program.project import Project
from migrator.syntax.cxx.conditions import device_passes
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_BARRIER = re.compile(
    r"(?!__(shfl|ballot|any|all|match|reduce))\w*((?<![aA])[sS]ync|SYNC|[bB]arrier)\w*"
)
_MAX_DEPTH = 4


def is_ordered(
    project: Project, unit: Unit, first: int, second: int, loop: Span | None = None
) -> bool:
    """Whether a thread meets a barrier between the two, or never runs both.

    With `loop`, the second is in the loop's next round.
    """
    path, body = path_in_body(unit, first), body_at(unit, first)
    if not loop and (unit.directives.are_exclusive(first, second) or _is_in_else(path, second)):
        return True
    between = [Span(first, loop.end), Span(loop.start, second)] if loop else [Span(first, second)]
    barriers = barriers_in(project, unit, body) if body else []
    return any(
        _is_unavoidable(unit, barrier, barriers, (first, second))
        for barrier in barriers
        if any(span.contains(barrier) for span in between)
    )


def _is_in_else(path: list["Node"], offset: int) -> bool:
    others = ((side, node.child_by_field_name("alternative")) for side, node in pairwise(path))
    return any(
        other
        and side != other
        and side.type != "condition_clause"
        and span_of(other).contains(offset)
        for side, other in others
    )


def _is_unavoidable(unit: Unit, barrier: int, barriers: list[int], ends: tuple[int, int]) -> bool:
    for side, node in pairwise(path_in_body(unit, barrier)):
        if node.type != "if_statement" or any(map(span_of(side).contains, ends)):
            continue
        sides = [node.child_by_field_name(field) for field in ("consequence", "alternative")]
        if side in sides and not all(s and any(map(span_of(s).contains, barriers)) for s in sides):
            return False
    return True


@remembered
def barriers_in(project: Project, unit: Unit, body: Span, depth: int = 0) -> list[int]:
    words = re.compile(r"\b[A-Za-z_]\w*(?=\s*[(;<])|\b[A-Z_]{4,}\b").finditer(unit.code, *body)
    return [
        word.start()
        for word in words
        if unit.is_code(word.start()) and _is_barrier(project, unit, word[0], depth)
        if unit.is_for_target(word.start(), device_passes())
    ]


@remembered
def _is_barrier(project: Project, unit: Unit, word: str, depth: int) -> bool:
    macros = project.macros(unit, word)
    bodies = [(u, m.body) for u, m in macros if u.is_for_target(m.line.start, device_passes())]
    for other in (other for other in project.visible(unit) if word in other.words):
        bodies += [(other, f.body) for f in functions_in(other) if f.name.word == word]
    if not bodies or depth > _MAX_DEPTH:
        return bool(_BARRIER.fullmatch(word))
    return all(
        barriers_in(project, other, body, depth + 1) or "bar." in other.slice(body)
        for other, body in bodies
    )
