"""The value of an expression."""

import ast
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from migrator.program.builds.evaluation import containers, library
from migrator.program.builds.evaluation.conditions import Guard, Test, When
from migrator.program.builds.evaluation.files import SeenFiles
from migrator.program.builds.evaluation.state import State
from migrator.program.builds.evaluation.values import (
    Absent,
    Imported,
    Item,
    Items,
    Origin,
    Table,
    Unknown,
    Value,
    chosen,
    narrowed,
)
from migrator.syntax.python.tree import Tree

_ASKS = ast.If | ast.UnaryOp


class Jump(NamedTuple):
    kind: type[ast.stmt]
    when: When
    value: Value


@dataclass(eq=False)
class Namespace:
    tree: Tree
    names: Table
    when: When
    """What held when it was entered."""
    outer: "Namespace | None" = None
    shared: dict[str, "Namespace"] = field(default_factory=dict)
    """Where the names that are `global` or `nonlocal` live."""
    starred: list[Value] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)
    yielded: list[Item] | None = None
    is_class: bool = False

    def chain(self) -> Iterator["Namespace"]:
        yield self
        yield from self.outer.chain() if self.outer else ()


@dataclass(eq=False, repr=False)
class Closure(Unknown):
    node: ast.FunctionDef | ast.Lambda
    scope: Namespace
    defaults: dict[str, Value]


class Given(NamedTuple):
    given: list[Item]
    named: Table


@dataclass(eq=False, repr=False)
class Partial(Unknown):
    function: Value
    arguments: Given


