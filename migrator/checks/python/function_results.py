"""What `forward` and `backward` return, where that shows without running them."""

import ast
import re
from collections.abc import Callable, Iterator

from migrator.checks.python.function_class import FunctionClass
from migrator.core.fixes import Edit, Span
from migrator.syntax.python.tree import Tree, find, last_name

_ALLOCATES = re.compile(
    r"new(_\w+)?|clone|(zeros|ones|empty|full)(_like)?|(Float|Double|Half|Long|Int)Tensor"
    r"|add|sub|mul|div|neg|pow|abs|exp|log|sqrt|sign|clamp|sigmoid|tanh|sum|mean|b?mm|cat|stack"
)
_KEEPS_OR_COPIES = re.compile(r"\w*[^_]_|contiguous|cuda|cpu|float|double|half|to|type_as")


def has_plain_results(function: FunctionClass) -> bool:
    """Whether autograd takes them from a static Function as it did from an instance.

    It no longer fills in a gradient that is None, nor lets a view be changed in place.
    """
    tree, forward, backward = function.tree, function.forward, function.methods.get("backward")
    stores = (a for a in function.attributes(forward) if isinstance(a.ctx, ast.Store))
    statements = (next(s for s in tree.ancestors(a) if isinstance(s, ast.stmt)) for a in stores)
    # An output points to its context, so a context that kept it would never be freed.
    kept = {name.id for name in find(ast.Name, *statements)}
    outputs = [item for statement in function.returns(forward) for item in _items(statement)]
    if not all(_is_new(tree, output, kept, set()) for output in outputs):
        return False
    return backward is None or (
        _always_leaves(backward.body)
        and all(
            len(gradients) == len(function.inputs)
            and all(_is_tensor(function, gradient, set()) for gradient in gradients)
            for gradients in map(_items, function.returns(backward))
        )
    )


def padded_gradients(function: FunctionClass) -> Iterator[Edit]:
    """`backward` owes a None for each of the constructor's arguments."""
    tree, backward = function.tree, function.methods.get("backward")
    nones = ", None" * len(function.options)
    for statement in function.returns(backward) if backward and nones else ():
        value = statement.value
        if not isinstance(value, ast.Tuple):
            yield tree.insert(tree.span(statement).end, nones)
            continue
        last, end = tree.outer_span(value.elts[-1]).end, tree.span(value).end
        is_last_comma = tree.script.text[last:end].strip() == ","
        yield tree.replace(Span(last, end if is_last_comma else last), nones)


def _items(statement: ast.Return) -> list[ast.expr | None]:
    value = statement.value
    return list(value.elts) if isinstance(value, ast.Tuple) else [value]


def _is_new(tree: Tree, value: ast.expr | None, kept: set[str], seen: set[str]) -> bool:
    """A tensor with memory of its own."""
    match value:
        case ast.BinOp() | ast.UnaryOp(ast.USub()):
            return _is_arithmetic(value)
        case ast.Call(ast.Attribute(owner, name), _, keywords):
            if any(keyword.arg == "out" for keyword in keywords):
                return False
            if _KEEPS_OR_COPIES.fullmatch(name):
                return _is_new(tree, owner, kept, seen)
            return bool(_ALLOCATES.fullmatch(name)) and not _is_foreign(tree, owner)
        case ast.Name(name) if name not in kept:
            return name in seen or each_value(
                tree, value, lambda source: _is_new(tree, source, kept, seen | {name})
            )
    return False


def _is_tensor(function: FunctionClass, value: ast.expr | None, seen: set[str]) -> bool:
    tree = function.tree
    match value:
        case ast.BinOp() | ast.UnaryOp(ast.USub()):
            return _is_arithmetic(value)
        case ast.Call(ast.Attribute(owner, name)):
            is_known = _ALLOCATES.fullmatch(name) or _KEEPS_OR_COPIES.fullmatch(name)
            return bool(is_known) and not _is_foreign(tree, owner)
        case ast.Name(name):
            parameters = function.methods["backward"].args.args
            return (
                name in seen
                or any(tree.bindings(name, value) == [parameter] for parameter in parameters)
                or each_value(tree, value, lambda v: _is_tensor(function, v, seen | {name}))
            )
    return False


def each_value(tree: Tree, name: ast.Name, holds: Callable[[ast.expr], bool]) -> bool:
    """Whether the variable is only ever assigned, and only values of which this holds."""
    sources = [tree.parent(binding) for binding in tree.bindings(name.id, name)]
    statements = find(ast.stmt, tree.root)
    is_shared = any(
        name.id in s.names for s in statements if isinstance(s, ast.Global | ast.Nonlocal)
    )
    return (
        bool(sources)
        and not is_shared
        and all(
            isinstance(source, ast.Assign | ast.AugAssign)
            and len(getattr(source, "targets", ())) < 2
            and holds(source.value)
            for source in sources
        )
    )


def _is_arithmetic(value: ast.expr) -> bool:
    """As against joining or repeating tuples."""
    match value:
        case ast.BinOp(left, _, right):
            return _is_arithmetic(left) and _is_arithmetic(right)
        case ast.Call(callee):
            return last_name(callee) not in ("tuple", "list")
    return not isinstance(value, ast.Tuple | ast.List)


def _is_foreign(tree: Tree, owner: ast.expr) -> bool:
    """A module other than PyTorch, whose functions may return anything."""
    name = tree.full_name(owner)
    return bool(name) and name.partition(".")[0] != "torch"


def _always_leaves(body: list[ast.stmt]) -> bool:
    match body[-1] if body else None:
        case ast.Return() | ast.Raise():
            return True
        case ast.If(_, then, otherwise):
            return _always_leaves(then) and _always_leaves(otherwise)
        case ast.With(_, inner):
            return _always_leaves(inner)
    return False
