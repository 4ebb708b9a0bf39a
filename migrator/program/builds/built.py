"""Whether any build of the repository compiles a file. Only the lack of all doubt is a no."""

import re
from pathlib import Path

from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.core.paths import is_under
from migrator.core.regex import first_match, lazy_regex
from migrator.program.builds.binary import Api
from migrator.program.builds.cmake_sources import cmake_build, is_unused
from migrator.program.builds.model import BuildModel, builds_of
from migrator.program.extensions import is_shared
from migrator.program.project import Project, is_compiled
from migrator.program.surroundings import is_project
from migrator.sources.ignores import repository_root
from migrator.sources.limits import MAX_SCRIPT_SIZE
from migrator.sources.walk import Walk
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script, language_of

_NATIVE = (Language.CMAKE, Language.MAKE, Language.SHELL)
_MAX_FILES = 5000
_PYTHON_BUILD = lazy_regex(r"cpp_extension|setuptools|distutils|\bcffi\b|torch\.utils\.ffi")
_UNREAD_PYTHON_BUILD = lazy_regex(
    r"set_source|\.verify\(|new_compiler|compiler\.compile\(|build_clib|\.add_(?:extension|library)"
)
_USES_FILES = lazy_regex(r"load_inline|shutil|symlink|rename\(|#\s*include|-include|\.write")
_OTHER_BUILD_FILE = lazy_regex(
    r"meson\.build|BUILD|BUCK|SCons\w+|Makefile\.\w+"
    r"|.*\.(bazel|bzl|gn|gypi?|ninja|rockspec|vcxproj)"
)
_COMPILER = r"""(?:\b(?:gcc|cc|nvcc|hipcc|clang|CC|CXX|NVCC)\b|\bg\+\+|\bc\+\+ |\[["']c\+\+)"""
_BUILDS = lazy_regex(rf"""{_COMPILER}|#\s*include|["']""")
_COMPILES = lazy_regex(rf"{_COMPILER}|\.(?:o|c|cc|cu|cpp|cxx)\b")
_NAMES_SOURCE = lazy_regex(r"\.c(?:c|u|pp|xx)?\b")
_COMPILES_UNNAMED = lazy_regex(rf"{_COMPILER}.*[*$`]\S*\.c(?:c|u|pp|xx)?\b")
_GLOBS_SOURCES = lazy_regex(r"glob\(.*\*\.c(?:c|u|pp|xx)?\b")
_LOADS = lazy_regex(r"cpp_extension(?s:.*)\bload\(")
_RUNS_PROGRAMS = lazy_regex(r"subprocess|\bsystem\(|\bpopen\(|\bspawn\w*\(")


def is_built(project: Project, unit: Unit) -> bool | None:
    """A header is built if a file that includes it is."""
    builds = _own_builds(project, unit)
    if any(build.compiles(root.path) for root in project.roots(unit) for build in builds):
        return True
    return False if _is_never_built(project, unit) else None


@remembered
def _is_never_built(project: Project, unit: Unit) -> bool:
    if not all(is_compiled(root) and _is_unlisted(project, root) for root in project.roots(unit)):
        return False
    held = reachable([unit], lambda header: (other for other, _ in project.includers(header)))
    holders = [unit] if is_compiled(unit) else held
    paths = {holder.path for holder in holders}
    return not any(_is_named(project, holder, paths) for holder in holders)


@remembered
def _is_unlisted(project: Project, unit: Unit) -> bool:
    from migrator.program.builds.native.commands import compiles

    extension = project.extension(unit)
    if cmake := cmake_build(project, extension):
        above = (s for s in _native(project, unit) if unit.path.is_relative_to(s.path.parent))
        others = (script for script in above if script.language is not Language.CMAKE)
        return compiles(project, unit, [*cmake, *others]) is False
    own = _own_builds(project, unit)
    if all(not b.binaries for b in own) or any(b.compiles(unit.path) is not False for b in own):
        return False
    builds = _python_builds(project, _top(project, extension.root))
    if builds is None or any(build.compiles(unit.path) is not False for build in builds):
        return False
    return compiles(project, unit, _native(project, unit)) is False


def _own_builds(project: Project, unit: Unit) -> list[BuildModel]:
    users = project.with_borrowers(project.extension(unit))
    return builds_of(project.files, (script for user in users for script in user.scripts))


def _native(project: Project, unit: Unit) -> list[Script]:
    paths = (path for path in texts_around(project, unit) if language_of(path) in _NATIVE)
    return list(filter(None, map(project.files.read, paths)))


