"""Follows a version through names, imports and the project's functions, and decides branches."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping

from migrator.core.memo import remembered
from migrator.core.target import all_of, any_of
from migrator.program.python.references import split_import
from migrator.program.python.repository import Repository
from migrator.program.python.versions.expressions import Expressions
from migrator.program.python.versions.fallbacks import is_entered
from migrator.program.python.versions.flow import Condition, conditions, is_repeated
from migrator.program.python.versions.installed import Installed
from migrator.program.python.versions.values import Frame, Function, Named, Read, UnknownError
from migrator.syntax.python.tree import Tree, find
from migrator.syntax.scripts import Script

MAY_ASK = re.compile(r"(?i)version|hasattr|\bPY[23]|except\b")
_JUMPS = (ast.Return, ast.Continue, ast.Break)
_CHANGES = ("append", "extend", "insert", "pop", "remove", "sort", "reverse", "clear")


class Evaluator(Expressions):
    def __init__(
        self,
        repository: Repository,
        installed: Installed,
        assumed: Mapping[ast.AST, object] | None = None,
    ) -> None:
        super().__init__(installed, assumed)
        self._repository = repository
        self._importing: set[tuple[Tree, str]] = set()

    def holds(self, frame: Frame, condition: Condition) -> bool | None:
        match node := condition.node:
            case ast.expr():
                answer = self.truth(frame, node)
            case ast.ExceptHandler():
                answer = is_entered(frame.tree, node, self.installed)
                self.reads += [Read()] * (answer is not None)
            case ast.If() | ast.Try():
                answer = self._passes(frame, [node])
            case _:
                answer = None
        return None if answer is None else answer == condition.outcome

    def _passes(self, frame: Frame, block: Iterable[ast.stmt]) -> bool | None:
        """Whether the run gets to its end. A `raise` does not count: it is there to be mended."""
        return all_of([self._gets_past(frame, statement) for statement in block])

    def _gets_past(self, frame: Frame, statement: ast.stmt) -> bool | None:
        if isinstance(statement, ast.If):
            yes, no = (self._passes(frame, block) for block in (statement.body, statement.orelse))
            test = None if yes == no else self.truth(frame, statement.test)
            return yes if yes == no or test else None if test is None else no
        if isinstance(statement, ast.Try):
            if not any(isinstance(inner, _JUMPS) for inner in find(ast.stmt, statement)):
                return True
            entered = {h: self.holds(frame, Condition(h)) for h in statement.handlers}
            if any_of(entered.values()) is False:
                return self._passes(frame, [*statement.body, *statement.orelse])
            return next((self._passes(frame, h.body) for h in entered if entered[h]), None)
        return not isinstance(statement, _JUMPS)

    def _reaches(
        self, frame: Frame, node: ast.AST, granted: Iterable[Condition] = ()
    ) -> bool | None:
        known = set(granted)
        needed = (each for each in conditions(frame.tree, node) if each not in known)
        return all_of([self.holds(frame, condition) for condition in needed])

    def variable(self, frame: Frame, name: str, at: ast.AST) -> object:
        tree = frame.tree
        bindings = tree.bindings(name, at)
        for binding in bindings:
            loop = tree.parent(binding)
            if isinstance(loop, ast.comprehension) and tree.parent(loop) in [*tree.ancestors(at)]:
                return self._bound(frame, binding)
        bindings = [b for b in bindings if not isinstance(tree.parent(b), ast.comprehension)]
        if not bindings:
            return self._starred(tree, name)
        if all(isinstance(binding, ast.alias) for binding in bindings):
            if len({tree.imported(b) for b in bindings if isinstance(b, ast.alias)}) == 1:
                return self._bound(frame, bindings[0])
        elif _is_changed(tree, name):
            raise UnknownError
        return _agreed([self._bound(frame, b) for b in self._reaching(frame, bindings, at)])

    def _reaching(self, frame: Frame, bindings: list[ast.AST], at: ast.AST) -> Iterator[ast.AST]:
        tree = frame.tree
        is_local = at is not tree.root and tree.scope(at) is tree.scope(bindings[0])
        if is_local and not is_repeated(tree, at):
            around = set(tree.ancestors(at))
            bindings = [
                binding
                for binding in bindings
                if _place(binding) < _place(at)
                and not (isinstance(binding, ast.Name) and tree.parent(binding) in around)
            ]
        elif is_local and bindings[1:]:
            raise UnknownError
        granted = list(conditions(tree, at))
        for binding in sorted(bindings, key=_place, reverse=True):
            runs = self._reaches(frame, binding, granted) if bindings[1:] else True
            if runs is not False:
                yield binding
            if runs and not self._may_be_cut_short(frame, binding):
                return

    def _may_be_cut_short(self, frame: Frame, node: ast.AST) -> bool:
        tries = (above for above in frame.tree.ancestors(node) if isinstance(above, ast.Try))
        return any(
            self.holds(frame, Condition(handler)) is not False
            for statement in tries
            if node in find(ast.AST, *statement.body)
            for handler in statement.handlers
        )

    def _bound(self, frame: Frame, binding: ast.AST) -> object:
        tree = frame.tree
        if binding in frame.given:
            return frame.given[binding]
        match binding, tree.parent(binding):
            case ast.alias() as alias, _:
                return self.imported(Named(tree.imported(alias), tree))
            case ast.FunctionDef() as function, _ if _is_plain(tree, function):
                return Function(tree, function)
            case _, ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self.value(frame, value)
            case _, (ast.Tuple(parts) | ast.List(parts)) as parent if isinstance(binding, ast.Name):
                whole, index = self._bound(frame, parent), parts.index(binding)
                is_shifted = any(isinstance(part, ast.Starred) for part in parts[:index])
                if isinstance(whole, list | tuple) and index < len(whole) and not is_shifted:
                    return whole[index]
        raise UnknownError

    def _starred(self, tree: Tree, name: str) -> object:
        for star in (b for b in tree.bindings("*", tree.root) if isinstance(b, ast.alias)):
            named = Named(tree.imported(star).removesuffix("*") + name, tree)
            found = self.own_member(named)
            if not isinstance(found, Named) or found.name.lstrip(".") not in named.name:
                return found
        return Named(name, tree)

    def own_member(self, named: Named) -> object:
        module, word = split_import(named.name)
        match self._repository.modules(named.importer.script, module):
            case [script] if script.path.stem == "__init__" or _may_ask(script):
                tree = Tree.of(script)
            case _:
                return named
        if tree is None or (tree, word) in self._importing:
            return named
        self._importing.add((tree, word))
        try:
            found = self.variable(Frame(tree), word, tree.root)
        finally:
            self._importing.remove((tree, word))
        is_unbound = (
            isinstance(found, Named) and found.name == word and not tree.bindings(word, tree.root)
        )
        return named if is_unbound else found

    def result(self, function: Function, given: Mapping[ast.AST, object]) -> object:
        frame, node = Frame(function.tree, given), function.node
        exits = [s for s in find(ast.Return, node) if function.tree.scope(s) is node]
        live = [s for s in exits if self._reaches(frame, s) is not False]
        results = [self.value(frame, s.value) if s.value else None for s in live]
        is_open = not isinstance(node.body[-1], ast.Raise) and self._passes(frame, node.body)
        return _agreed(results if is_open is False else [*results, None])


def _place(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _agreed(values: list[object]) -> object:
    if values and all(isinstance(value, Named) for value in values):
        if len({getattr(value, "name", "") for value in values}) == 1:
            return values[0]
    elif values and all(value == values[0] for value in values[1:]):
        return values[0]
    raise UnknownError


@remembered
def _is_changed(tree: Tree, name: str) -> bool:
    return name in _declared_outer(tree.script) or any(
        tree.member_of(mention) in _CHANGES
        or (
            isinstance(getattr(tree.parent(mention), "ctx", None), ast.Store | ast.Del)
            and isinstance(tree.parent(mention), ast.Subscript)
        )
        for mention in tree.mentions(name)
    )


@remembered
def _declared_outer(script: Script) -> set[str]:
    listed = re.findall(r"\b(?:global|nonlocal) (.*)", script.text)
    return set(re.findall(r"\w+", " ".join(listed)))


@remembered
def _may_ask(script: Script) -> bool:
    return bool(MAY_ASK.search(script.text))


@remembered
def _is_plain(tree: Tree, function: ast.FunctionDef) -> bool:
    is_cached = all("cache" in tree.text(decorator) for decorator in function.decorator_list)
    return is_cached and not any(
        isinstance(node, ast.Yield | ast.YieldFrom) for node in find(ast.expr, function)
    )
