"""Why a fix, right in itself, may not be made in this run."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from migrator.core.fixes import Change, Create, Edit, Fix, Move, NeedsHelper, NeedsInclude
from migrator.core.paths import shown
from migrator.engine.workspace import Document, Workspace
from migrator.program.project import Project
from migrator.rule import helpers
from migrator.rule.includes import Includes
from migrator.syntax.conflicts import conflict_markers
from migrator.syntax.cxx.unit import Unit

PART_OF_FFI = "This is part of a torch.utils.ffi extension, which has to be ported as a whole."
_LOOKS_LIKE_CXX = re.compile(r"::|\btemplate\s*<|\bnamespace\b|\bPYBIND11_MODULE\b")
_LUA_HEADERS = frozenset({"luaT.h", "lua.h", "lua.hpp", "lauxlib.h"})


class Permissions:
    def __init__(
        self,
        project: Project,
        workspace: Workspace,
        folders: Sequence[Path],
        held: Collection[Path] = (),
    ) -> None:
        """New files may be made only in `folders`. An ffi extension compiles those in `held`."""
        self._held = held
        self._project = project
        self._workspace = workspace
        self._folders = folders
        self._includes = Includes(project)
        self._by_file: dict[Path, str] = {}
        self._by_fix: dict[Fix, str] = {}

    def objection(self, fix: Fix, *, is_port: bool = False) -> str:
        """What to tell the user, or the empty string if the fix may go ahead."""
        if is_port:
            return next(filter(None, map(self._against_porting, fix.changes)), "")
        if fix not in self._by_fix:
            self._by_fix[fix] = self._against(fix)
        return self._by_fix[fix]

    def _against(self, fix: Fix) -> str:
        return next(filter(None, map(self._against_change, fix.changes)), "")

    def _against_porting(self, change: Change) -> str:
        if isinstance(change, Create):
            return self._against_creating(change.path, change.beside)
        reason = self._against_writing(self._workspace.documents[change.path])
        if isinstance(change, Move):
            return reason or self._against_creating(change.target, change.path)
        return reason

    def _against_change(self, change: Change) -> str:
        match change:
            case NeedsInclude():
                reasons = [self._against_file(need.path) for need in self._includes.unmet(change)]
            case NeedsHelper():
                reasons = [self._against_helper(change), self._against_file(change.path)]
            case Create():
                reasons = [self._against_creating(change.path, change.beside)]
            case Move():
                reasons = [self._against_file(change.path)]
                reasons.append(self._against_creating(change.target, change.path))
            case _:
                reasons = [self._against_file(change.path)]
        return next(filter(None, reasons), "")

    def _against_file(self, path: Path) -> str:
        if path not in self._by_file:
            document = self._workspace.documents[path]
            is_held = self._workspace.extensions[path].uses_ffi or path in self._held
            reason = PART_OF_FFI if is_held else ""
            if not reason and isinstance(document, Unit):
                reason = self._against_aten(document)
            self._by_file[path] = reason or self._against_writing(document)
        return self._by_file[path]

    def _against_aten(self, unit: Unit) -> str:
        project = self._project
        if not _LUA_HEADERS.isdisjoint(project.external_headers(unit)):
            return "This is Lua Torch code, which PyTorch's API cannot serve."
        for root in project.roots(unit):
            if root.path.suffix == ".c" and not self._is_cxx(root):
                return f"{shown(root.path)} is C, and ATen is C++. Make it C++ and run again."
        return ""

    def _against_writing(self, document: Document) -> str:
        path = document.path
        if path not in self._workspace.selected:
            return f"The fix also edits {shown(path)}. {self._wider_command(path)}"
        if markers := conflict_markers(document):
            line, _ = document.source.position(markers[0].start)
            return f"Resolve the merge conflict at {shown(path)}:{line}, and run again."
        # A file is replaced by renaming, which writes to its folder.
        for target in (path, path.parent):
            if target.exists() and not _is_writable(target):
                return f"{shown(target)} is read-only. Make it writable and run again."
        return ""

    def _against_creating(self, path: Path, beside: Path) -> str:
        if not self._workspace.is_free(path):
            return f"The fix would overwrite {shown(path)}. Move that file away and run again."
        if any(path.is_relative_to(folder) for folder in self._folders):
            return ""
        return f"The fix also creates {path.name}. {self._wider_command(beside)}"

    def _against_helper(self, need: NeedsHelper) -> str:
        unit = self._project.units[need.path]
        name = helpers.header_name(need.helper)
        header = helpers.existing_header(self._project, unit, name)
        if header is not None:
            is_complete = not helpers.missing_text(header.text, [need.helper])
            return "" if is_complete else self.objection(Fix((Edit(header.path, 0, 0, ""),)))
        if not self._workspace.is_free(unit.path.with_name(name)):
            return f"The fix needs {name}, which exists but is ignored or unreadable."
        return self._against_creating(unit.path.with_name(name), unit.path)

    def _is_cxx(self, root: Unit) -> bool:
        return bool(_LOOKS_LIKE_CXX.search(root.code)) or any(
            include.header.startswith(("torch/", "ATen/")) for include in root.directives.includes
        )

    def _wider_command(self, path: Path) -> str:
        root = shlex.quote(shown(self._workspace.extensions[path].root))
        return f"To make it, run `migrate-thc {root} --apply` with that file not excluded."


def _is_writable(path: Path) -> bool:
    # root may write anything, but a file with no write bit was made so on purpose.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
