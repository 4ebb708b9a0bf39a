"""Turning a printf format and its arguments into the pieces that TORCH_CHECK concatenates."""

import re

from migrator.core.fixes import Change, NeedsHelper, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.rule.editing import Part, copied
from migrator.rule.site import Site
from migrator.syntax.cxx.ctype import C_STRING, CType
from migrator.syntax.cxx.lexical import WORD

_LITERAL = lazy_regex(r'"(?:\\.|[^"\\\n])*"')
_DIRECTIVE = lazy_regex(r"%(?:%|[-+ #0]*(?:\d+|\*)?(?:\.(?:\d+|\*)?)?(?:hh?|ll?|[zjtL])?[a-zA-Z])?")
_HIDDEN_PERCENT = lazy_regex(r"\\(?:x0*25|0?45)")
_STREAMED_AS = {
    "%d": "int",
    "%i": "int",
    "%ld": "long",
    "%li": "long",
    "%lld": "long long",
    "%u": "unsigned",
    "%lu": "unsigned long",
    "%llu": "unsigned long long",
    "%zu": "size_t",
    "%s": "",
}


def message_parts(
    site: Site, arguments: list[Span], *, was_printf: bool = True
) -> tuple[list[Part], list[Change]]:
    """`arguments` are the format and its values. The changes are what the parts depend on.

    Values that never went through printf may be of any type that a stream takes.
    """
    everything = Span(arguments[0].start, arguments[-1].end)
    if len(arguments) == 1 and not _may_hold_percent(site, everything):
        return [everything], []
    if (pieces := _streamed(site, arguments[0], arguments[1:], was_printf)) is not None:
        return pieces, []
    if not was_printf:
        directives = conversions(site, arguments[0]) or []
        if not all(map(_suits, directives, map(site.type_of, arguments[1:]))):
            raise Unfixable("Split the format, and put each value between the pieces.")
    helper = NeedsHelper(site.unit.path, site.name.offset, "format")
    return ["migrate_thc::format(", everything, ")"], [helper]


def conversions(site: Site, text: Span) -> list[str] | None:
    """The directives in a format that take a value; None unless it is made of literals."""
    literals = _literals(site, text)
    if literals is None:
        return None
    found = (d for span in literals for d in _DIRECTIVE.findall(site.unit.slice(span)))
    return [directive for directive in found if directive != "%%"]


def _suits(directive: str, actual: CType | None) -> bool:
    """Whether printf is certain to read a value of this type as it was passed."""
    if actual is None:
        return False
    if directive[-1] in "feg":
        return actual.is_floating
    if directive[-1] in "sp":
        return actual == C_STRING
    is_long = actual.is_wide_integer and actual.name not in ("int", "unsigned")
    return actual.is_integer and is_long == any(length in directive for length in "lzjt")


def _may_hold_percent(site: Site, text: Span) -> bool:
    written = site.unit.slice(text)
    if "%" in written or "__VA_ARGS__" in written or _HIDDEN_PERCENT.search(written):
        return True
    macro = site.unit.macro_at(text.start)
    words = WORD.findall(site.unit.code, *text)
    if macro is not None and written in (macro.parameters or ()):
        uses = site.project.expansions(site.unit, macro)
        is_variadic = "..." in (macro.parameters or ())
        return is_variadic or any("%" in use.unit.slice(use.whole) for use in uses)
    project = site.project
    return any(
        "%" in unit.slice(span)
        for word in words
        for unit, span in (
            *((u, m.body) for u, m in project.macros(site.unit, word)),
            *((d.unit, d.span) for d in project.declarations(site.unit, word) if d.value),
        )
    )


def _literals(site: Site, text: Span) -> list[Span] | None:
    code = site.unit.code
    if not re.fullmatch(r'(?:" *"\s*)+', code[text.start : text.end]):
        return None
    spans = [Span(*match.span()) for match in re.compile(r'" *"').finditer(code, *text)]
    written = [site.unit.slice(span) for span in spans]
    is_plain = all(_LITERAL.fullmatch(t) and not _HIDDEN_PERCENT.search(t) for t in written)
    return spans if is_plain else None


def _streamed(site: Site, text: Span, values: list[Span], was_printf: bool) -> list[Part] | None:
    """None where a stream would print something else: widths, precisions, floats, hex."""
    directives = conversions(site, text)
    if directives is None or len(directives) != len(values):
        return None
    if any(directive not in _STREAMED_AS for directive in directives):
        return None
    if any("__VA_ARGS__" in site.unit.slice(value) for value in values):
        return None
    for directive, actual in zip(directives, map(site.type_of, values), strict=True):
        if directive != "%s" and actual is not None and actual.pointers:
            return None
    remaining = iter(values)

    def substitute(match: re.Match[str]) -> str:
        if match.group() == "%%":
            return "%"
        value = _value(site, next(remaining), _STREAMED_AS[match.group()], was_printf)
        return f'"\0{value}\0"'

    written, position = "", text.start
    for literal in _literals(site, text) or ():
        written += site.unit.text[position : literal.start]
        written += _DIRECTIVE.sub(substitute, site.unit.slice(literal))
        position = literal.end
    if any(text.end <= comment.start < values[-1].end for comment in site.unit.comments if values):
        return None
    return [_joined(written.split("\0"))]


def _joined(pieces: list[str]) -> str:
    """Even pieces are runs of literals, which keep the line breaks between them."""
    result = ""
    for index, piece in enumerate(pieces):
        lead = ", " if result else ""
        if index % 2 == 0:
            if piece == '""' and len(pieces) > 1:
                continue
            if result and (broken := re.match(r'""(\s*\\?\n\s*)', piece)):
                lead, piece = "," + broken[1], piece[broken.end() :]
        result += lead + piece
    return result


def _value(site: Site, span: Span, wanted: str, was_printf: bool) -> str:
    text = copied(site.unit, span)
    if not wanted:
        return text
    actual = site.type_of(span)
    if not was_printf and (actual is None or not actual.is_integer):
        return text
    if actual is not None and actual.is_wide_integer:
        if _is_unsigned(actual) == _is_unsigned(CType(wanted)):
            return text
    # A stream prints a char as a letter, and knows nothing of an enum class.
    return f"static_cast<{wanted}>({text})"


def _is_unsigned(integer: CType) -> bool:
    return integer.name.startswith(("u", "size_t"))
