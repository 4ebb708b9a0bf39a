"""Puts `__syncwarp()` where a warp in lockstep had an order: after each read, and each write.

A barrier waits for every thread in its mask, so one is placed only where those evidently come.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from migrator.checks.toolkit.barriers import is_ordered
from migrator.checks.toolkit.convergence import LOOPS, Convergence, path_in_body
from migrator.checks.toolkit.reductions import (
    Race,
    accesses,
    disjoint_guard,
    stepping_loop,
    uses_of,
)
from migrator.checks.toolkit.warps import ballot_before
from migrator.core.fixes import Change, Edit, Fix, NeedsHelper, Span, Unfixable
from migrator.program.cxx.control_flow import body_at
from migrator.program.cxx.statements import is_statement
from migrator.rule.editing import (
    copied,
    indentation,
    insert,
    insert_statement,
    replace,
    unused_name,
)
from migrator.rule.site import File
from migrator.rule.toolkit import supports_rocm
from migrator.syntax.cxx.calls import Name, names_in
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_UNCLEAR = "Which threads come to these steps together is not evident."
_SIMPLE = ("expression_statement", "declaration")
_JUMP = re.compile(r"\b(return|goto|break|continue)\b")
_FILLS = re.compile(r"\](?:\.\w+)?\s*[-+*|&^]?=(?!=)[^;]*")
_BARRIER_NEXT = re.compile(r"\s*(__syncthreads|__syncwarp|migrate_thc::sync_warp)\b")
_LEADING_DIRECTIVES = re.compile(r"(?:^[ \t]*#[ \t]*(?:pragma|if).*\n)+[ \t]*\Z", re.MULTILINE)


def with_barriers(file: File, races: list[Race]) -> Fix:
    barriers = _Barriers(file)
    for race in races:
        barriers.part_steps(race)
    for race in races:
        barriers.order_filling(race)
    return Fix(tuple(dict.fromkeys(barriers.changes())))


class _Barriers:
    def __init__(self, file: File) -> None:
        self._project, self._unit = file.project, file.unit
        self._is_for_rocm = supports_rocm(file)
        self._after: dict[Span, tuple[Node, str]] = {}
        self._splits: dict[Span, tuple[Node, str]] = {}
        self._before: dict[tuple[Unit, int], None] = {}
        self._ballots: list[Edit] = []

    def part_steps(self, race: Race) -> None:
        unit = self._unit
        for access in race:
            guard = disjoint_guard(access, race)
            path = path_in_body(unit, access.array.offset)
            step = guard or next((node for node in path if node.type in _SIMPLE), None)
            if step is None or step.parent is None or path[-1].has_error:
                raise Unfixable("A neighbour's element is read where no barrier can follow.")
            if step.parent.type in LOOPS and step != step.parent.child_by_field_name("body"):
                raise Unfixable("A step stands in the head of a loop.")
            mask, branch = self._mask_at(step)
            if _JUMP.search(unit.code, *span_of(branch or step)):
                raise Unfixable("Some threads may jump past a barrier here.")
            inside = [other for other in race if span_of(step).contains(other.time)]
            if access.assignment and not guard and any(other.distance for other in inside):
                self._splits.setdefault(span_of(step), (access.assignment, mask))
            if branch is not None:
                self._after[span_of(branch)] = branch, ""
                loops = [node for node in path[: path.index(branch)] if node.type in LOOPS]
                rest = Span(step.end_byte, branch.end_byte)
                if not loops and not unit.code[slice(*rest)].strip("} \t\n"):
                    continue
            self._after[span_of(step)] = step, mask

    def _mask_at(self, step: "Node") -> tuple[str, "Node | None"]:
        """Empty for the whole warp; or else a ballot, and the `if` that it is taken for."""
        unit = self._unit
        place = Name(unit, "", step.start_byte)
        if self._is_whole(unit, step.start_byte):
            return "", None
        ballot = None if self._is_for_rocm else ballot_before(self._project, place)
        side = Convergence(self._project).dividing_branch(place)
        branch = side.parent if side else None
        # The condition is evaluated twice, so no other thread may change it in between.
        if not ballot or not branch or "[" in unit.text_of(branch.child_by_field_name("condition")):
            raise Unfixable(_UNCLEAR)
        self._ballots.append(ballot[1])
        return ballot[0], branch

    def _is_whole(self, unit: Unit, offset: int) -> bool:
        return Convergence(self._project).holds_at(Name(unit, "", offset))

    def order_filling(self, race: Race) -> None:
        """The first values must be there before the steps, and not replace a result too early."""
        unit, first = self._unit, race[0]
        body = body_at(unit, first.time)
        assert body is not None
        fills = _FILLS.finditer(unit.view(first.time), body.start, body.end)
        start = span_of(guard).start if (guard := disjoint_guard(first, race)) else first.time
        filled = max([body.start - 1, *(fill.end() for fill in fills if fill.end() < start)])
        is_parted = any(step.contains(filled) and step.end <= first.time for step in self._after)
        if not is_parted and not is_ordered(
            self._project, unit, max(filled, body.start), first.time
        ):
            self._before[unit, self._first_statement(race, filled).start_byte] = None
        self._order_refilling(unit, first.array.word, race[-1].time)
        for use in uses_of(self._project, unit, body):
            for given in use.argument_spans:
                for name in list(names_in(use.unit, given))[:1]:
                    self._order_refilling(use.unit, name.word, use.whole.end)

    def _first_statement(self, race: Race, filled: int) -> "Node":
        """Around the first step: one that begins after `filled`, and that no later step avoids."""
        unit, first = self._unit, race[0]
        loop = stepping_loop(unit, first.time, "".join(access.distance for access in race))
        start, found = loop.start if loop else first.array.offset, None
        for node, parent in pairwise(path_in_body(unit, first.array.offset)):
            if node.start_byte <= filled:
                break
            if parent.type == "compound_statement" and self._is_whole(unit, node.start_byte):
                found = node
                if node.start_byte <= start and span_of(parent).contains(race[-1].time):
                    break
        if found is None:
            raise Unfixable(_UNCLEAR)
        return found

    def _order_refilling(self, unit: Unit, word: str, reduced: int) -> None:
        body = body_at(unit, reduced)
        every = accesses(unit, body, word) if body else []
        read = next((a for a in every if not a.assignment and a.time > reduced), None)
        if body is None or read is None or not self._is_whole(unit, read.time):
            return
        loops = [span_of(n) for n in path_in_body(unit, read.time) if n.type in LOOPS]
        rounds = [*loops, *([body] if uses_of(self._project, unit, body) else [])]
        writes = [access for access in every if access.assignment]
        following = [(write, None) for write in writes if write.time > read.time][:1] or [
            (write, loop) for loop in rounds for write in writes if loop.contains(write.time)
        ][:1]
        for write, loop in following:
            path = path_in_body(unit, write.array.offset)
            if is_ordered(self._project, unit, read.time, write.time, loop) or any(
                unit is self._unit and step.contains(write.time) for step in self._after
            ):
                continue
            for node, parent in pairwise(path):
                if parent.type == "compound_statement" and self._is_whole(unit, node.start_byte):
                    self._before[unit, node.start_byte] = None
                    break

    def _barrier(self, mask: str = "") -> str:
        return "migrate_thc::sync_warp();" if self._is_for_rocm else f"__syncwarp({mask});"

    def changes(self) -> Iterator[Change]:
        unit = self._unit
        opening: dict[tuple[Unit, int], str] = defaultdict(str)
        closing: dict[tuple[Unit, int], str] = defaultdict(str)
        for other, offset in self._before:
            start, text = self._line_before(other, offset)
            opening[other, start] += text
        for ballot in dict.fromkeys(self._ballots):
            opening[unit, ballot.start] += ballot.text
        # Inner statements first, since several may end at one place.
        for span in sorted(self._after | self._splits, key=lambda span: span.end - span.start):
            head, end, tail = self._around(span)
            if span in self._splits:
                assignment, mask = self._splits[span]
                value = span_of(assignment.children[-1])
                name = unused_name("partial", unit.words.__contains__)
                head += f"const auto {name} = {copied(unit, value)}; {self._barrier(mask)} "
                yield replace(unit, value, name)
            opening[unit, span.start] += head
            closing[unit, end] += tail
        for other, macro in dict.fromkeys((u, u.macro_at(at)) for u, at in opening):
            if macro is not None:
                first, last = (other, macro.body.start), (other, macro.body.end)
                head, middle, tail = self._as_one_statement(other, macro)
                opening[first] = head + opening[first]
                closing[last] = middle * bool(closing[last] or tail) + closing[last] + tail
        for other, offset in dict.fromkeys([*opening, *closing]):
            if text := closing[other, offset] + opening[other, offset]:
                yield insert(other, offset, text)
                if self._is_for_rocm:
                    yield NeedsHelper(other.path, offset, "sync_warp")

    def _as_one_statement(self, unit: Unit, macro: Macro) -> tuple[str, str, str]:
        """What goes before the body, the semicolon that it lacks, and what goes after it."""
        statements = path_in_body(unit, macro.body.start)[-1].named_children
        count = sum(node.start_byte < macro.body.end for node in statements)
        is_open = not unit.spelling(macro.body).endswith((";", "}"))
        uses = self._project.expansions(unit, macro)
        if not all(is_statement(self._project, use) for use in uses):
            raise Unfixable("The macro is used as an expression.")
        whole = span_of(statements[0])
        grows = (unit, whole.start) in self._before or whole in self._after | self._splits
        if count > 1 or not (grows or (is_open and statements[0].type != "do_statement")):
            return "", ";" * is_open, ""
        return ("do { ", ";", " } while (0)") if is_open else ("{ ", "", " }")

    def _line_before(self, unit: Unit, offset: int) -> tuple[int, str]:
        """Above a `#pragma unroll` too, which has to stay with its loop."""
        if directives := _LEADING_DIRECTIVES.search(unit.text, max(0, offset - 400), offset):
            return directives.start(), f"{indentation(unit, offset)}{self._barrier()}\n"
        return offset, insert_statement(unit, offset, self._barrier()).text

    def _around(self, span: Span) -> tuple[str, int, str]:
        """What goes before the statement, where it ends, and what goes there."""
        unit, macro = self._unit, self._unit.macro_at(span.start)
        node, mask = self._after.get(span) or (None, "")
        in_block = bool(node and node.parent and node.parent.type == "compound_statement")
        is_there = in_block and _BARRIER_NEXT.match(unit.view(span.start), span.end)
        barrier = "" if node is None or is_there else f" {self._barrier(mask)}"
        end = min(span.end, macro.body.end) if macro else span.end
        if span in self._splits or not in_block:
            return "{ ", end, f"{barrier} }}"
        line_end = unit.text.find("\n", end)
        is_shared = unit.code[end:line_end].strip() or any(
            comment.start < line_end < comment.end for comment in unit.comments
        )
        if macro or not barrier or is_shared:
            return "", end, barrier
        return "", line_end, f"\n{indentation(unit, span.start)}{barrier.strip()}"
