"""The places in a file that name something for which the catalogue has a call template."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.catalogue.index.stored import release_of
from migrator.checks.python.calls.operators import looked_up_in_tuple
from migrator.checks.python.calls.table import CONSTRUCTOR, Entry, entries_for, entries_for_method
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.liveness import has_fallback, is_probed, may_run
from migrator.program.python.losses.own_names import is_patched
from migrator.program.python.repository import Repository
from migrator.program.python.values.model import is_tensor
from migrator.syntax.python.tree import Tree, argument, find

_ONLY_TENSORS = re.compile(r"gesv|gels|potr[fsi]|trtrs|btri\w+|symeig")
_NAMESAKES = re.compile(r"gpytorch|linear_operator|sympy|LazyTensor|LinearOperator")
_CHANGE_ERRORS = ("AttributeError", "ImportError", "ModuleNotFoundError", "TypeError")
_NEW_WAY = re.compile(r"linalg|fft|\bamp\b")


class Site(NamedTuple):
    node: ast.Name | ast.Attribute
    name: str
    entries: list[Entry]
    receiver: ast.expr | None = None
    is_certain: bool = True
    """False for a method of what may be no tensor, and for code that may be too new."""


def sites(project: Project, tree: Tree) -> Iterator[Site]:
    repository = Repository.around(project, tree.script)
    for node in find(ast.expr, tree.root):
        if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
            continue
        site = None if tree.member_of(node) else _site(project, tree, node)
        if site and is_reached(project, tree, node):
            if not is_patched(project, repository, site.name):
                yield site


def is_reached(project: Project, tree: Tree, node: ast.expr) -> bool:
    """A handler that catches everything, and makes up a result, would hide the failure."""
    handlers = (h for above in tree.ancestors(node) for h in getattr(above, "handlers", ()))
    is_expected = any(_NEW_WAY.search(ast.unparse(handler)) for handler in handlers)
    is_expected = is_expected or is_probed(tree, node, _CHANGE_ERRORS)
    if is_expected and (has_fallback(tree, node) or has_fallback(tree, node, TypeError)):
        return False
    return may_run(project, tree, node) is not False


def _site(project: Project, tree: Tree, node: ast.Name | ast.Attribute) -> Site | None:
    name = library_name(project, tree, node) or looked_up_in_tuple(project, tree, node)
    name = name.removesuffix(CONSTRUCTOR)
    if entries := entries_for(name):
        return _for_its_age(project, tree, Site(node, name, entries))
    if name or not isinstance(node, ast.Attribute) or not (call := tree.call_of(node)):
        return None
    entries = entries_for_method(node.attr)
    if not entries or tree.full_name(node):
        return None
    name, answer = f"torch.Tensor.{node.attr}", is_tensor(project, tree, node.value)
    if answer is not None:
        return Site(node, name, entries, node.value) if answer else None
    if not _reads_as_tensors(tree, node.attr, call):
        return None
    if _defines(Repository.around(project, tree.script), node.attr):
        return None
    is_shared = node.attr in ("cholesky", "solve", "lstsq", "stft", "istft")
    return Site(node, name, entries, node.value, not (is_shared or _NAMESAKES.search(tree.code)))


def _for_its_age(project: Project, tree: Tree, site: Site) -> Site | None:
    """The entries of one name share their `written_before`."""
    first = site.entries[0]
    if not first.rewrite.written_before:
        return site
    if any(getattr(above, "name", "") == first.new.name for above in tree.ancestors(site.node)):
        return None  # The function that the fix added.
    from migrator.program.written_for import written_for

    written = written_for(project, tree.script)
    is_old = written.is_before(release_of(first.rewrite.written_before))
    if is_old is False or written.newest is None or (first.loss and not is_old):
        return None
    return site._replace(is_certain=bool(is_old))


def _reads_as_tensors(tree: Tree, word: str, call: ast.Call) -> bool:
    """Solvers, sparse matrices and modules that are passed around have these names too."""
    if _ONLY_TENSORS.fullmatch(word):
        return True
    if "torch" not in tree.code:
        return False
    if word in ("solve", "lstsq"):
        match tree.parent(call):
            case ast.Assign([ast.Tuple([_, _])]) | ast.Subscript(_, ast.Constant(0)):
                return len(call.args) == 1
        return tree.member_of(call) in ("solution", "LU", "QR")
    if word.endswith("fft") and not call.args:
        return argument(call, "signal_ndim") is not None
    # A function of another library would get the data first.
    return all(isinstance(first, ast.Constant) for first in call.args[:1])


@remembered
def _defines(repository: Repository, member: str) -> bool:
    definition = re.compile(rf"def {member}\(\s*self|\.{member} *=(?!=)")
    return any(member in s.text and definition.search(s.text) for s in repository.scripts)
