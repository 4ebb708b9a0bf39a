"""What CMake, make and shell files assume about CMake and setuptools."""

import re
from collections.abc import Iterator

from migrator.checks.builds.native_scope import (
    extensions_below,
    is_left_alone,
    unless_unused,
    uses_torch,
)
from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.program.builds.cmake_graph import build_from
from migrator.program.builds.libraries import is_linked
from migrator.program.builds.native.live import live_code
from migrator.program.builds.native_text import code_of, torch_builds
from migrator.rule.site import ScriptFile
from migrator.syntax.scripts import Language

_OLD_CMAKE = re.compile(
    r"(?i:cmake_minimum_required|cmake_policy)\s*\(\s*VERSION\s+"
    r"((?:2\.\d+|3\.[0-4])(?:\.\d+)*)(?![\d.])"
)
# What the policies up to 3.5 turn into errors.
_NEEDS_OLD_POLICIES = re.compile(
    r"\bLOCATION\b|\bCMP00(?:[0-5]\d|6[0-5])\s+OLD\b"
    r"|(?i:add_(?:custom_target|executable))\s*\(\s*(?:all|clean|help|install|test|package)[\s)]"
)
_BUILD_FOLDER = re.compile(r"\bbuild/lib\.linux-\w+-([23]\.\d+)\b")
_COPIES = re.compile(r"[\s@-]*(?:mv|cp)(?:\s+-\w+)*\s+[\w./]*")


@unless_unused
def cmake_version(file: ScriptFile) -> Iterator[Match]:
    script, code = file.script, code_of(file.script)
    versions = list(_OLD_CMAKE.finditer(code))
    is_needed = versions and (
        uses_torch(file)
        or is_linked(file.project, script)
        or script in build_from(file.project, torch_builds(file.project))
    )
    if not is_needed or is_left_alone(file):
        return
    for version in versions:
        end = version.end()
        edit = Edit(script.path, end, end, "...3.5")
        fix = None if _NEEDS_OLD_POLICIES.search(code) else Fix((edit,))
        message = f"CMake 4 rejects a project that is written for {version[1]}"
        yield Match(script.path, Span(*version.span(1)), message, fix)


@unless_unused
def build_folder(file: ScriptFile) -> Iterator[Match]:
    script, code = file.script, code_of(file.script)
    if not _BUILD_FOLDER.search(code) or is_left_alone(file) or not extensions_below(file):
        return
    for folder in _BUILD_FOLDER.finditer(live_code(file.project, script).code):
        # The shell expands a wildcard only outside quotes, and only for files that exist.
        is_source = _COPIES.fullmatch(code, code.rfind("\n", 0, folder.start()) + 1, folder.start())
        edit = Edit(script.path, *folder.span(1), "*")
        fix = Fix((edit,)) if is_source and script.language is not Language.CMAKE else None
        message = f"setuptools no longer builds in `{folder[0]}`"
        yield Match(script.path, Span(*folder.span()), message, fix)
