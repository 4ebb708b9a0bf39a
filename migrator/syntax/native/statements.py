"""The statements and conditional blocks of a CMake, make or shell file whose comments are blank."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from migrator.core.fixes import Span
from migrator.syntax.scripts import Language

_CMAKE_COMMAND = re.compile(r"^[ \t]*(\w+)[ \t]*\(", re.MULTILINE)
_CMAKE_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[()]', re.DOTALL)
_CMAKE_TARGET = re.compile(r'\s*(?P<adds>APPEND\s+)?(?P<name>\w+)(?P<kept>\s+"?\$\{(?P=name)\})?')
_CMAKE_BLOCKS = ("if", "foreach", "while", "function", "macro")
_MAKE_LINE = re.compile(r"^(?:\\\n|.)+", re.MULTILINE)
_MAKE_TARGET = re.compile(
    r"\s*(?:(?:export|override)\s+)?(?P<name>\w+)\s*(?:(?P<adds>\+)|:{0,2}|\?)="
    r"(?P<kept>\s*\$[({](?P=name)[)}])?"
)
_MAKE_BLOCKS = ("ifeq", "ifneq", "ifdef", "ifndef", "define")
_SHELL_PART = r""""(?:[^"\\]|\\.)*+"|'[^']*+'|\((?:[^()]|\([^()]*+\))*+\)|\$\{[^{}]*+\}|\\."""
_SHELL_COMMAND = re.compile(
    r";;|(?:then|do|else|fi|done|esac)(?![^\s;])|[^\s()=;]+\)(?=\s)|"
    r"(?=[^\s;&|{])(?P<word>(?:if|elif|while|until|for|case)(?=\s))?"
    # A test is read whole, and the commands of a chain one by one.
    rf"(?P<rest>(?:{_SHELL_PART}|(?(word)|(?!&&|\|\|))[^;\n])++)",
    re.DOTALL,
)
_SHELL_NAME = r"(?:(?:export|local|readonly|declare(?: -\w+)?)\s+)?(?P<name>\w+)(?P<adds>\+)?="
_SHELL_ASSIGNMENT = re.compile(rf"{_SHELL_NAME}(?:{_SHELL_PART}|\S)*+\s*", re.DOTALL)
_SHELL_TARGET = re.compile(rf'{_SHELL_NAME}(?P<kept>"?\$(?:(?P=name)\b|\{{(?P=name)\}}))?')
_SHELL_BLOCKS = ("if", "case", "for", "while", "until")
_LOOP = re.compile(r"\s*(\w+)(?:\s+(?:in|IN)\b)?")


@dataclass(eq=False)
class Block:
    span: Span
    tests: list[str] = field(default_factory=list)
    """One for each branch, and empty for an `else`."""


Branch = tuple[Block, int]


@dataclass(frozen=True, eq=False)
class Statement:
    span: Span
    branches: tuple[Branch, ...]
    value: Span
    """What a variable gets, without what it keeps; or else a command's arguments."""
    variable: str = ""
    """The one that is assigned, or that a loop counts with."""
    appends: bool = False


def statements(code: str, language: Language | None) -> list[Statement]:
    found = []
    branches: list[Branch] = []
    if language is Language.CMAKE:
        commands, openers, target_of = _cmake_commands(code), _CMAKE_BLOCKS, _cmake_target
        closers = {f"end{word}" for word in _CMAKE_BLOCKS}
    elif language is Language.MAKE:
        commands, openers, target_of = _make_lines(code), _MAKE_BLOCKS, _make_target
        closers = {"endif", "endef"}
    else:
        commands, openers, target_of = _shell_commands(code), _SHELL_BLOCKS, _shell_target
        closers = {"fi", "esac", "done"}
    for word, span, rest in commands:
        text = code[rest.start : rest.end].strip()
        if word in openers:
            if target := _LOOP.match(code, *rest) if word.startswith("for") else None:
                value = Span(target.end(), rest.end)
                found.append(Statement(span, tuple(branches), value, target[1]))
            is_make = language is Language.MAKE
            branches.append((Block(span, [f"{word} {text}" if is_make else text]), 0))
        elif word in ("else", "elseif", "elif", ";;") and branches:
            block, index = branches.pop()
            block.tests.append("" if language is Language.CMAKE and word == "else" else text)
            branches.append((block, index + 1))
        elif word in closers and branches:
            block = branches.pop()[0]
            block.span = Span(block.span.start, span.end)
        elif target := target_of(code, word, span, rest):
            end = rest.end if language is Language.CMAKE else span.end
            appends = bool(target["adds"] or target["kept"])
            value = Span(target.end(), end)
            found.append(Statement(span, tuple(branches), value, target["name"], appends))
        else:
            found.append(Statement(span, tuple(branches), span))
    return found


def _cmake_target(code: str, word: str, span: Span, rest: Span) -> re.Match[str] | None:
    target = _CMAKE_TARGET.match(code, *rest)
    is_assignment = word == "set" or (word in ("list", "string") and target and target["adds"])
    return target if is_assignment else None


def _make_target(code: str, word: str, span: Span, rest: Span) -> re.Match[str] | None:
    return _MAKE_TARGET.match(code, *span)


def _shell_target(code: str, word: str, span: Span, rest: Span) -> re.Match[str] | None:
    """Not `NAME=value command`, which assigns nothing."""
    return _SHELL_TARGET.match(code, *span) if _SHELL_ASSIGNMENT.fullmatch(code, *span) else None


def deletions(code: str, text: str, statements: Collection[Statement]) -> list[Span]:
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
        line = code.rfind("\n", 0, start) + 1
        start = start if code[line:start].strip() else line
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
        if word := re.match(r"\s*(\w*)", line[0]):
            yield word[1], Span(*line.span()), Span(line.start() + word.end(), line.end())


def _shell_commands(code: str) -> Iterator[tuple[str, Span, Span]]:
    for command in _SHELL_COMMAND.finditer(code):
        start, end = command.span("rest") if command["rest"] else command.span()
        word = command["word"] or ("" if command["rest"] else command[0])
        yield word, Span(command.start("word") if command["word"] else start, end), Span(start, end)
