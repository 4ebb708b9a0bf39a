"""Which scripts build the named code, and how each is to be run. Here they are only read."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from migrator.core.paths import shown
from migrator.engine.workspace import Workspace
from migrator.program.builds.binary import Api
from migrator.program.builds.cmake_sources import cmake_build, names_source
from migrator.program.builds.compiled import binaries_in
from migrator.program.builds.evaluation.statements import CHANGES
from migrator.program.builds.installing import How, Recipe, recipes
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.build_calls import (
    is_ffi_script,
    uses_build_api,
)
from migrator.syntax.python.tree import Tree, find, syntax_error
from migrator.syntax.scripts import Script

_NAMES_KERNEL = re.compile(r"""^[^#\n]*\.cu['"]""", re.MULTILINE)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Runnable:
    recipe: Recipe
    names_cuda: bool
    roots: frozenset[Path] = frozenset()
    """Those of the extensions that it serves."""
    only_packs: bool = False
    """It installs a package whose binaries other scripts build."""
    is_spare: bool = False
    """A `load` that nothing uses, as many a project keeps beside its setup.py."""
    statements: int | None = None
    """For a module that calls `load`, how many of its statements have to run."""
    calls: tuple[tuple[int, str], ...] = ()
    """Lines and expressions that reach a `load`, should importing the module reach none."""
    branches: tuple[tuple[int, str], ...] = ()
    """Likewise, but of top-level branches, which an installed binary may keep it out of."""

    @property
    def script(self) -> Path:
        return self.recipe.script

    @property
    def is_loader(self) -> bool:
        return self.statements is not None

    @property
    def is_installed(self) -> bool:
        """Its command changes the environment. The others only leave their binaries."""
        return self.recipe.how is How.PIP or "install" in self.recipe.arguments

    def needs(self, other: "Runnable") -> bool:
        """Whether its package holds what the other builds."""
        is_inside = other.script.is_relative_to(self.recipe.folder)
        is_held = other.recipe.how is How.IN_PLACE or self.recipe.completes_package
        return self.only_packs and not other.only_packs and is_held and is_inside


def find_targets(
    workspace: Workspace,
    folders: Collection[Path] = (),
    progress: Callable[[str], None] = lambda _: None,
) -> list[Runnable]:
    """The scripts that were named or are in `folders`, and those above that build what is."""
    named = workspace.selected & workspace.documents.keys()
    with closing(ClangWorker()) as clang:
        project = Project(
            workspace.units,
            workspace.extensions,
            clang,
            workspace.scripts,
            workspace.python_around,
            workspace.original,
        )
        served: dict[Recipe, set[Path]] = {}
        for extension in {workspace.extensions[path] for path in named}:
            for recipe in (*recipes(project, extension), *_unported(project, extension)):
                served.setdefault(recipe, set()).add(extension.root)
        with_sources = {workspace.extensions[path].root for path in named & project.units.keys()}
        targets = [
            replace(target, roots=frozenset(roots))
            for recipe, roots in sorted(served.items(), key=lambda item: item[0].script)
            if recipe.script in named or roots & with_sources
            if (target := _target(project, recipe))
            if recipe.script in named
            or any(map(recipe.script.is_relative_to, folders))
            or _is_called_for(target, project, named, progress)
        ]
    return [
        replace(target, is_spare=target.is_loader and not is_imported(target, workspace))
        for target in targets
        if not target.only_packs or any(map(target.needs, targets))
    ]


def is_imported(target: Runnable, workspace: Workspace) -> bool:
    """By name alone, so it errs towards yes."""
    path = target.script
    name = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
    statement = re.compile(rf"^[ \t]*(from|import)\b[^#\n]*\b{name}\b", re.MULTILINE)
    return any(statement.search(s.text) for s in workspace.python_around(path) if s.path != path)


def _unported(project: Project, extension: Extension) -> Iterator[Recipe]:
    """An ffi script has no recipe. Running it gives the error, and the line."""
    have_one = {recipe.script for recipe in recipes(project, extension)}
    for script in filter(None, map(project.files.read, extension.scripts)):
        if script.path not in have_one and is_ffi_script(script.text):
            yield Recipe(script.path, How.IN_PLACE)


def _is_called_for(
    target: Runnable, project: Project, named: Collection[Path], progress: Callable[[str], None]
) -> bool:
    outside = f"{shown(target.script)} is outside the named paths"
    if target.recipe.completes_package:
        progress(f"{outside} and is not run unless you name it; the package needs what it writes")
        return False
    script = project.files.read(target.script)
    assert script is not None
    # A header counts if a source that includes it does.
    units = (project.units[path] for path in sorted(named) if path in project.units)
    roots = ((unit.path, root) for unit in units for root in project.roots(unit))
    source = next((path for path, root in roots if _builds(project, script, root)), None)
    if source:
        progress(f"{outside}, and will be run because it builds {shown(source)}")
    else:
        progress(f"{outside} and is not seen to build them, so it is not run unless you name it")
    return source is not None


def _builds(project: Project, script: Script, unit: Unit) -> bool:
    """Doubt counts as no."""
    path, folder = unit.path, script.path.parent
    # A path that is partly unknown has to spell the way there.
    step = path.relative_to(folder).parts[0] if path.is_relative_to(folder) else None
    # A setup.py that only ships the package is no file of this run.
    is_read = script.path in project.scripts
    lists = cmake_build(project, project.extension(script)) if is_read else []
    return any(
        source.may_be(path) and (source.path or step in source.text.split("/"))
        for binary in binaries_in(project, script)
        for source in binary.sources
    ) or any(names_source(s, unit) for s in lists)


def _target(project: Project, recipe: Recipe) -> Runnable | None:
    script = project.files.read(recipe.script)
    assert script is not None
    text, build = script.text, build_of(project.files, script)
    # A source that the model cannot place may be what a fallback to the CPU leaves out.
    names_cuda = bool(_NAMES_KERNEL.search(text)) or any(
        binary.kind is Api.CUDA or any(source.text.endswith(".cu") for source in binary.sources)
        for binary in (build.binaries if build else ())
    )
    if recipe.how is How.AT_FIRST_USE:
        return _loader(recipe, script, build, names_cuda=names_cuda)
    read = build.scripts if build else [script]
    builds = any(uses_build_api(each.text) or "ext_modules" in each.text for each in read)
    only_packs = recipe.completes_package or (recipe.how is How.PIP and not builds)
    return Runnable(recipe, names_cuda, only_packs=only_packs)


def _loader(
    recipe: Recipe, script: Script, build: BuildModel | None, *, names_cuda: bool
) -> Runnable | None:
    if build is None or syntax_error(script):
        # Running it gives the error, and the line.
        return Runnable(recipe, names_cuda, statements=0)
    tree = build.tree.root
    loads: set[ast.AST] = {b.call.node for b in build.binaries if b.kind is Api.LOAD and b.is_live}
    functions = [node for node in tree.body if isinstance(node, _Function)]
    loaders = [function for function in functions if _calls(function, loads)]
    reaching: set[str] = set()
    while more := {f.name for f in functions if _calls(f, loads, reaching)} - reaching:
        reaching |= more
    needed = [number for number, node in enumerate(tree.body, 1) if _calls(node, loads, reaching)]
    if not needed:
        return None
    calls = [call for function in loaders for call in _ways_to_call(function, tree)]
    in_functions = {call for function in loaders for call in _calls(function, loads)}
    branches = []
    for call in (call for call in _calls(tree, loads) if call not in in_functions):
        *inner, _ = (node for node in build.tree.ancestors(call) if isinstance(node, ast.stmt))
        if inner and build.tree.scope(call) is tree:
            branches += [(s.lineno, ast.unparse(s)) for s in _steps_to(call, inner, build.tree)]
        else:
            calls.append((call.lineno, ast.unparse(call)))
    return Runnable(
        recipe, names_cuda, statements=needed[-1], calls=tuple(calls), branches=tuple(branches)
    )


def _steps_to(call: ast.Call, around: list[ast.stmt], tree: Tree) -> list[ast.stmt | ast.Call]:
    """The call, after those statements of its branch that define or change what it uses."""
    steps: list[ast.stmt | ast.Call] = [call]
    for statement in around:
        block = tree.block(statement)
        for earlier in reversed(block[: block.index(statement)]):
            used = {name.id for name in find(ast.Name, *steps)}
            if isinstance(earlier, ast.Import | ast.ImportFrom) or used & _changed_by(earlier):
                steps.insert(0, earlier)
    return steps


def _changed_by(statement: ast.stmt) -> set[str]:
    """Also as in `sources.append(name)` and `flags[key] = value`."""
    if isinstance(statement, _Function | ast.ClassDef):
        return {statement.name}
    stored = [node for node in find(ast.Subscript, statement) if isinstance(node.ctx, ast.Store)]
    methods = [node for node in find(ast.Attribute, statement) if CHANGES.fullmatch(node.attr)]
    changed = find(ast.Name, *(node.value for node in stored), *(node.value for node in methods))
    changed += (name for name in find(ast.Name, statement) if isinstance(name.ctx, ast.Store))
    return {name.id for name in changed}


def _calls(scope: ast.AST, loads: set[ast.AST], names: Collection[str] = ()) -> list[ast.Call]:
    """Those of `loads`, and those of the functions with these names."""
    return [c for c in find(ast.Call, scope) if c in loads or ast.unparse(c.func) in names]


def _ways_to_call(function: _Function, tree: ast.Module) -> list[tuple[int, str]]:
    """As the module itself calls it, if it needs arguments."""
    parameters = function.args
    positional = len(parameters.posonlyargs) + len(parameters.args)
    if positional == len(parameters.defaults) and all(parameters.kw_defaults):
        return [(function.lineno, f"{function.name}()")]
    return [(call.lineno, ast.unparse(call)) for call in _calls(tree, set(), {function.name})]
