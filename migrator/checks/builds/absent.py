"""Sources that a setup.py lists by their path, and that nothing is going to put there."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from migrator.core.fixes import Match, Note
from migrator.program.builds.certain import certain_sources
from migrator.program.builds.flags import may_be_local
from migrator.program.builds.source_lists import is_called, sources_of
from migrator.program.discovery import COMPILED_SUFFIXES, SOURCE_SUFFIXES
from migrator.program.project import Project
from migrator.sources.ignores import GitIgnores, repository_root
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import Names
from migrator.syntax.scripts import Language, Script

_WRITES = re.compile(
    r"\b(?:subprocess|shutil|tarfile|zipfile|urllib|runpy)\b"
    r"|\b(?:system|popen|spawn|exec|write\w*|copy_\w+|symlink\w*|rename)\("
)
_COMPUTED_NAME = re.compile(r"""(?:\}|\+\s*["']|["'](?=[._])|%s|\$\w+)\w*\.c(?:c|pp|xx|u)?\b""")
_SUBMODULE = re.compile(r"(?m)^\s*path\s*=\s*(.*\S)")
_CORRECT = "Correct the path, or delete the script if another one has taken its place."


def check(project: Project, module: Module) -> Iterator[Match]:
    script = module.script
    imported = (origin for origins in Names.of(module).imports.values() for origin in origins)
    if _WRITES.search(script.text) or any(map(may_be_local, imported)):
        return
    for path, place in certain_sources(project, module).items():
        if _is_absent(project, script, path) and not _may_be_made(project, script, path):
            name = Path(os.path.relpath(path, script.path.parent)).as_posix()
            twins = [other for other in project.units if other.name == path.name]
            notes = tuple(Note(twin, 0, "a file of that name is here") for twin in twins[:3])
            help = _submodule_help(path) or (_CORRECT if twins else "")
            span = module.span(place)
            yield Match(script.path, span, f"There is no `{name}`", help=help, notes=notes)


def _is_absent(project: Project, script: Script, path: Path) -> bool:
    """From every folder in which the script may be meant to run."""
    folder = script.path.parent
    top = repository_root(folder) or project.extension(script).root
    if path.suffix not in COMPILED_SUFFIXES or not path.is_relative_to(top):
        return False
    relative = os.path.relpath(path, folder)
    tail = re.sub(r"^(?:\.\./)+", "", Path(relative).as_posix())
    starts = (folder, *(above for above in folder.parents if above.is_relative_to(top)))
    return not any(os.path.lexists(start / relative) for start in starts) and not any(
        is_called(other, tail) for other in project.units
    )


def _may_be_made(project: Project, script: Script, path: Path) -> bool:
    templates = (p for p in path.parent.glob(f"{path.stem}.*") if p.suffix not in SOURCE_SUFFIXES)
    ignores = GitIgnores(script.path.parent)
    return (
        any(templates)
        or ignores.matches(path, is_folder=False)
        or any(ignores.matches(above, is_folder=True) for above in path.parents)
        or any(_may_write(other, path, script) for other in project.scripts.values())
    )


def _may_write(script: Script, path: Path, setup: Script) -> bool:
    """A script that only lists the file among its own sources does not."""
    text = script.text
    if path.name in text:
        names = (name for sources in sources_of(text).lists for name in sources.names)
        listed = sum(name.endswith(path.name) for name in names)
        return text.count(path.name) > max(listed, script is setup)
    is_near = script.path.is_relative_to(setup.path.parent)
    can_write = "write" in text or script.language is not Language.PYTHON
    return is_near and can_write and bool(_COMPUTED_NAME.search(text))


def _submodule_help(path: Path) -> str:
    for above in path.parents:
        try:
            listed = _SUBMODULE.findall((above / ".gitmodules").read_text("latin-1"))
        except OSError:
            continue
        for name in listed:
            if path.is_relative_to(above / name):
                return f"It is in the submodule {name}. Run `git submodule update --init`."
    return ""
