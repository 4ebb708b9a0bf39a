"""What a comparison means to ask of a version, whatever way it takes the version apart.

The way is found by trial: a side that gives 3.4 for release 3.4.5 stands for major and minor.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from migrator.catalogue.index import Library
from migrator.program.python.lasting import lasting
from migrator.program.python.references import references
from migrator.program.python.repository import Repository
from migrator.program.python.versions.evaluation import Evaluator
from migrator.program.python.versions.installed import Installed, Version
from migrator.program.python.versions.values import Frame, UnknownError
from migrator.syntax.python.tree import Tree, argument, find

Numbers = tuple[int, ...]
Given = tuple[tuple[ast.AST, object], ...]
_TRIALS = ((3, 4, 5), (3, 45, 6))
_MIRRORED: dict[type, type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Eq: ast.Eq,
    ast.NotEq: ast.NotEq,
}


class Part(Enum):
    MAJOR = auto()
    MINOR = auto()
    RELEASE = auto()
    """Major and minor."""
    WHOLE = auto()
    PARSED = auto()
    """The whole, as something that compares rightly."""


class Bound(NamedTuple):
    node: ast.expr
    numbers: Numbers


class Clause(NamedTuple):
    """With the version on the left."""

    operator: type[ast.cmpop]
    bounds: tuple[Bound, ...]
    """Several only for `in` and `not in`."""


class Question(NamedTuple):
    node: ast.expr
    side: ast.expr
    """What holds the version, or a part of it."""
    library: Library
    part: Part
    clauses: tuple[Clause, ...]
    is_prefix: bool = False
    """It looks for texts in the version, as `startswith` does."""
    given: Given = ()
    """The arguments of one call of the helper that it stands in, if it needs them."""


@lasting
def questions(repository: Repository, tree: Tree) -> Iterator[Question]:
    for node in find(ast.expr, tree.root):
        if isinstance(node, ast.Compare | ast.Call) and not tree.is_in_f_string(node):
            try:
                yield from filter(None, [_Reader(repository, tree).read(node)])
            except UnknownError:
                for given in _arguments(repository, tree, node):
                    with suppress(UnknownError):
                        yield from filter(None, [_Reader(repository, tree, given).read(node)])


def _arguments(repository: Repository, tree: Tree, node: ast.expr) -> Iterator[Given]:
    """The literals that each call gives to the function around the node."""
    helper = tree.scope(node)
    if not isinstance(helper, ast.FunctionDef):
        return
    for call in filter(None, (use.call for use in references(repository, helper).certain)):
        given = ((p, argument(call, p.arg, n)) for n, p in enumerate(helper.args.args))
        yield tuple((p, value.value) for p, value in given if isinstance(value, ast.Constant))


class _Reader:
    def __init__(self, repository: Repository, tree: Tree, given: Given = ()) -> None:
        self._repository, self._tree, self._given = repository, tree, given
        self._installed = Installed.on_target()._replace(label="")

    def read(self, node: ast.expr) -> Question | None:
        match node:
            case ast.Call(ast.Attribute(side, "startswith"), [prefixes]):
                return self._prefix(node, side, prefixes)
            case ast.Call(
                ast.Name("any"), [ast.GeneratorExp(test, [loop]) | ast.ListComp(test, [loop])]
            ):
                match test:
                    case ast.Call(ast.Attribute(side, "startswith"), [ast.Name()]) | ast.Compare(
                        ast.Name(), [ast.In()], [side]
                    ) if not loop.ifs:
                        return self._prefix(node, side, loop.iter)
            case ast.Compare(ast.Constant(str()) as text, [ast.In() | ast.NotIn() as op], [side]):
                return self._prefix(node, side, text, type(op))
            case ast.Compare(side, [ast.In() | ast.NotIn() as op], [listed]):
                return self._question(node, side, [(type(op), listed)])
            case ast.Compare(left, [op], [right]) if type(op) in _MIRRORED:
                return self._question(node, left, [(type(op), right)]) or self._question(
                    node, right, [(_MIRRORED[type(op)], left)]
                )
            case ast.Compare(low, [first, second], [side, high]) if {
                type(first),
                type(second),
            } <= set(_MIRRORED):
                limits = [(_MIRRORED[type(first)], low), (type(second), high)]
                return self._question(node, side, limits)
        return None

    def _prefix(
        self, node: ast.expr, side: ast.expr, texts: ast.expr, operator: type[ast.cmpop] = ast.In
    ) -> Question | None:
        found = self._question(node, side, [(operator, texts)])
        is_text = found and found.part not in (Part.MAJOR, Part.MINOR)
        return found._replace(is_prefix=True) if found and is_text else None

    def _question(
        self, node: ast.expr, side: ast.expr, limits: list[tuple[type[ast.cmpop], ast.expr]]
    ) -> Question | None:
        evaluator = Evaluator(self._repository, self._installed)
        evaluator.truth(Frame(self._tree), side)
        if len(evaluator.libraries) != 1:
            return None
        [library] = evaluator.libraries
        part = next(filter(None, (self._part(side, library, trial) for trial in _TRIALS)), None)
        if part is None:
            return None
        clauses = (Clause(op, tuple(self._bounds(op, limit, part))) for op, limit in limits)
        return Question(node, side, library, part, tuple(clauses), given=self._given)

    def _part(self, side: ast.expr, library: Library, trial: Numbers) -> Part | None:
        installed = self._installed.with_release(library, trial)
        try:
            value = Evaluator(self._repository, installed).value(Frame(self._tree), side)
            if isinstance(value, float) and value.is_integer():
                value = int(value)
            numbers = _numbers(value)
        except UnknownError:
            return None
        if isinstance(value, Version):
            return Part.PARSED
        parts = {trial[:1]: Part.MAJOR, trial[1:2]: Part.MINOR, trial[:2]: Part.RELEASE}
        is_text = isinstance(value[0] if isinstance(value, list | tuple) else value, str)
        return {**parts, trial: Part.WHOLE if is_text else Part.PARSED}.get(numbers)

    def _bounds(self, operator: type[ast.cmpop], limit: ast.expr, part: Part) -> Iterator[Bound]:
        is_list = operator in (ast.In, ast.NotIn)
        for node in getattr(limit, "elts", [limit]) if is_list else [limit]:
            evaluator = Evaluator(self._repository, self._installed)
            value = evaluator.value(Frame(self._tree, dict(self._given)), node)
            if evaluator.reads:
                raise UnknownError
            if isinstance(value, float) and part in (Part.MAJOR, Part.MINOR) and value.is_integer():
                value = int(value)
            elif isinstance(value, float) and isinstance(node, ast.Constant):
                # 1.10 is not 1.1.
                value = self._tree.text(node)
            is_many = is_list and node is limit and isinstance(value, list | tuple)
            yield from (Bound(node, _numbers(each)) for each in (value if is_many else [value]))


def _numbers(value: object) -> Numbers:
    text = ".".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if not re.fullmatch(r"\d+(\.\d+){0,2}\.?", text):
        raise UnknownError
    return tuple(map(int, text.rstrip(".").split(".")))
