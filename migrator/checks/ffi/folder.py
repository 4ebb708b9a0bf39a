"""All the changes that port the ffi scripts of one folder."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from migrator.checks.builds.gpus.plan import NO_GPU_ADVICE
from migrator.checks.ffi.bindings import Binder, Header, constants
from migrator.checks.ffi.build_script import BuildScript
from migrator.checks.ffi.call import CallRewrite, ModulePlan
from migrator.checks.ffi.draft import Draft
from migrator.checks.ffi.exports import Exports
from migrator.checks.ffi.kept import Sources
from migrator.checks.ffi.kernels import Kernel, Kernels, left_out
from migrator.checks.ffi.literals import Literals
from migrator.checks.ffi.mentions import PROSE, Mentions
from migrator.checks.ffi.own_steps import OwnSteps
from migrator.checks.ffi.package import old_binaries, package_files
from migrator.checks.ffi.proof import prove
from migrator.checks.ffi.recipe import Recipe, recipes_in
from migrator.checks.ffi.setup_script import port_setup
from migrator.core.fixes import Change, Create, Edit, Fix, Match, Move, Span
from migrator.core.paths import real_path, shown
from migrator.program.builds.binary import Api, Listed
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.extensions import is_cffi_wrapper
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.sources.ignores import repository_root
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.build_calls import is_ffi_script, uses_builder
from migrator.syntax.python.tree import Tree, find, syntax_error
from migrator.syntax.scripts import Language, Script, python_code

_TOOLKIT_LIBRARY = re.compile(r".*/cuda[^/]*/lib(64)?/.*")
_USES_CFFI = re.compile(r"(?m)^\s*(?:import|from) cffi\b|return cffi_result\(")


class Port:
    def __init__(self, project: Project, root: Path) -> None:
        self.notes: list[Match] = []
        self.obstacles: dict[Path, Obstacle] = {}
        """By the script that each one stops. With any, there is no fix."""
        self.fix = Fix(())
        self._project, self._root = project, root
        python = (s for s in project.scripts.values() if s.language is Language.PYTHON)
        self._python = [script for script in python if script.path.is_relative_to(root)]
        self._scripts = [
            script
            for script in self._python
            if script.path.parent == root and is_ffi_script(script.text)
            if not uses_builder(script.text)
        ]
        self._kernels = Kernels(project, root)
        self._drafts: dict[Tree, Draft] = {}
        self._literals = Literals(lambda tree: self._drafts.setdefault(tree, Draft(tree)))
        self._own_steps: dict[Tree, OwnSteps] = {}
        self._changes: list[Change] = []
        self._renamed: dict[Path, Path] = {}
        self._modules: dict[Path, list[Recipe]] = defaultdict(list)
        self._plans: list[ModulePlan] = []
        for script in self._scripts:
            with self._charged_to(script):
                self._read(script)
        for recipes in () if self.obstacles else self._modules.values():
            with self._charged_to(recipes[0].call.tree.script):
                self._port_module(recipes)
        if not self.obstacles:
            with self._charged_to(self._scripts[0]):
                self.fix = self._finished()

    def leads(self, script: Script) -> bool:
        return script is self._scripts[0]

    @contextmanager
    def _charged_to(self, script: Script) -> Iterator[None]:
        try:
            yield
        except Obstacle as obstacle:
            is_own = any(obstacle.path == other.path for other in self._scripts)
            self.obstacles.setdefault(obstacle.path if is_own else script.path, obstacle)

    def _build(self, script: Script) -> BuildModel:
        build = None if syntax_error(script) else build_of(self._project.files, script)
        if build is None:
            message = "the script is not valid Python 3"
            raise Obstacle(script.path, Span(0, 0), message, "Port it to Python 3.")
        return build

    def _read(self, script: Script) -> None:
        build = self._build(script)
        recipes = recipes_in(build)
        for place in build.doubts:
            raise Obstacle.at(place, "what this does to the build cannot be told", "Simplify it.")
        self._drafts[build.tree] = BuildScript(build, recipes)
        if any(recipe.objects for recipe in recipes):
            self._own_steps[build.tree] = steps = OwnSteps(self._project, build)
            self._kernels.add(steps.commands)
        for recipe in recipes:
            if recipe.call.tree is not build.tree:
                message = "the extension is described in another file"
                raise Obstacle.at(recipe.binary.sites[0], message, "Move that function here.")
            self._modules[recipe.package].append(recipe)

    def _finished(self) -> Fix:
        recipes = [plan.recipe for plan in self._plans]
        scripts = [d for d in self._drafts.values() if isinstance(d, BuildScript)]
        self._respell_suffixes(scripts)
        builds = [script.build for script in scripts]
        for tree, steps in self._own_steps.items():
            steps.remove(self._drafts[tree], partial(self._kernels.makes_only, self._replaced()))
        for script in scripts:
            script.drop_old_standard()
            for call in find(ast.Call, script.tree.root):
                if plans := [plan for plan in self._plans if plan.recipe.call.node is call]:
                    if any(plan.kernels for plan in plans):
                        script.rename_objects(call)
                    CallRewrite(script, call, plans).port()
        for other in (script for script in self._python if script not in self._scripts):
            builds += self._port_user(other, scripts, recipes)
        texts = [s for s in self._project.scripts.values() if not is_cffi_wrapper(s.text)]
        texts += [text for text in self._project.texts if text.path.suffix not in PROSE]
        is_named = any(f"_{r.short_name}.so" in text.text for r in recipes for text in texts)
        for script in scripts:
            script.port_builds(keeps_file_name=is_named)
            script.port_imports()
        for draft in self._drafts.values():
            if draft.edits and draft.tree.script.path not in self._project.scripts:
                message = f"the sources are listed in {shown(draft.tree.script.path)}"
                raise Obstacle.at(recipes[0].call, message, "Name its folder too, and run again.")
            self._changes += draft.edits
        self._remove_steps()
        self._follow_mentions()
        prove(self._project, builds, self._plans, self._changes, self._renamed)
        moves = [Move(old, new) for old, new in self._renamed.items()]
        is_open = any(p.cuda_kernels and not any(k.targets for k in p.kernels) for p in self._plans)
        advice = frozenset([NO_GPU_ADVICE] * is_open)
        return Fix((*dict.fromkeys(self._changes), *moves), advice=advice)

    def _respell_suffixes(self, scripts: Sequence[BuildScript]) -> None:
        """As in `name.endswith('.c')`, which no listed path ends in."""
        for script in scripts if self._renamed else ():
            for node in (*script.tree.mentions(".c"), *script.tree.mentions("*.c")):
                span = script.tree.span(node)
                if not any(span.covers(Span(edit.start, edit.end)) for edit in script.edits):
                    script.replace(node, script.tree.text(node).replace(".c", ".cpp"))

    def _port_user(
        self, script: Script, ported: list[BuildScript], recipes: Sequence[Recipe]
    ) -> list[BuildModel]:
        """A script that takes the extensions from the ffi scripts, or builds beside them."""
        code, stems = python_code(script.text), "|".join(s.path.stem for s in self._scripts)
        is_beside = script.path.parent == self._root
        imports = re.search(rf"(?m)^.*\b(import\b.*\b({stems})\b|({stems})\s+import\b)", code)
        if is_beside and "cffi_modules" in script.text:
            tree = self._build(script).tree
            port_setup(self._drafts.setdefault(tree, Draft(tree)), needs_cffi=self._needs_cffi())
        if not imports and script.path not in self._project.extension(script).scripts:
            return []
        build = build_of(self._project.files, script)
        for binary in build.binaries if build else ():
            if binary.kind is Api.FFI and binary.call.tree.script in self._scripts:
                message = "the extension is described in another file"
                raise Obstacle.at(binary.sites[0], message, "Move this call there.")
            if is_beside and any(recipe.name in binary.names for recipe in recipes):
                help = "Delete the ffi script, if this one has taken its place."
                raise Obstacle.at(binary.call, "this builds a module of the same name", help)
        taken = [r for r in recipes if build and r.call.tree.script in build.scripts]
        if build and imports and taken and (user := BuildScript(build, taken)).build_calls():
            self._drafts[build.tree] = user
            ported.append(user)
        return [build] if build else []

    def _needs_cffi(self) -> bool:
        """For the pointers that Python makes, or that a binding returns."""
        texts = [change.text for change in self._changes if isinstance(change, Create)]
        return any(map(_USES_CFFI.search, [*texts, *(script.text for script in self._python)]))

    def _replaced(self) -> list[Path]:
        """The objects whose sources now join the build."""
        built = (p for plan in self._plans if plan.kernels for p in self._objects(plan.recipe))
        return [path for path in built if not _TOOLKIT_LIBRARY.fullmatch(path.as_posix())]

    def _remove_steps(self) -> None:
        project, known = self._project, {text.path for text in self._project.texts}
        built = self._replaced()
        kept = [*self._modules, *self._renamed.values(), *(plan.bindings for plan in self._plans)]
        sources = Sources(project, self._root, kept)
        for script in self._python:
            sources.refuse_removal_in(script)
        for script in self._kernels.scripts:
            edits = self._kernels.removals(script, built, sources)
            if script.path in project.scripts or script.path in known:
                self._changes += edits
            elif edits:
                self._note(f"{shown(script.path)} is outside this run and still calls nvcc or rm")

    def _objects(self, recipe: Recipe) -> dict[Path, list[Listed]]:
        """A search stands for the objects that the steps make, built or not."""
        found = dict(recipe.objects)
        for path, ways in recipe.objects.items():
            if (search := ways[0].item.pattern) and (made := self._kernels.matching(Path(search))):
                found = {p: w for p, w in found.items() if p != path} | dict.fromkeys(made, ways)
        return found

    def _follow_mentions(self) -> None:
        project, mentions = self._project, Mentions(self._project, self._renamed)
        made = [change for change in self._changes if isinstance(change, Edit)]
        documents: list[Unit | Script] = [*project.units.values(), *project.scripts.values()]
        for document in (*documents, *project.texts) if self._renamed else ():
            done = [Span(edit.start, edit.end) for edit in made if edit.path == document.path]
            self._changes += mentions.follow(document, done)
        top = repository_root(self._root) or self._root
        paths = (p for p in left_out(project, self._root) if p.is_relative_to(top))
        for text in filter(None, (project.files.read(p) for p in paths if p.suffix != ".c")):
            if edits := mentions.follow(text, ()):
                place = f"{shown(text.path)}:{text.source.position(edits[0].start)[0]}"
                self._note(f"{place} is outside this run and names a file that is renamed")
        for message in mentions.unsure:
            self._note(message)

    def _port_module(self, recipes: Sequence[Recipe]) -> None:
        """Several calls may describe it, such as one with CUDA and one without."""
        recipe = recipes[0]
        sources = [self._unit(p, ways[0]) for r in recipes for p, ways in r.sources.items()]
        headers = {self._unit(p, w[0]): p for r in recipes for p, w in r.headers.items()}
        kernels = [self._list_kernels(each) for each in recipes]
        in_cuda = [kernel.source for listed in kernels for kernel in listed]
        self._rename_sources(recipes, in_cuda)
        path = self._bindings_path(recipes, in_cuda)
        binder = Binder(list(headers))
        links = any(
            r.binary.items("libraries") or (r.objects and not k)
            for r, k in zip(recipes, kernels, strict=True)
        )
        compiled = [*sources, *(self._project.units[source] for source in in_cuda)]
        exports = Exports(self._project, compiled, binder, links_libraries=links)
        bound, switches = [], {}
        for unit, header in headers.items():
            ways = [r.headers.get(header, []) for r in recipes]
            switch = ""
            if not all(any(not way.item.when for way in listed) for listed in ways):
                is_one = len(ways) == len(ways[0]) == 1
                switch = recipe.switch(ways[0][0].item.when) if is_one else ""
                if not switch:
                    switch = "BIND_" + re.sub(r"\W", "_", unit.path.name).upper()
                    switches[unit.path.name] = switch
            bound.append(Header(unit, shown(unit.path, path.parent), switch, exports.of(unit)))
        self._plans += [
            ModulePlan(r, path, k, switches) for r, k in zip(recipes, kernels, strict=True)
        ]
        names = [function.prototype.name.word for header in bound for function in header.functions]
        names += [name for header in bound for name in constants(header.unit)]
        has_private = any(name.startswith("_") for name in names)
        beside = (unit.path for unit in sources if unit.path.parent == path.parent)
        self._changes += [
            Create(path, binder.text(bound), next(beside, recipe.call.tree.script.path)),
            *package_files(self._project, recipe, has_private=has_private),
            *exports.edits,
        ]
        self.notes += exports.unbound
        for binary in old_binaries(recipe):
            self._note(f"{shown(binary)} is from the old build and cannot be loaded: delete it")

    def _unit(self, path: Path, listed: Listed) -> Unit:
        unit = self._project.units.get(real_path(path))
        if unit is None:
            raise Obstacle.at(
                listed.origin,
                f"{shown(path)} is missing, ignored or outside this run",
                "Fetch the file or name its folder too, and run again.",
            )
        return unit

    def _list_kernels(self, recipe: Recipe) -> list[Kernel]:
        objects = self._objects(recipe)
        for path in [path for path in objects if _TOOLKIT_LIBRARY.fullmatch(path.as_posix())]:
            self._literals.drop(objects.pop(path)[0])
        kernels = self._kernels.of(recipe, objects, self._note)
        for path, kernel in kernels.items():
            for built in objects[path]:
                self._literals.list_kernel(built, kernel.source)
            self._literals.follow_tests(recipe, path, kernel.source)
        return list(kernels.values())

    def _rename_sources(self, recipes: Sequence[Recipe], kernels: list[Path]) -> None:
        listed = [(p, way) for r in recipes for p, ways in r.sources.items() for way in ways]
        # Two sources that differ only in their suffix would get the same object file.
        taken = {p.with_suffix("") for p in (*kernels, *dict(listed)) if p.suffix != ".c"}
        in_c = [(path, way) for path, way in listed if path.suffix == ".c"]
        searches = {
            way.item.pattern for r in recipes for way in r.binary.paths("sources", dead=True)
        }
        for path, way in in_c:
            alike = (other for other, its in in_c if its.origin == way.origin)
            is_found = f"{way.item.pattern}pp" in searches
            collides = any(other.with_suffix("") in taken for other in alike)
            ending = "_host.cpp" if collides else ".cpp"
            target = path.with_name(path.stem + ending)
            if self._renamed.setdefault(self._unit(path, way).path, target) != target:
                message = f"{path.name} cannot become {target.name} without changing other builds"
                raise Obstacle.at(way.origin, message, "Rename it to a C++ file by hand.")
            # A search for C++ files will find it, and one for C files is then idle.
            self._literals.respell(way, ".c", ".c" if is_found else ending)

    def _bindings_path(self, recipes: Sequence[Recipe], kernels: list[Path]) -> Path:
        """Beside the sources, unless a search would then list it a second time."""
        recipe, name = recipes[0], f"{recipes[0].short_name}_bindings.cpp"
        everyone = [each for module in self._modules.values() for each in module]
        searches = {w.item.pattern for r in everyone for w in r.binary.paths("sources", dead=True)}
        searched = [
            str(Path(pattern).parent).replace("/**", "*") for pattern in searches if pattern
        ]
        used = {plan.bindings for plan in self._plans}
        sources = [path for r in recipes for path in r.sources] or kernels
        folders = [*(path.parent for path in sources), self._root]
        for folder in folders:
            is_searched = any(fnmatchcase(str(folder), pattern) for pattern in searched)
            if folder.is_relative_to(self._root) and not is_searched and folder / name not in used:
                return folder / name
        return recipe.package / name

    def _note(self, message: str) -> None:
        self.notes.append(Match(self._scripts[0].path, Span(0, 0), message, kept=True))
