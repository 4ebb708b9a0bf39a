"""`find_loader`, with which a wrapper asks whether its extension is installed."""

import ast
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match
from migrator.program.python.liveness import has_fallback, may_run
from migrator.program.python.repository import Repository
from migrator.rule.python_editing import import_module, remove_statements
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, literal

_GONE_IN = {"importlib.find_loader": "3.12", "pkgutil.find_loader": "3.14"}


def mend(file: ScriptFile) -> Iterator[Match]:
    project, tree = file.project, Tree.of(file.script)
    if tree is None:
        return
    calls = [call for call in find(ast.Call, tree.root) if tree.full_name(call.func) in _GONE_IN]
    if not calls or not Repository.around(project, file.script).is_loaded(file.script):
        asked = (literal(call.args[0]) or "" for call in calls if call.args)
        if not any(
            Repository.around(project, file.script).is_native(file.script, n) for n in asked
        ):
            return
    calls = [c for c in calls if may_run(project, tree, c) is not False]
    calls = [call for call in calls if not has_fallback(tree, call)]
    fixable = [call for call in calls if _only_asks(tree, call)]
    fix = Fix(tuple(_edits(tree, fixable)))
    for call in calls:
        name = tree.full_name(call.func)
        message = f"`{name}` is gone from Python {_GONE_IN[name]}"
        yield Match(
            file.script.path, tree.span(call.func), message, fix if call in fixable else None
        )


def _only_asks(tree: Tree, call: ast.Call) -> bool:
    """Whether there is a loader. A spec answers that alike, and has other members."""
    is_hidden = any(not isinstance(b, ast.alias) for b in tree.bindings("importlib", call))
    if len(call.args) != 1 or call.keywords or is_hidden:
        return False
    name = tree.assigned_name(call)
    reads = (n for n in tree.mentions(name) if isinstance(getattr(n, "ctx", None), ast.Load))
    return all(_is_tested(tree, use) for use in (reads if name else [call]))


def _is_tested(tree: Tree, node: ast.expr) -> bool:
    match tree.parent(node):
        case ast.If(test) | ast.IfExp(test) | ast.Assert(test):
            return test is node
        case ast.BoolOp() as both:
            return _is_tested(tree, both)
        case ast.Call(ast.Name("bool")) | ast.UnaryOp() | ast.Compare(_, _, [ast.Constant(None)]):
            return True
    return False


def _edits(tree: Tree, calls: list[ast.Call]) -> Iterator[Edit]:
    if not calls:
        return
    yield from (tree.replace(call.func, "importlib.util.find_spec") for call in calls)
    names = find(ast.Name, *(call.func for call in calls))
    aliases = {
        b for name in names for b in tree.bindings(name.id, name) if isinstance(b, ast.alias)
    }
    needed = import_module(tree, "importlib.util", min(calls, key=tree.span))
    spent = []
    for alias in sorted(aliases, key=tree.span):
        statement, word = tree.parent(alias), alias.asname or alias.name
        assert isinstance(statement, ast.Import | ast.ImportFrom)
        is_spent = all(use in names for use in tree.mentions(word) if isinstance(use, ast.Name))
        if statement.names[1:] or not (is_spent or tree.text(statement) == "import importlib"):
            continue
        if needed and statement in tree.root.body:
            needed = []
            yield tree.replace(statement, "import importlib.util")
        elif is_spent and "importlib.util" not in tree.text(statement):
            spent.append(statement)
    yield from (*needed, *remove_statements(tree, spent))