class Expressions(State, ABC):
    def __init__(self, start: Origin, files: SeenFiles) -> None:
        super().__init__(start, files)
        self.scope = Namespace(start.tree, Table(start, {}), self.when)
        self.seen: dict[ast.AST, list[Item]] = defaultdict(list)
        """For each visit of an expression or statement, its value and what held."""

    @abstractmethod
    def call(self, callee: Value, arguments: Given) -> Value: ...

    @abstractmethod
    def member(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def resolved(self, value: Value) -> Value:
        """What an import stands for. Modules are only read once they are used."""

    def value(self, node: ast.expr) -> Value:
        self.step()
        outer, self.at = self.at, Origin(self.scope.tree, node)
        found = narrowed(self._evaluate(node), self.when)
        if isinstance(found, Absent):
            found = self.unknown()
        self.at = outer
        self.seen[node].append(Item(found, self.when))
        return found

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(plain):
                return self.made(plain)
            case ast.Name(name):
                return self._variable(name)
            case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
                kind = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
                return Items(self.at, self._spread(elements), kind)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return self._table((self.value(k) if k else None, self.value(v)) for k, v in pairs)
            case ast.JoinedStr(parts):
                return self.computed(lambda *all: "".join(all), *map(self.value, parts), holes=True)
            case ast.FormattedValue(value, -1 | 115, None):
                return self.computed(str, self.value(value), holes=True)
            case ast.BinOp(left, op, right):
                return containers.operate(self, op, self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return self.computed(lambda number: -number, self.value(operand))
            case ast.UnaryOp(ast.Not(), operand):
                test = self.truth(self.value(operand))
                return self.branch(test, lambda: self.made(False), lambda: self.made(True))
            case ast.BoolOp(op, operands):
                return self._short_circuit(op, operands)
            case ast.Compare(left, ops, rights):
                found = self._comparison(self.value(left), ops, rights)
                return self.each(lambda answer: library.of_toolkit(self, node, answer), found)
            case ast.IfExp(test_node, yes, no):
                test = self.decided(test_node)
                return self.branch(test, lambda: self.value(yes), lambda: self.value(no))
            case ast.Attribute(owner, name):
                return self.each(lambda value: self.member(value, name), self.value(owner))
            case ast.Subscript(owner, ast.Slice(lower, upper, step)):
                bounds = [self.value(b) if b else self.made(None) for b in (lower, upper, step)]
                return containers.subscript(self, self.value(owner), bounds)
            case ast.Subscript(owner, index):
                return containers.subscript(self, self.value(owner), self.value(index))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.NamedExpr(target, value):
                self.assign(target, found := self.value(value))
                return found
            case ast.Lambda():
                return self.function(node)
            case ast.Yield(value) | ast.YieldFrom(value) if (
                value and self.scope.yielded is not None
            ):
                found = self.value(value)
                items = [Item(found)] if isinstance(node, ast.Yield) else self.items(found)
                self.scope.yielded += [i._replace(when=i.when | self.when) for i in items]
                return self.unknown()
            case ast.Call():
                return self._call(node)
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return self.unknown(*map(self.value, inner))

    def decided(self, node: ast.expr) -> Guard | bool:
        """A test that is sure to go one way still shows the other once, as code that is dead."""
        test = self.truth(self.value(node))
        if isinstance(test, bool) and len(self.seen[node]) == 1:
            return Guard(Test(test, test))
        return test

    def function(self, node: ast.FunctionDef | ast.Lambda) -> Closure:
        parameters = node.args
        positional = [*parameters.posonlyargs, *parameters.args]
        pairs = [
            *zip(reversed(positional), reversed(parameters.defaults), strict=False),
            *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.value(default) for name, default in pairs if default}
        around = next(scope for scope in self.scope.chain() if not scope.is_class)
        return Closure(self.at, node, around, defaults)

    def bind(self, name: str, value: Value) -> None:
        scope = self.scope.shared.get(name, self.scope)
        # Where it has no value yet, a script that reads it stops.
        old = scope.names.entries.get(name, value)
        scope.names.entries[name] = chosen(self.when - scope.when, value, old)

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Tuple(parts) | ast.List(parts):
                shift = 0
                for index, part in enumerate(parts):
                    if isinstance(part, ast.Starred):
                        self.assign(part.value, self.unknown(value))
                        shift = len(parts)
                    else:
                        at = self.made(index - shift)
                        self.assign(part, containers.subscript(self, value, at))
            case ast.Subscript(owner, index):
                containers.set_entry(self, self.value(owner), self.value(index), value)
            case ast.Attribute(owner, name):
                self.value(target)
                containers.set_entry(self, self.value(owner), self.made(name), value)

    def turn(self, target: ast.expr, item: Item) -> When:
        """Sets a loop's variable, and gives what must hold for this turn."""
        # After a `break`, it keeps the value of that turn.
        for name in () if any(j.kind is ast.Break for j in self.scope.jumps) else ast.walk(target):
            self.scope.names.entries.pop(getattr(name, "id", None), None)
        self.assign(target, item.value)
        return item.when | {Guard(Test())} if item.is_many else item.when

    def _variable(self, name: str) -> Value:
        for scope in self.scope.chain():
            if name in scope.names.entries:
                return self.each(self.resolved, scope.names.entries[name])
        for module in (module for scope in self.scope.chain() for module in scope.starred):
            match module := self.resolved(module):
                case Table() if name in module.entries:
                    return self.member(module, name)
                case Imported() if library.exports(module.name, name):
                    return self.member(module, name)
        return Imported(self.at, name)

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Item]:
        items = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            value = self.value(node.value if isinstance(node, ast.Starred) else node)
            place = Origin(self.scope.tree, node)
            items += self.items(value) if is_starred else [Item(value, place=place)]
        return items

    def _table(self, pairs: Iterable[tuple[Value | None, Value]]) -> Table:
        """A pair without a key is `**value`."""
        parts = [
            value
            if key is None
            else Table(self.at, {key.value: value})
            if containers.is_key(key)
            else self.unknown(key, value)
            for key, value in pairs
        ]
        return containers.table_of(self, parts)

    def _short_circuit(self, op: ast.boolop, operands: Sequence[ast.expr]) -> Value:
        first = self.value(operands[0])
        if len(operands) == 1:
            return first

        test, is_and = self.truth(first), isinstance(op, ast.And)
        is_asked = isinstance(self.scope.tree.parent(self.at.node), _ASKS)
        # An unknown operand that ends the test is still known to be false, or true.
        last = self.made(not is_and) if is_asked or (is_and and test is not False) else first
        ways = (lambda: self._short_circuit(op, operands[1:]), lambda: last)
        return self.branch(test, *(ways if is_and else ways[::-1]))

    def _comparison(
        self, left: Value, ops: Sequence[ast.cmpop], rights: Sequence[ast.expr]
    ) -> Value:
        right = self.value(rights[0])
        first = containers.compare(self, ops[0], left, right)
        if len(ops) == 1:
            return first
        return self.branch(
            self.truth(first),
            lambda: self._comparison(right, ops[1:], rights[1:]),
            lambda: self.made(False),
        )

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        outer, found, inputs = self.scope, [], []
        self.scope = Namespace(outer.tree, Table(self.at, {}), self.when, outer)

        def visit(clauses: Sequence[ast.comprehension | ast.expr], source: Item) -> None:
            match clauses:
                case [ast.comprehension(target, over, tests), *rest]:
                    inputs.append(self.value(over))
                    for item in self.items(inputs[-1]):
                        with self.under(self.turn(target, item)):
                            visit(
                                [*tests, *rest],
                                item._replace(is_many=item.is_many or source.is_many),
                            )
                case [ast.expr() as condition, *rest]:
                    if test := self.truth(self.value(condition)):
                        with self.under([] if test is True else [test]):
                            visit(rest, source)
                case _:
                    value = (
                        self._table([(self.value(node.key), self.value(node.value))])
                        if isinstance(node, ast.DictComp)
                        else self.value(node.elt)
                    )
                    place = Origin(outer.tree, getattr(node, "elt", node))
                    when = self.when - self.scope.when
                    found.append(source._replace(value=value, when=when, place=place))

        visit(node.generators, Item(self.unknown()))
        self.scope = outer
        if isinstance(node, ast.DictComp):
            return containers.table_of(
                self, [chosen(i.when, i.value, Table(self.at, {})) for i in found]
            )
        is_ordered = not isinstance(node, ast.SetComp) and all(
            getattr(v, "kind", list) is not set for v in inputs
        )
        return Items(self.at, found, list if is_ordered else set, inputs=tuple(inputs))

    def _call(self, node: ast.Call) -> Value:
        owner = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        given = self._spread(node.args)
        pairs = [(self.made(k.arg) if k.arg else None, self.value(k.value)) for k in node.keywords]
        arguments = Given(given, self._table(pairs))

        def apply(owner: Value) -> Value:
            if not isinstance(node.func, ast.Attribute):
                return self.call(owner, arguments)
            name = node.func.attr
            if isinstance(owner, Unknown) or getattr(owner, "is_object", False):
                return self.each(
                    lambda found: self.call(found, arguments), self.member(owner, name)
                )
            return self.plainly(partial(containers.method, self, owner, name), arguments, owner)

        return self.each(apply, owner)

    def plainly(
        self,
        function: Callable[[list[Value], dict[str, Value]], Value],
        arguments: Given,
        *changed: Value,
    ) -> Value:
        """Calls a function that needs to know how many arguments there are."""
        given, named = arguments

        def apply(listed: Items) -> Value:
            items = self.items(listed)
            if named.rest or any(item.is_many for item in items):
                for value in (*changed, *(item.value for item in items)):
                    self.forget(value)
                return self.unknown(listed, named)
            return function(
                [item.value for item in items], {str(k): v for k, v in named.entries.items()}
            )

        return self.each(apply, Items(self.at, given), deep=any(item.when for item in given))
