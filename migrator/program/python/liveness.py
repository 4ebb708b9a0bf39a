"""Whether the target runs a piece of Python, and whether a `try` makes up for its failure."""

import ast
import re
from collections.abc import Collection

from migrator.core.memo import remembered
from migrator.core.regex import first_match
from migrator.program.project import Project
from migrator.program.python.lasting import lasting
from migrator.program.python.references import references
from migrator.program.python.repository import Repository
from migrator.program.python.versions.evaluation import Evaluator
from migrator.program.python.versions.fallbacks import (
    absence_of,
    first_error,
    handler_for,
    suppresses,
)
from migrator.program.python.versions.flow import Condition, conditions, gives_up
from migrator.program.python.versions.installed import Installed
from migrator.program.python.versions.values import Frame
from migrator.syntax.python.tree import Tree, bound_name, catches_absence, find, last_name
from migrator.syntax.scripts import Script

_MAY_BUILD = re.compile(r"\bsetup\(|cpp_extension|\bffi\b")
_LOOKS_LIKE_VERSION_TEST = re.compile(
    r"(?i)(torch|vision|tv|numpy|np|cuda)[\w.]*(version|_ver\b|major|minor)|parrots"
)
_ASKS_PYTHON = r"\bsys\.(hex)?version|version_info|python_version|(?i:\b(is_)?py_?[23])"


def may_run(project: Project, tree: Tree, node: ast.AST) -> bool | None:
    """False if the target never does. A test counts as written, even if it misreads the version.

    None behind a version test that cannot be evaluated, or in the fallback of an unknown import.
    """
    if _may_build(tree.script):
        from migrator.program.builds.model import build_of

        build = build_of(project.files, tree.script)
        if build and build.is_stranded:
            return True
        if build and (build.binaries or build.setups) and build.runs(node) is False:
            return False
    return _may_run(Repository.around(project, tree.script), tree, node, frozenset())


def depends_on_release(tree: Tree, node: ast.AST) -> bool:
    """Whether it is behind a test of what is installed, whichever way the target takes."""
    parts = (node, *(a for a in tree.ancestors(node) if isinstance(a, ast.FunctionDef)))
    return any(_asks_what_is_installed(c.node) for part in parts for c in conditions(tree, part))


def depends_on_python(project: Project, tree: Tree, node: ast.AST, module: str) -> bool:
    """Whether it is behind an open test of the interpreter, or of what a standard module has."""
    repository = Repository.around(project, tree.script)
    parts = (node, *(a for a in tree.ancestors(node) if isinstance(a, ast.FunctionDef)))
    return any(
        isinstance(each.node, ast.expr)
        and re.search(
            rf"{_ASKS_PYTHON}|\b(hasattr|getattr|dir)\({module}\b", ast.unparse(each.node)
        )
        and _holds(repository, tree, each) is None
        for part in parts
        for each in conditions(tree, part)
    )


def has_fallback(tree: Tree, node: ast.AST, error: type[Exception] | None = None) -> bool:
    """Whether a handler that works takes over if the node raises: by default, for a lost name."""
    installed, child = Installed.on_target(), node
    for parent in tree.ancestors(node):
        if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            break
        if isinstance(parent, ast.Try | ast.With) and child in parent.body:
            raised = error or absence_of(tree, node, installed)
            instead = _instead(tree, parent, raised) if raised else None
            if instead is not None and _works(tree, instead, installed):
                if not _goes_without(tree, node, parent, instead):
                    return True
        child = parent
    return False


@remembered
def _may_build(script: Script) -> bool:
    return bool(first_match(_MAY_BUILD, script.text))


def blocks(
    project: Project, tree: Tree, node: ast.AST, error: type[Exception] | None = None
) -> bool:
    """Whether the target gets there, and nothing makes up for the failure."""
    return bool(may_run(project, tree, node)) and not has_fallback(tree, node, error)


def is_probed(tree: Tree, node: ast.expr, errors: Collection[str]) -> bool:
    """Whether a `try` catches one of these errors for the node's sake.

    In `x.astype(np.float)`, an `AttributeError` is more likely about `x`.
    """
    for above in tree.ancestors(node):
        caught = [handler.type for handler in getattr(above, "handlers", ()) if handler.type]
        if isinstance(above, ast.Try) and {*map(last_name, find(ast.expr, *caught))} & {*errors}:
            members = find(ast.Attribute, *above.body)
            own = (m for m in members if m is not node and isinstance(m.ctx, ast.Load))
            if all(map(tree.full_name, own)):
                return True
    return False


