"""Which streams are the default one, or are kept in order by it."""

from collections import defaultdict
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.scopes import lookup
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, as_name
from migrator.syntax.cxx.declarations import Kind, declaration_at
from migrator.syntax.cxx.lexical import token_after
from migrator.syntax.cxx.unit import Unit

_NULL = lazy_regex(
    r"(\((cudaStream_t|void\*)\)|(static_cast<)?cudaStream_t>?)?\(?"
    r"(0|NULL|nullptr|cudaStreamDefault|cudaStreamLegacy|cudaStreamPerThread|cudaStream_t(\(\)|\{\})|\{\}"
    r"|[\w:]*getDefaultCUDAStream\(\)(\.stream\(\))?)\)?"
)
_NULL_IN_BRACKETS = lazy_regex(r"\s*[({]\s*(0|NULL|nullptr)?\s*[)}]")
_GIVES_STREAM = lazy_regex(r"get\w*Stream|cudaStreamCreate|\bcudaStream_t\s*[)>]")
_CREATES = ("cudaStreamCreate", "cudaStreamCreateWithFlags", "cudaStreamCreateWithPriority")
_VARIABLE = lazy_regex(r"(\w+) ?(\[.*\]| ?\+.*)?\)?\Z")


@lazy_dataclass(frozen=True)
class Null:
    routine: Routine
    name: Name
    span: Span | None
    """What to replace; empty where an argument is to be added, None if nothing can be."""


def is_null(unit: Unit, span: Span) -> bool:
    return bool(_NULL.fullmatch(unit.spelling(span).replace(" ", "")))


def nulls(
    graph: CallGraph, routine: Routine, user: Name, stream: Span, chain: tuple[Routine, ...] = ()
) -> Iterator[Null]:
    """Follow a stream through variables, members and parameters."""
    if is_null(routine.unit, stream):
        yield Null(routine, user, stream)
        return
    name = as_name(routine.unit, stream)
    if name and name.word == "stream" and name.arguments and name.receiver:
        name = as_name(routine.unit, name.receiver)
    if name is None or name.arguments or routine in chain:
        return
    uses = [] if name.access else routine.uses(name.word)
    values = [(use, value) for use in uses if (value := _value_after(use))]
    if any(use.before == "&" for use in uses):
        return
    if name.word in routine.parameters and not name.access and not values:
        yield from _passed(graph, routine, routine.parameters.index(name.word), chain)
    elif not _is_local(graph, name):
        if _is_never_set(graph, name):
            yield Null(routine, user, stream)
    elif len(values) == 1:
        use, value = values[0]
        if is_null(routine.unit, value):
            yield Null(routine, use, value)
    elif not values and _NULL_IN_BRACKETS.match(name.code, uses[0].span.end):
        yield Null(routine, user, stream)


@remembered
def blocking_streams(graph: CallGraph) -> dict[str, list[Name]]:
    """The calls that create one, by the word of the variable that takes it."""

    found = defaultdict(list)
    for call in graph.project.uses(graph.units, *_CREATES):
        items = call.argument_spans
        if items and "NonBlocking" not in call.unit.spelling(call.whole):
            variable = _VARIABLE.search(call.unit.spelling(items[0]))
            found[variable[1] if variable else ""].append(call)
    return dict(found)


def is_blocking_stream(graph: CallGraph, name: Name) -> bool:
    """Whether work is put on one here."""
    creations = blocking_streams(graph).get(name.word)
    if not creations or name.arguments or declaration_at(name):
        return False
    if lexical.enclosing_word(name.code, name.offset) in (*_CREATES, "cudaStreamDestroy", "if"):
        return False
    routine = graph.routine_at(name.unit, name.offset)
    return not _is_local(graph, name) or any(
        graph.routine_at(call.unit, call.offset) == routine for call in creations
    )


def _passed(
    graph: CallGraph, routine: Routine, index: int, chain: tuple[Routine, ...]
) -> Iterator[Null]:
    for call in graph.callers(routine):
        items = call.name.argument_spans
        if index < len(items):
            yield from nulls(graph, call.caller, call.name, items[index], (*chain, routine))
        elif items and _defaults_to_null(graph, call.name, index):
            end = Span(items[-1].end, items[-1].end)
            yield Null(call.caller, call.name, end if index == len(items) else None)


def _is_local(graph: CallGraph, name: Name) -> bool:
    found = [] if name.access else lookup(graph.project, name)
    return any(d.scope and not d.is_member and not d.has_specifier("static") for d in found)


def _is_never_set(graph: CallGraph, name: Name) -> bool:
    """A macro, global or member that holds the default stream from beginning to end."""
    project = graph.project
    if macros := project.macros(name.unit, name.word):
        return all(is_null(unit, macro.body) for unit, macro in macros)
    declared = [
        found
        for found in project.declarations(name.unit, name.word)
        if found.kind in (Kind.VARIABLE, Kind.FIELD) and not _is_local(graph, found.name)
        if found.unit.text_of(found.type_node) in ("cudaStream_t", "CUstream")
    ]
    if declared and not _has_other_streams(graph):
        return True
    is_null_at_first = any(not found.is_member for found in declared)
    for use in project.uses(graph.units, name.word):
        value = _value_after(use)
        if _is_local(graph, use):
            continue
        if value and is_null(use.unit, value):
            is_null_at_first = True
        elif value or use.before == "&" or use.arguments or use.after == "{":
            return False
    return bool(declared) and is_null_at_first


@remembered
def _has_other_streams(graph: CallGraph) -> bool:
    """Whether the code gets one from anywhere. Without entry points, unseen callers may."""

    has_entries = any(map(graph.entries, graph.units))
    return not has_entries or any(_GIVES_STREAM.search(unit.code) for unit in graph.units)


def _value_after(use: Name) -> Span | None:
    """`value` in `name = value;`."""
    token, span = token_after(use.code, use.span.end)
    return lexical.up_to(use.code, span.end, (*",;)", lexical.BOUNDARY)) if token == "=" else None


def _defaults_to_null(graph: CallGraph, call: Name, index: int) -> bool:
    return any(
        _NULL.fullmatch(use.unit.spelling(item).partition("=")[2].replace(" ", ""))
        for use in graph.project.uses(graph.project.closure(call.unit), call.word)
        for item in use.argument_spans[index : index + 1]
    )
