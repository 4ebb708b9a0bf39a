"""Tests for an empty tensor that count its dimensions. It had none until 0.4."""

import ast
import operator
import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.checks.variables.sites import Module, is_condition
from migrator.core.fixes import Match, Span
from migrator.core.memo import remembered
from migrator.program.age.variables import predates_scalars
from migrator.program.python.repository import Repository
from migrator.program.python.values.operations import operation_at
from migrator.program.python.values.uses import uses_of
from migrator.program.python.values.value import Form
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name

_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.NotEq: operator.ne,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_NO_SHAPE = re.compile(r"\(\)|(\w+\.)?Size\((\[\]|\(\))?\)")
_ASKS_RANK = re.compile(r"\.(n?dim(ension)?\(\)|(size\(\)|shape)(\)|:| [aoe!]| ==))")
_OWN_METHOD = re.compile(r"def (size|dim)\(self\)")
_ABOUT_TYPE = ("is_cuda", "new", "type", "size", "dim")


class _Test(NamedTuple):
    node: ast.expr
    tensor: ast.expr
    answers: tuple[bool, ...]
    """For a tensor of no, one, two... dimensions."""
    is_stored: bool = False
    """A variable holds the shape or the count, and may have other uses."""


def mend(file: ScriptFile) -> Iterator[Match]:
    text = file.script.text
    may_count_indices = "nonzero(" in text and _ASKS_RANK.search(text)
    is_concerned = may_count_indices or predates_scalars(file.project, file.script) is not False
    module = Module.of(file) if is_concerned else None
    if module is None:
        return
    for test in _tests(module.tree):
        if match := _judged(module, test):
            if module.may_run(test.node):
                yield match
    for node in module.tree.mentions("nonzero"):
        call = module.tree.call_of(node)
        if call and _is_caught(module, call) and module.is_old and module.may_run(call):
            message = "An empty result of `nonzero` used to raise in this `try`, and no longer does"
            yield module.doubted(call, message, "Test its `numel()` before the `try`.")


def _tests(tree: Tree) -> Iterator[_Test]:
    for word in ("size", "shape", "dim", "ndimension"):
        for member in tree.mentions(word):
            node = member if word == "shape" else tree.call_of(member)
            if not node or not isinstance(member, ast.Attribute):
                continue
            if isinstance(node, ast.Call) and (node.args or node.keywords):
                continue
            is_shape = word in ("size", "shape")
            match tree.parent(node):
                case ast.Call(ast.Name("len"), [_]) as length if is_shape:
                    node, is_shape = length, False
            yield from _test_of(tree, node, member.value, is_shape=is_shape)


def _test_of(tree: Tree, node: ast.expr, tensor: ast.expr, *, is_shape: bool) -> Iterator[_Test]:
    ranks = range(5)
    match tree.parent(node):
        case ast.Compare(left, [sign], [right]) as whole if type(sign) in _COMPARISONS:
            text = tree.text(right if left is node else left)
            if _NO_SHAPE.fullmatch(text) if is_shape else text.isdigit():
                bound = 0 if is_shape else int(text)
                pairs = ((rank, bound) if left is node else (bound, rank) for rank in ranks)
                yield _Test(whole, tensor, tuple(_COMPARISONS[type(sign)](*p) for p in pairs))
        case ast.Assign([ast.Name() as target]):
            for use in uses_of(tree, target):
                if not isinstance(tree.parent(use), ast.Assign):
                    tests = _test_of(tree, use, tensor, is_shape=is_shape)
                    yield from (test._replace(is_stored=True) for test in tests)
        case _ if is_condition(tree, node):
            yield _Test(node, tensor, tuple(map(bool, ranks)))


