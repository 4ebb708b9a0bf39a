"""tree-sitter, imported on first use so that a run with nothing to do never loads it."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from migrator.core.fixes import Span

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Tree


@cache
def _language() -> "Language":
    import tree_sitter
    import tree_sitter_cuda

    return tree_sitter.Language(tree_sitter_cuda.language())


def parse(code: str, start: int = 0) -> "Tree":
    """Parse `code` as if it began at offset `start` of a file."""
    import tree_sitter

    parser = tree_sitter.Parser(_language())
    if start:
        end = start + len(code)
        parser.included_ranges = [tree_sitter.Range((0, start), (0, end), start, end)]
    return parser.parse(b" " * start + code.encode("ascii", "replace"))


def span_of(node: "Node") -> Span:
    return tuple.__new__(Span, node.byte_range)


def ancestors(node: "Node") -> Iterator["Node"]:
    parent = node.parent
    while parent is not None:
        yield parent
        parent = parent.parent


def without_parentheses(node: "Node") -> "Node":
    while node.type == "parenthesized_expression" and node.named_child_count == 1:
        node = node.named_children[0]
    return node
