"""Code that compiles in both languages, and does something else in C++."""

import re
from collections.abc import Iterator

from migrator.checks.c_language.conversions import cast
from migrator.checks.c_language.sites import mended
from migrator.core.fixes import Match, Span
from migrator.core.memo import remembered
from migrator.program.cxx.former_c import as_read
from migrator.program.cxx.scopes import innermost
from migrator.rule.editing import insert, replace
from migrator.rule.endings import always_leaves, at_end
from migrator.rule.site import File
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Name, enclosing_call, names
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.functions import functions_in, is_global
from migrator.syntax.cxx.lexical import closing_bracket
from migrator.syntax.cxx.unit import Unit

_EXACT = re.compile(r"floor|ceil|trunc|round|rint|nearbyint|fabs")
"""Of a float, these give the same number in either precision; only its type differs."""
_ROUNDED = re.compile(
    r"a?(sin|cos|tan)h?|atan2|sqrt|cbrt|hypot|pow|exp(2|m1)?|log(2|10|1p|b)?|erfc?|[lt]gamma"
    r"|fmod|remainder|fma|fmax|fmin|fdim|copysign|nextafter|ldexp|scalbn|frexp"
)
_WITH_EXPONENT = ("ldexp", "scalbn", "frexp")
_SIZE_OF_CHARACTER = re.compile(r"\bsizeof\s*(\(\s*'c'\s*\)|'c')")
_SPECIFIERS = re.compile(r'\b(static|inline|extern|__inline(__)?)\b|"\s*"')
_MADE_NAME = re.compile(r"(?:\A|(?<=[;{}]))([\w\s*:]+?)\b\w+\s*\([^()]*\)\s*\([^;{}]*\)\s*\{")


def overloads(file: File) -> Iterator[Match]:
    unit = file.unit
    for found in _SIZE_OF_CHARACTER.finditer(unit.code):
        span = Span(found.start(), found.end(1))
        if found[1].startswith("'"):
            span = Span(span.start, unit.text.index("'", span.end - 1) + 1)
        yield mended(unit, span, "a character is an int in C", [replace(unit, span, "sizeof(int)")])
    is_type_generic = any(
        include.header == "tgmath.h"
        for other in file.project.visible(unit)
        for include in as_read(file.project, other).directives.includes
    )
    for word in sorted(unit.words):
        is_double = not is_type_generic and (_EXACT.fullmatch(word) or _ROUNDED.fullmatch(word))
        if (is_double or word == "abs") and not file.project.own_definitions(unit, word):
            for name in names(unit, word):
                yield from _pinned(file, name, "double" if is_double else "int")


def _pinned(file: File, call: Name, wanted: str) -> Iterator[Match]:
    unit = file.unit
    items = call.argument_spans
    if not items or not call.is_unqualified or call.is_macro_parameter or call.is_pasted:
        return
    if declaration_at(call) or unit.slice(items[0]).startswith(f"static_cast<{wanted}>"):
        return
    types = [file.type_of(item) for item in (items[:1] if call.word in _WITH_EXPONENT else items)]
    if wanted == "int":
        first = types[0]
        is_same = first == ctype.INT or (first and first.is_integer and not first.is_wide_integer)
    else:
        # One double or integer among the arguments selects the double overload.
        is_same = any(found and (found == ctype.DOUBLE or found.is_integer) for found in types)
        is_same = is_same or bool(_EXACT.fullmatch(call.word) and _is_only_converted(call))
    if not is_same:
        message = f"`{call.word}` takes {'an int' if wanted == 'int' else 'a double'} in C"
        yield mended(unit, call.span, message, cast(unit, items[0], wanted))


def _is_only_converted(call: Name) -> bool:
    """Whether no arithmetic is done in the result's own type."""
    if call.before in ("=", "return") and call.after in (";", ","):
        return True
    outer = enclosing_call(call.unit, call.whole)
    return outer is not None and outer[0].word in ("fminf", "fmaxf")


def missing_returns(file: File) -> Iterator[Match]:
    unit = file.unit
    for head, body in _bodies(unit):
        result = " ".join(_SPECIFIERS.sub("", head).split())
        words = re.findall(r"\w+|\*", result)
        if not words or ("*" not in words and any(_is_void(file, word) for word in words)):
            continue
        value = "0" if ctype.CType.parse(result).is_integer else "{}"
        for name in names(unit, "return"):
            is_bare = body.contains(name.offset) and name.after == ";"
            if is_bare and not innermost(unit, name.offset, "lambda_expression"):
                edit = insert(unit, name.span.end, f" {value}")
                yield mended(unit, name.span, "this returns no value", [edit])
        if not always_leaves(unit, body):
            message = "the function can end without a value, which is undefined in C++"
            edit = at_end(unit, body, f"return {value};")
            yield mended(unit, Span(body.end - 1, body.end), message, [edit])


@remembered
def _bodies(unit: Unit) -> Iterator[tuple[str, Span]]:
    """Each function's result type and body, also where a macro makes its name: `f_(name)(...)`."""
    found = {function.body: function.head for function in functions_in(unit)}
    code = unit.view(0)
    for head in _MADE_NAME.finditer(code):
        if closing := closing_bracket(code, head.end() - 1):
            found.setdefault(Span(head.end() - 1, closing + 1), head[1])
    # Inside such a function, `LOOP(i) { }` looks like another.
    return ((head, body) for body, head in found.items() if is_global(unit, body.start))


def _is_void(file: File, word: str) -> bool:
    macros = file.project.macros(file.unit, word)
    aliases = file.project.declarations(file.unit, word)
    return (
        word == "void"
        or any("void" in other.spelling(macro.body).split() for other, macro in macros)
        or any(file.types.of_declaration(alias) == ctype.CType("void") for alias in aliases)
    )
