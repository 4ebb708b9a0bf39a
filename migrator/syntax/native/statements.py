"""The statements of a CMake, make or shell file, in their blocks or one after the other."""

import re
from collections.abc import Collection, Iterable, Iterator

from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.syntax.native import cmake, make, shell
from migrator.syntax.native.nodes import Block, Body, Statement
from migrator.syntax.quoting import blanked, uncommented
from migrator.syntax.scripts import Language, Script

_READERS = {Language.CMAKE: cmake, Language.MAKE: make, Language.SHELL: shell}


@remembered
def statements(script: Script) -> Iterator[Statement]:
    """Also those that open and close a block."""
    if script.language in _READERS:
        text = uncommented(script) if script.language is Language.CMAKE else script.text
        found = list(_READERS[script.language].read(text))
        nested(found, script.language)
        yield from found


def nested(found: Iterable[Statement], language: Language) -> Body:
    """Puts them into blocks, and tells each which branches it is in."""
    reader = _READERS[language]
    top: Body = []
    blocks: list[Block] = []
    branches: list[tuple[tuple[Block, int], ...]] = [()]
    for statement in found:
        keyword, body = statement.keyword, blocks[-1].arms[-1][1] if blocks else top
        is_inside = bool(blocks) and keyword in (*reader.DIVIDERS, *reader.CLOSERS)
        if is_inside:
            branches.pop()
        statement.branches = branches[-1]
        if is_inside and keyword in reader.CLOSERS:
            block = blocks.pop()
            block.span = Span(block.span.start, statement.span.end)
        elif is_inside or keyword in reader.OPENERS:
            if not is_inside:
                blocks.append(Block(statement.span))
                body.append(blocks[-1])
            branch = (blocks[-1], len(blocks[-1].arms))
            branches.append(branches[-1] if keyword in shell.GROUPS else (*branches[-1], branch))
            blocks[-1].arms.append((statement, []))
        else:
            body.append(statement)
    return top


def deletions(code: str, text: str, statements: Collection[Statement]) -> list[Span]:
    """The lines of the statements, and of each block that would be left empty."""
    gone = {statement.span for statement in statements}
    blocks = {block for statement in statements for block, _ in statement.branches}
    for block in sorted(blocks, key=lambda block: -block.span.start):
        inside = {span for span in gone if block.span.start < span.start < block.span.end}
        rest = blanked(text, inside)[slice(*block.span)]
        lines = [line for line in rest.split("\n") if line.partition("#")[0].strip()]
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
