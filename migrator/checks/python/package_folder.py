"""A binary in a folder that is no package, which an editable install no longer finds."""

import ast
import re
from collections.abc import Iterator

from migrator.checks.python.import_order import linked_with_torch
from migrator.core.fixes import Change, Create, Fix, Match
from migrator.program.builds.evaluation.values import Table
from migrator.program.builds.model import build_of
from migrator.rule.python_editing import IMPORT_TORCH, append, quoted
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import argument, last_name, literal

_INIT = f"""\
from pkgutil import extend_path

{IMPORT_TORCH}

# The binary may be installed elsewhere than this folder.
__path__ = extend_path(__path__, __name__)
"""


def mend(file: ScriptFile) -> Iterator[Match]:
    folder, files = file.script.path.parent, file.project.files
    names = (name for binary in linked_with_torch(file) for name in binary.names)
    packages = {name.partition(".")[0] for name in names if "." in name}
    bare = sorted(
        package
        for package in packages
        if (folder / package).is_dir() and not files.read(folder / package / "__init__.py")
    )
    build = build_of(files, file.script) if bare else None
    settings = filter(None, (files.read(folder / name) for name in ("setup.cfg", "pyproject.toml")))
    if not build or any(re.search(r"package(s|.dir)\b", each.text) for each in settings):
        return
    for setup in build.setups:
        tree, call = setup.origin
        if tree is not build.tree or not isinstance(call, ast.Call) or not _is_plain(setup):
            continue
        changes: list[Change] = []
        match argument(call, "packages"):
            case None if "packages" not in setup.entries:
                unlisted = bare
                listed = ", ".join(quoted(tree, package) for package in bare)
                changes.append(append(tree, call, f"packages=[{listed}]"))
            case ast.List(items) as holder if all(map(literal, items)):
                unlisted = [package for package in bare if package not in map(literal, items)]
                listed = ", ".join(quoted(tree, package) for package in unlisted)
                changes.append(append(tree, holder, listed))
            case ast.Call(function, []) if last_name(function) == "find_packages":
                unlisted = bare
            case _:
                continue
        changes += [
            Create(folder / name / "__init__.py", _INIT, file.script.path) for name in unlisted
        ]
        for package in unlisted:
            message = (
                f"`{package}` has no `__init__.py`, so after `pip install -e` it cannot be imported"
            )
            yield Match(file.script.path, tree.span(call.func), message, Fix(tuple(changes)))


def _is_plain(setup: Table) -> bool:
    return not setup.rest and setup.entries.keys().isdisjoint(("package_dir", "ext_package"))
