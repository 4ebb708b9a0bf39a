"""A setup.py that writes a module, such as version.py, that its package imports."""

import ast
import re

from migrator.core.regex import lazy_regex
from migrator.program.builds import packages
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.model import BuildModel
from migrator.program.python.repository import imports_of
from migrator.syntax.python.tree import argument, find, last_name, literal

_MODULE_FILE = lazy_regex(r"(?m)(\w+)\.py$")


def writes_module_of(files: Files, build: BuildModel, package: str) -> bool:
    """Whether it writes a module that this top-level package imports as it loads."""
    folder = packages.folder_of(build, [package])
    start = files.read(folder / "__init__.py") if folder else None
    if start is None or not _writes(build):
        return False
    own = (re.match(rf"(?:{re.escape(package)})?\.(\w+)", name) for name in imports_of(start))
    return not {found[1] for found in own if found}.isdisjoint(_MODULE_FILE.findall(build.strings))


def writes_as_it_installs(build: BuildModel) -> bool:
    """Whether that is the work of its own `install` command, which pip runs too late or never."""
    tree = build.tree
    commands = [node for node in find(ast.ClassDef, tree.root) if "install" in node.name.lower()]
    called = {last_name(call.func) for call in find(ast.Call, *commands)}
    return "install" in packages.own_commands(build) and any(
        node in commands or (isinstance(node, ast.FunctionDef) and node.name in called)
        for call in _writes(build)
        for node in tree.ancestors(call)
    )


def _writes(build: BuildModel) -> list[ast.Call]:
    return [
        call
        for call in find(ast.Call, build.tree.root)
        if last_name(call.func) == "write_text"
        or (last_name(call.func) == "open" and "w" in (literal(argument(call, "mode", 1)) or ""))
    ]
