"""The functions that a C file declares or defines at file scope."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.core.fixes import Span
from migrator.syntax.cxx.lexical import closing_bracket, split_arguments
from migrator.syntax.cxx.unit import Unit

_END = re.compile(r"[;{}]")
_EXTERN_C = re.compile(r'\s*extern\s*"[^"]*"\s*')
_FUNCTION = re.compile(r"([\w\s*]*[\s*])([A-Za-z_]\w*)\s*(\().*\)\s*", re.DOTALL)
_TYPE_WORDS = frozenset({"void", "char", "short", "int", "long", "float", "double", "unsigned"})
_NOISE = frozenset({"const", "volatile", "restrict", "__restrict", "__restrict__", "extern"})


@dataclass(frozen=True)
class Variable:
    type: str
    """Without qualifiers and stars."""
    stars: int
    name: str = ""


@dataclass(frozen=True)
class Prototype:
    unit: Unit
    name: str
    span: Span
    """Of the name."""
    start: int
    result: Variable
    parameters: tuple[Variable, ...]
    has_c_linkage: bool
    body: Span | None

    @property
    def is_static(self) -> bool:
        return "static" in self.result.type.split()


def prototypes_in(unit: Unit) -> list[Prototype]:
    return unit.remember("ffi prototypes", lambda: list(_scan(unit)))


def _scan(unit: Unit) -> Iterator[Prototype]:
    code = unit.view(0)
    position, open_blocks = 0, 0
    while end := _END.search(code, position):
        start, position = position, end.end()
        linkage = _EXTERN_C.match(code, start, end.start())
        if end[0] == "}":
            open_blocks = max(0, open_blocks - 1)
            continue
        if end[0] == "{" and linkage and linkage.end() == end.start():
            open_blocks += 1
            continue
        body = None
        if end[0] == "{":
            position = (closing_bracket(code, end.start()) or len(code)) + 1
            body = Span(end.start(), position)
        found = _FUNCTION.fullmatch(code, linkage.end() if linkage else start, end.start())
        if not found or "typedef" in found[1] or unit.is_disabled(found.start(2)):
            continue
        closing = closing_bracket(code, found.start(3)) or end.start()
        written = [code[a:b] for a, b in split_arguments(code, found.start(3), closing)]
        if found[1].strip():
            yield Prototype(
                unit,
                found[2],
                Span(*found.span(2)),
                found.end(1) - len(found[1].lstrip()),
                _variable(f"{found[1]} _"),
                tuple(_variable(text) for text in written if text != "void"),
                bool(linkage or open_blocks),
                body,
            )


def _variable(text: str) -> Variable:
    if "(" in text or "..." in text:
        return Variable(" ".join(text.split()), 0)
    stars = text.count("*") + text.count("[")
    words = [word for word in re.findall(r"\w+", text.partition("[")[0]) if word not in _NOISE]
    is_named = len(words) > 1 and words[-1] not in _TYPE_WORDS and not text.rstrip().endswith("*")
    name = words.pop() if is_named else ""
    return Variable(" ".join(words), stars, name)
