"""The Python package through which the binary is imported. cffi wrote it at each build."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from migrator.checks.ffi.recipe import Recipe
from migrator.core.errors import UnreadableSource
from migrator.core.fixes import Change, Create, Edit
from migrator.core.paths import shown
from migrator.program.extensions import is_cffi_wrapper
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.rule.python_editing import IMPORT_TORCH
from migrator.sources.source import Source

# Not empty, since a plain patch cannot create an empty file.
_PARENT = '"""Holds the compiled extension."""\n'
_PUBLIC = "from .{0} import *  # noqa: F403\n"
_ALL = (
    "from . import {0}\n\n"
    'globals().update((k, v) for k, v in vars({0}).items() if not k.startswith("__"))\n'
)


def package_files(project: Project, recipe: Recipe, *, has_private: bool) -> Iterator[Change]:
    text = f"{IMPORT_TORCH}\n\n" + (_ALL if has_private else _PUBLIC).format(
        f"_{recipe.short_name}"
    )
    path = recipe.package / "__init__.py"
    old = project.scripts.get(path)
    if old and (is_cffi_wrapper(old.text) or old.text == text or not old.text.strip()):
        yield Edit(path, 0, len(old.text), text)
    elif old:
        raise Obstacle.at(
            recipe.call,
            f"the port would overwrite {shown(path)}, which cffi did not write",
            "Move that file away, and run again.",
        )
    else:
        yield Create(path, text, recipe.call.tree.script.path)
    for folder in recipe.package.parents[: recipe.name.count(".")]:
        path = folder / "__init__.py"
        if not os.path.lexists(path) or _is_left_by_port(project, path):
            yield Create(path, _PARENT, recipe.call.tree.script.path)


def _is_left_by_port(project: Project, path: Path) -> bool:
    """Git ignores it, and the report must say so again."""
    with suppress(UnreadableSource):
        return path not in project.scripts and Source.read(path).raw == _PARENT
    return False


def old_binaries(recipe: Recipe) -> list[Path]:
    """Those that Python finds for as long as the new one is not built."""
    paths = (recipe.package / f"_{recipe.short_name}{end}" for end in (".so", ".abi3.so", ".pyd"))
    return [path for path in paths if os.path.lexists(path)]
