"""The statements that make a function's tensors contiguous, and write the outputs back."""

import re
from collections.abc import Iterator, Sequence

from migrator.checks.tensors import vocabulary
from migrator.checks.tensors.arguments import Argument
from migrator.checks.tensors.flow import Flow
from migrator.core.fixes import Change, Fix, NeedsHelper, Span, Unfixable
from migrator.program.cxx import variables
from migrator.program.cxx.bindings import callees
from migrator.program.cxx.scopes import surroundings
from migrator.rule import editing
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, as_name
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.functions import Function
from migrator.syntax.cxx.lexical import token_after

_MAY_GIVE_TENSORS = re.compile(r"Tensor|Variable|auto|_list")
_CONST = re.compile(r"\bconst\b")
_CONTAINERS = ("std::vector", "vector", "std::optional", "optional")
_SAME_IN_A_COPY = (vocabulary.METADATA | vocabulary.TYPE_QUERIES) - vocabulary.STRIDES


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
        _check_can_be_copied(argument)
        word, value = argument.name.word, "" if argument in guarded else ".contiguous()"
        if not _needs_local(argument, is_guarded=argument in guarded):
            statements += [f"{word} = {word}{value};"] if value else []
            continue
        if "&" in _result_type(entry) and any(use.is_returned for use in argument.uses):
            raise Unfixable(f"The function returns a reference to `{word}`.")
        # A local keeps the copy alive, and leaves the signature and the caller's variable be.
        original = _unused(entry, f"{word}_arg")
        for name in (argument.name, *_named_before_body(argument)):
            changes.append(editing.replace(unit, name.span, original))
        value = ".vec()" if _is_array_ref(argument) else value
        local = "auto" if argument in guarded else _type_of_local(argument)
        statements.append(f"{local} {word} = {original}{value};")
    if guarded:
        guard = _unused(entry, "contiguous_guard")
        names = ", ".join(argument.name.word for argument in guarded)
        statements.append(f"migrate_thc::{vocabulary.GUARD} {guard}({names});")
        changes.append(NeedsHelper(unit.path, entry.body.start, vocabulary.GUARD))
        for span in _results_holding(entry, guarded):
            changes += editing.splice(unit, span, [f"{guard}.original(", span, ")"])
    return Fix((*changes, _at_top(entry, statements)))


def _check_can_be_copied(argument: Argument) -> None:
    word, kind = argument.name.word, argument.type
    if not _guard_takes(kind.arguments[0] if kind.name == "at::ArrayRef" else kind):
        raise Unfixable(f"`{word}` is no tensor, vector or optional.")
    if _is_array_ref(argument):
        members = {use.next_member.word for use in argument.entry.uses(word) if use.next_member}
        if members & {"vec", "slice", "equals"}:
            raise Unfixable(f"A vector cannot stand in for `{word}`.")
    for name in _named_before_body(argument):
        if not name.next_member or name.next_member.word not in _SAME_IN_A_COPY:
            raise Unfixable(f"`{word}` is used before the function's body.")


def _guard_takes(kind: CType) -> bool:
    if kind.name in _CONTAINERS and not kind.pointers:
        return all(_guard_takes(item) and "TensorList" not in item.name for item in kind.arguments)
    return kind == TENSOR or (not kind.pointers and kind.name.endswith(tuple(vocabulary.LISTS)))


def _named_before_body(argument: Argument) -> list[Name]:
    """In a constructor's initialisers, or a trailing result type."""
    variable = variables.parameter(argument.entry, argument.index)
    named = [use for use in variable.uses if use.offset < variable.scope.start] if variable else []
    # In `x(x.size(0))` the first is a member.
    return [name for name in named if token_after(name.code, name.span.end)[0] not in "({"]


def _type_of_local(argument: Argument) -> str:
    written = argument.entry.written_types[argument.index]
    # An alias may stand for a reference.
    return written.replace("&", "").strip() if written == argument.declared else "auto"


def _takes_plain_call(argument: Argument) -> bool:
    """`contiguous()` throws for a tensor that is undefined or sparse."""
    asked = ("defined", "is_sparse", "layout")
    return argument.type == TENSOR and not any(use.word in asked for use in argument.uses)


def _needs_local(argument: Argument, *, is_guarded: bool) -> bool:
    if _CONST.search(argument.declared) or _is_array_ref(argument):
        return True
    # The guard puts a tensor back where it found it, but not into a list.
    return "&" in argument.declared and not (is_guarded and argument.type == TENSOR)


def _is_array_ref(argument: Argument) -> bool:
    return argument.type.name.endswith(("TensorList", "ArrayRef"))


def _unused(entry: Function, word: str) -> str:
    taken = entry.unit.spelling(Span(entry.name.offset, entry.body.end))
    return editing.unused_name(word, lambda new: re.search(rf"\b{new}\b", taken))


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
        if _gives_nothing(guarded[0].flow, as_name(entry.unit, span)):
            continue
        if not is_direct or any(span.covers(use.span) for use in returned):
            yield span


def _gives_nothing(flow: Flow, call: Name | None) -> bool:
    """A lambda may `return` the call of a `void` function."""
    called = callees(flow.project, flow.binary, call) if call else []
    return any(function.has_specifier("void") for function in called)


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
