"""A constant template argument that does not fit its parameter, which older nvcc converted."""

import re
from collections.abc import Iterator
from functools import partial

from migrator.core.fixes import Fix, Match, Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import namespaces_around
from migrator.rule.editing import wrap
from migrator.rule.site import File
from migrator.rule.toolkit import is_seen_by_nvcc, within_reach
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.unit import Unit

_TEMPLATE = lazy_regex(
    r"\btemplate\s*<([^;{}]*?)>(?!\s*[,>])\s*(?:(?:struct|class|using)\s+(\w+)"
    r"|(?:__launch_bounds__\s*\([^()]*\)|[^;{}()=])*?\b(?!__launch_bounds__)(\w+)\s*\()"
)
_LITERAL = lazy_regex(r"\(?(-?)(0[xX][0-9a-fA-F]+|[1-9]\d*)([uUlL]*)\)?")
_PARAMETER_NAME = lazy_regex(r"\s*(\b(?!(char|short|int|long|unsigned)\b)(?<!:)\w+\s*)?(=.*)?\Z")
_VALUES = {
    name: range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if is_signed else range(2**bits)
    for bits, is_signed, spellings in (
        (8, True, ("char", "signed char", "int8_t")),
        (8, False, ("unsigned char", "uint8_t")),
        (16, True, ("short", "int16_t")),
        (16, False, ("unsigned short", "uint16_t")),
        (32, True, ("int",)),
        (32, False, ("unsigned",)),
        (64, False, ("size_t", "uint64_t", "unsigned long", "unsigned long long")),
    )
    for name in spellings
}


def narrowed_arguments(file: File) -> Iterator[Match]:
    unit = file.unit
    if not is_seen_by_nvcc(file):
        return
    templates: dict[str, list[list[str]]] = {}
    for other in (other for other in file.project.visible(unit) if "template" in other.words):
        for word, parameters in _templates(other):
            if word in unit.words:
                templates.setdefault(word, []).append(parameters)
    for word, overloads in templates.items():
        for position, types in enumerate(zip(*overloads, strict=False)):
            if len(set(types)) == 1 and types[0] in _VALUES:
                for name in filter(partial(_may_be_own, file), names(unit, word)):
                    match = _narrowed(file, name, position, types[0])
                    if match and (reached := within_reach(file.at(name), match)):
                        yield reached


def _may_be_own(file: File, name: Name) -> bool:
    """Not for `std::get<200>` beside a `get` of the project."""
    if not name.access and not name.scopes:
        return True
    return any(
        (declaration.is_member and not name.scopes)
        or name.scopes[-1:] == (declaration.owner,)
        or {*name.scopes[-1:]} & {*namespaces_around(declaration.unit, declaration.name.offset)}
        for declaration in file.project.declarations(file.unit, name.word)
    )


@remembered
def _templates(unit: Unit) -> Iterator[tuple[str, list[str]]]:
    """Each template's name, with its parameters' types as far as they are plain."""
    for found in _TEMPLATE.finditer(unit.code):
        if listed := re.split(r"[<(]", found[1])[0].strip():
            types = [CType.parse(_PARAMETER_NAME.sub("", each)) for each in listed.split(",")]
            yield found[2] or found[3], ["" if each.pointers else each.name for each in types]


def _narrowed(file: File, name: Name, position: int, wanted: str) -> Match | None:
    given = name.template_arguments.items if name.template_arguments else []
    value = _value(file, given[position]) if position < len(given) else None
    fitting = _VALUES[wanted]
    if value is None or value in fitting:
        return None
    unit, span = file.unit, given[position]
    converted = (value - fitting.start) % (fitting.stop - fitting.start) + fitting.start
    message = f"`{unit.spelling(span)}` does not fit the `{wanted}` parameter of `{name.word}`"
    advice = f"{message}, which gets {converted} as before. If {value} was meant, change the type."
    edits = wrap(unit, span, f"static_cast<{wanted}>(", ")")
    return Match(unit.path, span, message, Fix(tuple(edits), advice=frozenset({advice})))


def _value(file: File, span: Span) -> int | None:
    text = file.unit.spelling(span)
    macros = file.project.macros(file.unit, text) if text.isidentifier() else []
    if len(macros) == 1:
        text = macros[0][0].spelling(macros[0][1].body)
    literal = _LITERAL.fullmatch(text)
    # Negating an unsigned literal gives no negative number.
    if literal is None or (literal[1] and (literal[3] or not literal[2].isdigit())):
        return None
    return int(literal[1] + literal[2], 0)
