"""The nodes of a syntax tree, in the order of `ast.walk`, which is several times slower.

`Load` and `Store` are left out: they are a third of all nodes, and have no place of their own.
"""

import ast
from collections import defaultdict
from functools import cache
from types import UnionType
from typing import Any, NamedTuple

# Fields that never hold a node, and the context.
_PLAIN = frozenset({"ctx", "id", "attr", "arg", "kind", "type_comment", "asname", "level"})
_KEEP_NODES = (ast.Module, ast.ClassDef, ast.FunctionDef)
_BY_KIND = "_nodes_by_kind"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NAMED = frozenset({ast.arg, ast.alias, *_DEFINITIONS})


class Walked(NamedTuple):
    parents: dict[ast.AST, ast.AST]
    spelled: dict[str, list[ast.AST]]
    """The names, attributes and strings that are spelled so, and whatever else binds that name."""


def nodes_of(kind: type | UnionType, root: ast.AST) -> list[Any]:
    """Many rules search a whole module, class or function, so those keep what was found."""
    if isinstance(root, _KEEP_NODES):
        kept = getattr(root, _BY_KIND, None) or _keep(root, walked(root).parents)
        if (below := kept.get(kind)) is None:
            below = kept[kind] = [node for node in kept[ast.AST] if isinstance(node, kind)]
    else:
        below = [node for node in walked(root).parents if isinstance(node, kind)]
    return [root, *below] if isinstance(root, kind) else below


def walked(root: ast.AST) -> Walked:
    parents: dict[ast.AST, ast.AST] = {}
    spelled: dict[str, list[ast.AST]] = defaultdict(list)
    nodes: list[Any] = [root]
    for node in nodes:
        # These three are two thirds of all nodes.
        if (kind := type(node)) is ast.Name:
            spelled[node.id].append(node)
        elif kind is ast.Constant:
            if isinstance(node.value, str):
                spelled[node.value].append(node)
        elif kind is ast.Attribute:
            spelled[node.attr].append(node)
            parents[node.value] = node
            nodes.append(node.value)
        else:
            if kind in _NAMED:
                spelled[bound_name(node)].append(node)
            for field in _branches(node._fields):
                value = getattr(node, field, None)
                if type(value) is list:
                    for item in value:
                        if isinstance(item, ast.AST):
                            parents[item] = node
                            nodes.append(item)
                elif isinstance(value, ast.AST):
                    parents[value] = node
                    nodes.append(value)
    if isinstance(root, ast.Module):
        _keep(root, parents)
    return Walked(parents, spelled)


def bound_name(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else ""
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.name if isinstance(node, _DEFINITIONS) else ""


def _keep(root: ast.AST, below: dict[ast.AST, ast.AST]) -> dict[object, list[Any]]:
    """Without the root, since a cycle would keep the tree from being freed."""
    kept: dict[object, list[Any]] = {ast.AST: list(below)}
    setattr(root, _BY_KIND, kept)
    return kept


@cache
def _branches(fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(field for field in fields if field not in _PLAIN)
