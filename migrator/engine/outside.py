"""Files that were not named, and without which the named ones do not build."""

from functools import partial
from pathlib import Path

from migrator.core.graphs import reachable
from migrator.core.grouping import group_by
from migrator.engine.workspace import Workspace
from migrator.program.discovery import Discovery, looks_legacy
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, language_of


def needed_outside(project: Project, files: Workspace, found: Discovery) -> set[Path]:
    scripts = files.selected & project.scripts.keys()
    compiled = {file for user, file in found.needs if user in scripts}
    starts = (project.units[path] for path in project.units.keys() & (files.selected | compiled))
    needed = {unit.path for unit in reachable(starts, partial(_included, project))}
    if found.folders:
        from migrator.program.python.repository import Repository

        python = (project.scripts[p] for p in scripts if language_of(p) is Language.PYTHON)
        for repository, own in group_by(python, partial(Repository.around, project)).items():
            if len(own) < len(repository.scripts):
                needed |= {script.path for script in repository.loaded_with(own)}
    needed -= files.selected | found.watched
    # An ffi port says itself what it lacks. A hook must stay quick where nothing is left to port.
    needed = {p for p in needed if not files.extensions[p].uses_ffi and not found.is_excluded(p)}
    return needed if found.folders else set(filter(looks_legacy, needed))


def _included(project: Project, unit: Unit) -> list[Unit]:
    return [own for line, own in project.includes(unit) if own and unit.is_live(line.span.start)]
