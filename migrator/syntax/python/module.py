"""A parsed Python file. The tree finds the sites; edits go to the original text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar, cast

import libcst as cst

from migrator.core.errors import UnreadableSource
from migrator.core.fixes import Edit, Span
from migrator.core.memo import cached_property
from migrator.sources.limits import check_for_libcst
from migrator.syntax.python.layout import Layout
from migrator.syntax.python.newer import Respelled
from migrator.syntax.scripts import Script

N = TypeVar("N", bound=cst.CSTNode)

ASYNC_KEYWORD = "asyn_"
"""How the tree spells `async` where it is an argument's name, as Python allowed until 3.7."""
_ASYNC_ARGUMENT = re.compile(r"\basync(?=\s*=(?!=))")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class Module:
    def __init__(self, script: Script, tree: cst.Module, layout: Layout) -> None:
        self.script = script
        self.tree = tree
        self._parents, self._spans = layout.parents, layout.spans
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
        return self._children.get(node, ())

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._parents.get(node)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while (parent := self._parents.get(node)) is not None:
            yield parent
            node = parent

    def span(self, node: cst.CSTNode) -> Span:
        """Without the node's own parentheses, and without the space around it."""
        start, end = self._spans[node]
        # libcst ends the last line, even where the file does not.
        return Span(min(start, len(self.script.text)), min(end, len(self.script.text)))

    def text(self, node: cst.CSTNode) -> str:
        return self.script.slice(self.span(node))

    def replace(self, target: cst.CSTNode | Span, text: str) -> Edit:
        start, end = target if isinstance(target, Span) else self.span(target)
        return Edit(self.script.path, start, end, text)

    def insert(self, offset: int, text: str) -> Edit:
        return Edit(self.script.path, offset, offset, text)

    @cached_property
    def _children(self) -> dict[cst.CSTNode, list[cst.CSTNode]]:
        children = defaultdict(list)
        for node, parent in self._parents.items():
            children[parent].append(node)
        return children

    @cached_property
    def _kinds(self) -> set[type]:
        return set(map(type, self._parents))


def _parse(script: Script) -> Module | SyntaxError:
    text = _LONE_SURROGATE.sub("_", _ASYNC_ARGUMENT.sub(ASYNC_KEYWORD, script.text))
    module = _parse_as(script, text)
    if isinstance(module, SyntaxError):
        # libcst fails on a few of the newest forms. In ASCII, a byte's place is a character's.
        respelled = _parse_as(script, Respelled(_NOT_ASCII.sub("_", text)).text)
        return respelled if isinstance(respelled, Module) else module
    return module


def _parse_as(script: Script, text: str) -> Module | SyntaxError:
    try:
        check_for_libcst(text)
        tree = cst.parse_module(text)
    except UnreadableSource as reason:
        return SyntaxError(str(reason), ("", 1, 1, ""))
    except cst.ParserSyntaxError as error:
        return SyntaxError("it is not valid Python 3", ("", error.raw_line, 1, ""))
    except (cst.CSTValidationError, cst.CSTLogicError):
        return SyntaxError("it is not valid Python 3", ("", 1, 1, ""))
    # Positions come from printing the tree, so they hold only if that gives the text back.
    layout = Layout(tree)
    if layout.text.rstrip() != text.rstrip():
        return SyntaxError("libcst does not keep its layout", ("", 1, 1, ""))
    return Module(script, tree, layout)
