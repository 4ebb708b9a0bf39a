"""Sources that a build script lists, and that stop it: absent ones, and old Cython."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from migrator.core.fixes import Match
from migrator.core.paths import shown
from migrator.program.discovery import COMPILED_SUFFIXES
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name

_PLAIN_PATH = re.compile(r"(?!/)(?:\./)?(?:[\w-][\w.-]*/)*([\w-][\w.-]*)")
_OF_A_TOOLKIT = re.compile(r"cu|nv|nccl|mpi|mkl|omp\.|(math|string|time|signal|memory)\.")
_MAKES_FILES = re.compile(r"\b(system|urlretrieve|extractall|download\w*)\(|submodule")
_OLD_NUMPY_TYPE = re.compile(r"(?m)^[^#\n]*?\b(c?np|numpy)\.(u?(?:int|long)_t)\b")


def missing(file: ScriptFile) -> Iterator[Match]:
    """Only CUDA files: Cython, SWIG and cffi write the other kinds."""
    tree = Tree.of(file.script)
    if tree is None or _MAKES_FILES.search(file.script.text):
        return
    for call in find(ast.Call, tree.root):
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        listed = _names([e for v in values if isinstance(v, ast.List) for e in v.elts])
        listed = {node: n for node, n in listed.items() if Path(n).suffix in COMPILED_SUFFIXES}
        if not any(name in _files(file) for name in listed.values()):
            continue
        for node, name in listed.items():
            if name.endswith(".cu") and not _may_appear(file, name):
                yield Match(file.script.path, tree.span(node), f"There is no `{name}`")


def missing_headers(file: ScriptFile) -> Iterator[Match]:
    """A source's own header, which an archive leaves out unless its manifest names it."""
    wanted = _own_headers(file)
    tree = Tree.of(file.script) if wanted else None
    if tree is None or _MAKES_FILES.search(file.script.text):
        return
    for call in find(ast.Call, tree.root):
        # With any further argument it may be a library's header of the same name.
        is_bare = len(call.args) <= 2 and all(k.arg in ("name", "sources") for k in call.keywords)
        if not is_bare or not last_name(call.func).endswith("Extension"):
            continue
        for node, name in _names([*find(ast.Constant, call)]).items():
            if name in wanted and len(_files(file).get(name, ())) == 1:
                message = f"There is no `{wanted[name]}`, which `{name}` includes"
                yield Match(file.script.path, tree.span(node), message)


def _own_headers(file: ScriptFile) -> dict[str, str]:
    """For each source that the script names, the absent header of its stem that it includes."""
    return {
        path.name: include.header
        for path, unit in file.project.units.items()
        if path.name in file.script.text and not _OF_A_TOOLKIT.match(path.name)
        for include, own in file.project.includes(unit)
        if own is None and include.quoted and include.header.rpartition(".")[0] == path.stem
        if not unit.conditions_at(include.span.start) and not _may_appear(file, include.header)
    }


def cython_types(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None or "cpp_extension" not in file.script.text:
        return
    for node, name in _names([*find(ast.Constant, tree.root)]).items():
        paths = _files(file).get(name, []) if name.endswith(".pyx") else []
        if len(paths) == 1 and (found := _OLD_NUMPY_TYPE.search(_read(paths[0]))):
            message = f"{shown(paths[0])} uses `{found[1]}.{found[2]}`, which NumPy 2 removed"
            yield Match(file.script.path, tree.span(node), message)


def _names(nodes: list[ast.expr]) -> dict[ast.expr, str]:
    """The file's name, for each string that is a path below the script's folder."""
    return {
        node: found[1]
        for node in nodes
        if isinstance(node, ast.Constant) and (found := _PLAIN_PATH.fullmatch(str(node.value)))
    }


def _files(file: ScriptFile) -> dict[str, list[Path]]:
    """By name, since a script may put any folder in front."""
    top = file.script.path.parent

    def collect() -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                found.setdefault(name, []).append(Path(folder, name))
        return found

    return file.project.remember(("files by name", top), collect)


def _may_appear(file: ScriptFile, name: str) -> bool:
    """Whether it is there, has a template, or is named by a script that may write it."""
    others = (script for script in file.project.scripts.values() if script is not file.script)
    return (
        any(other.startswith(name) for other in _files(file))
        or any(path.name == name for path in file.project.units)
        or file.script.text.count(name) > 1
        or any(name in script.text for script in others)
        or any(path.is_symlink() for path in file.script.path.parent.iterdir())
    )


def _read(path: Path) -> str:
    try:
        return path.read_text("latin-1") if path.is_file() else ""
    except OSError:
        return ""
