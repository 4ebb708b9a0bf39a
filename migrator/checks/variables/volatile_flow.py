"""Where a volatile Variable goes. All that was computed from one was volatile, and had no graph."""

import ast
import builtins
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from migrator.core.fixes import Unfixable
from migrator.program.python.values.operations import operation_at
from migrator.program.python.values.results import ONLY_OF_TENSORS
from migrator.program.python.values.value import Form
from migrator.rule.python_editing import only_asks
from migrator.syntax.cxx.lexical import word_set
from migrator.syntax.python.tree import Tree, argument, find, is_literal, last_name

ALWAYS = "True"
_SOMETIMES = "?"
_LEAVES_GRAPH = word_set("data shape size dim numel is_cuda numpy item tolist volatile")
_ONLY_READ = ("len", "float", "int", "print")
_INERT = _LEAVES_GRAPH | {*_ONLY_READ, "Variable", "cuda", "cpu"}
_COLLECTS = ("append", "extend", "insert")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_METHODS = ONLY_OF_TENSORS | word_set("cuda view squeeze transpose max min sum mean eq format")


class Volatile(NamedTuple):
    condition: str = ALWAYS
    """As Python."""
    is_input: bool = True
    """It has yet to meet a parameter, so that what is done with it next decides the memory."""


Names = dict[str, Volatile | None]


class Flow:
    """Of one function, or of a module's own statements."""

    def __init__(self, tree: Tree, scope: ast.AST, calls: Mapping[ast.AST, Volatile]) -> None:
        """`calls` are those of functions that give a volatile Variable."""
        self.tree, self._calls = tree, calls
        self.computing: dict[ast.stmt, str] = {}
        """The statements that would now build a graph, each with the condition that it did not."""
        self.touching: set[ast.stmt] = set()
        self.mixed: set[ast.stmt] = set()
        """Those that also compute something which was not volatile."""
        self._reads = 0
        self._trains = any(map(takes_gradient, find(ast.Call, scope)))
        self.passed: list[tuple[ast.Call, Volatile]] = []
        self.returned: list[tuple[ast.Return, Volatile]] = []
        parameters = find(ast.arg, scope.args) if isinstance(scope, ast.FunctionDef) else []
        self.names: Names = dict.fromkeys(parameter.arg for parameter in parameters)
        self._block(getattr(scope, "body", []))

    def _block(self, block: Sequence[ast.stmt]) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        if isinstance(statement, _DEFINITIONS):
            return
        self._current = statement
        match statement:
            case ast.Assign([ast.Attribute(owner, "volatile")], flag):
                self.names[ast.unparse(owner)] = self._flagged(flag)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                for target, found in zip(targets, self._apart(values), strict=True):
                    self._assign(target, found)
            case ast.Assign(targets, value):
                found = self._of(value)
                for target in targets:
                    self._assign(target, found)
            case ast.AugAssign(target, _, value):
                found = _first([self._of(value), self._of(target)])
                self._assign(target, found and found._replace(is_input=False))
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._of(value))
            case ast.Return(ast.Tuple(values)):
                self.returned += (
                    [(statement, found)] if (found := _first(self._apart(values))) else []
                )
            case ast.Return(ast.expr() as value):
                self.returned += [(statement, found)] if (found := self._of(value)) else []
            case ast.If(test, body, orelse):
                self._of(test)
                self._either(ast.unparse(test) if _is_steady(test) else _SOMETIMES, body, orelse)
            case ast.For(target, items, body, orelse):
                self._assign(target, self._of(items))
                self._either(_SOMETIMES, [*body, *orelse], [])
            case _:
                for child in ast.iter_child_nodes(statement):
                    if isinstance(child, ast.stmt):
                        self._statement(child)
                    elif isinstance(child, ast.ExceptHandler | ast.match_case):
                        self._either(_SOMETIMES, child.body, [])
                    else:
                        self._of(child)

    def _either(self, test: str, first: Sequence[ast.stmt], second: Sequence[ast.stmt]) -> None:
        before, ends = self.names, []
        for block in (first, second):
            self.names = dict(before)
            self._block(block)
            if not (block and isinstance(block[-1], ast.Return | ast.Raise)):
                ends.append(self.names)
        self.names = {name: found for end in ends for name, found in end.items()}
        for name in self.names if ends[1:] else ():
            # A variable that only one way sets cannot be read after the other. A member can.
            if "." in name or all(name in end for end in ends):
                self.names[name] = _merged(test, ends[0].get(name), ends[1].get(name))

    def _assign(self, target: ast.expr, found: Volatile | None) -> None:
        match target:
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    self._assign(item, found)
            case ast.Subscript(whole):
                self._assign(whole, found or self.names.get(ast.unparse(whole)))
            case _:
                self.names[ast.unparse(target)] = found

    def _flagged(self, flag: ast.expr) -> Volatile | None:
        if isinstance(flag, ast.Constant):
            return Volatile() if flag.value else None
        if last_name(flag) == "volatile" and isinstance(flag, ast.Attribute):
            return self._of(flag.value)
        return Volatile(ast.unparse(flag) if _is_steady(flag) else _SOMETIMES)

    def _of(self, node: ast.AST) -> Volatile | None:
        found = self._found(node)
        if found:
            self.touching.add(self._current)
            self._reads += 1
        return found

    def _apart(
        self, values: Sequence[ast.expr], *, are_joined: bool = False
    ) -> list[Volatile | None]:
        """Results side by side, or the operands of one, which is volatile if any of them is."""
        found, others = [], []
        for value in values:
            reads = self._reads
            found.append(self._of(value))
            others += [value] if reads == self._reads else []
        if len(others) < len(values) and not (are_joined and any(found)):
            calls = (c for c in find(ast.Call, *others) if self.tree.own_name(c.func) not in _INERT)
            if any(calls) or (are_joined and self._trains and not all(map(is_literal, others))):
                self.mixed.add(self._current)
        return found

    def _found(self, node: ast.AST) -> Volatile | None:
        match node:
            case ast.Name() | ast.Attribute() if ast.unparse(node) in self.names:
                return self.names[ast.unparse(node)]
            case ast.Attribute(owner, name):
                found = self._of(owner)
                return None if name in _LEAVES_GRAPH else found
            case ast.Call():
                return self._call(node)
            case ast.BinOp(left, _, right):
                sides = self._apart([left, right], are_joined=True)
                others = (o for o, side in zip((left, right), sides, strict=True) if not side)
                return self._met(_first(sides), may_record=not all(map(is_literal, others)))
            case ast.IfExp(test, first, second):
                self._of(test)
                condition = ast.unparse(test) if _is_steady(test) else _SOMETIMES
                return _merged(condition, self._of(first), self._of(second))
            case ast.Subscript(whole, index):
                return _first([self._of(whole), self._of(index)])
            case ast.ListComp() | ast.GeneratorExp() | ast.DictComp() | ast.SetComp():
                before = dict(self.names)
                for loop in node.generators:
                    self._assign(loop.target, self._of(loop.iter))
                found = self._of(node.value if isinstance(node, ast.DictComp) else node.elt)
                self.names = before
                return found
            case ast.Yield(ast.expr() as value) | ast.Lambda(body=value):
                if (found := self._of(value)) and found.is_input:
                    raise Unfixable("It is used later, by code that is not evident.")
                return None
        return _first([self._of(child) for child in ast.iter_child_nodes(node)])

    def _call(self, call: ast.Call) -> Volatile | None:
        name, tree = self.tree.own_name(call.func), self.tree
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        if name == "Variable":
            # What is computed from the new Variable may need its graph, in this same statement.
            before = dict(self.computing)
            for value in values:
                self._of(value)
            flag = argument(call, "volatile")
            self.computing = self.computing if flag else before
            return self._flagged(flag) if flag else None
        if ast.unparse(call.func) == "print" and not any(map(self._is_model, find(ast.Call, call))):
            return None
        receiver, given = self._of(call.func), self._apart(values, are_joined=True)
        found = _first([receiver, *given])
        if call in self._calls:
            return self._calls[call]
        if found is None or name in _LEAVES_GRAPH or ast.unparse(call.func) in _ONLY_READ:
            return None
        self.passed.append((call, found))
        if name in _COLLECTS and isinstance(call.func, ast.Attribute):
            self._assign(call.func.value, found)
            return None
        operation = operation_at(tree, call)
        if operation and operation.library is Form.ARRAY:
            return None
        if isinstance(call.func, ast.Name) and hasattr(builtins, name):
            return found
        is_known = operation and (operation.library or receiver or name in _METHODS)
        others = [value for value, volatile in zip(values, given, strict=True) if not volatile]
        others += (
            operation.operands[:1] if operation and operation.is_method and not receiver else ()
        )
        is_alone = name in ("cuda", "view", "format", "type") or all(map(is_literal, others))
        return self._met(found, may_record=not (is_known and is_alone), is_model=not is_known)

    def _is_model(self, call: ast.Call) -> bool:
        name = self.tree.own_name(call.func)
        return not (name in _METHODS or name in _INERT or hasattr(builtins, name))

    def _met(
        self, found: Volatile | None, *, may_record: bool, is_model: bool = False
    ) -> Volatile | None:
        """After an operation with something else, which may be a parameter."""
        if found is None or not may_record:
            return found
        known = self.computing.get(self._current, found.condition)
        if ALWAYS in (known, found.condition):
            self.computing[self._current] = ALWAYS
        elif known != found.condition or known == _SOMETIMES:
            raise Unfixable("It is volatile on some ways through the code only.")
        else:
            self.computing[self._current] = known
        return found._replace(is_input=found.is_input and not is_model)


