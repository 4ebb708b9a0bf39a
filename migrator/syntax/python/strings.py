"""Where the text of a Python string is written. The tree has one node for all of it."""

import ast
import re

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex

_OPENING = lazy_regex(r"""(?:\s|\\\n|#.*\n)*(?P<prefix>[A-Za-z]{0,2})(?P<quote>'''|\"\"\"|'|")""")
_FIELD = r"\{(?:[^{}]|\{[^{}]*\})*\}"


class Piece(ast.expr):
    """One of several adjacent literals, or the text between the fields of an f-string."""

    span: Span


def stretches(text: str, string: Span) -> list[Span]:
    """Between the quotes of each adjacent literal, and outside the fields of an f-string."""
    found, offset = [], string.start
    while opening := _OPENING.match(text, offset, string.end):
        offset, quote = opening.end(), opening["quote"]
        has_fields = "f" in opening["prefix"].lower()
        stops = f"{quote}|{_FIELD}" if has_fields else quote
        for mark in re.compile(rf"\\[^{{]|\{{\{{|({stops})").finditer(text, offset, string.end):
            if mark[1]:
                found.append(Span(offset, mark.start()))
                offset = mark.end()
            if mark[1] == quote:
                break
    return found
