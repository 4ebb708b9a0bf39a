"""Version tests that take the version apart wrongly, and so give the wrong answer or raise."""

import ast
import re
from collections.abc import Iterator, Sequence

from migrator.catalogue.index import Library
from migrator.core.fixes import Edit, Fix, Match, Unfixable
from migrator.core.target import dotted
from migrator.program.python.lasting import lasting
from migrator.program.python.liveness import has_fallback, may_run
from migrator.program.python.repository import Repository
from migrator.program.python.versions.evaluation import Evaluator
from migrator.program.python.versions.installed import SOURCES, Installed
from migrator.program.python.versions.meanings import Meaning, meanings, misreadings
from migrator.program.python.versions.questions import Clause, Part, Question
from migrator.program.python.versions.values import Frame, RaisedError, UnknownError
from migrator.rule.python_editing import import_module, quoted
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name, literal

_SYMBOLS: dict[type, str] = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
}


def mend(file: ScriptFile) -> Iterator[Match]:
    tree = Tree.of(file.script)
    if tree is None:
        return
    repository, installed = Repository.around(file.project, file.script), Installed.on_target()
    for misreading in {m.question.node: m for m in misreadings(repository, tree)}.values():
        question = misreading.question
        if may_run(file.project, tree, (misreading.major or question).node) is False:
            continue
        try:
            fix = Fix(tuple(_Mender(repository, tree).edits(misreading)))
        except Unfixable:
            fix = None
        answer, title = (
            str(not misreading.answer(installed)).lower(),
            installed.title(question.library),
        )
        message = f"This test misreads the version, and is {answer} for {title}"
        yield Match(file.script.path, tree.span(question.node), message, fix)
    yield from _failures(file, repository, tree)
    yield from _unimported_parser(tree)


def _unimported_parser(tree: Tree) -> Iterator[Match]:
    """`distutils.version` used to be loaded by setuptools, and so came with `import distutils`."""
    uses = [n for n in tree.mentions("version") if tree.full_name(n) == "distutils.version"]
    if uses and not re.search(r"(import|from) distutils(\.| import )version", tree.code):
        for alias in find(ast.alias, tree.root):
            if alias.name == tree.imported(alias) == "distutils" and not alias.asname:
                message = "`import distutils` does not bring `distutils.version`"
                fix = Fix((tree.replace(alias, "distutils.version"),))
                yield Match(tree.script.path, tree.span(alias), message, fix)


class _Mender:
    def __init__(self, repository: Repository, tree: Tree) -> None:
        self._repository, self._tree = repository, tree
        self._imports: list[Edit] = []

    def edits(self, misreading: Meaning) -> list[Edit]:
        question, clauses, major = misreading
        if question.given:
            raise Unfixable
        if question.is_prefix:
            edits = self._whole_numbers(question)
        elif major:
            edits = self._joined(major, question, clauses)
        else:
            edits = self._at_assignment(question) or [self._compared(question, clauses)]
        return [*dict.fromkeys(self._imports), *edits]

    def _whole_numbers(self, question: Question) -> list[Edit]:
        """`"2.1"` is also the start of 2.16, and `"2.1."` is not."""
        tree, [(operator, bounds)] = self._tree, question.clauses
        texts = [quoted(tree, dotted(numbers) + "." * (len(numbers) < 3)) for _, numbers in bounds]
        is_whole = question.part is not Part.RELEASE
        if is_whole and "startswith" in tree.text(question.node):
            if all(literal(node) for node, _ in bounds):
                return [tree.replace(b.node, text) for b, text in zip(bounds, texts, strict=True)]
        version = tree.text(question.side) if is_whole else self._version(question)
        prefixes = f"({', '.join(texts)})" if texts[1:] else texts[0]
        test = f"{'not ' * (operator is ast.NotIn)}{version}.startswith({prefixes})"
        return [tree.replace(question.node, test)]

    def _joined(self, major: Question, minor: Question, clauses: Sequence[Clause]) -> list[Edit]:
        tree, both = self._tree, self._tree.parent(minor.node)
        assert isinstance(both, ast.BoolOp)
        first, second = sorted(map(both.values.index, (major.node, minor.node)))
        if second != first + 1:
            raise Unfixable
        pair = tuple(self._value(side) for side in (major.side, minor.side))
        if pair == Installed.on_target().release(minor.library):
            release = f"({tree.text(major.side)}, {tree.text(minor.side)})"
        else:
            release = self._parsed(minor, 2)
        start, end = (tree.outer_span(both.values[index]) for index in (first, second))
        comments = re.findall(r"[ \t]*#.*\n[ \t]*", tree.script.text[start.end : end.start])
        test = _test(release, clauses) + "".join(comments)
        return [tree.replace(start._replace(end=end.end), test)]

    def _at_assignment(self, question: Question) -> list[Edit]:
        """A variable that is only compared becomes a tuple, and so do all its bounds."""
        tree, side = self._tree, question.side
        bindings = tree.bindings(side.id, side) if isinstance(side, ast.Name) else []
        statement = tree.parent(bindings[0]) if len(bindings) == 1 else None
        if not isinstance(statement, ast.Assign) or not tree.assigned_name(statement.value):
            return []
        name, asked = last_name(side), meanings(self._repository, tree)
        uses = [n for n in tree.mentions(name) if n is not bindings[0]]
        uses = [n for n in uses if tree.bindings(name, n) == bindings]
        meant = {
            q: c
            for q, c, major in asked
            if q.side in uses and not (q.is_prefix or q.given or major)
        }
        others = (script for script in self._repository.scripts if script is not tree.script)
        is_shared = tree.scope(statement) is tree.root and any(
            name in script.text and name in script.words for script in others
        )
        if is_shared or len(meant) < len(uses) or {_size(c) for c in meant.values()} != {2}:
            return []
        if question.part is Part.WHOLE:
            return []
        parse = tree.replace(statement.value, self._parsed(question, 2, statement.value))
        return [parse, *(tree.replace(q.node, _test(name, c)) for q, c in meant.items())]

    def _compared(self, question: Question, clauses: Sequence[Clause]) -> Edit:
        version = self._parsed(question, _size(clauses))
        return self._tree.replace(question.node, _test(version, clauses))

    def _parsed(self, question: Question, size: int, at: ast.expr | None = None) -> str:
        tree, version = self._tree, self._version(question, at)
        if any(tree.bindings(builtin, question.node) for builtin in ("tuple", "map", "int")):
            raise Unfixable
        if size == 1:
            return f"int({version}.split({quoted(tree, '.')})[0])"
        if size == 2:
            return f"tuple(map(int, {version}.split({quoted(tree, '.')})[:2]))"
        # The third number may have a suffix, as in `0a0` or `1+cu130`.
        self._import("re", question.node)
        digits = quoted(tree, "D").replace("D", r"\d+")
        return f"tuple(map(int, re.findall(r{digits}, {version})[:3]))"

    def _version(self, question: Question, at: ast.expr | None = None) -> str:
        """An expression for the whole version, in the file's own spelling if it has one."""
        tree, at = self._tree, at or question.side
        evaluator = Evaluator(self._repository, Installed.on_target())
        evaluator.truth(Frame(tree), at)
        for home, node in reversed(evaluator.wholes):
            is_global = tree.full_name(node) and all(
                tree.bindings(name.id, name) == tree.bindings(name.id, at)
                for name in find(ast.Name, node)
            )
            if home is tree and (is_global or node in find(ast.expr, at)):
                return tree.text(node)
        source = next(name for name, library in SOURCES.items() if library is question.library)
        self._import(source.partition(".")[0], at)
        return source

    def _import(self, module: str, at: ast.expr) -> None:
        tree = self._tree
        if any(
            getattr(b, "name", "").partition(".")[0] != module for b in tree.bindings(module, at)
        ):
            raise Unfixable
        self._imports += import_module(tree, module, at)

    def _value(self, node: ast.expr) -> object:
        return Evaluator(self._repository, Installed.on_target()).value(Frame(self._tree), node)


