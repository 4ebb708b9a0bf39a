"""Source files that no build of the repository can compile. Any doubt counts as a build."""

import ast
import os
import re
from dataclasses import replace
from pathlib import Path

from migrator.core.fixes import Match
from migrator.program.builds.cmake_sources import cmake_build, may_compile
from migrator.program.extensions import is_shared
from migrator.program.project import Project, is_compiled
from migrator.program.surroundings import is_project
from migrator.sources.ignores import repository_root
from migrator.sources.limits import MAX_SCRIPT_SIZE
from migrator.sources.source import Source
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.tree import Tree, find, last_name
from migrator.syntax.scripts import Language, Script, language_of

_MAX_FILES = 5000
_MAKER = re.compile(r"(?!.*Build)\w*Extension|torch\.utils\.cpp_extension\.load")
_PYTHON_BUILD = re.compile(r"cpp_extension|setuptools|distutils|\bcffi\b|torch\.utils\.ffi")
_UNREAD_PYTHON_BUILD = re.compile(
    r"""create_extension|set_source|\.verify\(|load_inline|\.sources\b|["']sources["']"""
    r"""|new_compiler|compiler\.compile\(|build_clib|cpp_extension import \*"""
)
_OTHER_BUILD_FILE = re.compile(
    r"CMakeLists\.txt|meson\.build|BUILD|BUCK|SCons\w+|Makefile\.\w+"
    r"|.*\.(cmake|bazel|bzl|gn|gypi?|ninja|rockspec|vcxproj)"
)
_COMPILER = r"""(?:\b(?:gcc|cc|nvcc|hipcc|clang|CC|CXX|NVCC)\b|\bg\+\+|\bc\+\+ |\[["']c\+\+)"""
_COMPILES = re.compile(rf"{_COMPILER}|\.(?:o|c|cc|cu|cpp|cxx)\b")
_COMPILES_UNNAMED = re.compile(rf"{_COMPILER}.*[*$`]\S*\.c(?:c|u|pp|xx)?\b")
_GLOBS_SOURCES = re.compile(r"glob\(.*\*\.c(?:c|u|pp|xx)?\b")
_RUNS_PROGRAMS = re.compile(r"subprocess|\b(?:system|popen|spawn\w*)\(")


def unless_unbuilt(project: Project, match: Match) -> Match:
    """For a match without a fix."""
    unit = project.units.get(match.path)
    if unit is not None and is_never_built(project, unit):
        return replace(match, message="legacy code in a file that no build compiles", kept=True)
    return match


def is_never_built(project: Project, unit: Unit) -> bool:
    """A header is never built if that holds for all the files that include it."""

    def decide() -> bool:
        if not all(is_compiled(root) and _is_unlisted(project, root) for root in roots):
            return False
        holders = [unit]
        for held in () if is_compiled(unit) else holders:
            holders += {other for other, _ in project.includers(held)}.difference(holders)
        paths = {holder.path for holder in holders}
        return not any(_is_named(project, holder, paths) for holder in holders)

    roots = project.roots(unit)
    return project.remember(("never built", unit), decide)


def _is_unlisted(project: Project, unit: Unit) -> bool:
    def decide() -> bool:
        extension = project.extension(unit)
        if extension.script is None or unit.path.name in extension.script_text:
            return False
        if cmake := cmake_build(project, extension):
            return not any(may_compile(project, script, unit) for script in cmake) and not any(
                _compiles_unnamed(path, text)
                for path, text in texts_around(project, unit).items()
                if language_of(path) in (Language.MAKE, Language.SHELL)
                and unit.path.is_relative_to(path.parent)
            )
        own = project.scripts.get(extension.script)
        if own is None or not _listed_names(own):
            return False
        texts = texts_around(project, unit)
        builders = project.remember(("builders", _top(extension.root)), lambda: _builders(texts))
        return not any(_may_build(builder, unit) for builder in builders)

    return project.remember(("unlisted", unit), decide)


def _is_named(project: Project, unit: Unit, unbuilt: set[Path]) -> bool:
    """Whether a file that is not in `unbuilt` may mean this one. It need not be C++ or a script."""
    texts, name = texts_around(project, unit), unit.path.name
    is_by_cmake = bool(cmake_build(project, project.extension(unit)))

    def is_explained(path: Path) -> bool:
        if path.parent.suffix == ".egg-info" or path in unbuilt:
            return True
        if language_of(path) is Language.CMAKE:
            return is_by_cmake and is_compiled(unit)
        means_namesake = path.with_name(name) in texts and path.parent != unit.path.parent
        return means_namesake and texts[path].count(name) == texts[path].count(f'include "{name}"')

    return not texts or any(name in text and not is_explained(path) for path, text in texts.items())


def texts_around(project: Project, unit: Unit) -> dict[Path, str]:
    root = project.extension(unit).root
    top = project.remember(("top", root), lambda: _top(root))
    return project.remember(("all texts", top), lambda: _texts(project, top))


