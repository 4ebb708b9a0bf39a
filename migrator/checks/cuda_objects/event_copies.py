"""Copies of an `at::cuda::CUDAEvent`, which can only be moved."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match, Span
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import lookup
from migrator.rule.site import File
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, assignee, enclosing_call, names
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import WORD, token_before

_HOLDER = lazy_regex(r"\bCUDAEvent\b[\s>&]*(?:const\b[\s&]*)?(\w+)")
_STORES = ("push_back", "emplace_back", "push_front", "push")


def check(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    holders = project.units_with("CUDAEvent")
    sources = [other for other in holders if other in project.closure(unit)]
    words = {word for other in sources for word in _HOLDER.findall(other.code)}
    for word in sorted(words & unit.words):
        for name in names(unit, word):
            if unit.is_for_old_torch(name.offset) or declaration_at(name):
                continue
            if how := _copy(file, name):
                found = lookup(project, name) if name.access is None else []
                notes = tuple(d.name.note("declared here") for d in found)
                message = f"a `CUDAEvent` can no longer be copied, as it is {how}"
                yield Match(unit.path, name.span, message, notes=notes)


def _copy(file: File, name: Name) -> str | None:
    unit, span = file.unit, name.whole
    if name.arguments is not None:
        return None
    if element := re.match(r"\s*\[[^\[\]]*\]", name.code[span.end : span.end + 200]):
        span = Span(span.start, span.end + element.end())
    kind = file.type_of(span)
    before, mark = token_before(name.code, span.start)
    after = name.code[span.end : span.end + 200].lstrip()[:1]
    if kind is not None and kind.arguments == (ctype.EVENT,) and (before, after) == (":", ")"):
        variable = declaration_at(Name.ending_at(unit, mark.start, name.offset))
        return "by this loop" if variable and _is_event_value(file, variable) else None
    if kind != ctype.EVENT:
        return None
    if before == "=" and after == ";":
        target = assignee(unit, span)
        if variable := declaration_at(target):
            return "to initialise a variable" if _is_event_value(file, variable) else None
        return "by assignment" if target and file.type_of(target.whole) == ctype.EVENT else None
    if before == "return" and after == ";":
        return "to be returned" if _is_returned_copy(file, name) else None
    call = enclosing_call(unit, span)
    return "to be passed by value" if call and _takes_value(file, *call) else None


def _is_event_value(file: File, variable: Declaration) -> bool:
    return not variable.decorations and file.types.of_declaration(variable) == ctype.EVENT


def _is_returned_copy(file: File, name: Name) -> bool:
    """A local variable is moved."""
    function = function_at(name.unit, name.offset)
    if function is None or not function.head.endswith("CUDAEvent"):
        return False
    return any(
        found.is_member or found.scope is None or "&" in found.decorations
        for found in lookup(file.project, name)
    )


def _takes_value(file: File, callee: Name, index: int) -> bool:
    if callee.word in _STORES:
        container = file.types.of_receiver(callee)
        return container is not None and container.arguments == (ctype.EVENT,)
    if (variable := declaration_at(callee)) is not None:
        return variable.kind is Kind.VARIABLE and _is_event_value(file, variable)
    overloads = lookup(file.project, callee, (Kind.FUNCTION,)) if callee.access is None else []
    return bool(overloads) and all(_is_value_parameter(found, index) for found in overloads)


def _is_value_parameter(function: Declaration, index: int) -> bool:
    items = function.name.argument_spans
    written = function.unit.spelling(items[index]) if index < len(items) else ""
    return "CUDAEvent" in WORD.findall(written) and not re.search(r"[&*<]", written)
