"""A parsed Python file. The tree finds the sites; edits go to the original text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar, cast

import libcst as cst
from libcst.metadata import CodePosition, CodeRange, MetadataWrapper, PositionProvider

from migrator.errors import UnreadableSource
from migrator.fixes import Edit, Span
from migrator.sources.limits import check_for_libcst
from migrator.sources.scripts import Script

N = TypeVar("N", bound=cst.CSTNode)

ASYNC_KEYWORD = "asyn_"
"""How the tree spells `async` where it is an argument's name, as Python allowed until 3.7."""
_ASYNC_ARGUMENT = re.compile(r"\basync(?=\s*=(?!=))")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Module:
    def __init__(self, script: Script, tree: cst.Module) -> None:
        self.script = script
        self.tree = tree
        self._children: dict[cst.CSTNode, Sequence[cst.CSTNode]] = {}
        self._by_kind: dict[type, list[cst.CSTNode]] = {}

    @staticmethod
    def of(script: Script) -> "Module | SyntaxError":
        return script.remember("module", lambda: _parse(script))

    def find(self, kind: type[N], within: cst.CSTNode | None = None) -> list[N]:
        """The nodes of one kind, in the order of the text."""
        if kind not in self._by_kind:
            # `isinstance` is slow for libcst's abstract classes.
            fitting = {known for known in self._kinds if issubclass(known, kind)}
            self._by_kind[kind] = [node for node in self._parents if type(node) in fitting]
        found = cast("list[N]", self._by_kind[kind])
        return [n for n in found if within in self.ancestors(n)] if within else list(found)

    def children(self, node: cst.CSTNode) -> Sequence[cst.CSTNode]:
        """`node.children`, which libcst works out anew each time."""
        if node not in self._children:
            self._children[node] = node.children
        return self._children[node]

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._parents.get(node)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while (parent := self._parents.get(node)) is not None:
            yield parent
            node = parent

    def span(self, node: cst.CSTNode) -> Span:
        """Without the node's own parentheses, and without the space around it."""
        found = self._ranges[node]
        return Span(self._offset(found.start), self._offset(found.end))

    def text(self, node: cst.CSTNode) -> str:
        return self.script.slice(self.span(node))

    def replace(self, target: cst.CSTNode | Span, text: str) -> Edit:
        start, end = target if isinstance(target, Span) else self.span(target)
        return Edit(self.script.path, start, end, text)

    def insert(self, offset: int, text: str) -> Edit:
        return Edit(self.script.path, offset, offset, text)

    @cached_property
    def _parents(self) -> dict[cst.CSTNode, cst.CSTNode]:
        parents = {}
        pending: list[tuple[cst.CSTNode, cst.CSTNode]] = [
            (child, self.tree) for child in reversed(self.tree.children)
        ]
        while pending:
            node, parents[node] = pending.pop()
            pending += [(child, node) for child in reversed(self.children(node))]
        return parents

    @cached_property
    def _kinds(self) -> set[type]:
        return set(map(type, self._parents))

    @cached_property
    def _ranges(self) -> Mapping[cst.CSTNode, CodeRange]:
        return MetadataWrapper(self.tree, unsafe_skip_copy=True).resolve(PositionProvider)

    @cached_property
    def _line_starts(self) -> list[int]:
        text = self.script.text
        return [0, *(match.end() for match in re.finditer("\n", text)), len(text)]

    def _offset(self, position: CodePosition) -> int:
        return self._line_starts[position.line - 1] + position.column


def _parse(script: Script) -> Module | SyntaxError:
    text = _LONE_SURROGATE.sub("_", _ASYNC_ARGUMENT.sub(ASYNC_KEYWORD, script.text))
    try:
        check_for_libcst(text)
        tree = cst.parse_module(text)
    except UnreadableSource as reason:
        return SyntaxError(str(reason), ("", 1, 1, ""))
    except cst.ParserSyntaxError as error:
        return SyntaxError("it is not valid Python 3", ("", error.raw_line, 1, ""))
    except cst.CSTValidationError:
        return SyntaxError("it is not valid Python 3", ("", 1, 1, ""))
    # Positions come from printing the tree, so they hold only if that gives the text back.
    if tree.code.rstrip() != text.rstrip():
        return SyntaxError("libcst does not keep its layout", ("", 1, 1, ""))
    return Module(script, tree)
