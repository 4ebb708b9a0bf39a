"""The strings and paths that an expression may evaluate to, without running it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

import libcst as cst

from migrator.syntax.python.names import Names, dotted, last_name, literal

UNKNOWN = "\0"
"""Stands for any text."""
_MAX_VALUES = 2000
_MAX_STEPS = 3000
_MAX_DEPTH = 40
_PLACEHOLDER = re.compile(r"\{\d*\}|%[sd]")


class Values(NamedTuple):
    """A list and a choice between strings are both just their possible items."""

    texts: tuple[str, ...] = (UNKNOWN,)
    is_list: bool = False


def is_known(text: str) -> bool:
    return UNKNOWN not in text


class Evaluator:
    def __init__(self, names: Names, site: cst.Call | None = None) -> None:
        self._names = names
        self._site = site
        self._folder = names.module.script.path.parent.as_posix()
        self._steps = 0
        self._depth = 0

    def texts(self, node: cst.CSTNode) -> tuple[str, ...]:
        """A call of `glob` gives its pattern."""
        self._steps = 0
        return self._of(node).texts

    def is_list(self, node: cst.CSTNode) -> bool:
        self._steps = 0
        return self._of(node).is_list

    def absolute(self, path: str) -> str:
        if path.startswith(UNKNOWN):
            return path
        return posixpath.normpath(posixpath.join(self._folder, path))

    def _of(self, node: cst.CSTNode) -> Values:
        self._steps += 1
        if self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            return Values()
        self._depth += 1
        found = self._evaluate(node)
        self._depth -= 1
        return found

    def _evaluate(self, node: cst.CSTNode) -> Values:
        if (text := literal(node)) is not None:
            return Values((text,))
        match node:
            case cst.Integer() | cst.FormattedStringText():
                return Values((node.value,))
            case cst.Name():
                return self._variable(node)
            case cst.Param() if passed := self._names.passed(node, self._site):
                return _union(map(self._of, passed))
            case cst.List() | cst.Tuple() | cst.Set():
                return Values(_union(self._of(e.value) for e in node.elements).texts, is_list=True)
            case cst.BaseSimpleComp():
                return Values(self._of(node.elt).texts, is_list=True)
            case cst.IfExp():
                return _union(map(self._of, (node.body, node.orelse)))
            case cst.FormattedString():
                return _combined("".join, [self._of(part) for part in node.parts])
            case cst.FormattedStringExpression():
                return self._of(node.expression)
            case cst.Attribute() if node.attr.value == "parent":
                return _mapped(_dirname, self._of(node.value))
            case cst.BinaryOperation():
                return self._operation(node)
            case cst.Call():
                return self._call(node)
        return Values()

    def _variable(self, name: cst.Name) -> Values:
        if name.value == "__file__":
            return Values((self._names.module.script.path.as_posix(),))
        found: list[Values] = []
        for write in self._names.writes(name):
            values = self._of(write.value) if write.is_exact else Values()
            if isinstance(write.node, cst.CompFor | cst.Name):
                values = Values(values.texts)
            elif isinstance(write.node, cst.AugAssign) and not _union([*found, values]).is_list:
                return Values()
            found.append(values)
        return _union(found) if found else Values()

    def _operation(self, node: cst.BinaryOperation) -> Values:
        if isinstance(node.operator, cst.Modulo):
            right = node.right
            given = [e.value for e in right.elements] if isinstance(right, cst.Tuple) else [right]
            return _combined(_formatted, [self._of(part) for part in (node.left, *given)])
        sides = [self._of(node.left), self._of(node.right)]
        if isinstance(node.operator, cst.Add):
            is_list = any(side.is_list for side in sides)
            return _union(sides) if is_list else _combined("".join, sides)
        return _combined(_join, sides) if isinstance(node.operator, cst.Divide) else Values()

    def _call(self, call: cst.Call) -> Values:
        origin = next(iter(self._names.origins(call.func)), "")
        given = [v for arg in call.args if not arg.keyword for v in self._arguments(arg)]
        if isinstance(call.func, cst.Attribute) and not origin:
            receiver = self._of(call.func.value)
            match call.func.attr.value:
                case "format":
                    return _combined(_formatted, [receiver, *given])
                case "resolve" | "absolute":
                    return _mapped(self.absolute, receiver)
                case "glob" | "rglob" as method:
                    between = [Values(("**",))] if method == "rglob" else []
                    return Values(_combined(_join, [receiver, *between, *given]).texts, True)
            return Values()
        match (origin or dotted(call.func)).rpartition(".")[2], given:
            case (("join" | "Path"), [_, *_]):
                return _combined(_join, given)
            case (("abspath" | "realpath"), [path]):
                return _mapped(self.absolute, path)
            case "dirname", [path]:
                return _mapped(_dirname, path)
            case (("glob" | "iglob" | "list" | "sorted"), [items]):
                return Values(items.texts, is_list=True)
            case (("str" | "normpath"), [text]):
                return text
        return Values()

    def _arguments(self, given: cst.Arg) -> list[Values]:
        match given.value:
            case value if not given.star:
                return [self._of(value)]
            case cst.Call(func=cst.Attribute() as method, args=[at]) if last_name(
                method
            ) == "split" and (separator := literal(at.value)):
                # `join(*name.split("."))`
                return [_mapped(lambda text: text.replace(separator, "/"), self._of(method.value))]
        return [Values()]


def _union(choices: Iterable[Values]) -> Values:
    listed = list(choices)
    texts = dict.fromkeys(text for values in listed for text in values.texts)
    return Values(tuple(texts), any(values.is_list for values in listed))


def _mapped(change: Callable[[str], str], values: Values) -> Values:
    return Values(tuple(map(change, values.texts)), values.is_list)


def _combined(combine: Callable[[Sequence[str]], str], parts: list[Values]) -> Values:
    choices = islice(product(*(part.texts for part in parts)), _MAX_VALUES)
    return Values(tuple(dict.fromkeys(map(combine, choices))))


def _join(parts: Sequence[str]) -> str:
    # A last part that is unknown may be absolute, and then replaces the others.
    return UNKNOWN if parts[-1] == UNKNOWN else posixpath.join(*parts)


def _dirname(path: str) -> str:
    return posixpath.dirname(path) if is_known(path) else UNKNOWN


def _formatted(parts: Sequence[str]) -> str:
    rest = iter(parts[1:])

    def fill(found: re.Match[str]) -> str:
        index = found[0].strip("{}")
        if index.isdigit():
            return parts[int(index) + 1] if int(index) + 1 < len(parts) else UNKNOWN
        return next(rest, UNKNOWN)

    return re.sub(r"\{.*?\}|%\(.*?\)\w", UNKNOWN, _PLACEHOLDER.sub(fill, parts[0]))
