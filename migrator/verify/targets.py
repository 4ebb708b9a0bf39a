"""Which scripts build the named code, and how each is to be run. Here they are only read."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from migrator.core.paths import shown
from migrator.engine.workspace import Workspace
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.project import Project
from migrator.syntax.python.build_calls import (
    calls_setup,
    is_build_script,
    is_ffi_script,
    uses_build_api,
)
from migrator.syntax.scripts import Language, Script, parse_python
from migrator.verify.above import first_built

_IMPORTS_TORCH = re.compile(r"^\s*(import|from) torch\b", re.MULTILINE)
_NAMES_CUDA = re.compile(r"""^[^#\n]*(\.cu['"]|CUDAExtension\s*\()""", re.MULTILINE)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Target:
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
) -> list[Target]:
    """The scripts that were named or are in `folders`, and those above that build what is."""
    named = workspace.selected & workspace.documents.keys()
    roots = {workspace.extensions[path].root for path in named & workspace.units.keys()}
    targets = [
        target
        for path, script in sorted(workspace.scripts.items())
        if script.language is Language.PYTHON and (path in named or path.parent in roots)
        if (target := _target(script, workspace.extensions[path].script_text))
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


def is_imported(target: Target, workspace: Workspace) -> bool:
    """By name alone, so it errs towards yes."""
    path = target.script
    name = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
    statement = re.compile(rf"^[ \t]*(from|import)\b[^#\n]*\b{name}\b", re.MULTILINE)
    return any(statement.search(s.text) for s in workspace.python_around(path) if s.path != path)


def _is_called_for(target: Target, workspace: Workspace, progress: Callable[[str], None]) -> bool:
    with closing(ClangWorker()) as clang:
        project = Project(workspace.units, workspace.extensions, clang, workspace.scripts)
        source = first_built(project, workspace.scripts[target.script], workspace.selected)
    outside = f"{shown(target.script)} is outside the named paths"
    if source:
        progress(f"{outside}, and will be run because it builds {shown(source)}")
    else:
        progress(f"{outside} and is not seen to build them, so it is not run unless you name it")
    return source is not None


def _target(script: Script, scripts_beside: str) -> Target | None:
    path, text = script.path, script.text
    names_cuda = bool(_NAMES_CUDA.search(text))
    uses_api = uses_build_api(text)
    if path.name == "setup.py":
        uses_torch = uses_api or _IMPORTS_TORCH.search(text) or uses_build_api(scripts_beside)
        is_real = calls_setup(text) or is_build_script(text)
        if uses_torch and is_real and re.search(r"ext_modules|Extension\b", text):
            return Target(path, names_cuda, ("build_ext",))
    elif uses_api and calls_setup(text) and "ext_modules" in text:
        return Target(path, names_cuda, () if "script_args" in text else ("build_ext",))
    if is_ffi_script(text):
        return Target(path, names_cuda)
    return (
        _loader(script, names_cuda=names_cuda) if is_build_script(text) and "load" in text else None
    )


def _loader(script: Script, *, names_cuda: bool) -> Target | None:
    try:
        tree = parse_python(script.text)
    except (SyntaxError, ValueError, RecursionError):
        # Running it gives the error, and the line.
        return Target(script.path, names_cuda, statements=0)
    loads = _names_of_load(tree)
    functions = [node for node in tree.body if isinstance(node, _Function)]
    loaders = [function for function in functions if any(_calls(function, loads))]
    reaching = set(loads)
    while more := {f.name for f in functions if any(_calls(f, reaching))} - reaching:
        reaching |= more
    needed = [number for number, node in enumerate(tree.body, 1) if any(_calls(node, reaching))]
    if not needed:
        return None
    calls = [call for function in loaders for call in _ways_to_call(function, tree)]
    in_functions = {call for function in loaders for call in _calls(function, loads)}
    calls += [(c.lineno, ast.unparse(c)) for c in _calls(tree, loads) if c not in in_functions]
    return Target(script.path, names_cuda, statements=needed[-1], calls=tuple(calls))


def _names_of_load(tree: ast.Module) -> set[str]:
    names = {"torch.utils.cpp_extension.load"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                imported = prefix + alias.name
                if imported in ("torch.utils.cpp_extension.load", "torch.utils.cpp_extension.*"):
                    names.add(alias.asname or "load")
                elif imported == "torch.utils.cpp_extension":
                    names.add(f"{alias.asname or alias.name}.load")
    return names


def _calls(scope: ast.AST, names: set[str]) -> Iterator[ast.Call]:
    nodes = [scope]
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func) in names:
            yield node
        if isinstance(node, ast.If) and isinstance(node.test, ast.Constant):
            # `if True:` is how a script switches a spare `load` off.
            nodes += node.body if node.test.value else node.orelse
        else:
            nodes += ast.iter_child_nodes(node)


def _ways_to_call(function: _Function, tree: ast.Module) -> list[tuple[int, str]]:
    """As the module itself calls it, if it needs arguments."""
    parameters = function.args
    positional = len(parameters.posonlyargs) + len(parameters.args)
    if positional == len(parameters.defaults) and all(parameters.kw_defaults):
        return [(function.lineno, f"{function.name}()")]
    return [(call.lineno, ast.unparse(call)) for call in _calls(tree, {function.name})]
