"""The `<<<...>>>` launches of a file."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.launches.graph import Graph, Routine
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.rule.editing import has_bare_comma
from migrator.rule.site import File
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.unit import Unit

CHECKED = "CheckedDim"
"""The helper that stands for a grid or block, and throws if the launch fails."""
_OPENS = re.compile(r"<<\s*<")
_CLOSES = re.compile(r">\s*>\s*>\Z")


@dataclass(frozen=True, eq=False)
class Launch:
    kernel: Name
    start: int
    configuration: list[Span]
    arguments: Arguments

    @property
    def unit(self) -> Unit:
        return self.kernel.unit

    @property
    def span(self) -> Span:
        return Span(self.start, self.arguments.closing + 1)


def launches_of(routine: Routine) -> list[Launch]:
    unit = routine.unit
    launches = launches_in(unit)
    first, end = (bisect_left(launches, at, key=lambda launch: launch.start) for at in routine.body)
    macro = unit.macro_at(routine.body.start)
    return [launch for launch in launches[first:end] if unit.macro_at(launch.start) == macro]


def host_launches(file: File) -> Iterator[tuple[Graph, Routine, Launch]]:
    """The file's launches that PyTorch code runs on the host."""
    for launch in launches_in(file.unit):
        graph = Graph.around(file.project, file.unit)
        routine = graph.routine_at(file.unit, launch.start) if graph.binaries(file.unit) else None
        if routine is not None and graph.runs_for_torch(routine):
            yield graph, routine, launch


def expanded_configuration(project: Project, launch: Launch) -> list[tuple[Unit, Span]] | None:
    """With the items of a macro that stands for several in its place; None if they vary."""
    items = []
    for item in launch.configuration:
        first = lexical.token_after(launch.unit.code, item.start)[0]
        macros = project.macros(launch.unit, first)
        if not any(has_bare_comma(unit, macro.body) for unit, macro in macros):
            items.append((launch.unit, item))
        elif len(macros) == 1:
            ((unit, macro),) = macros
            inner = lexical.split_arguments(unit.code, macro.body.start - 1, macro.body.end)
            items += [(unit, span) for span in inner]
        else:
            return None
    is_open = any("__VA_ARGS__" in unit.slice(span) for unit, span in items)
    return None if is_open or len(items) < 2 else items


@remembered
def launches_in(unit: Unit) -> Iterator[Launch]:
    for match in _OPENS.finditer(unit.code):
        if not unit.is_live(match.start()) or not unit.is_code(match.start()):
            continue
        code = unit.view(match.start())
        whole = lexical.launch_configuration(code, Span(*match.span()))
        closes = whole and _CLOSES.search(code, *whole)
        kernel = _kernel_before(unit, match.start())
        if not whole or not closes or kernel is None or kernel.word == "operator":
            continue
        if arguments := Arguments.at(code, lexical.skip_space(code, whole.end)):
            items = lexical.split_arguments(code, match.end() - 1, closes.start())
            start = lexical.postfix_start(code, match.start())
            yield Launch(kernel, min(start, _pasted_start(kernel)), items, arguments)


def _kernel_before(unit: Unit, end: int) -> Name | None:
    """Also `table` in `table[i]`, and `pointer` in `(*pointer)`."""
    code = unit.view(end)
    token, span = lexical.token_before(code, end)
    if token == "]":
        return _kernel_before(unit, lexical.enclosing_bracket(code, span.start) or 0)
    return Name.ending_at(unit, span.start if token == ")" else end, end)


def _pasted_start(kernel: Name) -> int:
    start = kernel.qualified_span.start
    while kernel.code.endswith("##", 0, end := lexical.skip_space_back(kernel.code, start)):
        start = lexical.token_before(kernel.code, end - 2)[1].start
    return start
