"""What new code needs of its file: a name for each library, and the small functions it calls."""

import ast
import re
from functools import cache
from importlib.resources import files

from migrator.core.fixes import Edit, Unfixable
from migrator.rule.python_editing import import_module, quoted
from migrator.syntax.python.tree import Located, Tree, bound_name, find

_MODULE = re.compile(r"(?<![\w.$])(torch|torchvision|numpy|collections)(?=\.\w)")
_STRING = re.compile(r"""(?<!")(['"])([\w:$]+)\1(?!")""")


def spelled(tree: Tree, code: str, at: Located, edits: list[Edit]) -> str:
    """With the file's own names for the libraries. Their imports are added to `edits`."""

    def name_for(module: re.Match[str]) -> str:
        for alias in find(ast.alias, *find(ast.Import, tree.root)):
            bindings = tree.bindings(bound_name(alias), at)
            is_same = all(
                isinstance(b, ast.alias) and tree.imported(b) == module[0] for b in bindings
            )
            is_early = alias.lineno < at.lineno or tree.scope(at) is not tree.scope(alias)
            if alias in bindings and is_same and is_early:
                return bound_name(alias)
        bindings = tree.bindings(module[0], at)
        if any(not isinstance(b, ast.alias) or tree.imported(b) != module[0] for b in bindings):
            raise Unfixable(f"`{module[0]}` means something else here. Port the call by hand.")
        edits.extend(import_module(tree, module[0], at, _first_import(tree, at)))
        return module[0]

    return _MODULE.sub(name_for, _STRING.sub(lambda found: quoted(tree, found[2]), code))


def _first_import(tree: Tree, before: Located) -> ast.stmt | None:
    """Code above it may set up the environment in which the library loads."""
    imports = (s for s in tree.root.body if re.match(r"(from|import) (torch|numpy)", tree.text(s)))
    return next((s for s in imports if s.lineno < before.lineno), None)


def is_helper(name: str) -> bool:
    return "." not in name


def helper_takes(name: str, keywords: list[str]) -> bool:
    parameters = _helpers()[name][0].args
    return bool(parameters.kwarg) or {*keywords} <= {each.arg for each in find(ast.arg, parameters)}


def can_be_scripted(name: str) -> bool:
    """TorchScript takes a parameter with no annotation for a tensor."""
    parameters = _helpers()[name][0].args
    optional = parameters.args[len(parameters.args) - len(parameters.defaults) :]
    return parameters.vararg is None and all(each.annotation for each in optional)


def define_helper(tree: Tree, name: str, first_use: ast.expr) -> list[Edit]:
    """Above the top-level statement that first needs it, unless the file has it."""
    if tree.bindings(name, tree.root):
        return []
    statement = next(a for a in tree.ancestors(first_use) if tree.parent(a) is tree.root)
    assert isinstance(statement, ast.stmt)
    edits: list[Edit] = []
    # An expression is looked up in the scope around it, which for the statement is the module.
    text = spelled(tree, _helpers()[name][1], statement, edits)
    if step := _indentation(tree):
        text = re.sub(r"(?m)^(?:    )+", lambda found: step * (len(found[0]) // 4), text)
    start = tree.above_comments(statement)
    above = tree.script.text[:start]
    blank = 0 if not above else max(0, 3 - (len(above) - len(above.rstrip("\n"))))
    return [*edits, tree.insert(start, "\n" * blank + text + "\n\n\n")]


def _indentation(tree: Tree) -> str | None:
    blocks = (s.body[0] for s in tree.root.body if isinstance(s, ast.FunctionDef | ast.ClassDef))
    return next(filter(None, map(tree.indent, blocks)), None)


@cache
def _helpers() -> dict[str, tuple[ast.FunctionDef, str]]:
    """Each function with its text, which takes in the assignment right above it."""
    source = files(__package__).joinpath("helpers.py.in").read_text("utf-8")
    lines, found, first = source.splitlines(), {}, 0
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign):
            first = statement.lineno
        elif isinstance(statement, ast.FunctionDef):
            text = "\n".join(lines[(first or statement.lineno) - 1 : statement.end_lineno])
            found[statement.name], first = (statement, text), 0
    return found
