"""Follows the lists of a build script through its top level, without running it."""

import ast
import glob
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

Condition = frozenset[tuple[ast.AST, bool]]
"""The `if`s that decide whether a list has an item, each with the way that it must go."""
_MAX_ITEMS = 5000


@dataclass(frozen=True)
class Text:
    value: str
    origin: ast.Constant | None = None
    """The literal that gave it its end."""


@dataclass(frozen=True)
class Unknown:
    node: ast.AST


@dataclass(frozen=True)
class Item:
    value: "Value"
    when: Condition = frozenset()
    pattern: str = ""
    """What `glob` was given, if that found the item."""


@dataclass(frozen=True)
class Items:
    items: tuple[Item, ...] = ()


Value = Text | Items | Unknown
_Names = dict[str, Value]


class Evaluation:
    def __init__(self, tree: ast.Module, path: Path) -> None:
        self.arguments: dict[ast.Call, dict[ast.expr, Value]] = {}
        """For each call that the top level makes, the value of each argument."""
        self._folder = path.parent.as_posix()
        self._names: _Names = {"__file__": Text(path.as_posix())}
        functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
        self._volatile = {name: node for node in functions for name in _changed_globals(node)}
        self._run(tree.body)

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, path))

    def _run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets, value) if all(isinstance(t, ast.Name) for t in targets):
                    self._names |= dict.fromkeys(map(ast.unparse, targets), self._value(value))
                case ast.AugAssign(ast.Name() as name, ast.Add(), value):
                    self._extend(name, self._value(value))
                case ast.Expr(ast.Call(ast.Attribute(ast.Name() as name, "append"), [value])):
                    self._extend(name, Items((Item(self._value(value)),)))
                case ast.Expr(ast.Call(ast.Attribute(ast.Name() as name, "extend"), [value])):
                    self._extend(name, self._value(value))
                case ast.If():
                    self._branch(statement)
                case ast.For(ast.Name(name), over, body, []) if _runs_through(statement):
                    self._loop(statement, name, self._value(over), body)
                case ast.Expr(value):
                    self._value(value)
                    self._forget(statement)
                case ast.FunctionDef() | ast.ClassDef():
                    pass
                case _:
                    self._forget(statement)

    def _forget(self, statement: ast.stmt) -> None:
        self._names |= dict.fromkeys(_changed(statement), Unknown(statement))

    def _extend(self, name: ast.Name, more: Value) -> None:
        old = self._value(name)
        aliases = [n for n, value in self._names.items() if value is old and isinstance(old, Items)]
        self._names |= dict.fromkeys([name.id, *aliases], _added(old, more, name))

    def _loop(self, loop: ast.For, name: str, over: Value, body: list[ast.stmt]) -> None:
        if not isinstance(over, Items) or any(item.when or item.pattern for item in over.items):
            self._forget(loop)
            return
        for item in over.items:
            self._names[name] = item.value
            self._run(body)

    def _branch(self, branch: ast.If) -> None:
        before, ends = self._names, []
        for block in (branch.body, branch.orelse):
            self._names = dict(before)
            self._run(block)
            if not (block and isinstance(block[-1], ast.Raise)):
                ends.append(self._names)
        if len(ends) < 2:
            self._names = ends[0] if ends else before
            return
        yes, no = ends
        self._names = yes | no | {n: _either(branch, yes[n], no[n]) for n in yes if n in no}

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return Text(text, node)
            case ast.Name(name) if name in self._volatile:
                return Unknown(self._volatile[name])
            case ast.Name(name):
                return self._names.get(name, Unknown(node))
            case ast.List(elements) | ast.Tuple(elements):
                return Items(tuple(Item(self._value(element)) for element in elements))
            case ast.BinOp(left, ast.Add(), right):
                return _added(self._value(left), self._value(right), node)
            case ast.BinOp(left, ast.Mod(), right):
                given = right.elts if isinstance(right, ast.Tuple) else [right]
                return _filled(self._value(left), "%s", [self._value(g) for g in given], node)
            case ast.FormattedValue(value, -1, None):
                return self._value(value)
            case ast.JoinedStr(parts):
                joined: Value = Text("")
                for part in parts:
                    joined = _added(joined, self._value(part), node)
                return joined
            case ast.IfExp(_, yes, no):
                return _either(node, self._value(yes), self._value(no))
            case ast.ListComp(element, [ast.comprehension(ast.Name(name), over, [])]):
                return self._comprehension(element, name, self._value(over))
            case ast.Call():
                return self._call(node)
        return Unknown(node)

    def _comprehension(self, element: ast.expr, name: str, over: Value) -> Value:
        if not isinstance(over, Items):
            return over if isinstance(over, Unknown) else Unknown(element)
        outer, items = self._names, []
        for item in over.items:
            self._names = outer | {name: item.value}
            items.append(replace(item, value=self._value(element)))
        self._names = outer
        return Items(tuple(items))

    def _call(self, call: ast.Call) -> Value:
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        self.arguments[call] = {argument: self._value(argument) for argument in given}
        values = [self.arguments[call][argument] for argument in call.args]
        name = ast.unparse(call.func).rpartition(".")[2]
        if name == "format" and isinstance(call.func, ast.Attribute) and not call.keywords:
            return _filled(self._value(call.func.value), "{}", values, call)
        match name, values:
            case "getcwd", []:
                return Text(self._folder)
            case "list" | "sorted", [Items() as items]:
                return items
            case "dirname", [Text(path)]:
                return Text(posixpath.dirname(path))
            case "abspath" | "realpath", [Text(path, origin)]:
                return Text(self.absolute(path), origin)
            case "glob", [Text(path, origin)]:
                pattern = self.absolute(path)
                # One that finds nothing still shows what the script is after.
                found = sorted(glob.glob(pattern)) or [pattern]  # noqa: PTH207
                return Items(tuple(Item(Text(f, origin), pattern=pattern) for f in found))
            case "join", [*_, Text(_, origin)] if all(isinstance(v, Text) for v in values):
                parts = [value.value for value in values if isinstance(value, Text)]
                return Text(posixpath.join(*parts), origin)
        return Unknown(call)