def _size(clauses: Sequence[Clause]) -> int:
    return max((len(numbers) for clause in clauses for _, numbers in clause.bounds), default=0)


def _test(version: str, clauses: Sequence[Clause]) -> str:
    def limit(clause: Clause) -> str:
        texts = [str(numbers if numbers[1:] else numbers[0]) for _, numbers in clause.bounds]
        return f"[{', '.join(texts)}]" if clause.operator in (ast.In, ast.NotIn) else texts[0]

    *low, high = clauses
    mirrored = str.maketrans("<>", "><")
    before = "".join(f"{limit(c)} {_SYMBOLS[c.operator].translate(mirrored)} " for c in low)
    return f"{before}{version} {_SYMBOLS[high.operator]} {limit(high)}"


def _failures(file: ScriptFile, repository: Repository, tree: Tree) -> Iterator[Match]:
    installed = Installed.on_target()
    for node, error, evaluator in _raising(repository, tree):
        cause: Exception = error.cause
        if has_fallback(tree, node, type(cause)) or may_run(file.project, tree, node) is False:
            continue
        [library] = evaluator.libraries
        version = installed.version(library)
        message = f"This raises {type(cause).__name__} for the version `{version}`"
        fix = _without_label(repository, tree, node, evaluator, library)
        yield Match(file.script.path, tree.span(node), message, fix)


@lasting
def _raising(
    repository: Repository, tree: Tree
) -> Iterator[tuple[ast.expr, RaisedError, Evaluator]]:
    """Such as `int` of `0+cu130`. What only takes over such a value is not reported again."""
    installed, failed = Installed.on_target(), set[ast.AST]()
    for node in reversed([n for n in find(ast.expr, tree.root) if _converts(tree, n)]):
        evaluator = Evaluator(repository, installed)
        error = _error(evaluator, tree, node)
        if error is None or len(evaluator.libraries) != 1:
            continue
        if error.node in find(ast.expr, node) and failed.isdisjoint(find(ast.expr, node)):
            failed.add(node)
            yield node, error, evaluator


def _converts(tree: Tree, node: ast.expr) -> bool:
    """A generator or a `map` converts only as much as is taken from it."""
    if isinstance(node, ast.GeneratorExp) or last_name(getattr(node, "func", None)) == "map":
        targets = getattr(tree.parent(node), "targets", ())
        return any(isinstance(target, ast.Tuple | ast.List) for target in targets)
    is_part = any(isinstance(above, ast.comprehension) for above in tree.ancestors(node))
    return isinstance(node, ast.Call | ast.ListComp) and not is_part


def _error(evaluator: Evaluator, tree: Tree, node: ast.expr) -> RaisedError | None:
    try:
        evaluator.value(Frame(tree), node)
    except RaisedError as error:
        return error
    except UnknownError:
        pass
    return None


def _without_label(
    repository: Repository, tree: Tree, node: ast.expr, failed: Evaluator, library: Library
) -> Fix | None:
    public = dotted(failed.installed.numbers(library))
    for home, whole in reversed(failed.wholes):
        if home is tree and not tree.is_in_f_string(whole):
            if not _error(Evaluator(repository, failed.installed, {whole: public}), tree, node):
                return Fix(
                    (tree.insert(tree.outer_span(whole).end, f".split({quoted(tree, '+')})[0]"),)
                )
    return None
