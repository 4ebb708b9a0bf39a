"""Blanks what is not code, and keeps every offset."""

import re

from migrator.core.edits import may_be_swallowed
from migrator.core.errors import UnreadableSource
from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex

_OPAQUE = lazy_regex(
    r"""//(?:[^\n\\]++|\\[ \t]*\n|\\)*+
      | /\*(?:.*?\*/)?
      | "(?<=R")(?P<tag>[^\s()\\"]{0,16})\(.*?\)(?P=tag)"
      | "(?<=\bR")(?P<unclosed>[^\s()\\"]{0,16}\()
      | "(?:\\.|[^"\\\n])*"
      | '(?:\\.|[^'\\\n]){1,8}'
      | \\[ \t]*\n""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER_BEFORE = lazy_regex(r"(?<![\w.])\d[\w.']*\Z")
_NOT_ASCII = lazy_regex(r"[^\t\n -~]")
_CONTROLS = dict.fromkeys({*range(32), 127} - {*b"\t\n"}, " ")
_LINE_IN_A_CODE_PAGE = lazy_regex(r"^(?=.*[\udc80-\udcff]).*", re.MULTILINE)
_TRAIL_BYTE = lazy_regex(r"(?<=[^\0-\x7f])\\")


def mask(text: str) -> tuple[str, list[Span]]:
    """Blank comments, literals' contents and line continuations. Also return the comments."""
    if not text.isascii():
        text = _LINE_IN_A_CODE_PAGE.sub(_without_trail_bytes, text)
    pieces = []
    comments = []
    position = search_from = 0
    while match := _OPAQUE.search(text, search_from):
        start, end = match.span()
        first = text[start]
        if first == "'" and _NUMBER_BEFORE.search(text, max(0, start - 40), start):
            search_from = start + 1
            continue
        if (first == "/" and match.group() == "/*") or (first == '"' and match["unclosed"]):
            line = text.count("\n", 0, start) + 1
            kind = "comment" if first == "/" else "raw string"
            raise UnreadableSource(f"the {kind} that opens on line {line} is never closed")
        if first == "/":
            comments.append(Span(start, end))
        pieces += [text[position:start], _blank(first, end - start)]
        position = search_from = end
    code = "".join(pieces) + text[position:]
    if code.isascii():
        return code.translate(_CONTROLS), comments
    # One byte a character keeps the parsers' byte offsets equal to ours.
    return _NOT_ASCII.sub(lambda odd: "_" if odd.group().isalnum() else " ", code), comments


def _without_trail_bytes(found: re.Match[str]) -> str:
    """A backslash that may end a double-byte character hides no code, since MSVC compiles that."""
    line = found[0]
    if line.rstrip().endswith("\\"):
        hides_code = may_be_swallowed(found.string, found.end() + 1)
    else:
        hides_code = '"' in _OPAQUE.sub("", line)
    return _TRAIL_BYTE.sub(" ", line) if hides_code else line


def _blank(first: str, length: int) -> str:
    if first == '"':
        return '"' + " " * (length - 2) + '"'
    return "'c'".ljust(length) if first == "'" else " " * length