def _is_named(project: Project, unit: Unit, unbuilt: set[Path]) -> bool:
    """Whether a file that is not in `unbuilt` may mean this one. It need not be C++ or a script."""
    from migrator.program.builds.native.live import live_code

    texts, name = texts_around(project, unit), unit.path.name
    extension = project.extension(unit)
    is_by_cmake = bool(cmake_build(project, extension))
    builds = [] if is_by_cmake else _python_builds(project, _top(project, extension.root)) or []
    scripts = (s for build in builds if build.binaries for s in build.scripts)
    only_list = {script.path for script in scripts if not _USES_FILES.search(script.text)}

    def is_explained(path: Path) -> bool:
        if path.parent.suffix == ".egg-info" or path in unbuilt or path in only_list:
            return True
        if path.suffix in (".md", ".rst"):
            return not any(_BUILDS.search(line) for line in texts[path].split("\n") if name in line)
        script = project.scripts.get(path)
        if language_of(path) is Language.CMAKE:
            return (is_by_cmake and is_compiled(unit)) or bool(
                script and is_unused(project, script)
            )
        if script and script.language in _NATIVE and "#include" not in script.text:
            return name not in live_code(project, script).code
        means_namesake = path.with_name(name) in texts and path.parent != unit.path.parent
        return means_namesake and texts[path].count(name) == texts[path].count(f'include "{name}"')

    return not texts or any(name in text and not is_explained(path) for path, text in texts.items())


def texts_around(project: Project, unit: Unit) -> dict[Path, str]:
    return _texts(project, _top(project, project.extension(unit).root))


@remembered
def _top(project: Project, folder: Path) -> Path:
    projects = (above for above in folder.parents if not is_shared(above) and is_project(above))
    return repository_root(folder) or [folder, *projects][-1]


@remembered
def _texts(project: Project, top: Path) -> dict[Path, str]:
    """Every text file, as the plan has it by now. Empty if they cannot all be read."""
    texts = _on_disk(project.as_read, top)
    if texts is None:
        return {}
    documents: list[Unit | Script] = [*project.units.values(), *project.scripts.values()]
    planned = {doc.path: doc.text for doc in documents if is_under(doc.path, top)}
    return texts | planned


@remembered
def _on_disk(as_read: Project, top: Path) -> dict[Path, str] | None:
    walk = Walk(top, lambda _: True)
    paths = [*walk.sources, *walk.links, *walk.hidden_sources]
    if walk.unreadable or len(paths) > _MAX_FILES:
        return None
    try:
        return {path: _text(path) for path in paths}
    except OSError:
        return None


def _text(path: Path) -> str:
    if path.is_symlink():
        return str(path.readlink())
    if not path.is_file() or path.stat().st_size > MAX_SCRIPT_SIZE:
        return ""
    with path.open("rb") as stream:
        head = stream.read(512)
        return "" if b"\0" in head else (head + stream.read()).decode("latin-1")


@remembered
def _python_builds(project: Project, top: Path) -> list[BuildModel] | None:
    """None if some file may compile what the model does not show."""
    texts, builds = _texts(project, top), []
    for path, text in texts.items():
        if _may_build(project.as_read, path, text):
            found = builds_of(project.files, [path])
            if not found or _UNREAD_PYTHON_BUILD.search(text):
                return None
            builds += found
    read = {script.path for build in builds for script in build.scripts}
    if any(_compiles_unnamed(project.as_read, p, text, p in read) for p, text in texts.items()):
        return None
    if any(binary.kind is Api.FFI for build in builds for binary in build.binaries):
        return None
    # What a helper module builds shows in the scripts that call it.
    helpers = {script.path for build in builds for script in build.scripts[1:]}
    return [
        build
        for build in builds
        if build.tree.script.path not in helpers
        or build.setups
        or any(b.kind.is_jit and any(s.tail for s in b.sources) for b in build.binaries)
    ]


@remembered
def _may_build(as_read: Project, path: Path, text: str) -> bool:
    return language_of(path) is Language.PYTHON and bool(first_match(_PYTHON_BUILD, text))


@remembered
def _compiles_unnamed(as_read: Project, path: Path, text: str, is_read: bool) -> bool:
    if _OTHER_BUILD_FILE.fullmatch(path.name) or (path.suffix == ".ipynb" and _LOADS.search(text)):
        return True
    language = language_of(path)
    is_python = language is Language.PYTHON or path.suffix == ".ipynb"
    if is_python and not is_read and _GLOBS_SOURCES.search(text):
        return True
    if language is Language.PYTHON:
        return bool(first_match(_RUNS_PROGRAMS, text) and re.search(_COMPILER, text))
    if language:
        return False
    if text.startswith("#!") or path.suffix in (".bat", ".cmd", ".ps1"):
        return bool(_COMPILES.search(text))
    lines = text.split("\n") if _NAMES_SOURCE.search(text) else ()
    return any(_COMPILES_UNNAMED.search(line) for line in lines if _NAMES_SOURCE.search(line))
