"""The flow of control: blocks, branches, loops and the script's own functions."""

import ast
import re
from abc import ABC
from collections.abc import Iterable, Iterator, Sequence

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.core.target import all_of
from migrator.program.builds.evaluation import containers, library
from migrator.program.builds.evaluation.conditions import Guard, Test, When, unless
from migrator.program.builds.evaluation.expressions import (
    Closure,
    Expressions,
    Given,
    Jump,
    Namespace,
    Partial,
)
from migrator.program.builds.evaluation.files import SeenFiles
from migrator.program.builds.evaluation.values import (
    Absent,
    Imported,
    Instance,
    Item,
    Items,
    Origin,
    Table,
    Unknown,
    Value,
    chosen,
    either,
    options,
)
from migrator.syntax.python.tree import bound_name, catches_absence, find, last_name
from migrator.syntax.scripts import Script

_MAX_CALL_DEPTH = 12
_SPECIAL = lazy_regex(r"super\(|\.setter\b|(def |\.)__(?!init__|version__)\w+__")
_JOINS = (ast.Add, ast.BitOr)
CHANGES = lazy_regex(r"append|extend|insert|add|update|setdefault|remove|pop|clear")


class Import(Imported):
    """A name that an import has bound, and that has not been looked up."""


class Statements(Expressions, ABC):
    def __init__(self, start: Origin, files: SeenFiles) -> None:
        super().__init__(start, files)
        self.functions: list[tuple[Closure, When]] = []
        self.called: set[ast.AST] = set()
        self.sites: list[Origin] = []
        """The calls of the script's own functions that are under way, the outermost first."""

    def block(self, statements: Sequence[ast.stmt], guards: Iterable[Guard] = ()) -> bool:
        """Whether its end can be reached."""
        with self.under(guards):
            for node in statements:
                self.step()
                start = len(self.scope.jumps)
                self.at = Origin(self.scope.tree, node)
                self.seen[node].append(Item(self.unknown(), self.when))
                self._run(node)
                if not self._go_on(self.scope.jumps[start:]):
                    return False
        return True

    def _go_on(self, jumps: Sequence[Jump]) -> bool:
        for jump in jumps:
            if (when := unless(self.when, jump.when)) is None:
                return False
            self.when = when
        return True

    def _run(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                found = self.value(value)
                for target in targets:
                    self.assign(target, found)
            case ast.AnnAssign(target, _, value) if value:
                self.assign(target, self.value(value))
            case ast.AugAssign(target, op, value):
                self._augment(target, op, self.value(value))
            case ast.If():
                self._if(node)
            case ast.For(target, over):
                self._loop(node, self._turns(self.value(over)), target)
            case ast.While(test):
                self._forget_names(node)
                self._loop(node, [Item(self.value(test), is_many=True)], None)
            case ast.Try():
                self._try(node)
            case ast.With(items, body):
                for item in items:
                    found = self.value(item.context_expr)
                    if item.optional_vars:
                        self.assign(item.optional_vars, found)
                may_skip = any(last_name(n) == "suppress" for n in find(ast.expr, *items))
                self.block(body, [Guard(Test())] * may_skip)
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    name = self.scope.tree.imported(alias)
                    if alias.name == "*":
                        self.scope.starred.append(Import(self.at, name.removesuffix(".*")))
                    else:
                        self.bind(bound_name(alias), Import(self.at, name))
            case ast.FunctionDef(name, decorator_list=decorators):
                self.functions.append((found := self.function(node), self.when))
                # Those of libraries, such as `lru_cache`, are taken to leave it as it is.
                for decorator in map(self.value, reversed(decorators)):
                    if isinstance(decorator, Closure | Partial):
                        found = self.call(decorator, Given([Item(found)], Table(self.at, {})))
                self.bind(name, found)
            case ast.ClassDef(name):
                self.bind(name, self._class(node))
            case ast.Return() | ast.Break() | ast.Continue():
                result = getattr(node, "value", None)
                found = self.value(result) if result else self.made(None)
                self.scope.jumps.append(Jump(type(node), self.when, found))
            case ast.Global(names) | ast.Nonlocal(names):
                around = list(self.scope.chain())[1:] or [self.scope]
                for name in names:
                    has = (
                        s for s in around if name in s.names.entries and type(node) is ast.Nonlocal
                    )
                    self.scope.shared[name] = next(has, around[-1])
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        self.assign(target, Absent(self.at))
            case _:
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.value(child)
                    elif isinstance(child, ast.match_case | ast.ExceptHandler):
                        self.block(child.body, [Guard(Test())])
                    elif isinstance(child, ast.stmt):
                        self.block([child], [Guard(Test())])

    def _class(self, node: ast.ClassDef) -> Value:
        """One that gets a part of its behaviour from elsewhere is only known by its name."""
        outer, names = self.scope, Instance(self.at, {}, self.unknown(), is_object=True)
        bases = [self.value(b) for b in node.bases if last_name(b) not in ("object", "ABC")]
        for base in reversed(bases):
            names.entries |= getattr(base, "entries", {})
        self.scope = Namespace(outer.tree, names, self.when, outer, is_class=True)
        self.block(node.body)
        self.scope = outer
        is_changed = re.search(rf"\b(cls|{node.name})\.\w+ *[+|]?=(?!=)", outer.tree.code)
        is_special = node.decorator_list or node.keywords or _SPECIAL.search(outer.tree.text(node))
        if not is_changed and not is_special and all(isinstance(base, Instance) for base in bases):
            return names
        return Imported(names.origin, f"{outer.tree.script.path.stem}.{node.name}")

    def _turns(self, over: Value) -> Iterator[Item]:
        yield from (items := self.items(over))
        # The loop has added to its own list.
        if len(self.items(over)) > len(items):
            yield Item(self.unknown(over), is_many=True)

    def _augment(self, target: ast.expr, op: ast.operator, more: Value) -> None:
        def apply(old: Value) -> Value:
            if isinstance(old, Items) and old.kind is not tuple and type(op) in _JOINS:
                containers.method(self, old, "extend", [more], {})
                return old
            return containers.operate(self, op, old, more)

        self.assign(target, self.each(apply, self.value(target)))

    def _if(self, node: ast.If) -> None:
        test = self.decided(node.test)
        ways = [(True, node.body, node.orelse), (False, node.orelse, node.body)]
        for outcome, block, other in sorted(ways, key=lambda way: not stops(way[1])):
            if stops(other) and not stops(block):
                # What stops the script builds nothing, so the build is what the other way gives.
                self.block(block)
            elif isinstance(test, Guard):
                self.block(block, [test if outcome else ~test])
            elif test == outcome:
                self.block(block)

    def _try(self, node: ast.Try) -> None:
        answers = [_succeeds(statement) for statement in node.body]
        succeeds = all_of(answers) if any(map(catches_absence, node.handlers)) else None
        guard = Guard(Test(succeeds, succeeds))
        start = answers.index(False) if succeeds is False else 0
        is_needed = all(stops(handler.body) for handler in node.handlers)
        self.block(node.body[:start])
        self.block([*node.body[start:], *node.orelse], [] if is_needed else [guard])
        for handler in node.handlers:
            self.block(handler.body, [~guard, *[Guard(Test())] * (len(node.handlers) > 1)])
        self.block(node.finalbody)

    def _loop(
        self, node: ast.For | ast.While, items: Iterable[Item], target: ast.expr | None
    ) -> None:
        jumps, first = self.scope.jumps, len(self.scope.jumps)
        with self.under(()):
            for item in items:
                start = len(jumps)
                if item.is_many:
                    self._forget_names(node)
                self.block(node.body, self.turn(target, item) if target else [Guard(Test())])
                if item.is_many:
                    self._forget_names(node)
                jumps[start:] = [jump for jump in jumps[start:] if jump.kind is not ast.Continue]
                if not self._go_on(jumps[start:]):
                    break
            else:
                self.block(node.orelse)
        jumps[first:] = [jump for jump in jumps[first:] if jump.kind is not ast.Break]

    def _forget_names(self, loop: ast.stmt) -> None:
        """Those that a loop changes an unknown number of times. A list keeps its items."""
        for name in filter(None, map(bound_name, find(ast.Name, loop))):
            old = self.scope.names.entries.get(name)
            if old and not any(isinstance(option.value, Items) for option in options(old)):
                self.bind(name, Unknown(Origin(self.scope.tree, loop), inputs=(old,)))

    def lose_track(self) -> None:
        """Any of the script's functions may have been called."""
        for function, _ in self.functions:
            for name in _changed(function.scope.tree.script, function.node):
                for names in (scope.names.entries for scope in function.scope.chain()):
                    if name in names and not isinstance(names[name], Unknown):
                        names[name] = either(Guard(Test()), names[name], self.unknown())

    def enter(self, function: Closure, arguments: Given) -> Value:
        node, outer, at = function.node, self.scope, self.at
        self.called.add(node)
        if len(self.sites) > _MAX_CALL_DEPTH or self.sites.count(at) > 1:
            self.lose_track()
            self.forget_behind(result := self.unknown(*(item.value for item in arguments.given)))
            return self.unknown(result, arguments.named)
        names = Table(at, dict(self._parameters(function, arguments)))
        self.scope = scope = Namespace(
            function.scope.tree, names, self.when, function.scope, yielded=[]
        )
        self.sites.append(at)
        if isinstance(node, ast.Lambda):
            scope.jumps.append(Jump(ast.Return, self.when, self.value(node.body)))
        elif self.block(node.body) and not (scope.jumps and stops(node.body)):
            scope.jumps.append(Jump(ast.Return, self.when, self.made(None)))
        self.sites.pop()
        self.scope, self.at = outer, at
        if scope.yielded:
            return Items(at, scope.yielded)
        result = scope.jumps[-1].value
        for jump in reversed(scope.jumps[:-1]):
            result = chosen(jump.when - self.when, jump.value, result)
        return result

    def _parameters(self, function: Closure, arguments: Given) -> Iterable[tuple[object, Value]]:
        declared, named = function.node.args, containers.table_of(self, [arguments.named])
        positional = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
        given = by_position(self, positional, arguments.given)
        for name in [*positional, *(parameter.arg for parameter in declared.kwonlyargs)]:
            default = function.defaults.get(name) or self.unknown()
            yield name, given.get(name) or containers.entry(self, named, self.made(name), default)
            named.entries.pop(name, None)
        if declared.vararg:
            rest = arguments.given[len(positional) :] or [i for i in arguments.given if i.is_many]
            yield declared.vararg.arg, Items(self.at, rest, tuple)
        if declared.kwarg:
            yield declared.kwarg.arg, named


def by_position(
    state: Expressions, names: Sequence[str], given: Sequence[Item]
) -> dict[object, Value]:
    found: dict[object, Value] = {}
    for index, (name, item) in enumerate(zip(names, given, strict=False)):
        if item.when or item.is_many:
            return found | dict.fromkeys(names[index:], state.unknown(*(i.value for i in given)))
        found[name] = item.value
    return found


def stops(block: Sequence[ast.stmt]) -> bool:
    match block:
        case [*_, ast.Expr(ast.Call(callee))]:
            return last_name(callee) in ("exit", "quit")
    return bool(block) and isinstance(block[-1], ast.Raise)


def _succeeds(node: ast.stmt) -> bool | None:
    if isinstance(node, ast.Import | ast.ImportFrom):
        start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        return all_of([library.exists(start + alias.name) for alias in node.names])
    return True if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) else None


@remembered
def _changed(script: Script, function: ast.AST) -> Iterator[str]:
    """The names outside it that a function may give another value."""
    own = set(map(bound_name, nodes := find(ast.AST, function)))
    for node in nodes:
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names
            case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()) if name not in own:
                yield name
            case ast.Attribute(ast.Name(name), method) if name not in own:
                yield from [name] if CHANGES.fullmatch(method) else []
