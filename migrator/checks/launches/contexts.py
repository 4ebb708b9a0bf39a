"""Where host code may run: on the device as well, in another thread, or out of Python's reach."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.core.fixes import Unfixable
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.scopes import surroundings
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import says_extern_c
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_PRAGMA = lazy_regex(r"#[ \t]*pragma\b([^\n]*)\s*\Z")
_NEVER_THROWS = lazy_regex(r"\bnoexcept\b(?!\s*\(\s*false)|\bthrow\s*\(\s*\)")
_THREADS, _PRAGMAS = ("thread", "jthread", "async"), ("_Pragma", "__pragma")
_OF_THREADS = frozenset({*_THREADS, *_PRAGMAS, "pthread_create", "thrd_create", "parallel_for"})
_TAKES_TENSORS = lazy_regex(r"\b(Tensor|TensorList|Variable)\b")


def require_host(graph: CallGraph, routine: Routine) -> None:
    if any(graph.is_device_code(use) for _, use in _ways_to(graph, routine, routine.name)):
        raise Unfixable(f"Device code also uses `{routine.name.word}`.")


def require_callers_thread(graph: CallGraph, routine: Routine, name: Name) -> None:
    """Another thread has its own current stream, and nobody to catch what it throws."""
    for user, use in _ways_to(graph, routine, name):
        nodes = surroundings(use.unit, use.offset) if "omp" in use.unit.words else []
        if any(pragma_before(use.unit, node).startswith("omp") for node in nodes):
            raise Unfixable(f"`{user.name.word}` runs it in an OpenMP region.")
        if _starts_threads(user):
            raise Unfixable(f"`{user.name.word}` may run it in another thread.")


def require_way_to_python(graph: CallGraph, routine: Routine, name: Name) -> None:
    """Raises `Unfixable` if an exception from `name` could end the process."""
    require_callers_thread(graph, routine, name)
    for other in graph.above(routine):
        word, function = other.name.word, other.function
        if function is None:
            continue
        if never_throws(other):
            raise Unfixable(f"An exception cannot leave `{word}`.")
        is_outermost = not graph.callers(other) and other not in graph.entries(other.unit)
        if other.unit.path.suffix == ".c" and not graph.project.uses_torch(other.unit):
            raise Unfixable(f"An exception cannot pass through `{word}`, which is C.")
        signature = function.head + other.unit.spelling(function.parameters.span)
        uses = graph.project.uses(graph.project.closure(other.unit), word) if is_outermost else []
        is_c = any(says_extern_c(use.unit, use.offset) for use in uses)
        if is_outermost and (is_c or function.has_specifier("PyObject")):
            raise Unfixable(f"C or ctypes may call `{word}`, and cannot catch an exception.")
        if graph.pointers_to(other) and not _TAKES_TENSORS.search(signature):
            raise Unfixable(f"`{word}` is called through a pointer, by code that may not catch it.")


@remembered
def never_throws(routine: Routine) -> bool:
    function, code = routine.function, routine.name.code
    return function is not None and (
        code[routine.name.offset - 1] == "~"
        or bool(_NEVER_THROWS.search(code, function.parameters.closing, routine.body.end))
    )


def pragma_before(unit: Unit, statement: "Node") -> str:
    """The text of the `#pragma` that governs the statement, if one does."""
    found = _PRAGMA.search(unit.code, max(0, statement.start_byte - 400), statement.start_byte)
    return found[1].strip() if found else ""


def _ways_to(graph: CallGraph, routine: Routine, name: Name) -> list[tuple[Routine, Name]]:
    return [(routine, name), *_ways_above(graph, routine)]


@remembered
def _ways_above(graph: CallGraph, routine: Routine) -> Iterator[tuple[Routine, Name]]:
    for other in graph.above(routine):
        yield from ((call.caller, call.name) for call in graph.callers(other))
        for pointer in graph.pointers_to(other):
            if user := graph.routine_at(pointer.unit, pointer.offset):
                yield user, pointer


@remembered
def _starts_threads(routine: Routine) -> bool:
    return any(map(_starts_thread, routine.names_among(_OF_THREADS)))


def _starts_thread(name: Name) -> bool:
    if name.word in _THREADS:
        is_included = any(i.header in ("thread", "future") for i in name.unit.directives.includes)
        return name.after != "::" and name.access is None and (bool(name.scopes) or is_included)
    if name.word in _PRAGMAS:
        return "omp" in name.unit.slice(name.whole)
    return True
