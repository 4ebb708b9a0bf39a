"""Whether a script that was not named builds any of the sources that were."""

import re
from collections.abc import Collection
from pathlib import Path

from migrator.program.builds.calls import builds_in
from migrator.program.builds.source_lists import sources_of, spells_folder
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.scripts import Script


def first_built(project: Project, script: Script, named: Collection[Path]) -> Path | None:
    """A header counts if a source that includes it does. Doubt counts as no."""
    units = (project.units[path] for path in sorted(named) if path in project.units)
    wanted = {root.path: unit.path for unit in units for root in project.roots(unit)}
    module = Module.of(script)
    builds = builds_in(project, module) if isinstance(module, Module) else []
    certain = {unit.path for build in builds for unit in build.sources}
    possible = {unit.path for build in builds for unit in build.possible_sources}
    text = _with_helpers(project, script)
    for source, path in wanted.items():
        is_open = source in possible or not builds
        if source in certain or (is_open and _leads_to(text, script.path.parent, source)):
            return path
    return None


def _with_helpers(project: Project, script: Script) -> str:
    """With the scripts beside it that it imports or runs, and a CMakeLists.txt if it runs CMake."""
    texts = [script.text]
    for path, other in project.scripts.items():
        if path.parent == script.path.parent and other is not script:
            stem = re.escape(path.stem)
            if re.search(rf"\b(?:from|import) {stem}\b|\b{re.escape(path.name)}", script.text):
                texts.append(other.text)
            elif path.name == "CMakeLists.txt" and "cmake" in script.text.lower():
                texts += map(repr, re.findall(r"[\w./*+-]+", other.text))
    return "\n".join(texts)


def _leads_to(text: str, folder: Path, source: Path) -> bool:
    """For paths that are computed: the script spells the way there, and may find the file."""
    if not source.is_relative_to(folder):
        return False
    *folders, name = source.relative_to(folder).parts
    listed = sources_of(text)
    is_composed = re.search(rf"""(?:['"}}]|%s){re.escape(source.suffix)}['"]""", text)
    is_found = listed.searches or bool(is_composed) or name in (Path(n).name for n in listed.names)
    return is_found and all(spells_folder(text, first) for first in folders[:1])
