"""Finding and mending the places that these rules are about."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from migrator.core.fixes import Change, Fix, Match, Span
from migrator.core.memo import remembered
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node


@remembered
def nodes(unit: Unit, *kinds: str) -> Iterator["Node"]:
    """The nodes of these kinds, in macro bodies too."""

    return (node for kind, node in _all_nodes(unit) if kind in kinds)


def mended(unit: Unit, span: Span, message: str, changes: Iterable[Change]) -> Match:
    return Match(unit.path, span, message, Fix(tuple(changes)))


@remembered
def _all_nodes(unit: Unit) -> list[tuple[str, "Node"]]:
    bodies = [macro.body for macro in unit.directives.macros]
    trees = [unit.main_tree, *(unit.tree(start) for start, end in bodies if start < end)]
    found = [tree.root_node for tree in trees]
    for node in found:
        found += node.named_children
    return [(node.type, node) for node in found]
