"""The library nvToolsExt in CMake, make and shell files."""

import re
from collections.abc import Iterator

from migrator.checks.builds.native_scope import found
from migrator.checks.toolkit.nvtx import why_library_stays
from migrator.core.fixes import Match, Span
from migrator.program.builds import flags
from migrator.program.builds.native.live import live_code
from migrator.program.builds.native_text import END, GAP, START, line_at, line_before
from migrator.rule.site import ScriptFile
from migrator.syntax.scripts import Language

_TARGET = "CUDA::nvToolsExt"
_LIBRARY = re.compile(
    rf"""{START}(?P<quote>["']?)(?:(?P<bare>{flags.NVTX_LIBRARY})|(?:CUDA|torch)::nvToolsExt"""
    rf"""|\$\{{CUDA_nvToolsExt_LIBRARY\}}|-l{flags.NVTX_LIBRARY}"""
    rf"""|(?:-l:|(?:\$\(\w+\)|[^\s"'(;=])*/)lib{flags.NVTX_LIBRARY}\.so[.\d]*)(?P=quote){END}"""
)
_LINKS = re.compile(r"(target_)?link_(libraries|options)|set\w*|list|string")
_SEARCHES = "Delete the search and what uses its result. <nvtx3/nvToolsExt.h> needs no library."


def linked_library(file: ScriptFile) -> Iterator[Match]:
    script = file.script
    live = live_code(file.project, script)
    code, is_cmake = live.code, script.language is Language.CMAKE
    for library in _LIBRARY.finditer(code):
        span, statement = Span(*library.span()), live.statement_at(library.start())
        command = statement.keyword if statement else ""
        branches = statement.branches if statement else ()
        tests = (head.value for block, _ in branches for head, _ in block.arms)
        if any(re.search(r"(?i)nvtx3|nvToolsExt", code[slice(*test)]) for test in tests):
            continue  # it is linked only where it exists
        if statement and command == "find_library":
            is_optional = "REQUIRED" not in script.slice(statement.span)
            if not (is_optional and _is_tested(code, script.slice(statement.words[0]))):
                yield found(script, flags.NVTX, span, None, _SEARCHES)
        elif _LINKS.fullmatch(command) if is_cmake else _is_linked(code, library):
            if reason := why_library_stays(file.project, script):
                yield found(script, flags.NVTX, span, None, reason)
            elif library[0] == _TARGET:
                yield found(script, flags.NVTX, span, "CUDA::nvtx3")
            else:
                yield found(script, flags.NVTX, _with_gap(script.text, span), "")


def _is_tested(code: str, variable: str) -> bool:
    return bool(re.search(rf"(?i:if)\s*\(\s*{re.escape(variable)}\b", code))


def _is_linked(code: str, library: re.Match[str]) -> bool:
    """A bare name may be in a list that gets its `-l` later, and a path may be copied or tested."""
    if library["bare"]:
        return bool(re.match(r"\s*\w*LIB\w*\s*[:+?]?=", line_at(code, library.start())))
    return not re.search(r"\b(cp|ln|mv|ls|test|if)\b", line_before(code, library.start()))


def _with_gap(text: str, word: Span) -> Span:
    line = line_at(text, word.start)
    if line.strip() == text[slice(*word)] and not text[: word.start].rstrip().endswith("\\"):
        return Span(text.rfind("\n", 0, word.start), word.end)
    start = max(0, word.start - 200)
    gap = re.search(rf"(?<=\S){GAP}\Z", text[start : word.start])
    return Span(start + gap.start(), word.end) if gap else word
