"""Which scripts build the named code, and how each is to be run. Here they are only read."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from migrator.engine.workspace import Workspace
from migrator.sources.scripts import Language, Script, parse_python

_BUILD_API = re.compile(r"\bcpp_extension\b|\btorch\.utils\.ffi\b")
_IMPORTS_TORCH = re.compile(r"^\s*(import|from) torch\b", re.MULTILINE)
_CALLS_SETUP = re.compile(r"^(?![^\n]*\bdef\b)[^#\n]*(?<!self\.)\bsetup\s*\(", re.MULTILINE)
_CALLS_FFI = re.compile(r"^[^#\n]*\bcreate_extension\s*\(", re.MULTILINE)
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


def find_targets(workspace: Workspace) -> list[Target]:
    """The scripts that were named, and those of the extensions whose files were."""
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
    ]


def is_imported(target: Target, workspace: Workspace) -> bool:
    """By name alone, so it errs towards yes."""
    path = target.script
    name = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
    statement = re.compile(rf"^[ \t]*(from|import)\b[^#\n]*\b{name}\b", re.MULTILINE)
    return any(statement.search(s.text) for s in workspace.python_around(path) if s.path != path)


def _target(script: Script, scripts_beside: str) -> Target | None:
    path, text = script.path, script.text
    names_cuda = bool(_NAMES_CUDA.search(text))
    uses_api = bool(_BUILD_API.search(text))
    if path.name == "setup.py":
        uses_torch = uses_api or _IMPORTS_TORCH.search(text) or _BUILD_API.search(scripts_beside)
        if uses_torch and re.search(r"ext_modules|Extension\b", text):
            return Target(path, names_cuda, ("build_ext",))
    elif uses_api and _CALLS_SETUP.search(text) and "ext_modules" in text:
        return Target(path, names_cuda, () if "script_args" in text else ("build_ext",))
    if uses_api and _CALLS_FFI.search(text):
        return Target(path, names_cuda)
    return _loader(script, names_cuda=names_cuda) if uses_api and "load" in text else None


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
