"""Each node's place in a libcst tree and in its text, from printing the tree once.

libcst's own ways to these (`children`, `PositionProvider`, `code`) take a walk each, and the first
copies every node. This stands in for the state that it prints through, which is not public: a test
holds the result to the public ways.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import libcst as cst

from migrator.core.fixes import Span


class Layout:
    def __init__(self, tree: cst.Module) -> None:
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        """In the order of the text."""
        self.spans: dict[cst.CSTNode, Span] = {}
        self.default_indent = tree.default_indent
        self.default_newline = tree.default_newline
        self.indent_tokens: list[str] = []
        self.tokens: list[str] = []
        self._offset = 0
        self._open: list[tuple[cst.CSTNode, int]] = []
        tree._codegen(cast("Any", self))

    @property
    def text(self) -> str:
        return "".join(self.tokens)

    def increase_indent(self, value: str) -> None:
        self.indent_tokens.append(value)

    def decrease_indent(self) -> None:
        self.indent_tokens.pop()

    def add_indent_tokens(self) -> None:
        for token in self.indent_tokens:
            self.add_token(token)

    def add_token(self, value: str) -> None:
        self.tokens.append(value)
        self._offset += len(value)

    def pop_trailing_newline(self) -> None:
        del self.tokens[-1:]

    def before_codegen(self, node: cst.CSTNode) -> None:
        if self._open:
            self.parents[node] = self._open[-1][0]
        self._open.append((node, self._offset))

    def after_codegen(self, node: cst.CSTNode) -> None:
        start = self._open.pop()[1]
        if node not in self.spans:
            self.spans[node] = Span(start, self._offset)

    @contextmanager
    def record_syntactic_position(
        self,
        node: cst.CSTNode,
        *,
        start_node: cst.CSTNode | None = None,
        end_node: cst.CSTNode | None = None,
    ) -> Iterator[None]:
        start = self._offset
        yield
        self.spans[node] = Span(
            start if start_node is None else self.spans[start_node].start,
            self._offset if end_node is None else self.spans[end_node].end,
        )
