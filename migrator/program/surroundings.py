"""How far a project reaches beyond a named folder, where no repository says so."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import islice, takewhile
from pathlib import Path

from migrator.core.paths import is_under
from migrator.core.regex import lazy_regex
from migrator.program.extensions import Extensions, binaries_of, is_shared
from migrator.sources.ignores import repository_root
from migrator.sources.walk import Walk
from migrator.syntax.python.build_calls import calls_setup, is_build_script

_PROJECT_FILE = lazy_regex(r"readme|licen[cs]e|\.git", re.IGNORECASE)
_HOLDS_COPIES = lazy_regex(
    r"(?i)_*((third|3rd)[_-]?party|extern(als?)?|vendor(ed)?|submodules|deps)"
)
_MARKS_COPY = lazy_regex(r"(?i)licen[cs]e.*|copying.*|\.git")
# What is larger is taken for a folder of unrelated projects.
_MAX_FOLDERS = 500
_MAX_SOURCES = 2000
_MAX_SIBLINGS = 8
_PROJECT_MARK = lazy_regex(r"\.gitignore|setup\.py|pyproject\.toml|(LICEN[CS]E|README).*")
_MAX_LEVELS_UP = 6


def is_project(folder: Path) -> bool:
    return any(map(_PROJECT_FILE.match, _names_in(folder)))


def project_around(script: Path) -> Path:
    """What the script may reach by relative paths: its repository, or what looks like one."""
    top = repository_root(script.parent)
    if top is not None and (top == script.parent or top != Path.home()):
        return top
    above = takewhile(lambda folder: not is_shared(folder), script.parents[1 : _MAX_LEVELS_UP + 1])
    readable = (folder for folder in above if os.access(folder, os.R_OK | os.X_OK))
    marked = (f for f in readable if any(_PROJECT_MARK.fullmatch(p.name) for p in f.iterdir()))
    return [script.parent, *marked][-1]


def is_vendored(path: Path, user: Path) -> bool:
    """Whether the file is in a copy of another project, of which the file `user` is no part."""
    return any(
        _HOLDS_COPIES.fullmatch(folder.name)
        or _HOLDS_COPIES.fullmatch(folder.parent.name)
        or any(map(_MARKS_COPY.fullmatch, _names_in(folder)))
        for folder in takewhile(lambda folder: not is_under(user, folder), path.parents)
    )


def stands_alone(folder: Path, files: Sequence[Path], extensions: Extensions) -> bool:
    """Whether the scripts above a folder that is in no repository are only its neighbours."""
    if not files or repository_root(folder):
        return False
    inside = filter(None, map(extensions.around, {file.parent for file in files}))
    has_script = any(extension.root.is_relative_to(folder) for extension in inside)
    for above in filter(None, map(extensions.around, _above(folder))):
        if is_build_script(above.script_text) or calls_setup(above.script_text):
            if not has_script or (above.root / "CMakeLists.txt").exists():
                return False
            steps = f"/{folder.relative_to(above.root).as_posix()}/"
            for binary in binaries_of(extensions.files, above.scripts):
                entries = (*binary.sources, *binary.include_folders)
                if any(
                    e.path.is_relative_to(folder) if e.path else steps in e.text for e in entries
                ):
                    return False
    return True


def sources_around(top: Path, is_source: Callable[[Path], bool]) -> tuple[list[Path], bool]:
    """Those of the project that holds `top` and True, or those of a few extensions beside it."""
    if repository := repository_root(top):
        return Walk(repository, is_source).sources, True
    project = next(filter(is_project, _above(top)[:3]), None)
    scripts = (script for parent in _above(top)[:1] for script in parent.glob("*/setup.py"))
    scripts = (script for script in scripts if not script.parent.is_symlink())
    roots = [project] if project else [s.parent for s in islice(scripts, _MAX_SIBLINGS + 1)]
    if len(roots) > _MAX_SIBLINGS:
        return [], False
    files = [file for root in roots for file in Walk(root, is_source, _MAX_FOLDERS).sources]
    return (files if len(files) <= _MAX_SOURCES else []), project is not None


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - pathlib is slow
    except OSError:
        return []


def _above(folder: Path) -> list[Path]:
    return list(takewhile(lambda parent: not is_shared(parent), folder.parents))
