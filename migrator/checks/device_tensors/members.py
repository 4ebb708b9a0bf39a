"""The members of THCDeviceTensor, under the names that the packed accessor has for them."""

from collections.abc import Iterator

from migrator.checks.device_tensors.accessors import MAKERS
from migrator.core.fixes import Match, Span, Unfixable
from migrator.program.cxx.scopes import variable_named
from migrator.rule.editing import replace
from migrator.rule.site import File, Site
from migrator.syntax.cxx.calls import Name, as_name, without_parentheses
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.lexical import enclosing_bracket, token_before, trimmed, word_set
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_OLD_WORDS = frozenset({"THCDeviceTensor", *MAKERS})
_NEW_WORDS = frozenset({"PackedAccessor", *MAKERS.values()})
_TYPES = ("THCDeviceTensor", "migrate_thc::PackedAccessor", "PackedAccessor")
_NESTED = word_set("DataType IndexType DataPtrType NumDim")
_INFOS = word_set("TensorInfo getTensorInfo tensor_info")
_GIVE_ACCESSORS = word_set(
    "view cast transpose upcastOuter upcastInner downcastOuter downcastInner "
    "unsqueeze_outer unsqueeze_inner flatten_outer flatten_inner"
)
_REFUSED = {
    "zero": "Call zero_() on the at::Tensor, or cudaMemsetAsync on data().",
    "isConsistentlySized": "Compare size(d) and stride(d) yourself.",
    "isContiguousDim": "Compare size(d) and stride(d) yourself.",
}


def members(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if not project.sees(unit, _names_accessor) or project.own_definitions(unit, "THCDeviceTensor"):
        return
    for name in project.uses([unit], *file.rule.forms, *_REFUSED):
        site, message = file.at(name), f"THCDeviceTensor's `{name.word}` was removed"
        try:
            if not name.is_macro_parameter and _is_accessors(site):
                yield site.fixed([replace(unit, name.span, _new_name(site))], message)
        except Unfixable as reason:
            yield site.reported(message, str(reason))


def _names_accessor(unit: Unit) -> bool:
    # A project's own `PackedAccessor` is common, and `packed_accessor` is a method of ATen's too.
    new = (f"migrate_thc::{word}" for word in _NEW_WORDS & unit.words)
    return any(map(unit.occurrences, _OLD_WORDS)) or any(text in unit.code for text in new)


def _new_name(site: Site) -> str:
    if site.word in _REFUSED:
        raise Unfixable(_REFUSED[site.word])
    new, macro = site.rule.forms[site.word], site.unit.macro_at(site.name.offset)
    if macro is not None and new in (macro.parameters or ()):
        raise Unfixable(f"The new code says `{new}`. Rename that parameter of the macro.")
    return new


def _is_accessors(site: Site) -> bool:
    name = site.name
    if site.word in _NESTED and name.scopes:
        answer, may_be_another = _is_qualified_by_accessor(site), True
    elif name.receiver is not None and (name.arguments is not None or site.word == "NumDim"):
        answer, may_be_another = _is_accessor(site, name.receiver), _has_namesake(site)
    else:
        return False
    if answer is None and may_be_another:
        advice = _REFUSED.get(site.word) or f"Write `{site.rule.forms[site.word]}`."
        raise Unfixable(f"The type is not evident. If it was a THCDeviceTensor: {advice}")
    return answer is not False


def _has_namesake(site: Site) -> bool:
    return site.has_namesake or (
        site.word == "isContiguous"
        and any(not _INFOS.isdisjoint(unit.words) for unit in site.project.visible(site.unit))
    )


def _is_qualified_by_accessor(site: Site) -> bool | None:
    name = site.name
    link = token_before(name.code, name.offset)[1]
    written = trimmed(name.code, name.qualified_span.start, link.start)
    return _is_accessor_type(site.types.spelled(site.unit, written))


def _is_accessor_type(found: CType | None) -> bool | None:
    if found is not None and found.name in _TYPES:
        return True
    return None if found is None or found.is_opaque else False


def _is_accessor(site: Site, span: Span, depth: int = 16) -> bool | None:
    """Or a part of one, as `t[i]` is."""
    unit = site.unit
    span, code = without_parentheses(unit, span), unit.view(span.start)
    if (answer := _is_accessor_type(site.type_of(span))) is not None or not depth:
        return answer
    if code[span.end - 1] == "]" and (opening := enclosing_bracket(code, span.end - 1)):
        return _is_accessor(site, trimmed(code, span.start, opening), depth - 1) or None
    if (call := as_name(unit, span)) and call.arguments is not None:
        if call.receiver is not None and call.word in _GIVE_ACCESSORS:
            return _is_accessor(site, call.receiver, depth - 1)
        return False if call.word in _INFOS else _makes_accessor(call) or None
    variable = variable_named(site.project, unit, span)
    if variable and variable.unit is unit and variable.has_specifier("auto") and variable.value:
        return _is_accessor(site, span_of(variable.value), depth - 1)
    return None


def _makes_accessor(call: Name) -> bool:
    return call.word in (_NEW_WORDS if call.scopes == ("migrate_thc",) else _OLD_WORDS)
