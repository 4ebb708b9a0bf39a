"""The version tests that give another answer on the target than their author meant."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from migrator.catalogue.index import Library
from migrator.program.python.lasting import lasting
from migrator.program.python.repository import Repository
from migrator.program.python.versions.evaluation import Evaluator
from migrator.program.python.versions.flow import conditions
from migrator.program.python.versions.installed import Installed
from migrator.program.python.versions.operations import OPERATORS
from migrator.program.python.versions.questions import (
    Bound,
    Clause,
    Numbers,
    Part,
    Question,
    questions,
)
from migrator.program.python.versions.values import Frame
from migrator.syntax.python.tree import Tree

_LONG_MAJOR = {Library.TORCH: 1, Library.TORCHVISION: 0, Library.NUMPY: 1}
"""The major version that a test of the minor alone takes for granted."""
_AT_LEAST: dict[type, int] = {ast.Eq: 0, ast.GtE: 0, ast.Gt: 1}
_BELOW: dict[type, int] = {ast.NotEq: 0, ast.Lt: 0, ast.Eq: 1, ast.LtE: 1}
"""What to add to the bound of the major's test to get the major that the minor belongs to."""
_PAST_PREFIX: dict[type, type[ast.cmpop]] = {ast.Gt: ast.GtE, ast.LtE: ast.Lt}


class Meaning(NamedTuple):
    question: Question
    clauses: tuple[Clause, ...]
    """With bounds that start at the major."""
    major: Question | None = None
    """The test beside it that is part of what is meant, as in `major == 1 and minor >= 8`."""

    def answer(self, installed: Installed) -> bool:
        version = installed.numbers(self.question.library)
        return all(_holds(clause, version) for clause in self.clauses)


@lasting
def meanings(repository: Repository, tree: Tree) -> Iterator[Meaning]:
    asked = questions(repository, tree)
    partners = {q: _partner(tree, q, asked, Installed.on_target()) for q in asked}
    for question, major in partners.items():
        clauses = _as_meant(tree, question, asked, major)
        if clauses and question not in partners.values():
            yield Meaning(question, clauses, major)


def as_meant(repository: Repository, tree: Tree, installed: Installed) -> Evaluator:
    """An evaluator for which each of the file's tests gives the answer that was meant."""
    found = (each for each in meanings(repository, tree) if not each.question.given)
    answers = {q.node: m.answer(installed) for m in found for q in (m.question, m.major) if q}
    return Evaluator(repository, installed, dict[ast.AST, object](answers.items()))


def misreadings(repository: Repository, tree: Tree) -> Iterator[Meaning]:
    """Not a test that makes no difference to the `and` or `or` around it."""
    installed = Installed.on_target()
    for meaning in meanings(repository, tree):
        frame = Frame(tree, dict(meaning.question.given))
        tests = list(enclosing_tests(tree, meaning.question.node))
        written = [Evaluator(repository, installed).truth(frame, test) for test in tests]
        meant = [as_meant(repository, tree, installed).truth(frame, test) for test in tests]
        meant[0] = meaning.answer(installed)
        pairs = list(zip(written, meant, strict=True))[bool(meaning.major) :]
        if written[0] is not None and not any(old is new is not None for old, new in pairs):
            yield meaning


def enclosing_tests(tree: Tree, node: ast.expr) -> Iterator[ast.expr]:
    """Itself, and each `and`, `or` and `not` around it."""
    yield node
    for above in tree.ancestors(node):
        if not isinstance(above, ast.BoolOp | ast.UnaryOp):
            return
        yield above


def _as_meant(
    tree: Tree, question: Question, asked: list[Question], partner: Question | None = None
) -> tuple[Clause, ...]:
    """Empty if that cannot be told, or the test is sure to be right."""
    if question.is_prefix:
        return () if question.library is Library.CUDA else question.clauses
    if question.part is Part.PARSED:
        return ()
    if question.part is not Part.MINOR:
        return tuple(_widened(question, clause) for clause in question.clauses)
    major = _major_of(tree, question, asked, partner)
    if major is None or any(len(b.numbers) > 1 for c in question.clauses for b in c.bounds):
        return ()
    return tuple(
        Clause(operator, tuple(Bound(node, (major, *minor)) for node, minor in bounds))
        for operator, bounds in question.clauses
    )


def _widened(question: Question, clause: Clause) -> Clause:
    operator, bounds = clause
    if question.part is Part.MAJOR:
        return clause
    if question.part is Part.RELEASE or operator in (ast.In, ast.NotIn, ast.Eq, ast.NotEq):
        size = 2 if question.part is Part.RELEASE else 3
        return Clause(operator, tuple(Bound(n, (*numbers, 0, 0)[:size]) for n, numbers in bounds))
    [(node, numbers)] = bounds
    if len(numbers) < 3:
        # As a text, "0.5.0" comes after "0.5".
        operator = _PAST_PREFIX.get(operator, operator)
    elif numbers[2] == 0 and operator in (ast.Lt, ast.GtE):
        numbers = numbers[:2]
    return Clause(operator, (Bound(node, (*numbers, 0)[: max(2, len(numbers))]),))


def _holds(clause: Clause, version: Numbers) -> bool:
    if clause.operator in (ast.In, ast.NotIn):
        is_listed = any(version[: len(numbers)] == numbers for _, numbers in clause.bounds)
        return is_listed == (clause.operator is ast.In)
    [(_, numbers)] = clause.bounds
    return bool(OPERATORS[clause.operator](version[: len(numbers)], numbers))


def _majors(question: Question, asked: list[Question]) -> list[Question]:
    return [q for q in asked if q.part is Part.MAJOR and q.library is question.library]


def _partner(
    tree: Tree, question: Question, asked: list[Question], installed: Installed
) -> Question | None:
    both = tree.parent(question.node)
    if question.part is not Part.MINOR or not isinstance(both, ast.BoolOp):
        return None
    is_and = isinstance(both.op, ast.And)
    if question.clauses[1:] or question.clauses[0].operator not in (
        (ast.Gt, ast.GtE) if is_and else (ast.Lt, ast.LtE)
    ):
        return None
    majors, own = _majors(question, asked), installed.release(question.library)[0]
    for major in (q for q in majors if q.node in both.values and not q.clauses[1:]):
        operator = major.clauses[0].operator
        # Whoever asks for the target's major elsewhere has provided for it there.
        is_exact = operator in (ast.Eq, ast.NotEq)
        is_provided = is_exact and any(_first_bound(other) >= own for other in majors)
        if operator in (_AT_LEAST if is_and else _BELOW) and not is_provided:
            return major
    return None


def _major_of(
    tree: Tree, question: Question, asked: list[Question], partner: Question | None
) -> int | None:
    if partner:
        is_and = isinstance(getattr(tree.parent(partner.node), "op", None), ast.And)
        steps = _AT_LEAST if is_and else _BELOW
        return _first_bound(partner) + steps[partner.clauses[0].operator]
    around = {c.node for c in conditions(tree, question.node)}
    around |= set(enclosing_tests(tree, question.node))
    usual = _LONG_MAJOR.get(question.library)
    for major in _majors(question, asked):
        if not around.isdisjoint([major.node, *tree.ancestors(major.node)]):
            is_granted = major.clauses[0].operator is ast.GtE and _first_bound(major) == usual
            return usual if is_granted else None
    return usual


def _first_bound(question: Question) -> int:
    return next((bound.numbers[0] for bound in question.clauses[0].bounds), 0)
