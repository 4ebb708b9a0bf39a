"""Finds the steps of a reduction or scan that no barrier keeps apart.

In a step a thread writes its own element, `s[i]`, and reads a neighbour's, `s[i + k]`. The distance
`k` is a power of two up to the warp's size, or a variable that is halved or doubled.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from migrator.checks.toolkit.barriers import barriers_in, is_ordered
from migrator.checks.toolkit.convergence import (
    LOOPS,
    Convergence,
    arguments_for,
    callers_of,
    path_in_body,
)
from migrator.core.fixes import Span
from migrator.core.graphs import walk
from migrator.core.grouping import group_by
from migrator.core.memo import remembered
from migrator.program.cxx.control_flow import body_at
from migrator.program.cxx.scopes import lookup, macro_arguments
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, names_in
from migrator.syntax.cxx.conditions import device_passes
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_SHARED = re.compile(r"__shared__|volatile|\w*Shared(Mem\w*)?|\w*shared_?mem\w*")
_WRITTEN = re.compile(r"\b(\w+)\s*\[[^;=]*\](?:\.\w+)?\s*[-+*|&^]?=(?!=)")
_WITHIN_WARP = ("1", "2", "4", "8", "16", "32", "warpSize", "C10_WARP_SIZE")


@dataclass(frozen=True, eq=False)
class Access:
    array: Name
    index: str
    """The last subscript, without spaces and parentheses."""
    assignment: "Node | None"
    """The one that writes the element, if this is no read."""
    distance: str = ""
    """For the read of a neighbour, with its sign."""

    @property
    def time(self) -> int:
        return self.assignment.end_byte - 1 if self.assignment else self.array.offset


Race = list[Access]
"""Reads of neighbours and writes, in their order, with no barrier among them."""


def racing_steps(project: Project, unit: Unit, body: Span) -> list[Race]:
    function = None if unit.macro_at(body.start) else function_at(unit, body.start)
    found = []
    for word in _read_and_written(unit, body):
        if steps := _steps(project, unit, body, word):
            found += _races(project, steps) or _repeated(project, steps, body)
    is_unused = found and function and not function.is_kernel and not uses_of(project, unit, body)
    return [] if is_unused else found


@remembered
def _read_and_written(unit: Unit, body: Span) -> Iterator[str]:
    text = unit.code[body.start : body.end]
    for word in sorted(set(_WRITTEN.findall(text))):
        every = accesses(unit, body, word) if len(unit.occurrences_in(body, word)) > 1 else []
        if len({access.assignment is None for access in every}) == 2:
            yield word


def uses_of(project: Project, unit: Unit, body: Span) -> list[Name]:
    """Of the macro or the device function that has this body."""
    if macro := unit.macro_at(body.start):
        return project.expansions(unit, macro)
    function = function_at(unit, body.start)
    return callers_of(project, function) if function and not function.is_kernel else []


@remembered
def accesses(unit: Unit, body: Span, word: str) -> list[Access]:
    found = []
    for offset in unit.occurrences_in(body, word):
        name = Name(unit, word, offset)
        if name.after != "[" or name.access or not unit.is_for_target(offset, device_passes()):
            continue
        if body_at(unit, offset) != body or declaration_at(name):
            continue
        index = ""
        for node, parent in pairwise(path_in_body(unit, offset)):
            if parent.type == "subscript_expression" and parent.start_byte == offset:
                index = _plain(unit.text_of(parent.child_by_field_name("indices"))[1:-1])
            elif parent.type != "field_expression":
                is_write = parent.type == "assignment_expression" and parent.children[0] == node
                found += [Access(name, index, parent if is_write else None)] if index else []
                break
    return sorted(found, key=lambda access: access.time)


def _plain(text: str) -> str:
    return re.sub(r"[\s()]|(?<=\d)[uU]\b", "", text)


def _steps(project: Project, unit: Unit, body: Span, word: str) -> list[Access]:
    """The reads of neighbours, and the writes of the elements that they are relative to."""
    every = accesses(unit, body, word)
    own = {access.index for access in every if access.assignment}
    steps, bases = [], set()
    for read in (access for access in every if not access.assignment):
        index = read.index
        if index.isidentifier() and index not in own:
            index = _plain(Convergence(project).spelled_out(Name(unit, index, read.time)))
        for base in sorted(own):
            distance = _distance(index, base)
            pair = {read.index, base}  # as in `join(s, i, i + 16)`
            if len(pair) == 2 and all(_is_parameter(Name(unit, i, read.time)) for i in pair):
                distance = distance or f"+{read.index}"
            if distance and _is_tree_distance(project, read.array, body, distance[1:]):
                steps.append(Access(read.array, base, None, distance))
                bases.add(base)
                break
    steps += [access for access in every if access.assignment and access.index in bases]
    writes = [step for step in steps if step.assignment]
    last_use = Name(unit, word, unit.occurrences_in(body, word)[-1])
    if not writes or not _comes_from(project, last_use, _is_shared):
        return []
    left = writes[-1].assignment.children[0] if writes[-1].assignment else None
    named = names_in(unit, span_of(left)) if left else ()
    if not any(_comes_from(project, name, lambda n: n.word == "threadIdx") for name in named):
        return []
    return sorted(steps, key=lambda access: access.time)


def _distance(index: str, base: str) -> str:
    if base == "0":  # through a pointer to the thread's own element
        return f"+{index}" if index != base else ""
    if index.startswith(base) and index[len(base) : len(base) + 1] in ("+", "-", "^"):
        return index[len(base) :]
    return f"+{index[: -len(base) - 1]}" if index.endswith(f"+{base}") else ""


def _is_tree_distance(project: Project, at: Name, body: Span, distance: str) -> bool:
    word = re.sub(r"^1<<|(/|>>)\d+$", "", distance)
    if word.isdigit():
        return word in _WITHIN_WARP
    if not word.isidentifier():
        return False
    name = Name(at.unit, word, at.offset)
    if word != distance or _is_halved(at.unit, body, word) or _is_parameter(name):
        return True
    return Convergence(project).spelled_out(name) in _WITHIN_WARP


def _is_parameter(name: Name) -> bool:
    """Of a macro, or of a device function or its template."""
    function = function_at(name.unit, name.offset)
    if function is None or function.is_kernel or name.unit.macro_at(name.offset):
        return name.is_macro_parameter
    return bool(name.unit.occurrences_in(Span(function.start, function.body.start), name.word))


def _is_given(step: Access) -> bool:
    """Whether only the callers know the distance."""
    word = step.distance[1:]
    return word.isidentifier() and _is_parameter(Name(step.array.unit, word, step.time))


def _is_halved(unit: Unit, span: Span, word: str) -> bool:
    """Or doubled."""
    change = rf"\b{word}\s*(?:(?:>>|<<|[/*])=|=[\s(]*{word}\b[^;]*(?:>>|<<|[/*])|\+=\s*{word}\b)"
    return bool(re.search(change, unit.code[slice(*span)]))


def _is_shared(name: Name) -> bool:
    return bool(_SHARED.fullmatch(name.word))


def _comes_from(project: Project, start: Name, is_source: Callable[[Name], bool]) -> bool:
    """Follows a name to its declaration, to what callers give for it, and into macros."""
    return any(map(is_source, walk([start], partial(_sources, project))))


@remembered
def _sources(project: Project, name: Name) -> Iterator[Name]:
    unit = name.unit
    spans = macro_arguments(project, name)
    spans += [(other, macro.body) for other, macro in project.macros(unit, name.word)]
    found = [] if name.access else lookup(project, name)
    for declaration in found:
        spans.append((declaration.unit, declaration.span))
        spans += arguments_for(project, declaration) or ()
    if (macro := unit.macro_at(name.offset)) and not found and not name.is_macro_parameter:
        for use in project.expansions(unit, macro):
            yield Name(use.unit, name.word, use.offset)
    for other, span in spans:
        yield from names_in(other, span)


def _races(project: Project, steps: list[Access]) -> list[Race]:
    unit = steps[0].array.unit
    runs = [[steps[0]]]
    for first, second in pairwise(steps):
        if is_ordered(project, unit, first.time, second.time):
            runs.append([])
        runs[-1].append(second)
    racing = [run for run in runs if _reads_a_result(run)]
    for read in (step for step in steps if step.distance):
        loop = stepping_loop(unit, read.time, read.distance)
        inside = [step for step in steps if loop and loop.contains(step.time)]
        writes = [step for step in inside if step.assignment]
        if loop and writes and not is_ordered(project, unit, writes[-1].time, read.time, loop):
            racing += [run for run in runs if run not in racing and set(run) & set(inside)]
    racing += [run for run in runs if run not in racing and _overlaps_itself(run)]
    return list(filter(None, map(_without_filling, sorted(racing, key=lambda run: run[0].time))))


def _reads_a_result(run: list[Access]) -> bool:
    """A neighbour is read, an element is written, and a neighbour at another distance is read."""
    reads = [(i, step) for i, step in enumerate(run) if step.distance and not _is_given(step)]
    return any(
        first.distance != second.distance and any(step.assignment for step in run[i:j])
        for (i, first), (j, second) in pairwise(reads)
    )


def _overlaps_itself(run: list[Access]) -> bool:
    """`s[i] += s[i + 16]; __syncwarp();` still races, if all the threads do it."""
    for read, write in pairwise(run):
        unit, assignment = read.array.unit, write.assignment
        if read.distance in ("", "+32") or not assignment or assignment.start_byte > read.time:
            continue
        statement = assignment.parent
        following = statement.next_named_sibling if statement else None
        if unit.text_of(following) == "__syncwarp();" and not disjoint_guard(read, [read]):
            return True
    return False


def _without_filling(run: list[Access]) -> Race:
    """The writes that only give the elements their first values are no steps."""
    first = next((step for step in run if step.distance), None)
    if first is None:
        return run
    loop = stepping_loop(first.array.unit, first.time, first.distance)
    return [step for step in run if step.time >= (loop.start if loop else first.time)]


def stepping_loop(unit: Unit, offset: int, distance: str) -> Span | None:
    for node in path_in_body(unit, offset):
        for word in re.findall(r"[A-Za-z_]\w*", distance) if node.type in LOOPS else ():
            is_exponent = re.search(rf"(<<|>>){word}\b", distance) and re.search(
                rf"(\+\+|--)\s*{word}\b|\b{word}\s*(\+\+|--)", unit.text_of(node)
            )
            if is_exponent or _is_halved(unit, span_of(node), word):
                return span_of(node)
    return None


def _repeated(project: Project, steps: list[Access], body: Span) -> list[Race]:
    """A macro or a function holds one step, and its uses follow each other."""
    unit = steps[0].array.unit
    if barriers_in(project, unit, body) or not any(map(_is_given, steps)):
        return []
    if not _combines(steps, body):
        return []
    uses = uses_of(project, unit, body)
    for calls in group_by(uses, lambda use: (use.unit, body_at(use.unit, use.offset))).values():
        caller = calls[0].unit
        for first, second in pairwise(calls):
            numbers = [re.findall(r"\b\d+\b", caller.spelling(c.whole)) for c in (first, second)]
            if set(_WITHIN_WARP) & (set(numbers[1]) - set(numbers[0])):
                if not is_ordered(project, caller, first.offset, second.offset):
                    return [_without_filling(steps)]
        for call in calls:
            loop = stepping_loop(caller, call.offset, caller.spelling(call.whole))
            if loop and not is_ordered(project, caller, call.offset, call.offset, loop):
                return [_without_filling(steps)]
    return []


def _combines(steps: list[Access], body: Span) -> bool:
    """Whether the neighbour's element is joined to a running value, and not just moved."""
    array, own = steps[0].array, {step.index for step in steps}
    every = accesses(array.unit, body, array.word)
    return any(not access.assignment and access.index in own for access in every) or bool(
        re.search(
            rf"(?:[-+*|&^]=|(\w+)\s*=[^;]*\b\1\b)[^;]*\b{array.word}\s*\[", array.code[slice(*body)]
        )
    )


def disjoint_guard(access: Access, race: Race) -> "Node | None":
    """The `if (i < k)` around the access, under which no thread reads what another writes."""
    unit = access.array.unit
    for node in path_in_body(unit, access.array.offset):
        if node.type in LOOPS:
            return None
        if node.type != "if_statement" or node.child_by_field_name("alternative"):
            continue
        test = _plain(unit.text_of(node.child_by_field_name("condition")))
        reads = [step for step in race if step.distance and span_of(node).contains(step.time)]
        limits = {f"{read.index}<{read.distance.removeprefix('+')}" for read in reads}
        if len(limits) == 1 and "||" not in test and limits <= set(test.split("&&")):
            return node
    return None
