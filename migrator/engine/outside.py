"""Files that were not named, and without which the named ones do not build."""

from pathlib import Path

from migrator.engine.workspace import Workspace
from migrator.program.discovery import Discovery, looks_legacy
from migrator.program.project import Project


def needed_outside(project: Project, files: Workspace, found: Discovery) -> set[Path]:
    scripts = files.selected & files.scripts.keys()
    compiled = {file for user, file in found.needs if user in scripts}
    starts = (project.units[path] for path in project.units.keys() & (files.selected | compiled))
    needed = {other.path for unit in starts for other in project.closure(unit)}
    needed -= files.selected | found.watched | found.excluded
    # An ffi port says itself what it lacks. A hook must stay quick where nothing is left to port.
    needed = {path for path in needed if not files.extensions[path].uses_ffi}
    return needed if found.folders else set(filter(looks_legacy, needed))