def _instead(
    tree: Tree, guard: ast.Try | ast.With, error: type[Exception]
) -> list[ast.stmt] | None:
    if isinstance(guard, ast.With):
        return [] if suppresses(tree, guard, error) else None
    handler = handler_for(guard, error)
    return handler.body if handler else None


def _works(tree: Tree, instead: list[ast.stmt], installed: Installed) -> bool:
    return not any(map(gives_up, instead[-1:])) and first_error(tree, instead, installed) is None


def _goes_without(
    tree: Tree, node: ast.AST, guard: ast.Try | ast.With, instead: list[ast.stmt]
) -> bool:
    """Whether the handler of an import only lets the program go on, and supplies nothing."""
    statement = tree.parent(node) if isinstance(node, ast.alias) else node
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return False
    inside = {*find(ast.AST, guard)}
    readers = [
        (alias, use)
        for alias in ([node] if isinstance(node, ast.alias) else statement.names)
        for use in tree.mentions(bound_name(alias))
        if isinstance(use, ast.Name) and use not in inside and not depends_on_release(tree, use)
    ]
    if all(isinstance(each, ast.Pass | ast.Expr) for each in instead):
        # Nothing notes the failure, so the next reader raises `NameError`.
        return any(tree.bindings(use.id, use) == [alias] for alias, use in readers)
    # `HAS_TORCH = False` beside `import torch` is for a machine that lacks the whole library.
    library = (getattr(statement, "module", None) or "").partition(".")[0]
    imported = {alias.name for s in guard.body if isinstance(s, ast.Import) for alias in s.names}
    is_noted = any(
        isinstance(each, ast.Assign)
        and re.search(rf"(?i){library}.* = (None|False)$", tree.text(each))
        for each in instead
    )
    return bool(readers) and library in imported and is_noted


def _may_run(
    repository: Repository, tree: Tree, node: ast.AST, asking: frozenset[ast.AST]
) -> bool | None:
    answer: bool | None = True
    owners = [
        above for above in tree.ancestors(node) if isinstance(above, ast.FunctionDef | ast.Lambda)
    ]
    for condition in (c for part in (node, *owners) for c in conditions(tree, part)):
        holds = _holds(repository, tree, condition)
        if holds is False:
            return False
        if holds is None and _asks_what_is_installed(condition.node):
            answer = None
    definitions = (a for a in tree.ancestors(node) if isinstance(a, ast.FunctionDef | ast.ClassDef))
    is_unused = any(
        _is_only_for_others(repository, tree, definition, asking)
        for definition in definitions
        if owners and definition not in asking
    )
    return False if is_unused else answer


def _asks_what_is_installed(test: ast.AST) -> bool:
    if isinstance(test, ast.ExceptHandler):
        return catches_absence(test)
    return isinstance(test, ast.expr) and bool(_LOOKS_LIKE_VERSION_TEST.search(ast.unparse(test)))


@lasting
def _holds(repository: Repository, tree: Tree, condition: Condition) -> bool | None:
    installed = Installed.on_target()
    first = Evaluator(repository, installed)
    answer = first.holds(Frame(tree), condition)
    others = installed.variants() if answer is not None and first.reads else []
    is_firm = all(Evaluator(repository, o).holds(Frame(tree), condition) == answer for o in others)
    return answer if is_firm else None


def _is_only_for_others(
    repository: Repository,
    tree: Tree,
    definition: ast.FunctionDef | ast.ClassDef,
    asking: frozenset[ast.AST],
) -> bool:
    """Whether it is used, but only in code that the target never runs."""
    if definition.decorator_list or isinstance(tree.scope(definition), ast.ClassDef):
        return False
    asking |= {definition}

    def is_dead(home: Tree, use: ast.AST) -> bool:
        is_inside = not asking.isdisjoint(home.ancestors(use))
        return is_inside or _may_run(repository, home, use, asking) is False

    # Its own file is asked first, since that nearly always settles it.
    near = [use for use in tree.mentions(definition.name) if asking.isdisjoint(tree.ancestors(use))]
    if not near or len(asking) > 4 or not all(is_dead(tree, use) for use in near):
        return False
    found = references(repository, definition)
    uses = (*found.certain, *found.doubtful)
    return not found.unreadable and all(is_dead(use.tree, use.node) for use in uses)
