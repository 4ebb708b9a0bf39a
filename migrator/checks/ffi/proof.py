"""Evaluates the ported scripts, to see that each builds what it did under the new names."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from migrator.checks.ffi.call import ModulePlan
from migrator.checks.ffi.recipe import WRITE_IT_OUT
from migrator.core.edits import consistent
from migrator.core.fixes import Change, Create, Edit, Span
from migrator.core.paths import shown
from migrator.program.builds.binary import Api, Binary
from migrator.program.builds.evaluation.conditions import on_target
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.evaluation.values import Constant
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.sources.source import Source
from migrator.syntax.python.tree import find
from migrator.syntax.scripts import Script

_NEVER_RUNS = "the script does not come this far on current PyTorch"
_REMOVE_TEST = "Remove its test of the version, and run again."


def prove(
    project: Project,
    builds: Iterable[BuildModel],
    plans: Sequence[ModulePlan],
    changes: Sequence[Change],
    renamed: Mapping[Path, Path],
) -> None:
    files = _files_after(project, changes, renamed)
    for before in builds:
        path = before.tree.script.path
        after = build_of(files, files.read(path) or before.tree.script)
        if after is None:
            raise Obstacle(path, Span(0, 0), "its rewrite does not parse", "Port it by hand.")
        own = [plan for plan in plans if plan.recipe.call.tree is before.tree]
        for name in dict.fromkeys(plan.recipe.name for plan in own):
            _prove_module(after, [plan for plan in own if plan.recipe.name == name], renamed)
        for binary in (b for b in before.binaries if b.kind is not Api.FFI):
            wanted = {renamed.get(path, path) for path in _paths([binary], "sources")}
            same = [b for b in after.binaries if b.names == binary.names]
            if extra := (set(_paths(same, "sources")) - wanted) & _new_files(changes, renamed):
                message = f"this would also compile the new {shown(min(extra))}"
                raise Obstacle.at(binary.call, message, WRITE_IT_OUT)
        if own and any(_stops(after, node) for node in find(ast.stmt, after.tree.root)):
            raise Obstacle.at(own[0].recipe.call, _NEVER_RUNS, _REMOVE_TEST)


def _stops(build: BuildModel, node: ast.stmt) -> bool:
    """Whether it is sure to end the script, as a test for PyTorch 0.4 now does."""
    if any(isinstance(above, ast.Try) for above in build.tree.ancestors(node)):
        return False
    if isinstance(node, ast.Assert):
        values = [i.value for i in build.values(node.test) if on_target(i.when) is not False]
        return bool(values) and all(isinstance(v, Constant) and not v.value for v in values)
    return isinstance(node, ast.Raise) and bool(build.runs(node))


def _prove_module(
    after: BuildModel, plans: Sequence[ModulePlan], renamed: Mapping[Path, Path]
) -> None:
    recipe = plans[0].recipe
    name = f"{recipe.name}._{recipe.short_name}"
    ported = [binary for binary in after.all_binaries if name in binary.names and binary.is_live]
    if not ported:
        raise Obstacle.at(recipe.call, _NEVER_RUNS, _REMOVE_TEST)
    for binary in ported:
        binary.folder = recipe.folder.as_posix()
    ways = {path: ways for plan in plans for path, ways in plan.recipe.sources.items()}
    sources = {renamed.get(path, path): ways[0].origin for path, ways in ways.items()}
    sources |= {kernel.source: recipe.call for plan in plans for kernel in plan.kernels}
    listed = (item for plan in plans for item in plan.recipe.headers.items())
    headers = {path: ways[0].item.place or ways[0].origin for path, ways in listed}
    found = set(_paths(ported, "sources")) - {plans[0].bindings}
    wrong = [*(sources.keys() ^ found), *(headers.keys() - set(_paths(ported, "depends")))]
    for binary in ported:
        counts = Counter(each.real_path for each in binary.sources if not each.item.when)
        wrong += [path for path, count in counts.items() if path and count > 1 and path not in ways]
    if wrong:
        path = min(wrong)
        message = f"the files are listed in a way that would go wrong for {path.name}"
        raise Obstacle.at((sources | headers).get(path, recipe.call), message, WRITE_IT_OUT)


def _paths(binaries: Iterable[Binary], argument: str) -> list[Path]:
    return [each.path or Path(each.text) for b in binaries for each in b.paths(argument)]


def _new_files(changes: Sequence[Change], renamed: Mapping[Path, Path]) -> set[Path]:
    return {*renamed.values(), *(change.path for change in changes if isinstance(change, Create))}


def _files_after(
    project: Project, changes: Sequence[Change], renamed: Mapping[Path, Path]
) -> Files:
    planned: dict[Path, object] = {p: u for p, u in project.units.items() if p not in renamed}
    for script in (*project.scripts.values(), *project.texts):
        edits = consistent(e for e in changes if isinstance(e, Edit) and e.path == script.path)
        planned[script.path] = Script(script.source.edited(edits))
    originals = {new: Source(old, "") for old, new in renamed.items()}
    planned |= dict.fromkeys(_new_files(changes, renamed))
    return Files(planned, lambda path: originals.get(path) or project.original(path))
