"""Sources that a setup.py lists by their path, and that nothing is going to put there."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from migrator.checks.builds.own_headers import unresolved_includes
from migrator.checks.builds.submodules import empty_submodules
from migrator.core.fixes import Match, Note
from migrator.core.memo import remembered
from migrator.core.paths import shown
from migrator.program.builds.binary import Binary, Listed
from migrator.program.builds.compiled import binaries_in, certain_sources, sources_of
from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.flags import may_be_local
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.discovery import COMPILED_SUFFIXES, SOURCE_SUFFIXES
from migrator.program.project import Project
from migrator.rule.site import ScriptFile
from migrator.sources.ignores import GitIgnores, repository_root
from migrator.sources.walk import Walk
from migrator.syntax.python.tree import find
from migrator.syntax.scripts import Language, Script

_FETCHES = re.compile(r"\b(system|urlretrieve|extractall|download\w*)\(|submodule")
_WRITES = re.compile(
    r"\b(?:subprocess|shutil|tarfile|zipfile|urllib|runpy)\b"
    r"|\b(?:system|popen|spawn|exec|write\w*|copy_\w+|symlink\w*|rename)\("
)
_COMPUTED_NAME = re.compile(r"""(?:\}|\+\s*["']|["'](?=[._])|%s|\$\w+)\w*\.c(?:c|pp|xx|u)?\b""")
_CORRECT = "Correct the path, or delete the script if another one has taken its place."


def check(file: ScriptFile) -> Iterator[Match]:
    project, script = file.project, file.script
    build = build_of(project.files, script)
    if build is None or any(_FETCHES.search(read.text) for read in build.scripts):
        return
    sure = () if _may_generate(build) else [s for _, s in certain_sources(project, script)]
    found: dict[Path, Match] = {}
    for binary in build.binaries:
        for source in binary.sources:
            path = source.path
            if path and (source in sure or _is_left_out_kernel(project, binary, source)):
                if _is_absent(project, script, path) and not _may_be_made(project, script, path):
                    found.setdefault(path, _match(project, binary, source, path))
        found = dict(_absent_headers(project, build, binary)) | found
    empty = {submodule.path for submodule in empty_submodules(project, script.path.parent)}
    yield from (match for path, match in found.items() if empty.isdisjoint(path.parents))


def _match(project: Project, binary: Binary, source: Listed, path: Path) -> Match:
    script = binary.script.path
    name = shown(path, script.parent)
    twins = [other for other in project.units if other.name == path.name]
    notes = tuple(Note(twin, 0, "a file of that name is here") for twin in twins[:3])
    help = _CORRECT if twins else ""
    span = binary.span(source.origin)
    return Match(script, span, f"There is no `{name}`", help=help, notes=notes)


def _may_generate(build: BuildModel) -> bool:
    """It writes files, or imports a module of the project that was not followed."""
    read = {name for s in build.scripts for name in (s.path.stem, s.path.parent.name)}
    imported = (build.tree.imported(alias) for alias in find(ast.alias, build.tree.root))
    return any(_WRITES.search(script.text) for script in build.scripts) or any(
        may_be_local(name) and read.isdisjoint(name.split(".")) for name in imported
    )


def _is_left_out_kernel(project: Project, binary: Binary, source: Listed) -> bool:
    """This takes less proof: Cython, SWIG and cffi write the other kinds of source."""
    is_asked_for = by_default(binary.when | source.item.when) is not False
    if not source.text.endswith(".cu") or not is_asked_for or not sources_of(project, binary):
        return False
    return not _may_appear(project, binary.script, Path(source.text).name)


def _absent_headers(
    project: Project, build: BuildModel, binary: Binary
) -> Iterator[tuple[Path, Match]]:
    """An archive leaves headers out unless its manifest names them."""
    script = binary.script
    for source in binary.sources if binary.kind.is_extension else ():
        root = source.real_path and project.units.get(source.real_path)
        if not root:
            continue
        is_optional = not by_default(binary.when | source.item.when)
        found = unresolved_includes(project, build, binary, root, is_optional=is_optional)
        for unit, include in found:
            path = Path(os.path.normpath(unit.path.parent / include.header))
            if _may_appear(project, script, path.name) or _may_be_made(project, script, path):
                continue
            message = f"There is no `{include.header}`, which `{unit.path.name}` includes"
            notes = (Note(unit.path, include.span.start, "included here"),)
            yield path, Match(script.path, binary.span(source.origin), message, notes=notes)


def _may_appear(project: Project, script: Script, name: str) -> bool:
    """Whether it is in any folder, has a template, or is named by a script that may write it."""
    return (
        any(other.startswith(name) for other in _names_under(project.as_read, script.path.parent))
        or any(path.name == name for path in project.units)
        or any(_is_more_than_listed(project, other, name) for other in project.scripts.values())
        or any(path.is_symlink() for path in script.path.parent.iterdir())
    )


@remembered
def _names_under(as_read: Project, top: Path) -> list[str]:
    walk = Walk(top, lambda _: True)
    return [path.name for path in (*walk.sources, *walk.hidden_sources)]


def _is_more_than_listed(project: Project, script: Script, name: str) -> bool:
    if name not in script.text or script.language is not Language.PYTHON:
        return name in script.text
    # The list may be in a module that a build script imports.
    builders = (project.scripts.get(path) for path in project.extension(script).scripts)
    binaries = (b for s in (script, *filter(None, builders)) for b in binaries_in(project, s))
    listed = (s.origin for b in binaries for s in b.paths("sources", dead=True) if name in s.text)
    return script.text.count(name) > len({node for tree, node in listed if tree.script is script})


def _is_absent(project: Project, script: Script, path: Path) -> bool:
    """From every folder in which the script may be meant to run."""
    folder = script.path.parent
    top = repository_root(folder) or project.extension(script).root
    if path.suffix not in COMPILED_SUFFIXES or not path.is_relative_to(top):
        return False
    tail = re.sub(r"^(?:\.\./)+", "", relative := shown(path, folder))
    starts = (folder, *(above for above in folder.parents if above.is_relative_to(top)))
    return not any(os.path.lexists(start / relative) for start in starts) and not any(
        other.as_posix().endswith(f"/{tail}") for other in project.units
    )


def _may_be_made(project: Project, script: Script, path: Path) -> bool:
    templates = (p for p in path.parent.glob(f"{path.stem}.*") if p.suffix not in SOURCE_SUFFIXES)
    ignores = GitIgnores(script.path.parent)
    return (
        any(templates)
        or ignores.matches(path, is_folder=False)
        or any(ignores.matches(above, is_folder=True) for above in path.parents)
        or any(_may_write(project, other, path, script) for other in project.scripts.values())
    )


def _may_write(project: Project, script: Script, path: Path, setup: Script) -> bool:
    """A script that only lists the file among its own sources does not."""
    text = script.text
    if path.name in text:
        return _is_more_than_listed(project, script, path.name)
    is_near = script.path.is_relative_to(setup.path.parent)
    can_write = "write" in text or script.language is not Language.PYTHON
    return is_near and can_write and bool(_COMPUTED_NAME.search(text))
