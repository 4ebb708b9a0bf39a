"""Array parameters, and the constructs of C that C++ has no form for."""

import re
from collections.abc import Iterator

from migrator.checks.c_language.sites import mended, nodes
from migrator.core.fixes import Match, Span
from migrator.core.memo import remembered
from migrator.rule.editing import replace
from migrator.rule.site import File
from migrator.syntax.cxx.lexical import (
    WORD,
    closing_bracket,
    enclosing_bracket,
    follows_operand,
    token_after,
)
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_FOREIGN = (
    (r"\b_Generic\b", "Use overloads."),
    (r"\b_Atomic\b", "Use std::atomic."),
    (r"\b_Complex\b", "Use std::complex."),
    (r"\btypedef\b[^;]*\b(bool|wchar_t)\s*;", "Delete this type: C++ has its own."),
    (r"(?<=[{,])\s*\[[^\]=]+\]\s*=", "List the array's elements in order."),
    (r"\(\s*\w[\w\s*]*\[\w*\]\s*\)\s*\{", "Give this array a name."),
    (r"&\s*\(\s*\w[\w\s]*\)\s*\{", "Give this value a name."),
    (
        r"\b\w+\s*\(\s*\w+(\s*,\s*\w+)*\s*\)(\s*\w+[\s*]+\w[\w\s*,\[\]]*;)+\s*\{",
        "Declare the parameters between the parentheses.",
    ),
)
_EXTENT = re.compile(r"\b(\w+)\s*\[([^\]]+)\]((?:\s*\[[^\]]+\])*)")
_PARAMETERS = re.compile(r"[\w*]\s*\b\w+\s*(\()")
_QUALIFIERS = frozenset({"static", "const", "restrict", "__restrict__", "__restrict"})


def constructs(file: File) -> Iterator[Match]:
    unit = file.unit
    for span, advice in _foreign(unit):
        yield Match(unit.path, span, file.rule.message, help=advice)
    yield from _array_parameters(file, unit.view(0))
    yield from _designators(file)


@remembered
def _foreign(unit: Unit) -> Iterator[tuple[Span, str]]:
    code = unit.view(0)
    for pattern, advice in _FOREIGN:
        for found in re.finditer(pattern, code):
            is_definition = advice.startswith("Declare")
            if is_definition and enclosing_bracket(code, found.start()) is not None:
                continue
            if not (found.group().startswith("(") and follows_operand(code, found.start())):
                yield Span(*found.span()), advice


@remembered
def _lists_with_arrays(unit: Unit) -> Iterator[tuple[re.Match[str], int]]:
    code = unit.view(0)
    for head in _PARAMETERS.finditer(code):
        closing = closing_bracket(code, head.start(1))
        if not closing or "[" not in code[head.end() : closing]:
            continue
        if token_after(code, closing + 1)[0] in (";", "{"):
            if enclosing_bracket(code, head.start(1)) is None:
                yield head, closing


def _array_parameters(file: File, code: str) -> Iterator[Match]:
    unit = file.unit
    for head, closing in _lists_with_arrays(unit):
        parameters = set(re.findall(r"(\w+)\s*,", code[head.end() : closing])) | {"*"}
        for extent in _EXTENT.finditer(code, head.end(), closing):
            span = Span(*extent.span(2))
            if parameters.intersection(WORD.findall(extent[3])):
                advice = "Pass a pointer to the first element, and compute each index."
                yield Match(unit.path, span, file.rule.message, help=advice)
            elif (parameters | _QUALIFIERS).intersection(
                WORD.findall(extent[2]) or ["*"] * (extent[2] == "*")
            ):
                message = "the length of an array parameter must be a plain constant"
                yield mended(unit, span, message, [replace(unit, span, "")])


def _designators(file: File) -> Iterator[Match]:
    unit = file.unit
    for listed in nodes(unit, "initializer_list"):
        texts = [unit.text_of(item) for item in listed.named_children]
        fields = [found[1] for text in texts if (found := re.match(r"\.(\w+) ?=", text))]
        if any(text.startswith(".") and not text[1:2].isdigit() for text in texts):
            if len(fields) < len(texts) or not _are_in_order(file.project.visible(unit), fields):
                advice = "Name every field that is set, in the order of their declarations."
                yield Match(unit.path, span_of(listed), file.rule.message, help=advice)


def _are_in_order(units: list[Unit], fields: list[str]) -> bool:
    """True as well if no structure of the project has them all."""
    orders = [
        [word for word in WORD.findall(unit.text_of(members)) if word in fields]
        for unit in units
        for members in nodes(unit, "field_declaration_list")
    ]
    fitting = [order for order in orders if set(order) == set(fields)]
    return not fitting or fields in fitting
