"""The launches that the rules are about, and their configurations."""

from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.project import Project
from migrator.rule.editing import has_bare_comma
from migrator.rule.site import File
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.launches import Launch, launches_in
from migrator.syntax.cxx.unit import Unit

CHECKED = "CheckedDim"
"""The helper that stands for a grid or block, and throws if the launch fails."""


def host_launches(file: File) -> Iterator[tuple[CallGraph, Routine, Launch]]:
    """The file's launches that PyTorch code runs on the host."""
    for launch in launches_in(file.unit):
        graph = CallGraph.around(file.project, file.unit)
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
