"""Version tests that are read rightly, and stop the program or leave the target out."""

import ast
import re
from collections.abc import Iterator
from itertools import groupby

from migrator.catalogue.index import Library, releases
from migrator.catalogue.target import target
from migrator.core.fixes import Match
from migrator.core.target import Release, dotted
from migrator.program.python.lasting import lasting
from migrator.program.python.liveness import has_fallback, may_run
from migrator.program.python.repository import Repository
from migrator.program.python.versions.evaluation import Evaluator
from migrator.program.python.versions.flow import conditions, gives_up
from migrator.program.python.versions.installed import TITLES, Installed
from migrator.program.python.versions.meanings import as_meant, enclosing_tests
from migrator.program.python.versions.questions import questions
from migrator.program.python.versions.values import Frame
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name

_OLDER = {
    Library.TORCH: [(0, 2), (0, 3), (0, 4)],
    Library.CUDA: [(8, 0), (9, 0), (9, 2), (10, 0), (10, 1), (10, 2), *((11, n) for n in range(8))],
}
"""Releases that tests ask for, and that the index does not hold."""
_ONLY_TELLS = re.compile(r"warn\w*|print|info|error|skip\w*")
_GRID_SAMPLE_TWICE = (2, 12)
_NO_SECOND_DERIVATIVE = (
    "Before PyTorch 2.12, `grid_sample` has no second derivative, so a step with a gradient "
    "penalty, such as R1, raises without the project's own Function. Move to 2.12 or later, or "
    "let the test pass and port the code behind it."
)


def limits(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None:
        return
    repository, installed = Repository.around(file.project, file.script), Installed.on_target()
    stops = (s for s in find(ast.stmt, tree.root) if isinstance(s, ast.Assert) or gives_up(s))
    for statement in stops:
        evaluator = as_meant(repository, tree, installed)
        if not _stops(evaluator, tree, statement) or not evaluator.libraries:
            continue
        raised = getattr(statement, "exc", None)
        error = last_name(getattr(raised, "func", raised)) or "AssertionError"
        is_caught = has_fallback(tree, statement, type(error, (Exception,), {}))
        if "Skip" in error or is_caught or may_run(file.project, tree, statement) is False:
            continue
        titles = " and ".join(map(installed.title, sorted(evaluator.libraries)))
        yield Match(
            file.script.path, tree.span(statement), f"A version test stops here on {titles}"
        )


def _stops(evaluator: Evaluator, tree: Tree, statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert) and not gives_up(statement):
        return evaluator.truth(Frame(tree), statement.test) is False
    for condition in conditions(tree, statement):
        if not evaluator.holds(Frame(tree), condition):
            return False
        if isinstance(condition.node, ast.expr):
            break
    return True


def gates(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None:
        return
    repository = Repository.around(file.project, file.script)
    tests = {
        _widest(repository, tree, question.node): question.library
        for question in questions(repository, tree)
    }
    for test, library in tests.items():
        *earlier, (answer, _) = _stretches(repository, tree, test, library)
        if answer is None or not earlier or may_run(file.project, tree, test) is False:
            continue
        passed, skipped = earlier[-1][1], _skipped(tree, test, answer)
        is_for_oldest = not earlier[1:] or (
            passed[0] <= (1, 0) and not _ends_major(library, passed)
        )
        if skipped is not None and all(map(_only_tells, skipped)):
            continue
        if is_for_oldest and not _calls_extension(repository, tree, skipped or []):
            continue
        ends = " to ".join(map(dotted, sorted({passed[0], passed[-1]})))
        apart = f"{TITLES[library]} {ends if earlier[1:] else f'up to {dotted(passed[-1])}'}"
        own = dotted(Installed.on_target().release(library))
        message = f"This test switches code on for {apart}, and off for {own}"
        help = _NO_SECOND_DERIVATIVE if _loses_second_derivative(file, tree) else ""
        yield Match(file.script.path, tree.span(test), message, help=help)


def _widest(repository: Repository, tree: Tree, node: ast.expr) -> ast.expr:
    """With the tests around it that the versions decide too."""
    evaluator = Evaluator(repository, Installed.on_target())
    for test in enclosing_tests(tree, node):
        operands = getattr(test, "values", [test])
        decided = [evaluator.truth(Frame(tree), operand) is not None for operand in operands]
        if not all(decided):
            break
        node = test
    return node


def _known(library: Library) -> list[Release]:
    return sorted({*_OLDER.get(library, ()), *releases(library)})


@lasting
def _stretches(
    repository: Repository, tree: Tree, test: ast.expr, library: Library
) -> list[tuple[bool | None, list[Release]]]:
    """Each run of releases with one answer, up to the target."""
    installed = Installed.on_target()

    def answer(release: Release) -> bool | None:
        evaluators = (
            as_meant(repository, tree, installed.with_release(library, (*release, patch)))
            for patch in (0, 1)
        )
        answers = [evaluator.truth(Frame(tree), test) for evaluator in evaluators]
        return next((each for each in answers if each is not on_target), on_target)

    on_target = as_meant(repository, tree, installed).truth(Frame(tree), test)
    own = installed.release(library)
    answers = {release: answer(release) for release in _known(library) if release < own}
    answers[own] = on_target
    return [(key, list(run)) for key, run in groupby(answers, answers.get)]


def _ends_major(library: Library, passed: list[Release]) -> bool:
    """As `major == 1` does, which set 1.0 apart from 0.4 and not from what came later."""
    return passed[-1][0] > 0 and all(
        r[0] > passed[-1][0] for r in _known(library) if r > passed[-1]
    )


def _skipped(tree: Tree, test: ast.expr, answer: bool) -> list[ast.AST] | None:
    """What the other answer leads to. None if that is decided elsewhere."""
    *_, whole = enclosing_tests(tree, test)
    for above in list(enclosing_tests(tree, test))[1:]:
        answer ^= isinstance(above, ast.UnaryOp)
    match parent := tree.parent(whole):
        case ast.If(body=body, orelse=orelse):
            taken, other = (body, orelse) if answer else (orelse, body)
            block = tree.block(parent)
            rest = block[block.index(parent) + 1 :]
            if gives_up((taken or rest or [parent])[-1 if taken else 0]):
                return []
            return [*other, *(rest if taken and isinstance(taken[-1], ast.Return) else [])]
        case ast.IfExp(condition, body, orelse) if condition is whole:
            return [orelse if answer else body]
        case ast.Assert():
            return []
    return None


def _only_tells(node: ast.AST) -> bool:
    called = last_name(getattr(getattr(node, "value", None), "func", None))
    is_message = isinstance(node, ast.Expr) and bool(_ONLY_TELLS.fullmatch(called))
    return is_message or isinstance(node, ast.Pass) or gives_up(node)


def _calls_extension(repository: Repository, tree: Tree, nodes: list[ast.AST]) -> bool:
    names = (tree.full_name(call.func) for call in find(ast.Call, *nodes))
    return any(repository.is_native(tree.script, name.rpartition(".")[0]) for name in names if name)


def _loses_second_derivative(file: ScriptFile, tree: Tree) -> bool:
    return target().torch < _GRID_SAMPLE_TWICE and any(
        "grid_sampler" in str(text.value) and may_run(file.project, tree, text) is False
        for text in find(ast.Constant, tree.root)
    )
