"""The value of one expression, worked out backwards from where it stands.

The build evaluator runs a script forwards, and so never enters a function that nothing calls.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from migrator.catalogue.index import Library
from migrator.core.target import all_of, any_of
from migrator.program.python.versions import operations
from migrator.program.python.versions.installed import SOURCES, Installed
from migrator.program.python.versions.values import (
    Frame,
    Function,
    Named,
    Opaque,
    RaisedError,
    Read,
    UnknownError,
)
from migrator.syntax.python.tree import Tree

_MAX_STEPS = 3000
_MAX_DEPTH = 40
_MAX_LENGTH = 200
_PYTHON_3 = {"PY2": False, "PY3": True, "PY37": True}
_POSITIONS = {"major": 0, "minor": 1}


class Expressions(ABC):
    def __init__(self, installed: Installed, assumed: Mapping[ast.AST, object] | None) -> None:
        self.installed = installed
        self.reads: list[Read] = []
        self.wholes: list[tuple[Tree, ast.expr]] = []
        """The expressions that gave a whole version, the one nearest to its source first."""
        self._assumed = assumed or {}
        self._depth = self._steps = 0

    @abstractmethod
    def variable(self, frame: Frame, name: str, at: ast.AST) -> object: ...

    @abstractmethod
    def own_member(self, named: Named) -> object:
        """What an import from the project's own modules gives; for any other, `named` itself."""

    @abstractmethod
    def result(self, function: Function, given: Mapping[ast.AST, object]) -> object: ...

    @property
    def libraries(self) -> set[Library]:
        """Those whose versions it has read so far."""
        return {read.library for read in self.reads if read.library}

    def truth(self, frame: Frame, node: ast.expr) -> bool | None:
        """A constant that owes nothing to a version is unknown, since other code may set it."""
        match node:
            case ast.Constant(plain):
                return bool(plain)
            case ast.UnaryOp(ast.Not(), operand):
                answer = self.truth(frame, operand)
                return None if answer is None else not answer
            case ast.BoolOp(op, operands):
                combine = all_of if isinstance(op, ast.And) else any_of
                return combine([self.truth(frame, operand) for operand in operands])
        before = len(self.reads)
        try:
            answer = self._is_true(self.value(frame, node))
        except UnknownError:
            return None
        return answer if len(self.reads) > before else None

    def _is_true(self, value: object) -> bool:
        """A library's module, class or function is, while a flag of it may not be."""
        return (isinstance(value, Named) and self.installed.is_object(value.name)) or bool(value)

    def value(self, frame: Frame, node: ast.expr) -> Any:
        self._steps += 1
        if self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            raise UnknownError
        self._depth += 1
        try:
            found = self._evaluate(frame, node)
        except RaisedError as error:
            error.node = error.node or node
            raise
        finally:
            self._depth -= 1
        if self.reads and found is self.reads[-1].version is not None:
            self.wholes.append((frame.tree, node))
        return self._assumed.get(node, found)

    def imported(self, named: Named) -> object:
        owner, _, word = named.name.rpartition(".")
        if library := SOURCES.get(named.name):
            self.reads.append(Read(library, self.installed.version(library)))
            return self.reads[-1].version
        if owner in ("six", "torch._six") and word in _PYTHON_3:
            self.reads.append(Read())
            return _PYTHON_3[word]
        if named.name == "typing.TYPE_CHECKING":
            self.reads.append(Read())
            return False
        if named.name == "sys.version_info":
            self.reads.append(Read())
            return self.installed.python
        return self.own_member(named)

    def _evaluate(self, frame: Frame, node: ast.expr) -> object:
        def values(*nodes: ast.expr | None) -> list[Any]:
            return [self.value(frame, each) if each else None for each in nodes]

        match node:
            case ast.Constant(plain):
                return plain
            case ast.Name(name):
                return self.variable(frame, name, node)
            case ast.Attribute(owner, name):
                return self._member(self.value(frame, owner), name)
            case ast.Tuple(items):
                return tuple(values(*items))
            case ast.List(items) | ast.Set(items):
                return values(*items)
            case ast.Slice(lower, upper, step):
                return slice(*values(lower, upper, step))
            case ast.Subscript(owner, index):
                return _applied(lambda whole, part: whole[part], *values(owner, index))
            case ast.JoinedStr(parts):
                return "".join(map(str, values(*parts)))
            case ast.FormattedValue(inner, -1, None):
                return self.value(frame, inner)
            case ast.BinOp(left, op, right) if type(op) in operations.OPERATORS:
                return _applied(operations.OPERATORS[type(op)], *values(left, right))
            case ast.UnaryOp(ast.USub() as op, operand):
                return _applied(operations.OPERATORS[type(op)], *values(operand))
            case ast.UnaryOp(ast.Not()) | ast.BoolOp():
                return _known(self.truth(frame, node))
            case ast.IfExp(test, yes, no):
                return self.value(frame, yes if _known(self.truth(frame, test)) else no)
            case ast.Compare(
                word, [ast.In() | ast.NotIn() as op], [ast.Call(ast.Name("dir"), [of])]
            ):
                return self._probe("hasattr", values(of, word)) == isinstance(op, ast.In)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                found = self.value(frame, left)
                is_none = found is None or (isinstance(found, Opaque) and not self._is_true(found))
                return is_none == isinstance(op, ast.Is)
            case ast.Compare(left, ops, rights):
                sides = values(left, *rights)
                pairs = zip(ops, sides, sides[1:], strict=False)
                return all(_applied(operations.OPERATORS[type(op)], a, b) for op, a, b in pairs)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return [self.value(turn, item) for turn in self._turns(frame, loop)]
            case ast.Call():
                return self._call(frame, node)
        raise UnknownError

    def _member(self, owner: object, name: str) -> object:
        if isinstance(owner, Named):
            return self.imported(Named(f"{owner.name}.{name}", owner.importer))
        if owner is self.installed.python and name in _POSITIONS:
            return self.installed.python[_POSITIONS[name]]
        return _known(operations.member(owner, name))

    def _turns(self, frame: Frame, loop: ast.comprehension) -> Iterator[Frame]:
        if not isinstance(loop.target, ast.Name):
            raise UnknownError
        for item in _applied(list, self.value(frame, loop.iter)):
            turn = Frame(frame.tree, {**frame.given, loop.target: item})
            if all(self.value(turn, test) for test in loop.ifs):
                yield turn

    def _call(self, frame: Frame, call: ast.Call) -> object:
        callee = self.value(frame, call.func)
        if isinstance(callee, Function):
            return self.result(callee, dict(self._arguments(frame, call, callee)))
        if call.keywords:
            raise UnknownError
        if isinstance(callee, Named) and callee.name in ("hasattr", "getattr"):
            return self._probe(callee.name, [self.value(frame, given) for given in call.args])
        function = _callable(callee)
        given = [self.value(frame, argument) for argument in call.args]
        return _applied(function, *(_callable(g) if isinstance(g, Named) else g for g in given))

    def _probe(self, function: str, given: Sequence[object]) -> object:
        match given:
            case [Named() as owner, str(word), *default]:
                exists = _known(self.installed.has(f"{owner.name}.{word}"))
                self.reads.append(Read())
                if function == "hasattr":
                    return exists
                return self._member(owner, word) if exists or not default else default[0]
        raise UnknownError

    def _arguments(
        self, frame: Frame, call: ast.Call, function: Function
    ) -> Iterator[tuple[ast.AST, object]]:
        """Those that are known."""
        if any(isinstance(a, ast.Starred) for a in call.args) or not all(
            keyword.arg for keyword in call.keywords
        ):
            return
        taken, home = function.node.args, Frame(function.tree)
        positional = [*taken.posonlyargs, *taken.args]
        defaults = zip(reversed(positional), reversed(taken.defaults), strict=False)
        given = {parameter.arg: (home, default) for parameter, default in defaults}
        given |= {p.arg: (frame, node) for p, node in zip(positional, call.args, strict=False)}
        given |= {str(keyword.arg): (frame, keyword.value) for keyword in call.keywords}
        for parameter in (p for p in (*positional, *taken.kwonlyargs) if p.arg in given):
            try:
                yield parameter, self.value(*given[parameter.arg])
            except RaisedError:
                raise
            except UnknownError:
                continue


def _known(answer: Any) -> Any:
    if answer is None:
        raise UnknownError
    return answer


def _callable(value: object) -> Any:
    function = operations.function_named(value.name) if isinstance(value, Named) else value
    return _known(function if callable(function) else None)


def _applied(function: Callable[..., Any], *given: object) -> Any:
    is_long = any(isinstance(v, str | list | tuple) and len(v) > _MAX_LENGTH for v in given)
    if is_long or any(isinstance(value, Opaque) for value in given):
        raise UnknownError
    try:
        return function(*given)
    except (ValueError, IndexError, TypeError) as error:
        raise RaisedError(error) from error
    except (ArithmeticError, operations.PatternError) as error:
        raise UnknownError from error
