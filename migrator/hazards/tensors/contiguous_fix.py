"""The statements that make a function's tensors contiguous, and write the outputs back."""

import re
from collections.abc import Iterator, Sequence

from migrator.cxx import editing, lexical
from migrator.cxx.ctype import TENSOR
from migrator.cxx.functions import Function
from migrator.cxx.lexical import token_after
from migrator.cxx.scopes import surroundings
from migrator.fixes import Change, Fix, NeedsHelper, Span, Unfixable
from migrator.hazards.tensors import vocabulary
from migrator.hazards.tensors.arguments import Argument

_MAY_GIVE_TENSORS = re.compile(r"Tensor|Variable|auto|_list")


def contiguous_fix(inputs: Sequence[Argument], outputs: Sequence[Argument]) -> Fix:
    """`outputs` are all that may be written."""
    arguments = sorted([*inputs, *outputs], key=lambda argument: argument.index)
    entry = arguments[0].entry
    unit = entry.unit
    head = Span(entry.name.offset, entry.body.start)
    if unit.macro_at(head.end) or any(head.contains(line.start) for line in unit.directives.lines):
        raise Unfixable("The function's head is part of a macro, or holds a directive.")
    guarded = [a for a in arguments if a in outputs or not _takes_plain_call(a)]
    changes: list[Change] = []
    statements = []
    for argument in arguments:
        word, value = argument.name.word, "" if argument in guarded else ".contiguous()"
        if not _needs_local(argument, is_guarded=argument in guarded):
            statements += [f"{word} = {word}{value};"] if value else []
            continue
        if "&" in _result_type(entry) and any(use.is_returned for use in argument.uses):
            raise Unfixable(f"The function returns a reference to `{word}`.")
        # A local keeps the copy alive, and leaves the signature and the caller's variable be.
        original = _unused(entry, f"{word}_arg")
        changes.append(editing.replace(unit, argument.name.span, original))
        value = ".vec()" if _is_array_ref(argument) else value
        local = "auto" if argument in guarded else argument.declared.replace("&", "").strip()
        statements.append(f"{local} {word} = {original}{value};")
    if guarded:
        guard = _unused(entry, "contiguous_guard")
        names = ", ".join(argument.name.word for argument in guarded)
        statements.append(f"migrate_thc::{vocabulary.GUARD} {guard}({names});")
        changes.append(NeedsHelper(unit.path, entry.body.start, vocabulary.GUARD))
        for span in _results_holding(entry, guarded):
            changes += editing.splice(unit, span, [f"{guard}.original(", span, ")"])
    return Fix((*changes, _at_top(entry, statements)))


def _takes_plain_call(argument: Argument) -> bool:
    """`contiguous()` throws for a tensor that is undefined or sparse."""
    asked = ("defined", "is_sparse", "layout")
    return argument.type == TENSOR and not any(use.word in asked for use in argument.uses)


def _needs_local(argument: Argument, *, is_guarded: bool) -> bool:
    if "const" in argument.declared.split() or _is_array_ref(argument):
        return True
    # The guard puts a tensor back where it found it, but not into a list.
    return "&" in argument.declared and not (is_guarded and argument.type == TENSOR)


def _is_array_ref(argument: Argument) -> bool:
    return argument.type.name.endswith(("TensorList", "ArrayRef"))


def _unused(entry: Function, word: str) -> str:
    taken = entry.unit.spelling(Span(entry.name.offset, entry.body.end))
    while re.search(rf"\b{word}\b", taken):
        word += "_"
    return word


def _result_type(entry: Function) -> str:
    trailing = entry.unit.spelling(Span(entry.parameters.closing + 1, entry.body.start))
    return trailing.partition("->")[2] or ("auto" if entry.name.access else entry.head)


def _results_holding(entry: Function, guarded: Sequence[Argument]) -> Iterator[Span]:
    """What the function returns, where that may be one of the caller's own tensors."""
    result = _result_type(entry)
    returned = [use for argument in guarded for use in argument.uses if use.is_returned]
    if not returned or "&" in result or not _MAY_GIVE_TENSORS.search(result):
        return
    is_direct = all(not use.chain and "_back" not in use.word for use in returned)
    for span in _returned(entry):
        if not is_direct or any(span.covers(use.span) for use in returned):
            yield span


def _returned(entry: Function) -> Iterator[Span]:
    """The values of the function's own `return` statements; of a braced list, the items."""
    unit = entry.unit
    for offset in unit.occurrences_in(entry.body, "return"):
        code = unit.view(offset)
        inside = (n for n in surroundings(unit, offset) if n.start_byte > entry.body.start)
        if any(n.type in ("lambda_expression", "function_definition", "ERROR") for n in inside):
            continue
        value = lexical.up_to(code, offset + len("return"), (";", "}", lexical.BOUNDARY))
        if value.start >= value.end or unit.macro_at(offset):
            continue
        if code[value.start] != "{":
            yield value
        else:
            items = lexical.split_arguments(code, value.start, value.end - 1)
            yield from (item for item in items if code[item.start] != "{")


def _at_top(entry: Function, statements: list[str]) -> Change:
    unit, start = entry.unit, entry.body.start + 1
    line_end = unit.text.find("\n", start, entry.body.end)
    in_comment = any(c.start < line_end < c.end for c in unit.comments)
    if line_end < 0 or in_comment or unit.code[start:line_end].strip():
        return editing.insert(unit, start, "".join(f" {statement}" for statement in statements))
    indent = editing.indentation(unit, token_after(entry.name.code, start)[1].start)
    return editing.insert(unit, line_end + 1, "".join(f"{indent}{s}\n" for s in statements))
