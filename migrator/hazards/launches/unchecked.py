"""`unchecked-launch`. The fix replaces a handler that only prints or exits, or adds a check."""

import re
from collections.abc import Iterator

from migrator.cxx import lexical
from migrator.cxx.calls import Name, enclosing_call
from migrator.cxx.editing import delete_statement, replace
from migrator.cxx.lexical import token_after
from migrator.cxx.statements import is_sole_body, semicolon_after, starts_statement
from migrator.engine.site import File
from migrator.fixes import Edit, Fix, Match, Span, Unfixable
from migrator.hazards.launches.edits import add_after, add_after_macro, torch_header
from migrator.hazards.launches.error_reads import (
    EXITS,
    PRINTS,
    READS,
    Answer,
    governed,
    outcome_after,
    variable_of,
)
from migrator.hazards.launches.graph import Graph, Routine
from migrator.hazards.launches.sites import Launch, host_launches, launches_of

# Not C10_CUDA_KERNEL_LAUNCH_CHECK: that of PyTorch 1.13 clears the error before it looks at it.
_CHECK = "C10_CUDA_CHECK(cudaPeekAtLastError())"
_TYPE = re.compile(r"(?:const\s+)?(?:cudaError_t|cudaError|auto)\s+\Z")
_FAILED = r"\s*if\s*\(\s*(?:{0}\s*!=\s*cudaSuccess|cudaSuccess\s*!=\s*{0}|{0})\s*\)"
_HARMLESS = re.compile(r"if|while|cudaGetError(String|Name)|fflush")


def unchecked_launch(file: File) -> Iterator[Match]:
    for graph, routine, launch in host_launches(file):
        outcome = outcome_after(graph, routine, launch.span.end)
        if outcome.answer is Answer.HANDLED:
            continue
        message = f"A failure to launch `{launch.kernel.word}` {outcome.answer.value}"
        try:
            fix, help = _fix(graph, routine, launch, outcome.reader), ""
        except Unfixable as reason:
            fix, help = None, f"{file.rule.help} Not done for you: {reason}"
        yield Match(file.unit.path, launch.kernel.span, message, fix, help, outcome.notes)


def _fix(graph: Graph, routine: Routine, launch: Launch, reader: Name | None) -> Fix:
    header = torch_header(graph, routine, launch.start, "c10/cuda/CUDAException.h")
    for other in graph.above(routine):
        if function := other.function:
            qualifiers = other.name.code[function.parameters.closing : other.body.start]
            if other.name.code[other.name.offset - 1] == "~" or "noexcept" in qualifiers:
                raise Unfixable(f"An exception cannot leave `{other.name.word}`.")
    edits = _replaced(graph, routine, reader) if reader else []
    return Fix((*(edits or _added(graph, launch)), header), safe=False)


def _added(graph: Graph, launch: Launch) -> list[Edit]:
    unit, code = launch.unit, launch.kernel.code
    opening = lexical.enclosing_bracket(code, launch.start)
    macro = (
        Name.ending_at(unit, opening, launch.start) if opening and code[opening] == "(" else None
    )
    if macro is None:
        return add_after(graph, launch.kernel, launch.span, _CHECK)
    if macro.after in (";", lexical.BOUNDARY):
        return add_after(graph, macro, macro.whole, _CHECK)
    return add_after_macro(macro, _CHECK)


def _replaced(graph: Graph, routine: Routine, reader: Name) -> list[Edit]:
    """Nothing, if the handler does more than complain."""
    unit = routine.unit
    variable = variable_of(reader) if reader.word in READS else None
    if variable is None:
        spans = [span] if (span := _sole_handler(graph, routine, reader)) else []
        declarations = []
    else:
        # Handlers that share a variable go together, so that it is neither missed nor left over.
        uses = routine.uses(variable.word)
        spans = [span for use in uses if (span := _read_and_test(routine, use))]
        others = [use for use in uses if not any(span.contains(use.offset) for span in spans)]
        declarations = [span for use in others if (span := _bare_declaration(use))]
        if len(declarations) < len(others):
            return []
    if any(re.search(r"\n\s*#", unit.code[span.start : span.end]) for span in spans):
        return []
    edits = [replace(unit, span, f"{_CHECK};") for span in spans]
    return edits + [delete_statement(unit, span) for span in declarations]


def _sole_handler(graph: Graph, routine: Routine, reader: Name) -> Span | None:
    """`if (cudaGetLastError()) ...`, `REPORT(cudaGetLastError());` or `REPORT_LAST_ERROR();`."""
    unit, code = reader.unit, reader.code
    call = reader
    if reader.word in READS:
        opening = lexical.enclosing_bracket(code, reader.offset) or 0
        keyword = lexical.token_before(code, opening)[1].start
        if end := _complaint_end(routine, keyword, rf"{reader.word}\s*\(\s*\)"):
            return Span(keyword, end)
        wrapper = enclosing_call(unit, reader.whole)
        if wrapper is None:
            return None
        call = wrapper[0]
    bodies = graph.below(*graph.targets(call))
    inside = [name for body in bodies for name in body.names]
    declared = {v.word for name in inside if name.word in READS and (v := variable_of(name))}
    own = [name for name in routine.names if call.whole.contains(name.offset)]
    if not bodies or any(map(launches_of, bodies)) or any(map(routine.uses, declared)):
        return None
    if not _only_complains([n for n in (*own, *inside) if not graph.targets(n)], READS):
        return None
    semicolon = semicolon_after(unit, call.whole)
    if not starts_statement(unit, call.whole.start) or (not semicolon and not routine.function):
        return None
    return Span(call.whole.start, semicolon.end if semicolon else call.whole.end)


def _read_and_test(routine: Routine, variable: Name) -> Span | None:
    """`cudaError_t e = cudaGetLastError(); if (e != cudaSuccess) ...`."""
    read = re.compile(rf"\s*=\s*({'|'.join(READS)})\s*\(\s*\)\s*;")
    match = read.match(variable.code, variable.span.end)
    end = match and _complaint_end(routine, match.end(), variable.word)
    start = _declaration_start(variable)
    if not end or not starts_statement(variable.unit, start) or is_sole_body(variable.unit, start):
        return None
    return Span(start, end)


def _complaint_end(routine: Routine, start: int, status: str) -> int | None:
    code = routine.unit.view(start)
    test = re.compile(_FAILED.format(status)).match(code, start)
    if test is None:
        return None
    body = governed(code, test.end())
    names = [name for name in routine.names if body.contains(name.offset)]
    is_whole = code[body.end - 1] in ";}" and token_after(code, body.end)[0] != "else"
    complains = any(PRINTS.fullmatch(name.word) or EXITS.fullmatch(name.word) for name in names)
    is_plain = all(name.after != "=" for name in names) and _only_complains(names, ())
    return body.end if is_whole and complains and is_plain else None


def _only_complains(names: list[Name], allowed: tuple[str, ...]) -> bool:
    return all(
        name.word not in ("return", "goto", "break", "continue")
        and (
            name.arguments is None
            or name.word in allowed
            or any(known.fullmatch(name.word) for known in (PRINTS, EXITS, _HARMLESS))
        )
        for name in names
    )


def _declaration_start(variable: Name) -> int:
    declared = _TYPE.search(variable.code, max(0, variable.offset - 80), variable.offset)
    return declared.start() if declared else variable.offset


def _bare_declaration(variable: Name) -> Span | None:
    start, semicolon = _declaration_start(variable), semicolon_after(variable.unit, variable.span)
    is_bare = start < variable.offset and starts_statement(variable.unit, start)
    return Span(start, semicolon.end) if semicolon and is_bare else None
