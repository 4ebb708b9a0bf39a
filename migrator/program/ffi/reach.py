"""Which files a ported extension compiles. This is read from its scripts, in later runs too."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from migrator.program.extensions import Extension
from migrator.program.ffi.generated import is_bindings
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.ffi.python_text import PythonText
from migrator.program.ffi.values import Evaluation, Items, Text
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script


class Reach(NamedTuple):
    compiled: frozenset[Path]
    stray: frozenset[Path]
    """The extension's files that nothing compiles, includes or names."""


def reach_of(project: Project, extension: Extension) -> Reach:
    own = [unit for unit in project.units.values() if project.extension(unit) == extension]
    scripts = [s for s in project.scripts.values() if project.extension(s) == extension]
    builders = (s for s in scripts if s.path.parent == extension.root and "_bindings" in s.text)
    listed = [path for script in builders for path in _sources(script)]
    roots = [project.units[path] for path in listed if path and path in project.units]
    if None in listed or not any(map(is_bindings, roots)):
        return Reach(frozenset(unit.path for unit in own), frozenset())
    compiled = _with_includes(project, roots, own)
    named = [u for u in own if u not in compiled and any(u.path.name in s.text for s in scripts)]
    used = compiled | _with_includes(project, named, own)
    stray = (u for u in own if u not in used and set(project.roots(u)) <= set(own))
    return Reach(frozenset(u.path for u in compiled), frozenset(u.path for u in stray))


def _with_includes(project: Project, roots: list[Unit], own: list[Unit]) -> set[Unit]:
    """A file counts as included once it is named, since a macro may do the including."""
    found: set[Unit] = set()
    while roots:
        new = {unit for root in roots for unit in project.closure(root)} - found
        found |= new
        text = "\n".join(u.slice(m.body) for u in new for m in u.directives.macros)
        roots = [unit for unit in own if unit not in found and unit.path.name in text]
        # Of two files with one name, the include path decides which is meant.
        names = {Path(i.header).name for unit in new for i in unit.directives.includes}
        roots += [
            u for u in own if u not in found and u.path.name in names and u.path.suffix == ".h"
        ]
    return found


def _sources(script: Script) -> Iterator[Path | None]:
    """None stands for what cannot be told."""
    try:
        evaluation = Evaluation(PythonText(script).tree, script.path)
    except Obstacle:
        return
    for call, values in evaluation.arguments.items():
        if "Extension" not in ast.unparse(call.func):
            continue
        given = [k.value for k in call.keywords if k.arg == "sources"] or call.args[1:2]
        for value in (values[node] for node in given):
            if not isinstance(value, Items) or any(item.pattern for item in value.items):
                yield None
                continue
            for item in value.items:
                text = item.value.value if isinstance(item.value, Text) else None
                yield Path(os.path.realpath(evaluation.absolute(text))) if text else None
