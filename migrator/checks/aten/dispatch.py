"""The AT_DISPATCH macros, which now take only a ScalarType and a constant name."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Match, Span, Unfixable
from migrator.program.cxx.scopes import lookup, macro_arguments
from migrator.rule.editing import Part, operand, replace, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, as_grouped_name, as_name, without_parentheses
from migrator.syntax.cxx.unit import Unit

_EXTRA_TYPES = re.compile(r".*_AND(\d?)")
_SCALAR_TYPE = re.compile(r"(\w*::)*(ScalarType::\w+|k[A-Z]\w+)")
_MAX_MACRO_DEPTH = 8


def dispatch(site: Site) -> Iterator[Match]:
    name = site.name
    items = name.argument_spans
    extra = _EXTRA_TYPES.fullmatch(site.word)
    index = int(extra[1] or 1) if extra else 0
    if site.word == "scalar_type" and name.scopes[-1:] != ("detail",):
        return
    if index < len(items) and (edits := list(_to_scalar_type(site, site.unit, items[index]))):
        yield site.fixed(edits)
    if index + 1 < len(items) and _varies(site, items[index + 1]):
        message = f"`{site.word}` needs a name that is known at compile time"
        yield site.reported(message, "Pass a string literal.")


def private_case(site: Site) -> Match:
    """Later releases put the kernel's name before the ScalarType, the C++ type and the body."""
    items = site.arguments(at_least=3)
    unit = site.unit
    index = next((i for i in (0, 1) if _SCALAR_TYPE.fullmatch(unit.spelling(items[i]))), None)
    if index is None or len(items) < index + 3:
        raise Unfixable(site.rule.help)
    label, element, body = items[index], items[index + 1], items[index + 2]
    call = Span(body.start, items[-1].end)
    parts: list[Part] = ["case ", label, ": { using scalar_t = ", element, "; return "]
    return site.fixed(splice(unit, site.name.whole, [*parts, call, "(); }"]))


def _to_scalar_type(
    site: Site, unit: Unit, span: Span, depth: int = _MAX_MACRO_DEPTH
) -> Iterator[Edit]:
    span = without_parentheses(unit, span)
    name = as_grouped_name(unit, span)
    if name is not None and name.receiver and name.arguments and not name.arguments.items:
        # Whatever has a type() that the old macros accepted is a tensor.
        if name.word in ("type", "dtype") and site.types.of_receiver(name) in (None, ctype.TENSOR):
            yield replace(unit, name.span, "scalar_type")
            return
    if name is not None and depth and (arguments := _passed_through(site, name)):
        for other, argument in arguments:
            yield from _to_scalar_type(site, other, argument, depth - 1)
    elif (found := site.types.of(unit, span)) == ctype.TYPE_PROPERTIES:
        yield replace(unit, span, f"{operand(unit, span)}.scalarType()")
    elif found == ctype.CType("caffe2::TypeMeta"):
        yield replace(unit, span, f"{operand(unit, span)}.toScalarType()")


def _passed_through(site: Site, name: Name) -> list[tuple[Unit, Span]]:
    """The arguments for a macro's parameter, if the macro uses it for nothing else."""
    macro = name.unit.macro_at(name.offset)
    if macro is None or name.whole != name.span:
        return []
    is_used_once = len(name.unit.occurrences_in(macro.body, name.word)) == 1
    return macro_arguments(site.project, name) if is_used_once else []


def _varies(site: Site, span: Span) -> bool:
    name = as_name(site.unit, span)
    if name is None:
        return False
    if name.word == "c_str":
        return True
    found = lookup(site.project, name) if name.whole == name.span else []
    return bool(found) and not any(
        declaration.has_specifier("constexpr", "static") or declaration.name.after == "["
        for declaration in found
    )
