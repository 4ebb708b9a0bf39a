"""What a build script needs of pip, Python, the compiler and PyTorch, and no longer finds."""

import ast
import re
from collections.abc import Iterator

from migrator.catalogue.target import target
from migrator.checks.builds.flag_lists import assigned_name, keyed_by
from migrator.core.fixes import Edit, Fix, Match
from migrator.core.target import dotted
from migrator.program.project import Project
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, bound_name, find, literal

_REQUIREMENTS = "Read the requirements file line by line."
_REMOVED = {
    r"pip\.req|pip(\._internal)?\.download": _REQUIREMENTS,
    r"pip(\.[\w.]+)?\.get_installed_distributions": "Use `importlib.metadata.distributions()`.",
    r"(pip(\._internal)?|wheel|setuptools)\.pep425tags": "Use `packaging.tags`.",
    r"pip\.(commands|exceptions|index|locations|operations|utils|wheel)": (
        "Run `python -m pip` in a subprocess, or use `importlib.metadata`."
    ),
    r"setuptools\.extern": "Import the package itself.",
    r"setuptools\.dep_util": "Use `setuptools.modified`.",
    r"setuptools\.convert_path": "Use `os.path.normpath`.",
    r"setuptools\.(Feature|command\.upload|package_index|sandbox)": "Delete it, with its uses.",
}
_OLD_TORCH = re.compile(r"torch\s*(?:[^;]*,\s*)?(?:(?:==|~=|<=?)\s*[01]\.|<\s*2(?:\.0)*$)")
_OLD_COMPILER = re.compile(r"(?:\S*[/=])?g(?:cc|\+\+)-[4-9](?:\.\d+)*")
_SERVES_TORCH = re.compile(r"\bload_dynamic\b|parse_version\((torch|torchvision|np|numpy)\.")
_WORTH_PARSING = re.compile(
    r"\bpip\b|pep425tags|locals\(\)|\btorch\s*[=~<>]=?\s*\d|g(cc|\+\+)-\d"
    r"|\b(extern|dep_util|convert_path|Feature|upload|package_index|sandbox)\b"
)


def check(file: ScriptFile) -> Iterator[Match]:
    script, text = file.script, file.script.text
    is_setup = "setup(" in text and "cpp_extension" in text
    if is_setup and _WORTH_PARSING.search(text) and (tree := Tree.of(script)):
        yield from _removed_names(file.project, tree)
        yield from _old_versions(tree)
        for function in find(ast.FunctionDef, tree.root):
            yield from _exec_into_locals(tree, function)
    if re.search(r"pkg_resources|numpy.*distutils|\bimp\b", text):
        from migrator.checks.builds import successors
        from migrator.program.builds.model import build_of
        from migrator.program.python.repository import Repository

        is_concerned = is_setup or _SERVES_TORCH.search(text) or _needs_imp(file)
        if is_concerned or Repository.around(file.project, script).is_loaded(script):
            if build := build_of(file.project.files, script):
                yield from successors.check(file.project, build, file.rule.forms)


def _needs_imp(file: ScriptFile) -> bool:
    """Like the rest of the standard library, it counts in any module but another framework's."""
    from migrator.program.cxx.frameworks import OTHER_FRAMEWORKS
    from migrator.program.python.repository import Repository, imports_of

    packages = {name.partition(".")[0] for name in imports_of(file.script)}
    return (
        "imp" in packages
        and ("torch" in packages or OTHER_FRAMEWORKS.isdisjoint(packages))
        and not Repository.around(file.project, file.script).modules(file.script, "imp")
    )


def _removed_names(project: Project, tree: Tree) -> Iterator[Match]:
    from migrator.program.python.liveness import blocks

    for node in ast.walk(tree.root):
        match node:
            case ast.Import(aliases):
                names = [alias.name for alias in aliases]
            case ast.ImportFrom(names=aliases):
                names = list(map(tree.imported, aliases))
            case ast.Attribute(owner) if not _removed(tree.full_name(owner)):
                names = [tree.full_name(node)]
            case _:
                continue
        for name, help in dict(filter(None, map(_removed, names))).items():
            if blocks(project, tree, node):
                message = f"`{name}` is gone from current Python installations"
                yield Match(tree.script.path, tree.span(node), message, help=help)


