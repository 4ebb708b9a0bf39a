"""Calls that hand pointers to code outside the binary's sources."""

from migrator.checks.launches.work import Work
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.scopes import lookup
from migrator.program.cxx.statements import whole_statement
from migrator.program.cxx.types import Types
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Kind
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.launches import launches_in

_KNOWN_SCOPES = ("std", "at", "c10", "torch", "py", "pybind11", "thrust", "cub", "migrate_thc")
# Keywords, libc and most of `std`; macros; and what has rules of its own.
_KNOWN = lazy_regex(
    r"[a-z]+\d*|[A-Z\d_]+|_\w+|\w+_cast|(cu|nccl|npp|atomic|MPI_|TH|Py|pthread_|omp_|cblas_)\w+"
)


def foreign_work(graph: CallGraph, name: Name) -> Work | None:
    """Where its source is not seen to use the default stream, it is only taken to."""
    is_launcher = name.word in foreign_launchers(graph)
    if (not is_launcher and _KNOWN.fullmatch(name.word)) or name.access or not name.arguments:
        return None
    if name.scopes[:1] and name.scopes[0] in _KNOWN_SCOPES:
        return None
    project, unit = graph.project, name.unit
    if name.is_macro_parameter or graph.defines(name.word) or lookup(project, name):
        return None
    if streams := [
        item for item in name.arguments.items if "stream" in unit.spelling(item).lower()
    ]:
        return Work(name, name.whole, stream=streams[-1]) if len(name.arguments.items) > 1 else None
    declared = [d for d in project.declarations(unit, name.word) if d.kind is Kind.FUNCTION]
    if any("Tensor" in found.unit.text_of(found.type_node) for found in declared):
        return None  # It is written for PyTorch, and its result could not leave a fence.
    if is_launcher and declared:
        return Work(name, name.whole)
    types = (Types.of_project(project).of(unit, item) for item in name.arguments.items)
    has_pointer = "data_ptr" in unit.spelling(name.whole) or any(
        found and found.pointers and found.name != "char" for found in types
    )
    if has_pointer and (declared or whole_statement(name)):
        return Work(name, name.whole, is_companion=True)
    return None


@remembered
def foreign_launchers(graph: CallGraph) -> set[str]:
    """The host functions of the other files that launch on the default stream."""

    return {
        function.name.word
        for unit in graph.project.units.values()
        if "<<" in unit.text and not graph.binaries(unit)
        if any(len(launch.configuration) < 4 for launch in launches_in(unit))
        for function in functions_in(unit)
        if not function.runs_on_device and not graph.defines(function.name.word)
    }
