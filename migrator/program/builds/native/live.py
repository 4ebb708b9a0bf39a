"""The lines of a CMake, make or shell file that count, and where its variables are set."""

import re
from bisect import bisect_right
from collections import defaultdict

from migrator.core.fixes import Span
from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.program.builds.native.commands import evaluated
from migrator.program.builds.native_text import chooses_toolkit, code_of
from migrator.program.builds.toolkit import toolkit_test
from migrator.program.project import Project
from migrator.syntax.native.nodes import Block, Statement
from migrator.syntax.native.statements import statements
from migrator.syntax.quoting import blanked, uncommented
from migrator.syntax.scripts import Language, Script

_REFERENCE = re.compile(r"(?:\$(?:ENV)?[({]?|\bLISTS\s+)(\w+)")
_DERIVED = re.compile(
    r"\$\(foreach\s+(\w+)\s*,((?:[^(),]|\([^()]*\))*),"
    r"""|(?i:string)\s*\(\s*(?:REGEX\s+)?REPLACE\s+"[^"]*"\s+"[^"]*"\s+(\w+)([^()]*)"""
)
_SHELL_FUNCTION = re.compile(r"(\w+)\s*\(\)\s*\{")
_CMAKE_FUNCTION = re.compile(r"(?i)\b(?:function|macro)\s*\(\s*(\w+)([^()]*)")
_HEADS = re.compile(r"(?:el|else)?if(?:n?eq|n?def)?|else|while|until|case|pattern|function|macro")
_READ_BY_TOOLS = re.compile(
    r"(?:C|CXX|CPP|LD|NVCC_\w+_)FLAGS|LDLIBS|CC|CXX|\w*CUDA_?ARCH(?:_LIST|S)"
)
_READS_ANY = re.compile(r"(?m)\$[({]\w*[$!]|\beval\b|set -\w*a|allexport|EXPORT_ALL|^export\s*$")
_NO_ITEMS = re.compile(r"\$\((?:shell|seq)\b|`|\$\([a-z-]+ [^,]*\||\b(?:CACHE|RANGE)\b")


class LiveCode:
    def __init__(self, project: Project, script: Script) -> None:
        every = [s for s in statements(script) if not _HEADS.fullmatch(s.keyword)]
        dead = {s for s in every if _is_dead(script, s)}
        dead |= _unused(project, script, dead)
        self.script, self.code = script, blanked(code_of(script), (s.span for s in dead))
        is_release = chooses_toolkit(script)
        self.statements = [s for s in every if s not in dead and not (is_release and s.branches)]
        self._starts = [statement.span.start for statement in self.statements]
        self.values: dict[str, list[Span]] = defaultdict(list)
        for statement in self.statements:
            self.values[statement.variable].append(statement.value)
        for derived in _DERIVED.finditer(self.code):
            self.values[derived[1] or derived[3]].append(
                Span(*derived.span(derived.lastindex or 0))
            )

    def statement_at(self, offset: int) -> Statement | None:
        index = bisect_right(self._starts, offset) - 1
        is_inside = index >= 0 and offset <= self.statements[index].span.end
        return self.statements[index] if is_inside else None

    def variables_in(self, span: Span) -> list[str]:
        return _REFERENCE.findall(self.code, *span)

    def sources(self, use: Span) -> list[Span]:
        """The values of the variables there, and of those in these values."""

        def values_in(span: Span) -> list[Span]:
            return [v for name in self.variables_in(span) for v in self.values.get(name, ())]

        return reachable([use], values_in)[1:]

    def arguments(self, parameter: str) -> list[Span]:
        """What the calls of a function or macro of this file may give for one of its parameters."""
        if self.script.language is Language.MAKE:
            callee = r"\$\(call\s+[\w-]+\s*," if parameter.isdigit() else ""
        elif self.script.language is Language.SHELL:
            names = _SHELL_FUNCTION.findall(self.code) if parameter.isdigit() else []
            callee = "|".join(rf"\b{name}[ \t]" for name in names)
        else:
            functions = _CMAKE_FUNCTION.findall(self.code)
            is_any = parameter.startswith("ARG")
            names = [name for name, rest in functions if is_any or parameter in rest.split()]
            callee = "|".join(rf"\b{name}\s*\(" for name in names)
        calls = re.finditer(rf"(?:{callee})((?:[^()\n]|\([^()]*\))*)", self.code) if callee else ()
        return [Span(*call.span(1)) for call in calls if self.statement_at(call.start())]

    def written_out(self, value: Span) -> Span:
        """The part before any command, range or description."""
        other = _NO_ITEMS.search(self.code, *value)
        return Span(value.start, other.start() if other else value.end)


@remembered
def live_code(project: Project, script: Script) -> LiveCode:
    return LiveCode(project, script)


def _is_dead(script: Script, statement: Statement) -> bool:
    return any(index in _dead_arms(script, block) for block, index in statement.branches)


@remembered
def _dead_arms(script: Script, block: Block) -> set[int]:
    texts = (uncommented(script)[slice(*head.value)] for head, _ in block.arms)
    tests = [_holds(text.strip(" \t\n;"), script) for text in texts]
    taken = tests.index(True) if True in tests else len(tests)
    return {index for index, holds in enumerate(tests) if holds is False or index > taken}


def _holds(test: str, script: Script) -> bool | None:
    is_off = test.upper() in ("FALSE", "OFF") or (test == "0" and script.language is Language.CMAKE)
    return False if is_off else toolkit_test(test)


def _unused(project: Project, script: Script, dead: set[Statement]) -> set[Statement]:
    """The assignments that no command comes to read. A file with no command is for others."""
    text, is_make = uncommented(script), script.language is Language.MAKE
    lines = [s for s in statements(script) if s not in dead]
    runs = any(s.keyword == "recipe" if is_make else not (s.keyword or s.variable) for s in lines)
    if script.language is Language.CMAKE or not runs or _READS_ANY.search(text):
        return set()
    has_effect = r"export|declare|`|" + (r"\$[({]shell" if is_make else r"\$\(")
    pending = defaultdict(list)
    for line in (s for s in lines if s.variable.isidentifier() and not s.keyword):
        if not (
            re.search(has_effect, text[slice(*line.span)]) or _READ_BY_TOOLS.match(line.variable)
        ):
            pending[line.variable].append(line)
    if not pending:
        return set()
    evaluation = evaluated(project, script)
    others = [s for s in project.scripts.values() if s is not script and script.path.name in s.text]
    others += filter(None, map(project.files.read, evaluation.included))
    unread = (line.span for line in dead.union(*pending.values()))
    readers = [blanked(text, unread), *(other.text for other in others)]
    for reader in readers:
        for name in pending.keys() & set(re.findall(r"\w+", reader)):
            readers += [text[slice(*line.value)] for line in pending.pop(name)]
    return set() if evaluation.gap else set().union(*pending.values())
