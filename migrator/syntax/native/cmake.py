"""The commands of a CMake file."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.syntax.native.nodes import Statement

OPENERS = ("if", "foreach", "while", "function", "macro")
DIVIDERS = ("else", "elseif")
CLOSERS = tuple(f"end{word}" for word in OPENERS)
_COMMAND = re.compile(r"^[ \t]*(\w+)[ \t]*\(", re.MULTILINE)
_TOKEN = lazy_regex(r'"(?:[^"\\]|\\.)*+"|\\.|[()]', re.DOTALL)
_WORD = re.compile(r'[^\s"();]+')
_TARGET = re.compile(r'\s*(?P<adds>APPEND\s+)?(?P<name>\w+)(?P<kept>\s+"?\$\{(?P=name)\})?')
_LOOP = re.compile(r"\s*(\w+)(?:\s+IN\b)?")


def read(code: str) -> Iterator[Statement]:
    """The comments must be blank."""
    offset = 0
    while command := _COMMAND.search(code, offset):
        depth = 1
        for token in _TOKEN.finditer(code, command.end()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if not depth:
                break
        else:
            return
        name, offset, rest = command[1].lower(), token.end(), Span(command.end(), token.start())
        span = Span(command.start(), offset)
        words = tuple(Span(*word.span()) for word in _WORD.finditer(code, *rest))
        target = _TARGET.match(code, *rest)
        if name == "foreach" and (loop := _LOOP.match(code, *rest)):
            yield Statement(name, span, Span(loop.end(), rest.end), words, loop[1])
        elif target and (name == "set" or (name in ("list", "string") and target["adds"])):
            appends = bool(target["adds"] or target["kept"])
            yield Statement(
                name, span, Span(target.end(), rest.end), words, target["name"], appends
            )
        else:
            yield Statement(name, span, rest if name in ("if", "elseif") else span, words)
