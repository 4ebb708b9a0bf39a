"""Whether a script that was not named builds any of the sources that were."""

from collections.abc import Collection
from pathlib import Path

from migrator.program.builds.cmake_sources import cmake_build, may_compile
from migrator.program.builds.compiled import binaries_in
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script


def first_built(project: Project, script: Script, named: Collection[Path]) -> Path | None:
    """A header counts if a source that includes it does. Doubt counts as no."""
    units = (project.units[path] for path in sorted(named) if path in project.units)
    built = (u for u in units if any(_builds(project, script, root) for root in project.roots(u)))
    return next((unit.path for unit in built), None)


def _builds(project: Project, script: Script, unit: Unit) -> bool:
    path, folder = unit.path, script.path.parent
    # A path that is partly unknown has to spell the way there.
    step = path.relative_to(folder).parts[0] if path.is_relative_to(folder) else None
    return any(
        source.may_be(path) and (source.path or step in source.text.split("/"))
        for binary in binaries_in(project, script)
        for source in binary.sources
    ) or any(may_compile(project, s, unit) for s in cmake_build(project, project.extension(script)))
