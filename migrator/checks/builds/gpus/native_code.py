"""What a CMake, make or shell file runs with today's toolkit, and where its variables are set."""

import re
from bisect import bisect_right
from collections import defaultdict

from migrator.core.fixes import Span
from migrator.program.builds.native_text import chooses_toolkit, code_of
from migrator.program.builds.toolkit import toolkit_test
from migrator.syntax.native.statements import Branch, Statement, statements
from migrator.syntax.scripts import Language, Script

_REFERENCE = re.compile(r"(?:\$(?:ENV)?[({]?|\bLISTS\s+)(\w+)")
_DERIVED = re.compile(
    r"\$\(foreach\s+(\w+)\s*,((?:[^(),]|\([^()]*\))*),"
    r"""|(?i:string)\s*\(\s*(?:REGEX\s+)?REPLACE\s+"[^"]*"\s+"[^"]*"\s+(\w+)([^()]*)"""
)
_SHELL_FUNCTION = re.compile(r"(\w+)\s*\(\)\s*\{")
_CMAKE_FUNCTION = re.compile(r"(?i)\b(?:function|macro)\s*\(\s*(\w+)([^()]*)")
_NO_ITEMS = re.compile(r"\$\((?:shell|seq)\b|`|\$\([a-z-]+ [^,]*\||\b(?:CACHE|RANGE)\b")


class LiveCode:
    def __init__(self, script: Script) -> None:
        self.script, self.code = script, code_of(script)
        every = statements(self.code, script.language)
        if chooses_toolkit(script):
            every = [statement for statement in every if not statement.branches]
        self.statements = [s for s in every if not any(map(_is_for_old_toolkit, s.branches))]
        self._starts = [statement.span.start for statement in self.statements]
        self.values: dict[str, list[Span]] = defaultdict(list)
        for statement in self.statements:
            self.values[statement.variable].append(statement.value)
        for derived in _DERIVED.finditer(self.code):
            self.values[derived[1] or derived[3]].append(
                Span(*derived.span(derived.lastindex or 0))
            )

    @staticmethod
    def of(script: Script) -> "LiveCode":
        return script.remember("live code", lambda: LiveCode(script))

    def statement_at(self, offset: int) -> Statement | None:
        index = bisect_right(self._starts, offset) - 1
        is_inside = index >= 0 and offset <= self.statements[index].span.end
        return self.statements[index] if is_inside else None

    def variables_in(self, span: Span) -> list[str]:
        return _REFERENCE.findall(self.code, *span)

    def sources(self, use: Span) -> list[Span]:
        """The values of the variables there, and of those in these values."""
        spans = {use}
        pending = [use]
        for span in pending:
            for name in self.variables_in(span):
                pending += [value for value in self.values.get(name, ()) if value not in spans]
                spans.update(self.values.get(name, ()))
        return pending[1:]

    def arguments(self, parameter: str) -> list[Span]:
        """What the calls of a function or macro of this file may give for one of its parameters."""
        if self.script.language is Language.MAKE:
            callee = r"\$\(call\s+[\w-]+\s*," if parameter.isdigit() else ""
        elif self.script.language is Language.SHELL:
            names = _SHELL_FUNCTION.findall(self.code) if parameter.isdigit() else []
            callee = "|".join(rf"\b{name}[ \t]" for name in names)
        else:
            functions = _CMAKE_FUNCTION.findall(self.code)
            names = [
                n
                for n, rest in functions
                if parameter.startswith("ARG") or parameter in rest.split()
            ]
            callee = "|".join(rf"\b{name}\s*\(" for name in names)
        calls = re.finditer(rf"(?:{callee})((?:[^()\n]|\([^()]*\))*)", self.code) if callee else ()
        return [Span(*call.span(1)) for call in calls if self.statement_at(call.start())]

    def written_out(self, value: Span) -> Span:
        """The part before any command, range or description."""
        other = _NO_ITEMS.search(self.code, *value)
        return Span(value.start, other.start() if other else value.end)


def _is_for_old_toolkit(branch: Branch) -> bool:
    block, index = branch
    return toolkit_test(block.tests[index]) is False or any(map(toolkit_test, block.tests[:index]))