def takes_gradient(call: ast.Call) -> bool:
    return last_name(call.func) in ("backward", "grad")


def negated(condition: str) -> str:
    match node := ast.parse(condition, mode="eval").body:
        case ast.UnaryOp(ast.Not(), operand):
            return ast.unparse(operand)
    return ast.unparse(ast.UnaryOp(ast.Not(), node))


def flags_in(tree: Tree) -> Iterator[ast.keyword | ast.Assign]:
    """Where `volatile` is given to a Variable, or set on one."""
    for call in (c for c in find(ast.Call, tree.root) if tree.own_name(c.func) == "Variable"):
        yield from (keyword for keyword in call.keywords if keyword.arg == "volatile")
    for node in tree.mentions("volatile"):
        match tree.parent(node):
            case ast.Assign([ast.Attribute(owner) as target]) as statement if target is node:
                yield from [statement] if last_name(owner) != "self" else []


def _is_steady(test: ast.expr) -> bool:
    """Whether it can be asked again."""
    return only_asks(test) and not find(ast.Subscript, test)


def _first(values: Sequence[Volatile | None]) -> Volatile | None:
    """One volatile operand was enough."""
    found = [value for value in values if value]
    return min(found, key=lambda v: (v.condition != ALWAYS, not v.is_input), default=None)


def _merged(test: str, first: Volatile | None, second: Volatile | None) -> Volatile | None:
    either = _first([first, second])
    if either is None or (first and second and first.condition == second.condition):
        return either
    if test != _SOMETIMES and either.condition == ALWAYS and not (first and second):
        return either._replace(condition=test if first else negated(test))
    return Volatile(_SOMETIMES) if either.is_input else None
