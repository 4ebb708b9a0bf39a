"""A tensor that was never freed kept its data alive. Now the data ends with the last handle."""

import re

from migrator.checks.th_tensor.names import THCall, call_around
from migrator.checks.th_tensor.values import as_call
from migrator.core.fixes import Span, Unfixable
from migrator.program.cxx.scopes import innermost, variable_named
from migrator.program.project import Project
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at

_MAY_ALLOCATE = re.compile(r"new(Contiguous|Clone|WithSize\w*|SizeOf|StrideOf)?")
_LOOPS = ("for_statement", "while_statement", "do_statement")


def check_data_lifetime(project: Project, call: THCall) -> None:
    unit = call.name.unit
    before, start = _receiver_of_pointer(call)
    if not call.operands or before not in ("=", "return"):
        return
    made = as_call(unit, call.operands[0])
    if made is not None and _MAY_ALLOCATE.fullmatch(made.function):
        raise Unfixable(
            "The new tensor would end with this statement, and its data with it. Keep it in a "
            "variable that lives as long as this pointer, and run again."
        )
    tensor = variable_named(project, unit, call.operands[0])
    if tensor is None or tensor.unit is not unit or not tensor.is_automatic:
        return
    if not re.search(rf"\b{tensor.name.word}\s*=\s*TH\w+_\(?new", _scope_text(tensor)):
        return
    uses = tensor.uses
    calls = (call_around(unit, use.span) for use in uses)
    if any(found and found.function.startswith("free") for found in calls):
        return
    if any(use.before in ("=", "return") for use in uses):
        return
    target = Name.ending_at(unit, start, call.name.offset) if before == "=" else None
    if target is None:
        escapes = before == "return" or _is_made_in_loop(call)
    else:
        pointer = declaration_at(target) or variable_named(project, unit, target.whole)
        escapes = pointer is None or _outlives(pointer, tensor, call.span)
    if escapes:
        raise Unfixable(
            f"`{tensor.name.word}` was never freed, so its data outlived it. Keep the tensor in a "
            "variable that lives as long as this pointer, and run again."
        )


def _receiver_of_pointer(call: THCall) -> tuple[str, int]:
    """The token before the pointer and its cast; nothing if only an element is read."""
    code = call.name.code
    if lexical.token_after(code, call.span.end)[0] == "[":
        return "", call.span.start
    before, span = lexical.token_before(code, call.span.start)
    if before == ")":
        before, span = lexical.token_before(code, lexical.enclosing_bracket(code, span.start) or 0)
    return before, span.start


def _outlives(pointer: Declaration, tensor: Declaration, taken: Span) -> bool:
    is_local = pointer.kind is Kind.VARIABLE and pointer.is_automatic
    if not is_local or _scope_text(pointer) not in _scope_text(tensor):
        return True
    uses = pointer.uses
    if any(use.before == "return" and use.after == ";" for use in uses):
        return True
    # The variable lets go of its tensor, and the pointer is read before it is fetched again.
    for rebound in (use for use in tensor.uses if use.offset > taken.end and use.after == "="):
        earlier = [use for use in uses if taken.end < use.offset < rebound.offset]
        later = [use for use in uses if use.offset > rebound.offset]
        if later and not any(map(_is_assigned, [*earlier, later[0]])):
            return True
    return False


def _is_assigned(use: Name) -> bool:
    return use.after == "=" and use.before != "*"


def _is_made_in_loop(call: THCall) -> bool:
    """`rows[i] = data(t)`, where each round makes a new `t`."""
    unit = call.name.unit
    node = innermost(unit, call.span.start, *_LOOPS)
    word = unit.spelling(call.operands[0])
    return node is not None and bool(re.search(rf"\b{word}\s*=(?!=)", unit.text_of(node)))


def _scope_text(declaration: Declaration) -> str:
    return declaration.unit.text_of(declaration.scope)
