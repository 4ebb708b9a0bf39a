"""The directives of one file: includes, macro definitions and conditional branches."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import field
from typing import NamedTuple

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.lexical import trimmed

_DIRECTIVE = lazy_regex(r"[ \t]*(#)[ \t]*(\w*)(.*)")
_NOT_A_DIRECTIVE = lazy_regex(r"^[ \t]*[^#\s]", re.MULTILINE)
_HEADER_NAME = lazy_regex(r'<([^>\n]+)>|"([^"\n]+)"')
_DEFINE = lazy_regex(r"\s*(\w+)(?:\(([^)]*)\))?")


class Include(NamedTuple):
    header: str
    quoted: bool
    span: Span
    """From `#` to the closing quote or bracket."""
    name_span: Span


@lazy_dataclass(frozen=True)
class Macro:
    name: str
    name_span: Span
    parameters: tuple[str, ...] | None
    body: Span
    line: Span


@lazy_dataclass(eq=False)
class Branch:
    test: str
    """As an `#if` expression; empty for `#else`."""
    siblings: list["Branch"]
    start: int
    end: int
    is_include_guard: bool = False

    @property
    def conditions(self) -> list[str]:
        """What holds in this branch: its test, and the negation of each earlier one."""
        if self.is_include_guard:
            return []
        earlier = self.siblings[: self.siblings.index(self)]
        return [f"!({branch.test})" for branch in earlier] + ([self.test] if self.test else [])


@lazy_dataclass
class Directives:
    lines: list[Span] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    macros: list[Macro] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)

    def branches_at(self, offset: int) -> list[Branch]:
        return self._between_bounds[bisect_right(self._bounds, offset)]

    def conditions_at(self, offset: int) -> list[str]:
        return [test for branch in self.branches_at(offset) for test in branch.conditions]

    def are_exclusive(self, first: int, second: int) -> bool:
        """Whether the two offsets lie in different branches of one conditional."""
        around = self.branches_at(first)
        return around is not self.branches_at(second) and any(
            sibling is not branch and sibling.start <= second < sibling.end
            for branch in around
            for sibling in branch.siblings
        )

    @cached_property
    def _bounds(self) -> list[int]:
        return sorted({bound for branch in self.branches for bound in (branch.start, branch.end)})

    @cached_property
    def _between_bounds(self) -> list[list[Branch]]:
        """The branches around the text before each bound, and after the last."""
        found: list[list[Branch]] = [[] for _ in range(len(self._bounds) + 1)]
        for branch in self.branches:
            first, end = (bisect_right(self._bounds, at) for at in (branch.start, branch.end))
            for around in found[first:end]:
                around.append(branch)
        return found


def scan_directives(text: str, code: str) -> Directives:
    found = Directives()
    open_branches: list[Branch] = []
    for match in _directive_lines(code):
        keyword = match.group(2)
        line = Span(*match.span())
        found.lines.append(line)
        if keyword == "include":
            start = trimmed(code, *match.span(3)).start
            if name := _HEADER_NAME.match(text, start):
                inner = Span(name.start() + 1, name.end() - 1)
                header = text[inner.start : inner.end].strip().replace("\\", "/")
                whole = Span(match.start(1), name.end())
                found.includes.append(Include(header, text[start] == '"', whole, inner))
        elif keyword == "define" and (head := _DEFINE.match(code, *match.span(3))):
            found.macros.append(_macro(code, head, line))
        elif keyword.startswith(("if", "el", "endif")):
            siblings: list[Branch] = []
            if not keyword.startswith("if"):
                if not open_branches:
                    continue
                previous = open_branches.pop()
                previous.end, siblings = line.start, previous.siblings
            if keyword != "endif":
                branch = Branch(_test(keyword, text, match), siblings, line.end, len(code) + 1)
                siblings.append(branch)
                open_branches.append(branch)
                found.branches.append(branch)
    _mark_include_guard(found, code)
    return found


def _directive_lines(code: str) -> Iterator[re.Match[str]]:
    position = 0
    while (sign := code.find("#", position)) >= 0:
        if match := _DIRECTIVE.match(code, code.rfind("\n", 0, sign) + 1):
            yield match
        position = code.find("\n", sign) + 1 or len(code)


def _macro(code: str, head: re.Match[str], line: Span) -> Macro:
    listed = head.group(2)
    parameters = None if listed is None else tuple(re.findall(r"\w+|\.\.\.", listed))
    body = trimmed(code, head.end(), line.end)
    return Macro(head.group(1), Span(*head.span(1)), parameters, body, line)


def _test(keyword: str, text: str, directive: re.Match[str]) -> str:
    # Masking blanked the header in `__has_include("...")`.
    base = directive.start(3)
    unmasked = re.sub(
        r'"[^"]*"', lambda q: text[base + q.start() : base + q.end()], directive.group(3)
    )
    expression = " ".join(unmasked.split())
    if keyword.endswith("ndef"):
        return f"!defined({expression})"
    if keyword.endswith("def"):
        return f"defined({expression})"
    return "" if keyword == "else" else re.sub(r"\bdefined (\w+)", r"defined(\1)", expression)


def _mark_include_guard(found: Directives, code: str) -> None:
    if not found.branches:
        return
    outer = found.branches[0]
    first = next((macro for macro in found.macros if macro.line.start >= outer.start), None)
    outer.is_include_guard = (
        first is not None
        and len(outer.siblings) == 1
        and outer.test == f"!defined({first.name})"
        and first.parameters is None
        and code[first.body.start : first.body.end] in ("", "1")
        # Otherwise it only gives a switch its default.
        and (_has_code(code[outer.start : outer.end]) or not _has_code(code[outer.end :]))
    )


def _has_code(code: str) -> bool:
    return bool(_NOT_A_DIRECTIVE.search(code))
