"""What becomes of a value: where it ends up, and what those places need it to be."""

import ast
from collections.abc import Iterator

from migrator.program.dtypes import Dtype
from migrator.program.python.values import options
from migrator.program.python.values.operations import Operation, operation_on
from migrator.program.python.values.uses import uses_of
from migrator.program.python.values.value import UNKNOWN
from migrator.syntax.cxx.lexical import word_set
from migrator.syntax.python.tree import Tree, last_name

MASK_AT = {"masked_fill": 1, "masked_select": 1, "masked_scatter": 1}
_INDEX_AT = dict.fromkeys(
    word_set("index_select gather scatter scatter_add index_add index_fill index_copy"), 2
) | {"take": 1}
_SAME_NUMBERS = word_set(
    "clone contiguous cpu cuda detach expand expand_as flatten permute repeat reshape squeeze t "
    "transpose unsqueeze view view_as"
)
_JOIN = ("cat", "stack")
_MOST_VARIABLES = 4


def destinations(tree: Tree, node: ast.AST, depth: int = 0) -> Iterator[ast.AST]:
    """The last expressions that hold the same numbers, after variables and changes of shape."""
    parent, operation = tree.parent(node), operation_on(tree, node)
    if operation and operation.word in _SAME_NUMBERS and operation.operands[0] is node:
        yield from destinations(tree, operation.node, depth)
        return
    match parent:
        case ast.Subscript(value, _, ast.Load()) | ast.Attribute(value, "data") if value is node:
            yield from destinations(tree, parent, depth)
        case ast.Call(function, [first, *_]) if (
            first is node and tree.own_name(function) == "Variable"
        ):
            yield from destinations(tree, parent, depth)
        case ast.List() | ast.Tuple() if (
            join := operation_on(tree, parent)
        ) and join.word in _JOIN:
            yield from destinations(tree, join.node, depth)
        case ast.Assign([ast.Name() as target]) if depth < _MOST_VARIABLES:
            uses = list(uses_of(tree, target))
            yield from () if uses else [node]
            for use in uses:
                yield from destinations(tree, use, depth + 1)
        case _:
            yield node


def indexed_by(tree: Tree, node: ast.AST) -> ast.Subscript | None:
    """The subscript in which it is one of the indices."""
    parent = tree.parent(node)
    if isinstance(parent, ast.Tuple):
        node, parent = parent, tree.parent(parent)
    return parent if isinstance(parent, ast.Subscript) and parent.slice is node else None


def is_mask_argument(tree: Tree, node: ast.AST) -> bool:
    operation = operation_on(tree, node)
    if operation and operation.word == "where" and len(operation.operands) == 3:
        return operation.given("condition", int(operation.is_method)) is node
    return _is_at(operation, MASK_AT, node)


def must_be_whole(tree: Tree, node: ast.AST) -> bool:
    """Whether a float would throw there."""
    parent = tree.parent(node)
    return (
        indexed_by(tree, node) is not None
        or isinstance(parent, ast.Slice)
        or (isinstance(parent, ast.Call) and last_name(parent.func) == "range")
        or _is_at(operation_on(tree, node), _INDEX_AT, node)
    )


def cast_to(tree: Tree, node: ast.AST) -> Dtype | None:
    """The kind that the code converts it to, right there."""
    parent, operation = tree.parent(node), operation_on(tree, node)
    if isinstance(parent, ast.Call) and isinstance(parent.func, ast.Name):
        word = parent.func.id
    elif operation and operation.is_method and operation.operands[0] is node:
        told = operation.given("dtype", 1) if operation.word in ("to", "type") else None
        word = last_name(told) if told else operation.word
    else:
        return None
    return (options.named(word, UNKNOWN) or UNKNOWN).dtype


def _is_at(operation: Operation | None, places: dict[str, int], node: ast.AST) -> bool:
    place = places.get(operation.word) if operation else None
    return bool(operation and place and operation.operands[place : place + 1] == (node,))
