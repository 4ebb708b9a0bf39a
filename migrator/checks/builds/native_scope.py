"""Which CMake, make and shell files the rules are about."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps

from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds import flags
from migrator.program.builds.cmake_graph import LISTS
from migrator.program.builds.cmake_sources import is_unused
from migrator.program.builds.native_text import (
    chooses_toolkit,
    code_of,
    ffi_below,
    finds_torch,
    python_below,
)
from migrator.rule.site import ScriptFile
from migrator.syntax.scripts import Language, Script

_CI_FOLDERS = frozenset({".github", ".circleci", ".gitlab", ".jenkins", ".ci"})
_PER_TOOLKIT = re.compile(r"\bcu\d{2,3}\b")

Check = Callable[[ScriptFile], Iterator[Match]]


def found(script: Script, rule: str, span: Span, new: str | None, help: str = "") -> Match:
    fix = None if new is None else Fix((Edit(script.path, span.start, span.end, new),))
    return Match(script.path, span, flags.MESSAGES[rule], fix, help, rule=rule)


def unless_unused(check: Check) -> Check:
    @wraps(check)
    def checked(file: ScriptFile) -> Iterator[Match]:
        for match in check(file):
            if is_unused(file.project, file.script):
                reason = "an old setting in a CMake file that the extension's build never uses"
                match = replace(match, message=reason, fix=None, kept=True)
            yield match

    return checked


def extensions_below(file: ScriptFile) -> list[Script]:
    """The Python files in this one's folder, or under it, that build with `cpp_extension`."""
    return python_below(file.project, file.script, "cpp_extension")


def is_left_alone(file: ScriptFile) -> bool:
    return is_for_another_build(file) or chooses_toolkit(file.script)


def is_for_another_build(file: ScriptFile) -> bool:
    script = file.script
    extension = file.project.extension(script)
    # The steps of a torch.utils.ffi extension go when that is ported.
    if extension.uses_ffi or _depth(ffi_below(file.project, script)) < _depth(
        extensions_below(file)
    ):
        return True
    # A release script for one toolkit chooses its flags on purpose.
    return script.language is Language.SHELL and bool(
        _PER_TOOLKIT.search(f"{script.path.name} {code_of(script)}")
        or not _CI_FOLDERS.isdisjoint(set(script.path.parent.parts) - set(extension.root.parts))
    )


def uses_torch(file: ScriptFile) -> bool:
    code = code_of(file.script)
    if finds_torch(file.project, file.script):
        return True
    # A folder's CMake file inherits the package that was found above it.
    above = (file.project.scripts.get(p / LISTS) for p in file.script.path.parents)
    return (
        file.script.language is Language.CMAKE
        and "torch" in code.lower()
        and any(other and finds_torch(file.project, other) for other in above)
    )


def _depth(scripts: list[Script]) -> float:
    return min((len(script.path.parts) for script in scripts), default=math.inf)