def _judged(module: Module, test: _Test) -> Match | None:
    tree, (node, tensor, answers, _) = module.tree, test
    message = f"`{tree.text(node)}` no longer tells whether the tensor is empty"
    # `nonzero` gave no dimension for nothing in 0.3 and one in 0.4. Now it always gives two.
    if len(set(answers[:3])) > 1 and all(_is_nonzero(module, o) for o in module.origins(tensor)):
        is_sanity_check = isinstance(tree.parent(node), ast.Assert) and answers[2]
        return None if is_sanity_check else _by_count(module, test, message)
    if set(answers[1:]) != {not answers[0]} or module.is_old is False:
        return None
    is_tensor = module.value(tensor).is_tensor
    if is_tensor is False or (is_tensor is None and not _may_be_tensor(module, test)):
        return None
    has_namesake = not is_tensor and _has_namesake(
        Repository.around(module.file.project, tree.script)
    )
    if not has_namesake and (module.is_old or _ignores_value(tree, test)):
        return _by_count(module, test, message)
    advice = (
        "If it asks for an empty tensor, as in PyTorch 0.3, and not for a scalar, use `numel()`."
    )
    return module.doubted(node, message, advice)


def _by_count(module: Module, test: _Test, message: str) -> Match:
    tree, (node, tensor, answers, is_stored) = module.tree, test
    if is_stored:
        return module.doubted(node, message, f"Test `{tree.text(tensor)}.numel()`.")
    whole, inner = tree.span(node), tree.outer_span(tensor)
    comparison = " == 0" if not answers[2] else " > 0" if isinstance(node, ast.Compare) else ""
    edits = [tree.replace(Span(inner.end, whole.end), f".numel(){comparison}")]
    if whole.start < inner.start:
        edits.append(tree.replace(Span(whole.start, inner.start), ""))
    return module.fixed(node, message, edits)


def _is_nonzero(module: Module, node: ast.expr) -> bool:
    """NumPy's gives a tuple, which has no dimensions to ask for."""
    found = operation_at(module.tree, node)
    is_torchs = found and found.library is not Form.ARRAY and not found.given("as_tuple")
    return bool(found and is_torchs and found.word == "nonzero")


def _may_be_tensor(module: Module, test: _Test) -> bool:
    """An array has a `shape` too, and a queue a `size`."""
    word = module.tree.member_of(test.tensor)
    return word != "shape" and (word != "size" or "torch" in module.tree.script.words)


@remembered
def _has_namesake(repository: Repository) -> bool:
    return any(_OWN_METHOD.search(script.text) for script in repository.scripts)


def _ignores_value(tree: Tree, test: _Test) -> bool:
    """Whether a bare `size()` has a branch for no dimensions that a scalar would be lost in."""
    node, is_negated = test.node, False
    if not isinstance(node, ast.Call) or last_name(node.func) != "size":
        return False
    if isinstance(parent := tree.parent(node), ast.UnaryOp):
        node, is_negated = parent, True
    branch: list[ast.stmt] | list[ast.expr] = []
    match tree.parent(node):
        case ast.IfExp(_, first, second):
            branch = [first if is_negated else second]
        case ast.If(_, first, second) as statement:
            branch = first if is_negated else second
            if not branch and isinstance(first[-1], ast.Return):
                block = tree.block(statement)
                branch = block[block.index(statement) + 1 :]
    reads = (e for e in find(ast.expr, *branch) if tree.text(e) == tree.text(test.tensor))
    return bool(branch) and all(tree.member_of(read) in _ABOUT_TYPE for read in reads)


def _is_caught(module: Module, call: ast.Call) -> bool:
    """Indexing an empty tensor, or with one, raised."""
    tree = module.tree
    for use in module.uses(call) if _is_nonzero(module, call) else ():
        around = [use, *tree.ancestors(use)]
        is_indexed = any(isinstance(node, ast.Subscript) for node in around)
        for attempt in (node for node in around if is_indexed and isinstance(node, ast.Try)):
            goes_on = any(not find(ast.Raise, handler) for handler in attempt.handlers)
            if goes_on and any(statement in around for statement in attempt.body):
                return True
    return False