def _removed(name: str) -> tuple[str, str] | None:
    """The start of `name` that is gone, and what to do about it."""
    for pattern, help in _REMOVED.items():
        if found := re.match(rf"(?:{pattern})\b", name):
            return found[0], help
    return None


def _old_versions(tree: Tree) -> Iterator[Match]:
    for string in find(ast.Constant, tree.root):
        text = "" if tree.is_in_f_string(string) else literal(string) or ""
        if _OLD_TORCH.match(text) and _is_required(tree, string) and not _allows_target(text):
            message = f"`{text}` excludes current PyTorch"
            help = "Remove the upper limit, or pip replaces the PyTorch that you built for."
            yield Match(tree.script.path, tree.span(string), message, help=help)
        elif _OLD_COMPILER.fullmatch(text):
            message = f"`{text}` is too old for C++{target().cxx_standard}"
            help = "Remove it, and choose a compiler with the CC and CXX variables if need be."
            yield Match(tree.script.path, tree.span(string), message, help=help)


def _allows_target(requirement: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        allowed = Requirement(requirement).specifier
    except InvalidRequirement:
        return False
    return any(f"{dotted(target().torch[:2])}.{patch}" in allowed for patch in range(3))


def _is_required(tree: Tree, node: ast.expr) -> bool:
    names = (assigned_name(tree, node), *(keyed_by(tree, above) for above in tree.ancestors(node)))
    is_extra = any(re.match(r"(?i)extras(_require)?$|tests_require", name or "") for name in names)
    return isinstance(tree.parent(node), ast.List | ast.Tuple | ast.Set) and not is_extra


def _exec_into_locals(tree: Tree, function: ast.FunctionDef) -> Iterator[Match]:
    """From Python 3.13, each `locals()` in a function is a fresh copy, without what `exec` set."""
    calls = [call for call in find(ast.Call, function) if tree.scope(call) is function]
    runs = [c for c in calls if _is_builtin(tree, c, "exec") and len(c.args) == 1]
    own = {bound_name(node) for node in ast.walk(function)}
    reads = [
        call
        for call in calls
        if _is_builtin(tree, call, "locals")
        and (key := _key(tree.parent(call))) is not None
        and key not in own
    ]
    if runs and reads:
        edits = _shared_namespace(tree, function, runs, reads)
        message = "From Python 3.13, `locals()` lacks the names that `exec` sets"
        help = "Give `exec` a dictionary, and read the names from that."
        fix = Fix(edits) if edits else None
        yield Match(tree.script.path, tree.span(reads[0]), message, fix, help)


def _is_builtin(tree: Tree, call: ast.Call, name: str) -> bool:
    is_named = isinstance(call.func, ast.Name) and call.func.id == name
    return is_named and not call.keywords and not tree.bindings(name, call)


def _key(node: ast.AST | None) -> str | None:
    match node:
        case ast.Subscript(slice=ast.Constant(str(key)), ctx=ast.Load()):
            return key
    return None


def _shared_namespace(
    tree: Tree, function: ast.FunctionDef, runs: list[ast.Call], reads: list[ast.Call]
) -> tuple[Edit, ...]:
    first = next(s for s in function.body if any(c in (*runs, *reads) for c in find(ast.Call, s)))
    indent = tree.indent(first)
    is_taken = any(isinstance(node, ast.Name) for node in tree.mentions("namespace"))
    if indent is None or is_taken or any(isinstance(run.args[0], ast.Starred) for run in runs):
        return ()
    return (
        tree.insert(tree.lines(first).start, f"{indent}namespace = locals()\n"),
        *(tree.insert(tree.outer_span(run.args[0]).end, ", globals(), namespace") for run in runs),
        *(tree.replace(read, "namespace") for read in reads),
    )
