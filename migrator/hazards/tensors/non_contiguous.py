"""A tensor from Python that reaches a raw pointer in whatever layout it came."""

from collections.abc import Iterator

from migrator.cxx import editing
from migrator.cxx.bindings import entry_points
from migrator.cxx.functions import Function
from migrator.cxx.lexical import token_after
from migrator.engine.site import File
from migrator.fixes import Change, Fix, Match, Span
from migrator.hazards.tensors.arguments import Argument, arguments_of
from migrator.hazards.tensors.flow import flows


def non_contiguous(file: File) -> Iterator[Match]:
    unit = file.unit
    if unit.words.isdisjoint(("Tensor", "Variable")):
        return
    by_entry: dict[int, dict[int, list[Argument]]] = {}
    for flow in flows(file.project, unit):
        for entry in entry_points(file.project, flow.binary):
            for argument in arguments_of(flow, entry) if entry.unit is unit else ():
                by_name = by_entry.setdefault(entry.body.start, {})
                by_name.setdefault(argument.name.offset, []).append(argument)
    for by_name in by_entry.values():
        yield from _matches(list(by_name.values()))


def _matches(parameters: list[list[Argument]]) -> Iterator[Match]:
    """Each parameter comes once for each binary that binds its function."""
    unguarded = [
        (argument, all(other.is_only_read for other in versions))
        for versions in parameters
        if (argument := next((a for a in versions if a.raw_use), None))
    ]
    fix = _fix(unguarded) if unguarded else None
    for argument, is_only_read in unguarded:
        name, use = argument.name, argument.raw_use
        cure = (
            f"Use `{name.word}.contiguous()`, kept in a variable."
            if is_only_read
            else f"It may be written, so do not copy it: `{_check(argument)}`"
        )
        yield Match(
            name.unit.path,
            name.span,
            f"`{name.word}` reaches a raw pointer, and the C++ never makes sure that it is "
            "contiguous",
            fix,
            "If a caller passes a slice, a transposed or channels-last tensor, or the gradient of "
            f"`sum()`, the wrong elements are used, with no error. {cure}",
            use.notes("the pointer is taken here") if use else (),
        )


def _fix(unguarded: list[tuple[Argument, bool]]) -> Fix | None:
    entry = unguarded[0][0].entry
    unit = entry.unit
    if unit.macro_at(entry.body.start) or _has_directive_in_head(entry):
        return None
    changes: list[Change] = []
    statements = []
    for argument, is_only_read in unguarded:
        word, declared = argument.name.word, argument.declared
        original = f"{word}_arg"
        is_rebindable = "&" not in declared and "const" not in declared.split()
        if not is_only_read or _may_be_undefined(argument):
            statements.append(_check(argument))
        elif is_rebindable:
            statements.append(f"{word} = {word}.contiguous();")
        elif original in unit.spelling(Span(entry.name.offset, entry.body.end)):
            statements.append(_check(argument))
        else:
            # A local keeps the copy alive, and leaves the signature and the caller's variable be.
            changes.append(editing.replace(unit, argument.name.span, original))
            local = declared.replace("&", "").strip()
            statements.append(f"{local} {word} = {original}.contiguous();")
    return Fix((*changes, _at_top(entry, statements)), safe=False)


def _check(argument: Argument) -> str:
    word = argument.name.word
    undefined = f"!{word}.defined() || " if _may_be_undefined(argument) else ""
    return f'TORCH_CHECK({undefined}{word}.is_contiguous(), "{word} must be contiguous");'


def _may_be_undefined(argument: Argument) -> bool:
    return any(use.word == "defined" for use in argument.uses)


def _has_directive_in_head(entry: Function) -> bool:
    head = Span(entry.name.offset, entry.body.start)
    return any(head.contains(line.start) for line in entry.unit.directives.lines)


def _at_top(entry: Function, statements: list[str]) -> Change:
    unit, start = entry.unit, entry.body.start + 1
    line_end = unit.text.find("\n", start, entry.body.end)
    in_comment = any(c.start < line_end < c.end for c in unit.comments)
    if line_end < 0 or in_comment or unit.code[start:line_end].strip():
        return editing.insert(unit, start, "".join(f" {statement}" for statement in statements))
    indent = editing.indentation(unit, token_after(entry.name.code, start)[1].start)
    return editing.insert(unit, line_end + 1, "".join(f"{indent}{s}\n" for s in statements))