def _added(left: Value, right: Value, node: ast.AST) -> Value:
    match left, right:
        case Text(), Text() if len(left.value) < _MAX_ITEMS:
            return Text(left.value + right.value, right.origin)
        case Items(), Items() if len(left.items) < _MAX_ITEMS:
            return Items(left.items + right.items)
        case Items(), Unknown():
            return Items((*left.items, Item(right)))
    return next((value for value in (left, right) if isinstance(value, Unknown)), Unknown(node))


def _filled(template: Value, hole: str, values: list[Value], node: ast.AST) -> Value:
    if not isinstance(template, Text):
        return Unknown(node)
    first, *rest = template.value.replace("{0}", hole).split(hole)
    if len(rest) != len(values):
        return Unknown(node)
    result: Value = Text(first, template.origin)
    for value, after in zip(values, rest, strict=True):
        result = _added(result, value, node)
        result = _added(result, Text(after, template.origin), node) if after else result
    return result


def _either(test: ast.AST, yes: Value, no: Value) -> Value:
    if yes == no:
        return yes
    if not isinstance(yes, Items) or not isinstance(no, Items):
        return Unknown(test)
    items = [i if i in no.items else replace(i, when=i.when | {(test, True)}) for i in yes.items]
    items += [replace(i, when=i.when | {(test, False)}) for i in no.items if i not in yes.items]
    return Items(tuple(items))


def _runs_through(loop: ast.For) -> bool:
    return not any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))


def _changed(statement: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(statement):
        match node:
            case (
                ast.Name(name, ast.Store() | ast.Del())
                | ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del())
                | ast.Attribute(ast.Name(name), "append" | "extend" | "insert" | "remove" | "pop")
            ):
                names.add(name)
    return names


def _changed_globals(function: ast.FunctionDef) -> set[str]:
    nodes = list(ast.walk(function))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    shared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return _changed(function) - (own - shared)
