"""Why a fix, right in itself, may not be made in this run."""

import os
import re
import shlex
from pathlib import Path

from migrator.cxx.project import Project
from migrator.cxx.unit import Unit
from migrator.engine import helpers
from migrator.engine.includes import Includes
from migrator.fixes import Edit, Fix, NeedsHelper, NeedsInclude
from migrator.sources.discovery import Discovery, shown

_LOOKS_LIKE_CXX = re.compile(r"::|\btemplate\s*<|\bnamespace\b|\bPYBIND11_MODULE\b")
_LUA_HEADERS = frozenset({"luaT.h", "lua.h", "lua.hpp", "lauxlib.h"})


class Permissions:
    def __init__(self, project: Project, found: Discovery) -> None:
        self._project = project
        self._found = found
        self._includes = Includes(project)
        self._by_file: dict[Path, str] = {}
        self._by_fix: dict[Fix, str] = {}

    def objection(self, fix: Fix) -> str:
        """What to tell the user, or the empty string if the fix may go ahead."""
        if fix not in self._by_fix:
            self._by_fix[fix] = self._against(fix)
        return self._by_fix[fix]

    def _against(self, fix: Fix) -> str:
        for change in fix.changes:
            paths = [change.path]
            if isinstance(change, NeedsInclude):
                paths = [need.path for need in self._includes.unmet(change)]
            elif isinstance(change, NeedsHelper) and (reason := self._against_helper(change)):
                return reason
            for path in paths:
                if path not in self._by_file:
                    self._by_file[path] = self._against_editing(self._project.units[path])
                if self._by_file[path]:
                    return self._by_file[path]
        return ""

    def _against_editing(self, unit: Unit) -> str:
        project = self._project
        if project.extension(unit).uses_ffi:
            return "This is part of a torch.utils.ffi extension, which has to be ported as a whole."
        if not _LUA_HEADERS.isdisjoint(project.external_headers(unit)):
            return "This is Lua Torch code, which PyTorch's API cannot serve."
        for root in project.roots(unit):
            if root.path.suffix == ".c" and not self._is_cxx(root):
                return f"{shown(root.path)} is C, and ATen is C++. Make it C++ and run again."
        if unit.path not in self._found.selected:
            return f"The fix also edits {shown(unit.path)}. {self._wider_command(unit)}"
        if unit.path.exists() and not _is_writable(unit.path):
            return f"{shown(unit.path)} is read-only. Make it writable and run again."
        return ""

    def _against_helper(self, need: NeedsHelper) -> str:
        unit = self._project.units[need.path]
        header = helpers.existing_header(self._project, unit)
        if header is not None:
            is_complete = not helpers.missing_text(header.text, [need.helper])
            return "" if is_complete else self.objection(Fix((Edit(header.path, 0, 0, ""),)))
        if os.path.lexists(unit.path.parent / helpers.HEADER_NAME):
            return (
                f"The fix needs {helpers.HEADER_NAME}, which exists but is ignored or unreadable."
            )
        if any(unit.path.is_relative_to(folder) for folder in self._found.folders):
            return ""
        return f"The fix also creates {helpers.HEADER_NAME}. {self._wider_command(unit)}"

    def _is_cxx(self, root: Unit) -> bool:
        return bool(_LOOKS_LIKE_CXX.search(root.code)) or any(
            include.header.startswith(("torch/", "ATen/")) for include in root.directives.includes
        )

    def _wider_command(self, unit: Unit) -> str:
        root = shlex.quote(shown(self._project.extension(unit).root))
        return f"To make it, run `migrate-thc {root} --apply` with that file not excluded."


def _is_writable(path: Path) -> bool:
    # root may write anything, but a file with no write bit was made so on purpose.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
