"""What the static `forward` and `backward` return."""

import ast
from collections.abc import Iterator, Sequence

from migrator.fixes import Edit, Span
from migrator.python.function_class import FunctionClass, defaults
from migrator.python.tree import find, last_name

_MAY_RETURN_ITSELF = ("contiguous", "cuda", "cpu", "float", "double", "to", "type", "type_as")
_PRIMARY = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)


def padded_gradients(function: FunctionClass) -> Iterator[Edit]:
    """`backward` owes a None for each of the constructor's arguments."""
    backward = function.methods.get("backward")
    if backward is None or not function.options:
        return
    tree, optional = function.tree, len(defaults(function.forward))
    count = len(function.options) + optional
    if not _always_leaves(backward.body):
        raise function.obstacle("`backward` can end without a `return`.", backward.body[-1])
    for statement in function.returns(backward):
        value, (start, end) = statement.value, tree.span(statement)
        after_keyword = start + len("return")
        start = end - len(tree.script.text[after_keyword:end].lstrip())
        nones = ", None" * count
        if value is None:
            yield tree.insert(end, f" None{nones}")
        elif isinstance(value, ast.Constant) and value.value is None:
            yield tree.insert(end, ", None" * (len(function.inputs) + len(function.options) - 1))
        elif isinstance(value, ast.Tuple) and value.elts:
            missing = len(function.inputs) + len(function.options) - len(value.elts)
            is_counted = not any(isinstance(item, ast.Starred) for item in value.elts)
            yield _extended(function, value, min(count, missing) if is_counted else count)
        elif len(function.inputs) - optional > 1:
            yield tree.insert(start, "tuple(")
            yield tree.insert(end, f") + (None,) * {count}")
        elif not optional and not _may_be_tuple(function, value, set()):
            yield tree.insert(end, nones)
        else:
            indent = tree.indent(statement)
            separator = "; " if indent is None else f"\n{indent}"
            as_tuple = "(grads if isinstance(grads, tuple) else (grads,))"
            yield tree.replace(Span(tree.span(statement).start, after_keyword), "grads =")
            yield tree.insert(end, f"{separator}return {as_tuple} + (None,) * {count}")


def _extended(function: FunctionClass, value: ast.Tuple, count: int) -> Edit:
    tree = function.tree
    last, end = tree.span(value.elts[-1]).end, tree.span(value).end
    if tree.script.text[last:end].strip() == ",":
        return tree.replace(Span(last, end), ", None" * count)
    # The last item may have parentheses of its own, which its span leaves out.
    floor = tree.span(value.elts[-2]).end if value.elts[1:] else tree.span(value).start + 1
    lead = tree.script.text[floor : tree.span(value.elts[-1]).start]
    lead = "".join(line.partition("#")[0] for line in lead.splitlines())
    for _ in range(lead.count("(")):
        last = tree.script.text.index(")", last) + 1
    return tree.insert(last, ", None" * count)


def _may_be_tuple(function: FunctionClass, value: ast.expr, seen: set[str]) -> bool:
    """A function of PyTorch or of the extension is taken to return a lone gradient bare."""
    tree = function.tree
    match value:
        case ast.Tuple() | ast.Subscript(slice=ast.Slice()) | ast.Call(ast.Name()):
            return True
        case ast.Call(ast.Attribute(attr=name)):
            return name in function.methods or name in ("grad", "backward")
        case ast.IfExp(_, left, right) | ast.BinOp(left, ast.Add(), right):
            return any(_may_be_tuple(function, side, seen) for side in (left, right))
        case ast.Name(name) if name not in seen:
            sources = map(tree.parent, tree.bindings(name, value))
            return any(
                isinstance(source, ast.arguments) and last_name(value) == _star_name(source)
                if not isinstance(source, ast.Assign)
                else _may_be_tuple(function, source.value, seen | {name})
                for source in sources
            )
    return False


def _star_name(arguments: ast.arguments) -> str:
    return arguments.vararg.arg if arguments.vararg else ""


def _always_leaves(body: list[ast.stmt]) -> bool:
    match body[-1] if body else None:
        case ast.Return() | ast.Raise() | ast.Assert(ast.Constant(False | 0)):
            return True
        case ast.If(_, then, otherwise):
            return _always_leaves(then) and _always_leaves(otherwise)
        case ast.With(_, inner):
            return _always_leaves(inner)
        case ast.Try(inner, handlers, otherwise):
            return all(map(_always_leaves, [otherwise or inner, *(h.body for h in handlers)]))
    return False


def detached_outputs(function: FunctionClass) -> Iterator[Edit]:
    """An output points to its context, so a context that kept that very tensor would leak."""
    tree, forward = function.tree, function.forward
    attributes = function.attributes(forward)
    kept = {ast.unparse(attribute) for attribute in attributes}
    assignments = find(ast.Assign, forward)
    for _ in assignments:
        for sides in (sides for assignment in assignments for sides in _pairs(assignment)):
            names = {ast.unparse(item) for side in sides for item in _held(side)}
            if names & kept:
                kept |= names

    def marked(method: str) -> set[str]:
        calls = (tree.call_of(a) for a in attributes if a.attr == method)
        return {ast.unparse(argument) for call in calls if call for argument in call.args}

    for statement in function.returns(forward):
        value = statement.value
        for output in value.elts if isinstance(value, ast.Tuple) else [value] if value else []:
            names = {ast.unparse(item) for item in _held(output)}
            if not names & kept or names & marked("mark_non_differentiable"):
                continue
            if names & marked("mark_dirty"):
                reason = "An input that is changed in place is also kept on the instance."
                raise function.obstacle(reason, output)
            if any(_is_several(assignment, names) for assignment in assignments):
                reason = "The outputs are kept on the instance as a whole."
                raise function.obstacle(reason, output)
            if isinstance(output, _PRIMARY):
                yield tree.insert(tree.span(output).end, ".detach()")


def _pairs(assignment: ast.Assign) -> list[Sequence[ast.expr]]:
    """The expressions that the assignment makes one and the same."""
    match assignment:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            return list(zip(targets, values, strict=True))
    return [(*assignment.targets, assignment.value)]


def _is_several(assignment: ast.Assign, names: set[str]) -> bool:
    is_named = any(ast.unparse(target) in names for target in assignment.targets)
    return is_named and isinstance(assignment.value, ast.Tuple)


def _held(node: ast.expr) -> Iterator[ast.expr]:
    """The variables and attributes whose very objects the expression may hold."""
    match node:
        case ast.Name() | ast.Attribute(ast.Name()):
            yield node
        case ast.Tuple(items) | ast.List(items):
            for item in items:
                yield from _held(item)
        case ast.Dict(_, values):
            for item in values:
                yield from _held(item)
        case ast.Call(ast.Attribute(owner, name)) if name in _MAY_RETURN_ITSELF or name[-1] == "_":
            yield from _held(owner)