def _top(folder: Path) -> Path:
    projects = (above for above in folder.parents if not is_shared(above) and is_project(above))
    return repository_root(folder) or [folder, *projects][-1]


def _texts(project: Project, top: Path) -> dict[Path, str]:
    """Every text file, as the plan has it by now. Empty if they cannot all be read."""
    texts: dict[Path, str] = {}
    errors: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=errors.append):
        folders[:] = [name for name in folders if name != ".git"]
        if len(texts) + len(names) > _MAX_FILES:
            return {}
        try:
            texts |= {Path(folder, name): _text(Path(folder, name)) for name in names}
        except OSError:
            return {}
    documents: list[Unit | Script] = [*project.units.values(), *project.scripts.values()]
    planned = {doc.path: doc.text for doc in documents if doc.path.is_relative_to(top)}
    return {} if errors else texts | planned


def _text(path: Path) -> str:
    if path.is_symlink():
        return str(path.readlink())
    if not path.is_file() or path.stat().st_size > MAX_SCRIPT_SIZE:
        return ""
    with path.open("rb") as stream:
        head = stream.read(512)
        return "" if b"\0" in head else (head + stream.read()).decode("latin-1")


def _builders(texts: dict[Path, str]) -> list[Script | None]:
    """The Python build scripts; or None alone, if some file may compile what it does not name."""
    if any(_compiles_unnamed(path, text) for path, text in texts.items()):
        return [None]
    python = (path for path in texts if language_of(path) is Language.PYTHON)
    return [Script(Source(p, texts[p])) for p in python if _PYTHON_BUILD.search(texts[p])]


def _compiles_unnamed(path: Path, text: str) -> bool:
    if _OTHER_BUILD_FILE.fullmatch(path.name):
        return True
    language = language_of(path)
    if (language is Language.PYTHON or path.suffix == ".ipynb") and _GLOBS_SOURCES.search(text):
        return True
    if language is Language.PYTHON:
        return bool(_RUNS_PROGRAMS.search(text) and re.search(_COMPILER, text))
    if language or text.startswith("#!") or path.suffix in (".bat", ".cmd", ".ps1"):
        return bool(_COMPILES.search(text))
    return any(_COMPILES_UNNAMED.search(line) for line in text.split("\n") if ".c" in line)


def _may_build(script: Script | None, unit: Unit) -> bool:
    if script is None or (starts := _listed_names(script)) is None:
        return True
    return bool(re.search(rf"\b{re.escape(unit.path.stem)}\b", script.text)) or any(
        part.startswith(start) for start in starts for part in unit.path.parts
    )


def _listed_names(script: Script) -> list[str] | None:
    """How the name of each source starts. None unless the script spells out all its sources."""
    tree = Tree.of(script)
    if tree is None or _UNREAD_PYTHON_BUILD.search(script.text):
        return None
    starts: list[str] = []
    for node in find(ast.expr, tree.root):
        if last_name(node) == "cythonize" and "*" in _strings(tree.parent(node) or node):
            return None
        if not _is_maker(tree, node):
            continue
        call = tree.call_of(node)
        if call is not None and _only_forwards(tree, call):
            continue
        sources = _sources(call) if call else None
        if not isinstance(sources, ast.List | ast.Tuple):
            return None
        starts += map(_start_of_name, sources.elts)
    return starts if all(starts) else None


def _is_maker(tree: Tree, node: ast.expr) -> bool:
    name = tree.full_name(node)
    return any(map(_MAKER.fullmatch, (name, name.rpartition(".")[2], last_name(node))))


def _strings(node: ast.AST) -> str:
    return "".join(str(constant.value) for constant in find(ast.Constant, node))


def _sources(call: ast.Call) -> ast.expr | None:
    if any(isinstance(given, ast.Starred) for given in call.args[:2]):
        return None
    named = (keyword.value for keyword in call.keywords if keyword.arg == "sources")
    return call.args[1] if call.args[1:] else next(named, None)


def _only_forwards(tree: Tree, call: ast.Call) -> bool:
    """In `def MyExtension(*args, **kwargs)`, whose own calls are read like the real ones."""
    function = tree.scope(call)
    if not isinstance(function, ast.FunctionDef) or not _MAKER.fullmatch(function.name):
        return False
    rest = function.args.vararg
    if rest is None or function.args.args or any(k.arg == "sources" for k in call.keywords):
        return False
    uses = [name for name in find(ast.Name, function) if name.id == rest.arg]
    return len(uses) == 1 and [tree.text(given) for given in call.args] == [f"*{rest.arg}"]


def _start_of_name(source: ast.expr) -> str:
    match source:
        case ast.Constant(str(path)):
            return re.split(r"[/\\]", path)[-1]
        case ast.JoinedStr([start, ast.FormattedValue()]):
            return _start_of_name(start)
        case ast.Call(ast.Attribute(attr="join"), [_, *_, last]):
            return _start_of_name(last)
    return ""
