"""The rule: one fix for all the `create_extension` scripts of a folder."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from migrator.checks.builds.gpus.plan import NO_GPU_ADVICE
from migrator.checks.ffi.bindings import Binder, Header, constants
from migrator.checks.ffi.build_script import BuildScript
from migrator.checks.ffi.exports import Exports
from migrator.checks.ffi.kernels import Kernel, Kernels
from migrator.checks.ffi.package import old_binaries, package_files
from migrator.checks.ffi.recipe import Listed, Recipe, recipes_in
from migrator.checks.ffi.setup_script import port_setup
from migrator.core.fixes import Change, Create, Fix, Match, Move, Span
from migrator.core.paths import shown
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.ffi.python_text import PythonText
from migrator.program.project import Project
from migrator.rule.site import ScriptFile
from migrator.sources.ignores import GitIgnores
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.build_calls import ffi_call, is_ffi_script

_TOOLKIT_LIBRARY = re.compile(r".*/cuda[^/]*/lib(64)?/.*")


def check(file: ScriptFile) -> list[Match]:
    rule = file.catalogue.named("torch-ffi")
    return [
        replace(match, rule=match.rule or rule.name, group=file.script.path)
        for match in _matches(file, rule.message)
    ]


def _matches(file: ScriptFile, removed: str) -> list[Match]:
    script = file.script
    extension = file.project.extension(script)
    call = ffi_call(script.text)
    if call is None:
        return []
    span = Span(*call.span(1))
    if not extension.uses_ffi:
        help = "Another script of this folder uses cpp_extension. Delete this one, or port it too."
        return [Match(script.path, span, removed, help=help)]
    if script.path != extension.script:
        return []
    port = _Port(file.project, script.path)
    try:
        fix = port.fix()
    except Obstacle as obstacle:
        message = f"the extension cannot be ported: {obstacle.message}"
        if obstacle.path in file.project.scripts or obstacle.path in file.project.units:
            return [Match(obstacle.path, obstacle.span, message, help=obstacle.help)]
        other = file.project.files.read(obstacle.path)
        line = other.source.position(obstacle.span.start)[0] if other else 1
        message += f" ({shown(obstacle.path)}:{line})"
        return [Match(script.path, span, message, help=obstacle.help)]
    hidden = [
        Match(script.path, span, f".gitignore hides the new {shown(path)}", rule="ffi-ignored-file")
        for path in _ignored(extension.root, fix)
    ]
    return [Match(script.path, span, removed, fix), *hidden, *port.notes]


class _Port:
    def __init__(self, project: Project, script: Path) -> None:
        self.notes: list[Match] = []
        self._project = project
        self._script, self._root = script, script.parent
        self._kernels = Kernels(project, self._root)
        self._changes: list[Change] = []
        self._advice: frozenset[str] = frozenset()
        self._built: list[Path] = []
        self._renamed: dict[Path, Path] = {}

    def fix(self) -> Fix:
        packages: list[Path] = []
        for path, script in self._project.scripts.items():
            if path.parent != self._root or path.suffix != ".py":
                continue
            if is_ffi_script(script.text) or "cffi_modules" in script.text:
                text = PythonText(script)
                if is_ffi_script(script.text):
                    self._port_script(text, packages)
                else:
                    port_setup(text)
                self._changes += text.edits
        for script in self._kernels.scripts:
            edits = self._kernels.removals(script, self._built, packages)
            if script.path in self._project.scripts:
                self._changes += edits
            elif edits:
                self._note(f"{shown(script.path)} is outside this run and still calls nvcc")
        moves = [Move(old, new) for old, new in self._renamed.items()]
        return Fix((*dict.fromkeys(self._changes), *moves), advice=self._advice)

    def _port_script(self, text: PythonText, packages: list[Path]) -> None:
        script = BuildScript(text)
        for recipe in recipes_in(text):
            if recipe.package in packages:
                message = f"`{recipe.name}` is described twice"
                raise text.obstacle(recipe.call, message, "Merge the calls, and run again.")
            packages.append(recipe.package)
            self._port_recipe(script, recipe)
        script.finish()

    def _port_recipe(self, script: BuildScript, recipe: Recipe) -> None:
        sources = [self._unit(recipe, listed) for listed in recipe.sources]
        headers = {self._unit(recipe, listed): listed for listed in recipe.headers}
        kernels = self._list_kernels(script, recipe)
        if kernels and not any(kernel.targets for kernel in kernels):
            self._advice = frozenset([NO_GPU_ADVICE])
        self._rename_sources(script, recipe, kernels)
        compiled = [*sources, *(self._project.units[kernel.source] for kernel in kernels)]
        path = self._bindings_path(recipe)
        binder = Binder(list(headers))
        links = "libraries" in recipe.arguments or bool(recipe.objects and not kernels)
        exports = Exports(self._project, compiled, binder, links_libraries=links)
        bound, switches = [], {}
        for unit, listed in headers.items():
            switch = recipe.switch(listed.when) if listed.when else ""
            if listed.when and not switch:
                switch = "BIND_" + re.sub(r"\W", "_", unit.path.name).upper()
                switches[unit.path.name] = switch
            include = Path(os.path.relpath(unit.path, path.parent)).as_posix()
            bound.append(Header(unit, include, switch, exports.of(unit)))
        script.port(recipe, path, kernels, switches)
        names = [
            n
            for h in bound
            for n in (*constants(h.unit), *(f.prototype.name.word for f in h.functions))
        ]
        has_private = any(name.startswith("_") for name in names)
        beside = (unit.path for unit in sources if unit.path.parent == path.parent)
        self._changes += [
            Create(path, binder.text(bound), next(beside, recipe.script.path)),
            *package_files(self._project, recipe, has_private=has_private),
            *exports.edits,
        ]
        self.notes += exports.unbound
        for binary in old_binaries(recipe):
            self._note(f"{shown(binary)} is from the old build and cannot be loaded: delete it")

    def _unit(self, recipe: Recipe, listed: Listed) -> Unit:
        unit = self._project.units.get(Path(os.path.realpath(listed.path)))
        if unit is None:
            raise recipe.script.obstacle(
                listed.text.origin or recipe.call,
                f"{shown(listed.path)} is missing, ignored or outside this run",
                "Fetch the file or name its folder too, and run again.",
            )
        return unit

    def _list_kernels(self, script: BuildScript, recipe: Recipe) -> list[Kernel]:
        kernels, others = [], []
        for built in recipe.objects:
            if _TOOLKIT_LIBRARY.fullmatch(built.path.as_posix()):
                script.drop(built)
                continue
            kernel = None if built.pattern else self._kernels.behind(built.path)
            if kernel and kernel.source in self._project.units:
                script.list_kernel(built, kernel.source)
                kernels.append(kernel)
                self._built.append(built.path)
            else:
                others.append(built)
        for built in others:
            if kernels or built.path.suffix == ".o" or not built.path.exists():
                raise recipe.script.obstacle(
                    built.text.origin or recipe.call,
                    f"no script shows one .cu file that {built.path.name} is compiled from",
                    "List it under `libraries` if it is one, or add its nvcc step to make.sh.",
                )
        return kernels

    def _rename_sources(self, script: BuildScript, recipe: Recipe, kernels: list[Kernel]) -> None:
        # Two sources that differ only in their suffix would get the same object file.
        others = [k.source for k in kernels] + [s.path for s in recipe.sources]
        taken = {path.with_suffix("") for path in others if path.suffix != ".c"}
        in_c = [listed for listed in recipe.sources if listed.path.suffix == ".c"]
        for listed in in_c:
            alike = [other.path for other in in_c if other.text.origin is listed.text.origin]
            collides = any(path.with_suffix("") in taken for path in alike)
            ending = "_host.cpp" if collides else ".cpp"
            target = listed.path.with_name(listed.path.stem + ending)
            unit = self._unit(recipe, listed)
            is_unsure = self._renamed.setdefault(unit.path, target) != target or bool(
                listed.pattern
                and any(fnmatch(str(p), listed.pattern[:-2] + ending) for p in self._project.units)
            )
            if is_unsure or any(user is not unit for user, _ in self._project.includers(unit)):
                raise recipe.script.obstacle(
                    listed.text.origin or recipe.call,
                    f"{listed.path.name} cannot become {target.name} without changing other builds",
                    "Rename it to a C++ file by hand, and run again.",
                )
            script.respell(listed, ".c", ending)

    def _bindings_path(self, recipe: Recipe) -> Path:
        """Beside the sources, unless the script's `glob` would then list it a second time."""
        searched = {source.path.parent for source in recipe.sources if source.pattern}
        folders = [*(source.path.parent for source in recipe.sources), self._root, recipe.package]
        folder = next(f for f in folders if f not in searched and f.is_relative_to(self._root))
        return folder / f"{recipe.short_name}_bindings.cpp"

    def _note(self, message: str) -> None:
        self.notes.append(Match(self._script, Span(0, 0), message, kept=True))


def _ignored(root: Path, fix: Fix) -> Iterator[Path]:
    ignores = GitIgnores(root)
    for change in fix.changes:
        if isinstance(change, Create | Move):
            path = change.target if isinstance(change, Move) else change.path
            folders = (folder for folder in path.parents if folder.is_relative_to(root))
            if ignores.matches(path, is_folder=False) or any(
                ignores.matches(folder, is_folder=True) for folder in folders
            ):
                yield path
