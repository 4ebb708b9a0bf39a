"""The nodes of a syntax tree, in the order of `ast.walk`, which is several times slower.

`Load` and `Store` are left out: they are a third of all nodes, and have no place of their own.
"""

import ast
from functools import cache

# Fields that never hold a node, and the context.
_PLAIN = frozenset({"ctx", "id", "attr", "arg", "kind", "type_comment", "asname", "level"})
_BELOW = "_nodes_below"


def walk(root: ast.AST) -> list[ast.AST]:
    """Many rules search a whole module, so it keeps its nodes."""
    below = getattr(root, _BELOW, None)
    return [root, *(parents_in(root) if below is None else below)]


def parents_in(root: ast.AST) -> dict[ast.AST, ast.AST]:
    parents: dict[ast.AST, ast.AST] = {}
    nodes = [root]
    for node in nodes:
        for field in _branches(node._fields):
            value = getattr(node, field, None)
            if isinstance(value, ast.AST):
                parents[value] = node
                nodes.append(value)
            elif isinstance(value, list):
                for item in value:
                    if isinstance(item, ast.AST):
                        parents[item] = node
                        nodes.append(item)
    if isinstance(root, ast.Module):
        setattr(root, _BELOW, list(parents))
    return parents


@cache
def _branches(fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(field for field in fields if field not in _PLAIN)
