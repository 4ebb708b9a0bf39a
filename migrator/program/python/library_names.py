"""The full name in PyTorch, torchvision or NumPy that an expression stands for."""

import ast
import builtins
from collections.abc import Iterator

from migrator.catalogue.index import python
from migrator.core.memo import remembered, remembered_in_cycles
from migrator.program.project import Project
from migrator.program.python.references import split_import
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, last_name, literal

USUAL_NAMES = {
    "torch": "torch",
    "torchvision": "torchvision",
    "numpy": "numpy",
    "np": "numpy",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
}
"""The words under which a project's own module is likely to pass a library on."""
_WITHOUT_METHODS = ("object", "ABC", "Generic")


def library_name(project: Project, tree: Tree, node: ast.AST) -> str:
    """`torch.nn.functional.relu` for `F.relu`. Empty unless every binding agrees.

    It follows imports, star imports, `x = torch.y` and the project's own modules. `super()` stands
    for the class's only base.
    """
    match node:
        case ast.Name(word):
            return _variable(project, tree, word, node)
        case ast.Attribute(owner, word):
            if name := library_name(project, tree, owner):
                return f"{name}.{word}"
            # Any member of any import could be a re-export, which is not worth parsing for.
            is_usual = word in USUAL_NAMES
            return _exported(project, tree, tree.full_name(node)) if is_usual else ""
        case ast.Call(ast.Name("getattr"), [owner, member]) if literal(member):
            name = library_name(project, tree, owner)
            return name and f"{name}.{literal(member)}"
        case ast.Call(ast.Name("super"), arguments) if own := tree.class_around(node):
            bases = [base.value if isinstance(base, ast.Subscript) else base for base in own.bases]
            bases = [base for base in bases if last_name(base) not in _WITHOUT_METHODS]
            if len(bases) == 1 and (not arguments or last_name(arguments[0]) == own.name):
                return library_name(project, tree, bases[0])
        case ast.alias(name):
            is_whole = isinstance(tree.parent(node), ast.Import)
            return _imported(project, tree, name if is_whole else tree.imported(node))
    return ""


def _variable(project: Project, tree: Tree, word: str, at: ast.AST) -> str:
    bindings = tree.bindings(word, at)
    if not bindings:
        return "" if hasattr(builtins, word) else _from_stars(project, tree, word)
    name = None
    for binding in bindings:
        found = _bound(project, tree, binding)
        if found == "" or (found and name and found != name):
            return ""
        name = found or name
    return name or ""


def _bound(project: Project, tree: Tree, binding: ast.AST) -> str | None:
    """None for the placeholder in `except ImportError: np = None`."""
    match binding, tree.parent(binding):
        case ast.alias() as alias, _:
            return _imported(project, tree, tree.imported(alias))
        case _, ast.Assign(value=ast.Constant(None)):
            return None
        case _, ast.Assign(value=ast.Name() | ast.Attribute() as value):
            return _assigned(project, tree, value)
    return ""


@remembered_in_cycles("")
def _assigned(project: Project, tree: Tree, value: ast.expr) -> str:
    return library_name(project, tree, value)


def _imported(project: Project, tree: Tree, dotted: str) -> str:
    if library := python.library_of(dotted):
        return "" if _has_own(Repository.around(project, tree.script), library) else dotted
    return _exported(project, tree, dotted)


@remembered
def _has_own(repository: Repository, package: str) -> bool:
    """Whether it holds the library itself, and not only a subpackage of that name."""
    folders = {s.path.parent for s in repository.scripts if s.path.stem == "__init__"}
    return any(folder.name == package and folder.parent not in folders for folder in folders)


@remembered_in_cycles("")
def _exported(project: Project, tree: Tree, dotted: str) -> str:
    module, word = split_import(dotted)
    return next(_exports(project, tree, module, word), "") if module else ""


def _exports(project: Project, tree: Tree, module: str, word: str) -> Iterator[str]:
    """From the project's own module. One that only defines the word is not parsed."""
    for script in Repository.around(project, tree.script).modules(tree.script, module)[:1]:
        text = script.text
        may_pass_on = (word in text or "import *" in text) and not any(
            f"\n{keyword} {word}{end}" in text for keyword in ("def", "class") for end in "(:"
        )
        if may_pass_on and (home := Tree.of(script)):
            yield _variable(project, home, word, home.root)


@remembered_in_cycles("")
def _from_stars(project: Project, tree: Tree, word: str) -> str:
    stars = (star for star in tree.bindings("*", tree.root) if isinstance(star, ast.alias))
    modules = [split_import(tree.imported(star))[0] for star in stars]
    found = []
    for module in () if word.startswith("_") else modules:
        if python.library_of(module):
            name = _imported(project, tree, f"{module}.{word}")
            found += [name] if python.ever_had(name) else []
        elif name := _exported(project, tree, f"{module}{'.' * (module[-1] != '.')}{word}"):
            found.append(name)
        elif _may_define(project, tree, module, word):
            return ""
    return found[0] if len(set(found)) == 1 else ""


def _may_define(project: Project, tree: Tree, module: str, word: str) -> bool:
    """Another package is not taken to have an `np` or a `torch` of its own."""
    scripts = Repository.around(project, tree.script).modules(tree.script, module)
    if not scripts or any("import *" in script.text for script in scripts):
        return word not in ("np", "numpy", "torch")
    return any(word in script.words for script in scripts)
