"""The assignments and conditional blocks of a CMake or make file whose comments are blank."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from migrator.fixes import Span
from migrator.sources.scripts import Language

_CMAKE_COMMAND = re.compile(r"^[ \t]*(\w+)[ \t]*\(", re.MULTILINE)
_CMAKE_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[()]', re.DOTALL)
_CMAKE_TARGET = re.compile(r'\s*(APPEND\s+)?(\w+)(\s+"?\$\{\2\})?')
_CMAKE_BLOCKS = ("if", "foreach", "while", "function", "macro")
_MAKE_LINE = re.compile(r"^(?:\\\n|.)+", re.MULTILINE)
_MAKE_TARGET = re.compile(r"\s*(?:(?:export|override)\s+)?(\w+)\s*([:+?]?)=(\s*\$[({]\1[)}])?")
_MAKE_BLOCKS = ("ifeq", "ifneq", "ifdef", "ifndef", "define")


@dataclass(eq=False)
class Block:
    span: Span
    tests: list[str] = field(default_factory=list)
    """One for each branch, and empty for an `else`."""


Branch = tuple[Block, int]


@dataclass(frozen=True)
class Assignment:
    span: Span
    variable: str
    value: Span
    """What is added, if the variable keeps what it had."""
    appends: bool
    branches: tuple[Branch, ...]

    def always_precedes(self, other: "Assignment") -> bool:
        is_around = other.branches[: len(self.branches)] == self.branches
        return is_around and self.span.start < other.span.start


def assignments(code: str, language: Language | None) -> list[Assignment]:
    found = []
    branches: list[Branch] = []
    is_cmake = language is Language.CMAKE
    if not is_cmake and language is not Language.MAKE:
        return []
    openers = _CMAKE_BLOCKS if is_cmake else _MAKE_BLOCKS
    closers = {f"end{word}" for word in _CMAKE_BLOCKS} if is_cmake else {"endif", "endef"}
    for word, span, rest in _cmake_commands(code) if is_cmake else _make_lines(code):
        text = code[rest.start : rest.end].strip()
        if word in openers:
            branches.append((Block(span, [text]), 0))
        elif word in ("else", "elseif") and branches:
            block, index = branches.pop()
            block.tests.append("" if is_cmake and word == "else" else text)
            branches.append((block, index + 1))
        elif word in closers and branches:
            block = branches.pop()[0]
            block.span = Span(block.span.start, span.end)
        elif not is_cmake:
            if target := _MAKE_TARGET.match(code, span.start, span.end):
                appends = target[2] == "+" or bool(target[3])
                value = Span(target.end(), span.end)
                found.append(Assignment(span, target[1], value, appends, tuple(branches)))
        elif target := _CMAKE_TARGET.match(code, rest.start, rest.end):
            if word == "set" or (word in ("list", "string") and target[1]):
                appends = bool(target[1] or target[3])
                value = Span(target.end(), rest.end)
                found.append(Assignment(span, target[2], value, appends, tuple(branches)))
    return found


def deletions(code: str, text: str, statements: Collection[Assignment]) -> list[Span]:
    """The lines of the statements, and of each block that would be left empty."""
    gone = {statement.span for statement in statements}
    blocks = {block for statement in statements for block, _ in statement.branches}
    for block in sorted(blocks, key=lambda block: -block.span.start):
        inside = {span for span in gone if block.span.start < span.start < block.span.end}
        rest = list(text[block.span.start : block.span.end])
        for span in inside:
            start, end = span.start - block.span.start, span.end - block.span.start
            rest[start:end] = " " * (end - start)
        lines = [line for line in "".join(rest).split("\n") if line.partition("#")[0].strip()]
        if all(re.match(r"(?i)\s*(?:if(?:n?eq|n?def)?|else(?:if)?|endif)\b", x) for x in lines):
            gone = gone - inside | {block.span}
    spans: list[Span] = []
    for span in sorted(gone, key=lambda span: span.start):
        start, end = span.start, span.end
        if tail := re.compile(r"[ \t]*(?:\n|\Z)").match(code, end):
            end = tail.end()
        if spans and not text[spans[-1].end : start].strip():
            start = spans.pop().start
        spans.append(Span(start, end))
    # Of the blank lines on both sides, one stays.
    return [
        Span(span.start, span.end + 1)
        if text.endswith("\n\n", 0, span.start) and text.startswith("\n", span.end)
        else span
        for span in spans
    ]


def _cmake_commands(code: str) -> Iterator[tuple[str, Span, Span]]:
    offset = 0
    while command := _CMAKE_COMMAND.search(code, offset):
        depth = 1
        for token in _CMAKE_TOKEN.finditer(code, command.end()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if not depth:
                break
        else:
            return
        offset = token.end()
        yield command[1].lower(), Span(command.start(), offset), Span(command.end(), token.start())


def _make_lines(code: str) -> Iterator[tuple[str, Span, Span]]:
    for line in _MAKE_LINE.finditer(code):
        if word := re.match(r"\s*(\w+)", line[0]):
            yield word[1], Span(*line.span()), Span(line.start() + word.end(), line.end())
