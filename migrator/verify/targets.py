"""Which scripts build the named code, and how each is to be run. Here they are only read."""

import ast
import re
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from migrator.core.paths import shown
from migrator.engine.workspace import Workspace
from migrator.program.builds.binary import Api
from migrator.program.builds.cmake_sources import cmake_build, may_compile
from migrator.program.builds.compiled import binaries_in
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.model import BuildModel, build_of
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.build_calls import (
    calls_setup,
    is_build_script,
    is_ffi_script,
    uses_build_api,
)
from migrator.syntax.python.tree import find, syntax_error
from migrator.syntax.scripts import Language, Script

_IMPORTS_TORCH = re.compile(r"^\s*(import|from) torch\b", re.MULTILINE)
_NAMES_KERNEL = re.compile(r"""^[^#\n]*\.cu['"]""", re.MULTILINE)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Runnable:
    script: Path
    names_cuda: bool
    arguments: tuple[str, ...] = ()
    statements: int | None = None
    """For a module that calls `load`, how many of its statements have to run."""
    calls: tuple[tuple[int, str], ...] = ()
    """Lines and expressions that reach a `load`, should importing the module reach none."""

    @property
    def is_loader(self) -> bool:
        return self.statements is not None


def find_targets(
    workspace: Workspace,
    folders: Collection[Path] = (),
    progress: Callable[[str], None] = lambda _: None,
) -> list[Runnable]:
    """The scripts that were named or are in `folders`, and those above that build what is."""
    named = workspace.selected & workspace.documents.keys()
    roots = {workspace.extensions[path].root for path in named & workspace.units.keys()}
    files = Files(workspace.documents, workspace.original)
    targets = [
        target
        for path, script in sorted(workspace.scripts.items())
        if script.language is Language.PYTHON and (path in named or path.parent in roots)
        if (target := _target(script, files))
    ]
    # A setup.py that takes its extensions from the script beside it builds them in the same folder.
    setups = {t.script: workspace.documents[t.script].text for t in targets}
    return [
        target
        for target in targets
        if not re.search(
            rf"run_path\(.*['\"/]{re.escape(target.script.name)}['\"]",
            setups.get(target.script.with_name("setup.py"), ""),
        )
        if target.script in named
        or any(map(target.script.is_relative_to, folders))
        or _is_called_for(target, workspace, progress)
    ]


def is_imported(target: Runnable, workspace: Workspace) -> bool:
    """By name alone, so it errs towards yes."""
    path = target.script
    name = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
    statement = re.compile(rf"^[ \t]*(from|import)\b[^#\n]*\b{name}\b", re.MULTILINE)
    return any(statement.search(s.text) for s in workspace.python_around(path) if s.path != path)


def _is_called_for(target: Runnable, workspace: Workspace, progress: Callable[[str], None]) -> bool:
    with closing(ClangWorker()) as clang:
        project = Project(workspace.units, workspace.extensions, clang, workspace.scripts)
        script, named = workspace.scripts[target.script], workspace.selected & project.units.keys()
        # A header counts if a source that includes it does.
        roots = ((p, root) for p in sorted(named) for root in project.roots(project.units[p]))
        source = next((path for path, root in roots if _builds(project, script, root)), None)
    outside = f"{shown(target.script)} is outside the named paths"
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
    return any(
        source.may_be(path) and (source.path or step in source.text.split("/"))
        for binary in binaries_in(project, script)
        for source in binary.sources
    ) or any(may_compile(project, s, unit) for s in cmake_build(project, project.extension(script)))


def _target(script: Script, files: Files) -> Runnable | None:
    path, text = script.path, script.text
    uses_api = uses_build_api(text)
    if not uses_api and path.name != "setup.py":
        return None
    build = build_of(files, script)
    # A source that the model cannot place may be what a fallback to the CPU leaves out.
    names_cuda = bool(_NAMES_KERNEL.search(text)) or any(
        binary.kind is Api.CUDA or any(source.text.endswith(".cu") for source in binary.sources)
        for binary in (build.binaries if build else ())
    )
    if path.name == "setup.py":
        read = build.scripts if build else [script]
        uses_torch = _IMPORTS_TORCH.search(text) or any(uses_build_api(s.text) for s in read)
        is_real = calls_setup(text) or is_build_script(text)
        if uses_torch and is_real and re.search(r"ext_modules|Extension\b", text):
            return Runnable(path, names_cuda, ("build_ext",))
    elif uses_api and calls_setup(text) and "ext_modules" in text:
        has_own = build and any("script_args" in setup.entries for setup in build.setups)
        return Runnable(path, names_cuda, () if has_own else ("build_ext",))
    if is_ffi_script(text):
        return Runnable(path, names_cuda)
    is_loader = is_build_script(text) and "load" in text
    return _loader(script, build, names_cuda=names_cuda) if is_loader else None


def _loader(script: Script, build: BuildModel | None, *, names_cuda: bool) -> Runnable | None:
    if build is None or syntax_error(script):
        # Running it gives the error, and the line.
        return Runnable(script.path, names_cuda, statements=0)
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
    calls += [(c.lineno, ast.unparse(c)) for c in _calls(tree, loads) if c not in in_functions]
    return Runnable(script.path, names_cuda, statements=needed[-1], calls=tuple(calls))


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
