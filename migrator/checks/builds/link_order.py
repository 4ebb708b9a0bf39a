"""A project's own Gloo, linked after the one that PyTorch's library exports."""

import re
from collections.abc import Iterator

from migrator.checks.builds.native_scope import unless_unused, uses_torch
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds.cmake_graph import commands, linked_by
from migrator.program.builds.native_text import code_of
from migrator.rule.site import ScriptFile

_TORCH = r"\$\{\w*(?i:torch)_LIBRARIES\}"
_APPENDED = re.compile(r"(?i:list)\s*\(\s*(APPEND\s+(\w+))\s+(gloo)\s*\)")
_IN_ONE_COMMAND = re.compile(rf"{_TORCH}[^()]*\s(gloo)(?=[\s)])")


@unless_unused
def own_gloo(file: ScriptFile) -> Iterator[Match]:
    script, code = file.script, code_of(file.script)
    if not uses_torch(file) or not any(
        name == "add_library" and words[:1] == ["gloo"]
        for library in linked_by(file.project, script)
        for name, words in commands(library)
    ):
        return
    for late in _APPENDED.finditer(code):
        if re.search(rf"\b{late[2]}\s[^()]*{_TORCH}", code[: late.start()]):
            edit = Edit(script.path, *late.span(1), f"INSERT {late[2]} 0")
            fix = Fix((edit,)) if _starts_with_torch(code[: late.start()], late[2]) else None
            yield Match(script.path, Span(*late.span(3)), file.rule.message, fix)
    for late in _IN_ONE_COMMAND.finditer(code):
        yield Match(script.path, Span(*late.span(1)), file.rule.message)


def _starts_with_torch(code: str, variable: str) -> bool:
    """What stands before it may be a keyword such as PRIVATE, or an archive that needs Gloo."""
    values = re.findall(rf"(?<![\w{{]){variable}\s+([^\s()]+)", code)
    return all(re.fullmatch(_TORCH, value.strip('"')) for value in values[:1])
