"""The lines of a Makefile."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.syntax.native.nodes import Statement

OPENERS = ("ifeq", "ifneq", "ifdef", "ifndef", "define")
DIVIDERS = ("else",)
CLOSERS = ("endif", "endef")
INCLUDES = ("include", "-include", "sinclude")
ASSIGNMENT = lazy_regex(
    r"(?:(?P<targets>[^:=;]++):)??\s*+(?:(?:export|override|private)\s++)*"
    r"(?P<name>[^\s:=+?!]++)\s*+(?P<operator>:{0,3}|[+?!])="
)
_LINE = re.compile(r"^(?:\\\n|.)+", re.MULTILINE)
_BEFORE_COMMENT = lazy_regex(r"(?:\\.|[^#])*+", re.DOTALL)
_KEYWORD = re.compile(r"\s*(?:(?:export|override)\s+(?=define))?([\w-]*)(?![^\s(])(?!\s*[:+?]?=)")
_WORD = re.compile(r":+|\||(?:[^\s:|\\]|\\(?!\n))+")
_BRACKET = re.compile(r"[(){}]")


def read(text: str) -> Iterator[Statement]:
    in_rule = in_define = False
    for line in _LINE.finditer(text):
        start, whole = line.start(), Span(*line.span())
        code = _BEFORE_COMMENT.findall(line[0])[0]
        span, word = Span(start, start + len(code)), _KEYWORD.match(code)
        keyword, rest = (word[1], Span(start + word.end(), span.end)) if word else ("", span)
        if (in_define and keyword != "endef") or (in_rule and line[0].startswith("\t")):
            yield Statement("" if in_define else "recipe", whole, whole)
        elif keyword in (*OPENERS, *DIVIDERS, *CLOSERS, *INCLUDES):
            in_define = keyword == "define"
            yield Statement(
                keyword, span, rest if keyword in ("else", "define", *INCLUDES) else span
            )
        elif code.strip():
            found = list(_assignment_or_rule(code, whole))
            in_rule = found[0].keyword == "rule"
            yield from found


def _assignment_or_rule(code: str, line: Span) -> Iterator[Statement]:
    plain, start, end = masked(code), line.start, line.start + len(code)
    if assignment := ASSIGNMENT.match(plain):
        name = code[slice(*assignment.span("name"))]
        kept = re.match(rf"\s*\$[({{]{re.escape(name)}[)}}]", code[assignment.end() :])
        value = Span(start + assignment.end() + (kept.end() if kept else 0), end)
        appends = bool(kept) or assignment["operator"] == "+"
        yield Statement("", Span(start, end), value, (), name, appends)
        return
    head, semicolon, _ = plain.partition(";")
    span = Span(start, start + len(head))
    words = tuple(Span(start + w.start(), start + w.end()) for w in _WORD.finditer(head))
    yield Statement("rule" if ":" in head else "", span, span, words)
    if semicolon:
        yield Statement("recipe", Span(span.end, line.end), Span(span.end, line.end))


def references(text: str) -> Iterator[Span]:
    """Each outermost `$x`, `$(...)` and `${...}`."""
    end = 0
    while 0 <= (start := text.find("$", end)) < len(text) - 1:
        end, depth = start + 2, 0
        if pair := {"(": "()", "{": "{}"}.get(text[start + 1]):
            for bracket in _BRACKET.finditer(text, start):
                depth += (bracket[0] == pair[0]) - (bracket[0] == pair[1])
                end = bracket.end()
                if not depth:
                    break
        yield Span(start, end)


def masked(text: str) -> str:
    """With letters for the references, so that what is in them parts nothing."""
    letters = list(text)
    for start, end in references(text):
        letters[start:end] = "x" * (end - start)
    return "".join(letters)
