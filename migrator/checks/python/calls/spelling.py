"""What new code needs of its file: a name for each library, and the small functions it calls."""

import ast
import re
from functools import cache
from importlib.resources import files

from migrator.core.fixes import Edit, Unfixable
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.rule.python_editing import quoted
from migrator.rule.python_imports import spelled
from migrator.syntax.python.tree import Located, Tree, find

_LIBRARY_NAME = re.compile(r"(?<![\w.$])(?:torch|torchvision|numpy)(?:\.\w+)+")
_MODULE = re.compile(r"(?<![\w.])(?:torch|numpy|collections)(?=\.\w)")
_STRING = re.compile(r"""(?<!")(['"])([\w:$ ]+)\1(?!")""")


def localized(project: Project, tree: Tree, code: str, at: Located, edits: list[Edit]) -> str:
    """With the file's quotes, and its names for the libraries. Imports are added to `edits`."""
    code = _in_own_quotes(tree, code)
    return _LIBRARY_NAME.sub(lambda name: _name_for(project, tree, name[0], at, edits), code)


def _in_own_quotes(tree: Tree, code: str) -> str:
    return _STRING.sub(lambda found: quoted(tree, found[2]), code)


def _name_for(project: Project, tree: Tree, name: str, at: Located, edits: list[Edit]) -> str:
    found = spelled(project, tree, name, at)
    if found is None:
        raise Unfixable(f"A variable hides `{name.partition('.')[0]}` here.")
    edits += found[1]
    return found[0]


def is_helper(name: str) -> bool:
    return name.isidentifier()


def helper_takes(name: str, keywords: list[str]) -> bool:
    parameters = _helpers()[name][0].args
    return bool(parameters.kwarg) or {*keywords} <= {each.arg for each in find(ast.arg, parameters)}


def can_be_scripted(name: str) -> bool:
    """TorchScript takes a parameter with no annotation for a tensor."""
    parameters = _helpers()[name][0].args
    optional = parameters.args[len(parameters.args) - len(parameters.defaults) :]
    return parameters.vararg is None and all(each.annotation for each in optional)


def define_helper(project: Project, tree: Tree, name: str, first_use: ast.expr) -> list[Edit]:
    """Above the top-level statement that first needs it, unless the file has it."""
    if tree.bindings(name, tree.root):
        return []
    statement = next(a for a in tree.ancestors(first_use) if tree.parent(a) is tree.root)
    assert isinstance(statement, ast.stmt)
    edits: list[Edit] = []

    def name_for(module: re.Match[str]) -> str:
        # One that is imported under a `try` is there by the time that the function is called.
        head = ast.Name(module[0])
        if module[0] != "collections" and library_name(project, tree, head) == module[0]:
            return module[0]
        return _name_for(project, tree, module[0], statement, edits)

    text = _MODULE.sub(name_for, _in_own_quotes(tree, _helpers()[name][1]))
    if step := _indentation(tree):
        text = re.sub(r"(?m)^(?:    )+", lambda found: step * (len(found[0]) // 4), text)
    start = tree.above_comments(statement)
    above = tree.script.text[:start]
    blank = 0 if not above else max(0, 3 - (len(above) - len(above.rstrip("\n"))))
    # An edit of its own, so that several functions at one place share it.
    edits += [tree.insert(start, "\n" * blank)] if blank else []
    return [*edits, tree.insert(start, text + "\n\n\n")]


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
