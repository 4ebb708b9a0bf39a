"""Why a fix, right in itself, may not be made in this run."""

import os
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from migrator.core.fixes import (
    Change,
    Create,
    Edit,
    Fix,
    Move,
    NeedsHelper,
    NeedsInclude,
    Objection,
    Withheld,
)
from migrator.core.memo import Remembering, remembered
from migrator.core.paths import shown
from migrator.core.regex import lazy_regex
from migrator.engine.too_new import against_target
from migrator.engine.workspace import Document, Workspace
from migrator.program.project import Project
from migrator.rule import helpers
from migrator.rule.includes import Includes
from migrator.syntax.conflicts import conflict_markers
from migrator.syntax.cxx.unit import Unit

_PART_OF_FFI = Objection(
    Withheld.AWAITS_PORT,
    "This is part of a torch.utils.ffi extension, which has to be ported as a whole.",
)
_LOOKS_LIKE_CXX = lazy_regex(r"::|\btemplate\s*<|\bnamespace\b|\bPYBIND11_MODULE\b")
_LUA_HEADERS = frozenset({"luaT.h", "lua.h", "lua.hpp", "lauxlib.h"})


class Permissions(Remembering):
    def __init__(
        self,
        project: Project,
        workspace: Workspace,
        folders: Sequence[Path],
        in_refused: Collection[Path] = (),
    ) -> None:
        """New files may be made only in `folders`. Refused ffi ports compile `in_refused`."""
        super().__init__()
        self._in_refused = in_refused
        self._project = project
        self._workspace = workspace
        self._folders = folders
        self._with_ffi = frozenset(
            e for e in set(workspace.extensions.values()) if e.has_ffi_script
        )
        self._includes = Includes(project)

    def objection(self, fix: Fix, *, is_port: bool = False) -> Objection | None:
        if is_port:
            objections = map(self._against_porting, fix.changes)
            return next(filter(None, objections), None) or against_target(fix)
        return self._against(fix)

    @remembered
    def _against(self, fix: Fix) -> Objection | None:
        for change in fix.changes:
            objection = self._against_change(change)
            if objection and objection.reason is Withheld.NOT_CXX and fix.suits_c:
                objection = self._against_writing(self._workspace.documents[change.path])
            if objection:
                return objection
        return against_target(fix)

    def _against_porting(self, change: Change) -> Objection | None:
        if isinstance(change, Create):
            return self._against_creating(change.path, change.beside)
        reason = self._against_writing(self._workspace.documents[change.path])
        if isinstance(change, Move):
            reason = reason or self._against_link(change.path, "would lead nowhere")
            return reason or self._against_creating(change.target, change.path)
        return reason

    def _against_change(self, change: Change) -> Objection | None:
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
        return next(filter(None, reasons), None)

    @remembered
    def _against_file(self, path: Path) -> Objection | None:
        document, extension = self._workspace.documents[path], self._workspace.extensions[path]
        if extension.uses_ffi or path in self._in_refused:
            return _PART_OF_FFI
        if self._with_ffi:
            from migrator.program.ffi.reach import only_in_ffi

            if document in only_in_ffi(self._project, self._with_ffi):
                return _PART_OF_FFI
        reason = self._against_aten(document) if isinstance(document, Unit) else None
        return reason or self._against_writing(document)

    def _against_aten(self, unit: Unit) -> Objection | None:
        project = self._project
        if not _LUA_HEADERS.isdisjoint(project.external_headers(unit)):
            help = "This is Lua Torch code, which PyTorch's API cannot serve."
            return Objection(Withheld.NOT_CXX, help)
        for root in project.roots(unit):
            if root.path.suffix == ".c" and not self._is_cxx(root):
                help = f"{shown(root.path)} is C, and ATen is C++. Make it C++ and run again."
                return Objection(Withheld.NOT_CXX, help)
        return None

    def _against_writing(self, document: Document) -> Objection | None:
        path = document.path
        if path not in self._workspace.selected:
            help = f"The fix also edits {shown(path)}. {self._wider_command(path)}"
            return Objection(Withheld.OUT_OF_REACH, help)
        if markers := conflict_markers(document):
            line, _ = document.source.position(markers[0].start)
            help = f"Resolve the merge conflict at {shown(path)}:{line}, and run again."
            return Objection(Withheld.NOT_WRITABLE, help)
        # A file is replaced by renaming, which writes to its folder.
        for target in (path, path.parent):
            if target.exists() and not _is_writable(target):
                help = f"{shown(target)} is read-only. Make it writable and run again."
                return Objection(Withheld.NOT_WRITABLE, help)
        return None

    def _against_creating(self, path: Path, beside: Path) -> Objection | None:
        if not self._workspace.is_free(path):
            help = f"The fix would overwrite {shown(path)}. Move that file away and run again."
            return Objection(Withheld.NOT_WRITABLE, help)
        if any(path.is_relative_to(folder) for folder in self._folders):
            return None
        help = f"The fix also creates {path.name}. {self._wider_command(beside)}"
        return Objection(Withheld.OUT_OF_REACH, help)

    def _against_helper(self, need: NeedsHelper) -> Objection | None:
        unit = self._project.units[need.path]
        name = helpers.header_name(need.helper)
        # The compiler looks for a quoted header beside the link, and not beside the file.
        if objection := self._against_link(need.path, f"would not find {name}"):
            return objection
        header = helpers.existing_header(self._project, unit, name)
        if header is not None:
            is_complete = not helpers.missing_text(header.text, [need.helper])
            return None if is_complete else self.objection(Fix((Edit(header.path, 0, 0, ""),)))
        if not self._workspace.is_free(unit.path.with_name(name)):
            help = f"The fix needs {name}, which exists but is ignored or unreadable."
            return Objection(Withheld.NOT_WRITABLE, help)
        if objection := self._against_creating(unit.path.with_name(name), unit.path):
            return objection
        if helpers.place_near(self._project, unit, self._folders, self._workspace.is_free, name):
            return None
        help = (
            f"The fix needs {name}, which the build would take for a source. Name the folder "
            "of the build script too, or make the script's search for sources leave out headers."
        )
        return Objection(Withheld.OUT_OF_REACH, help)

    def _against_link(self, path: Path, consequence: str) -> Objection | None:
        if (link := self._workspace.links.get(path)) is None:
            return None
        help = f"The link {shown(link)} {consequence}. Put the file in its place, and run again."
        return Objection(Withheld.NOT_WRITABLE, help)

    def _is_cxx(self, root: Unit) -> bool:
        return bool(_LOOKS_LIKE_CXX.search(root.code)) or any(
            include.header.startswith(("torch/", "ATen/")) for include in root.directives.includes
        )

    def _wider_command(self, path: Path) -> str:
        """It names every folder with a file that may be linked with this one."""
        unit, extensions = self._project.units.get(path), self._workspace.extensions
        linked = (
            {path, *(other.path for other in self._project.neighbours(unit))} if unit else {path}
        )
        homes = {extensions[file].root for file in linked}
        homes |= {file.parent for file in linked if homes.isdisjoint(file.parents)}
        roots = shlex.join(shown(home) for home in sorted(homes) if homes.isdisjoint(home.parents))
        return f"To make it, run `migrate-thc {roots} --apply` with that file not excluded."


def _is_writable(path: Path) -> bool:
    # root may write anything, but a file with no write bit was made so on purpose.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
