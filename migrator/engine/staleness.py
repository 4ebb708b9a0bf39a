"""Which files have to be examined again, after a step or for another file's sake."""

from pathlib import Path

from migrator.core.memo import remembered
from migrator.engine.selection import Selection
from migrator.engine.workspace import Workspace
from migrator.program.project import Project
from migrator.syntax.scripts import Language, Script

# In lower case. Python reaches C++ text only through a build, and a build has one of these.
_OF_A_BUILD = ("setup(", "extension", ".ffi", " ffi", "load_inline", "nvcc", "cuda_arch")


def affected(project: Project, files: Workspace, selection: Selection) -> set[Path]:
    """The files in which a rule may now find something else."""
    changed = [*selection.trials, *(operation.path for operation in selection.operations)]
    touched = {files.extensions[path] for path in changed}
    edited = [project.units[path] for path in changed if path in project.units]
    linked = {other.path for unit in edited for other in project.neighbours(unit)}
    found = linked | {path for path, extension in files.extensions.items() if extension in touched}
    if selection.operations or len(edited) < len(changed):
        return found
    scripts = (project.scripts[path] for path in found & project.scripts.keys())
    return found - {script.path for script in scripts if not _depends_on_cxx(project, script)}


def _depends_on_cxx(project: Project, script: Script) -> bool:
    """Its age does not, since that is judged on the files as they were read."""
    return (
        script.language is not Language.PYTHON
        or script.path in project.extension(script).scripts
        or _speaks_of_building(script)
        or bool(inline_callers(project, script, set()))
    )


@remembered
def _speaks_of_building(script: Script) -> bool:
    return any(map(script.text.lower().__contains__, _OF_A_BUILD))


def inline_callers(project: Project, script: Script, examined: set[Path]) -> list[Script]:
    """Itself if it may lead to `load_inline`, and the unexamined ones that may load its strings."""
    callers = _with_inline(project)
    is_caller = script in callers or any(_module(other) in script.text for other in callers)
    users = (s for s in callers if s.path not in examined and _module(script) in s.words)
    return [*([script] if is_caller else []), *users]


@remembered
def _with_inline(project: Project) -> list[Script]:
    return [script for script in project.scripts.values() if "load_inline" in script.text]


def _module(script: Script) -> str:
    return script.path.parent.name if script.path.stem == "__init__" else script.path.stem
