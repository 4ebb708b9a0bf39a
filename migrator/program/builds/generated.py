"""A setup.py that writes a module, such as version.py, that its package imports."""

import ast
import re
from collections.abc import Iterator

from migrator.core.regex import lazy_regex
from migrator.program.builds import packages
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.evaluation.values import Text, made_from
from migrator.program.builds.model import BuildModel
from migrator.program.python.repository import imports_of
from migrator.syntax.python.tree import argument, find, last_name, literal

_MODULE_FILE = lazy_regex(r"(\w+)\.py$")


def module_writes(files: Files, build: BuildModel, package: str) -> list[ast.Call]:
    """Where it writes a module that this top-level package imports as it loads."""
    folder = packages.folder_of(build, [package])
    start = files.read(folder / "__init__.py") if folder else None
    writes = list(_writes(build))
    if start is None or not writes:
        return []
    own = (re.match(rf"(?:{re.escape(package)})?\.(\w+)", name) for name in imports_of(start))
    imported = {found[1] for found in own if found}
    return [call for call, path in writes if imported & _modules_at(build, path)]


def is_part_of_install(build: BuildModel, writes: list[ast.Call]) -> bool:
    """Whether that is the work of its own `install` command, which pip runs too late or never."""
    tree = build.tree
    commands = [node for node in find(ast.ClassDef, tree.root) if "install" in node.name.lower()]
    called = {last_name(call.func) for call in find(ast.Call, *commands)}
    return "install" in packages.own_commands(build) and any(
        node in commands or (isinstance(node, ast.FunctionDef) and node.name in called)
        for call in writes
        for node in tree.ancestors(call)
    )


def _writes(build: BuildModel) -> Iterator[tuple[ast.Call, ast.expr]]:
    """Each with the path of the file."""
    for call in find(ast.Call, build.tree.root):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "write_text":
            yield call, call.func.value
        elif last_name(call.func) == "open" and "w" in (literal(argument(call, "mode", 1)) or ""):
            if path := argument(call, "file", 0):
                yield call, path


def _modules_at(build: BuildModel, path: ast.expr) -> set[str]:
    parts = made_from(*(item.value for item in build.values(path)))
    texts = [part.value for part in parts if isinstance(part, Text)]
    # A method may not have been evaluated.
    texts += filter(None, map(literal, find(ast.Constant, path)))
    return {name for text in texts for name in _MODULE_FILE.findall(text)}
