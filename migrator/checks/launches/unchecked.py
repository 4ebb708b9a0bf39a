"""`unchecked-launch`. The fix wraps the grid, and leaves the code's own handler to other errors."""

from collections.abc import Iterator

from migrator.checks.launches.contexts import require_host, require_way_to_python
from migrator.checks.launches.error_reads import fate_after
from migrator.checks.launches.sites import CHECKED, expanded_configuration, host_launches
from migrator.core.fixes import Change, Fix, Match, NeedsHelper, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.scopes import lookup
from migrator.program.project import Project
from migrator.rule.editing import insert, is_split, replace
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, enclosing_call
from migrator.syntax.cxx.declarations import Kind
from migrator.syntax.cxx.launches import Launch
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_MAY_GIVE_ZERO = lazy_regex(r"\b0+[uUlL]*\b|\b0[xX]|[^\w\s(){},*+]")
_CHANGES = lazy_regex(r"\s*(\.\s*[xyz]\s*)?([-+*/%&|^]?=(?!=)|<<=|>>=|--)")


def unchecked_launch(file: File) -> Iterator[Match]:
    for graph, routine, launch in host_launches(file):
        if any(CHECKED in file.unit.slice(item) for item in launch.configuration):
            continue
        fate = fate_after(graph, routine, launch.span.end)
        if not fate.answer.is_hazard:
            continue
        message = f"A failure to launch `{launch.kernel.word}` {fate.answer.value}"
        try:
            fix, help = _fix(graph, routine, launch, fate.handler), ""
        except Unfixable as reason:
            fix, help = None, f"{file.rule.help} Not done for you: {reason}"
        yield Match(file.unit.path, launch.kernel.span, message, fix, help, fate.notes)


def _fix(graph: CallGraph, routine: Routine, launch: Launch, handler: str) -> Fix:
    unit, sizes = launch.unit, launch.configuration[:2]
    if handler:
        raise Unfixable(f"{handler} may deal with the failure, and expects no exception.")
    require_host(graph, routine)
    require_way_to_python(graph, routine, launch.kernel)
    items = expanded_configuration(graph.project, launch)
    if items is None or items[:2] != [(unit, size) for size in sizes]:
        raise Unfixable("A macro supplies both the grid and the block.")
    if is_split(unit, Span(launch.start, sizes[-1].end)):
        raise Unfixable("A preprocessor directive splits its configuration.")
    changes: list[Change] = [NeedsHelper(unit.path, launch.start, CHECKED)]
    for size in [s for s in sizes if not _is_never_zero(graph.project, unit, s)] or sizes[:1]:
        # Not an insertion, so that a stream can be appended here in the same pass.
        last = Span(size.end - 1, size.end)
        kind = "dim3" if unit.code[size.start] == "{" else ""  # `{n}` alone is ambiguous
        changes.append(insert(unit, size.start, f"migrate_thc::{CHECKED}({kind}"))
        changes.append(replace(unit, last, f"{unit.slice(last)})"))
    return Fix(tuple(changes))


def _is_never_zero(project: Project, unit: Unit, span: Span, depth: int = 4) -> bool:
    """Whether it is made of positive constants alone."""
    if not depth or span.start == span.end or _MAY_GIVE_ZERO.search(unit.code, *span):
        return False
    for match in WORD.finditer(unit.code, *span):
        if match[0] == "dim3" or unit.code[match.start() - 1].isdigit():
            continue
        values = _values(project, Name(unit, match[0], match.start()))
        if not values or not all(_is_never_zero(project, *value, depth - 1) for value in values):
            return False
    return True


def _values(project: Project, name: Name) -> list[tuple[Unit, Span]]:
    """What a macro or a variable that never changes stands for; nothing for any other name."""
    if macros := project.macros(name.unit, name.word):
        return [(unit, macro.body) for unit, macro in macros]
    values = []
    for found in lookup(project, name):
        # The parser takes `dim3 block(SIZE);` for a prototype, with no value.
        given = found.name.arguments
        value = span_of(found.value) if found.value else given and given.span
        if found.kind is not Kind.VARIABLE or not value:
            return []
        if not found.has_specifier("const", "constexpr"):
            if found.scope is None:
                return []
            later = (use for use in found.uses if use.offset > found.name.offset)
            if any(_may_change(project, use) for use in later):
                return []
        values.append((found.unit, value))
    return values


def _may_change(project: Project, use: Name) -> bool:
    call, _ = enclosing_call(use.unit, use.span) or (None, 0)
    callees = project.declarations(use.unit, call.word) if call else []
    by_reference = any("&" in found.unit.slice(found.name.whole) for found in callees)
    return by_reference or use.before in ("&", "--") or bool(_CHANGES.match(use.code, use.span.end))
