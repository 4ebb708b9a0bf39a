"""The Python that only old releases of PyTorch ran: lost names, legacy Functions and `async=`."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from migrator.catalogue import index
from migrator.catalogue.index import Library, python
from migrator.core.memo import remembered
from migrator.core.paths import is_under
from migrator.core.target import Release
from migrator.program.age.python import newest_clue
from migrator.program.age.verdict import Clue, strongest
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.losses.loss import FFI, Loss
from migrator.program.python.losses.uses import lost_uses, suspects
from migrator.program.python.references import references
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import ASYNC_NAME, Located, Tree, find
from migrator.syntax.scripts import Script

# A name that outlived every change of meaning does not make the code old.
_LAST_CHANGE_OF_MEANING = (2, 6)
_WITHOUT_INSTANCES = (1, 5)
_WITHOUT_PYTHON_3_6 = (1, 11)
_ASYNC = re.compile(r"async *=")


def clue_for_script(project: Project, repository: Repository, script: Script) -> Clue | None:
    """The file's own, or else that of its extension, or of the whole project if it is in none."""
    extension = project.extension(script)
    own = (clue._replace(is_firm=True) for clue in _clues(project, script))
    around = _clue_in(project, repository, extension.root if extension.script else None, False)
    return strongest([*own, around])


def clue_for_extension(project: Project, repository: Repository, root: Path) -> Clue | None:
    """Only the Python that loads an extension speaks for its C++."""
    clue = _clue_in(project, repository, root, True)
    return clue if clue and clue.is_firm else None


@remembered
def _clue_in(
    project: Project, repository: Repository, root: Path | None, is_loaded: bool
) -> Clue | None:
    """A file that is older than the project's newest name was left behind, and dates no other."""
    dated = [
        (release, script.path, script)
        for script in repository.scripts
        if root is None or is_under(script.path, root)
        if (release := _earliest_suspect(script))
        if not is_loaded or repository.is_loaded(script)
    ]
    newest = newest_clue(repository) if dated else None
    best: Clue | None = None
    for release, _, script in sorted(dated):
        if best and best.is_firm and best.release <= release:
            break
        clues = (c for c in _clues(project, script) if not newest or c.release > newest.release)
        best = strongest([best, *clues])
    return best


@remembered
def _clues(project: Project, script: Script) -> Iterator[Clue]:
    """A name in a function or a branch is not firm: nothing shows that it was still in use."""
    tree = Tree.of(script) if _earliest_suspect(script) else None
    if tree is None:
        return
    from migrator.program.python.liveness import depends_on_release, has_fallback, may_run

    for node, release, text, is_firm in _rejected(project, tree):
        is_guarded = has_fallback(tree, node) or depends_on_release(tree, node)
        if not is_guarded and may_run(project, tree, node):
            yield Clue(release, text, script.path, node.lineno, is_firm)


def _rejected(project: Project, tree: Tree) -> Iterator[tuple[Located, Release, str, bool]]:
    for node, loss, is_repeated in lost_uses(project, tree.script):
        if (release := _torch_release(loss)) and not is_repeated:
            is_deferred = any(isinstance(a, ast.FunctionDef | ast.If) for a in tree.ancestors(node))
            yield node, release, loss.message, not is_deferred
    for keyword in find(ast.keyword, tree.root) if _ASYNC.search(tree.script.text) else ():
        if keyword.arg == ASYNC_NAME:
            yield keyword, _WITHOUT_PYTHON_3_6, "`async=` needs Python 3.6", True
    for own in find(ast.ClassDef, tree.root) if _may_define_legacy(tree.script) else ():
        if _is_legacy_function(project, tree, own):
            yield own, _WITHOUT_INSTANCES, f"calling an instance of `{own.name}` went in 1.5", True


def _is_legacy_function(project: Project, tree: Tree, own: ast.ClassDef) -> bool:
    """`apply` does not mind a missing @staticmethod, so only the callers tell."""
    bases = (library_name(project, tree, base) for base in own.bases)
    if not any(re.fullmatch(r"torch\.autograd\.(\w+\.)?(Inplace)?Function", b) for b in bases):
        return False
    methods = (item for item in own.body if isinstance(item, ast.FunctionDef))
    if not any(method.name == "forward" and not method.decorator_list for method in methods):
        return False
    repository = Repository.around(project, tree.script)
    return any(
        use.call and use.tree.member_of(use.call) != "apply" and _is_called(use.tree, use.call)
        for use in references(repository, own).certain
    )


def _is_called(tree: Tree, instance: ast.Call) -> bool:
    """At once, or under the name that it is given."""
    match tree.parent(instance):
        case ast.Assign([ast.Name(word) | ast.Attribute(attr=word)]):
            return any(map(tree.call_of, tree.mentions(word)))
    return tree.call_of(instance) is not None


@remembered
def _earliest_suspect(script: Script) -> Release | None:
    text = script.text
    found = [_WITHOUT_PYTHON_3_6] if _ASYNC.search(text) else []
    if "torch" in text:
        found += filter(None, map(_torch_release, suspects(script)))
        found += [_WITHOUT_INSTANCES] if _may_define_legacy(script) else []
    return min(found, default=None)


def _may_define_legacy(script: Script) -> bool:
    return "Function)" in script.text and "def forward(self" in script.text


def _torch_release(loss: Loss) -> Release | None:
    """Each torchvision needs its own PyTorch. NumPy says nothing about that."""
    if loss.name.startswith(FFI):
        return (
            None  # It counts where it builds the extension, and is often left beside a new build.
        )
    release = loss.release if loss.library is Library.TORCH else None
    if loss.library is Library.TORCHVISION:
        known = index.releases(Library.TORCH)
        release = next((r for r in known if python.torchvision_for(r) >= loss.release), None)
    return release if release and release <= _LAST_CHANGE_OF_MEANING else None
