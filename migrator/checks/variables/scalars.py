"""What had one element and one dimension until 0.4, and now has no dimension."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from migrator.checks.variables.numbers import is_plain, needs_number
from migrator.checks.variables.sites import Module, spelling
from migrator.core.fixes import Match, Span
from migrator.program.python.origins import reaching
from migrator.program.python.values.operations import operation_at, operation_on
from migrator.program.python.values.value import Form
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, argument, find, last_name

_LOSS = re.compile(r"(?i:loss(?!es)|criterion|(\b|_)cost(\b|_)|penalty)|^err(or)?([A-Z_]|$)")
_FOR_EACH_SAMPLE = re.compile(r"reduce *= *False|reduction *= *.none")
_LOSS_FUNCTION = re.compile(r"_loss$|cross_entropy|kl_div")
_NEEDS_DIMENSION = ("size", "shape", "tolist", "sort", "topk", "t", "chunk", "split", "narrow")


def mend(file: ScriptFile) -> Iterator[Match]:
    if module := Module.of(file):
        for check, nodes in (
            (_first_element, find(ast.Subscript, module.tree.root)),
            (_joined, module.tree.mentions("cat")),
            (_squeezed, module.tree.mentions("squeeze")),
        ):
            for node in nodes:
                if (match := check(module, node)) and module.may_run(node):
                    yield replace(match, rule=match.rule or "scalar-index")


def _first_element(module: Module, node: ast.expr) -> Match | None:
    tree = module.tree
    match node:
        case ast.Subscript(whole, ast.Constant(0), ast.Load()):
            tensor, is_unwrapped = _unwrapped(whole)
        case _:
            return None
    source = _source(module, tensor)
    if not is_unwrapped and not _may_be_reduced(module, source):
        return None
    is_tensor, words = module.value(tensor).is_tensor, tree.script.words
    if is_tensor is False or (_is_used_as_row(module, node) and is_unwrapped):
        return None
    may_be_old = module.is_old is not False
    message = f"`{tree.text(node)}` indexes a tensor that no longer has a dimension"
    is_bare = tree.outer_span(tensor).start == tree.span(node).start
    tail = Span(tree.outer_span(tensor if is_bare else whole).end, tree.span(node).end)
    if not is_unwrapped:
        if not is_tensor and not (may_be_old and "torch" in words and "pandas" not in words):
            return None
        is_number = is_plain(module, tensor) or ".numpy()" in tree.text(whole)
        is_loss = _is_loss(module, source) if is_number else _is_differentiated(module, tensor)
        if not _is_scalar(module, tensor) and not (may_be_old and is_loss):
            return None
        # The element of a Variable was a Variable, and kept its graph.
        text = ".item()" if is_number or needs_number(tree, node) else ""
        return module.fixed(node, message, [tree.replace(tail, text)])
    if not (is_tensor or may_be_old or "torch" in words):
        return None
    if _is_scalar(module, tensor) or _is_loss(module, tensor):
        return module.fixed(node, message, [tree.replace(tail, ".item()")])
    if not may_be_old or _has_dimensions(module, tensor):
        return None
    message = f"`{tree.text(node)}` raises if the tensor is a scalar"
    if any(needs_number(tree, use) for use in module.uses(node)):
        return module.fixed(node, message, [tree.replace(tail, ".flatten()[0].item()")])
    return module.doubted(node, message, "If it has one element, write `.item()`.")


def _unwrapped(node: ast.expr) -> tuple[ast.expr, bool]:
    """The `x` of `x.data.cpu().numpy()`, and whether `.data` is among the steps."""
    match node:
        case ast.Attribute(owner, "data") if last_name(owner) != "self":
            return _unwrapped(owner)[0], True
        case ast.Call(ast.Attribute(owner, "cpu" | "numpy" | "detach"), [], []):
            return _unwrapped(owner)
    return node, False


def _source(module: Module, tensor: ast.expr) -> ast.expr:
    """The `loss` of an earlier `plain = loss.data`."""
    values = module.assigned(tensor) if isinstance(tensor, ast.Name) else []
    source, is_unwrapped = _unwrapped(values[0]) if len(values) == 1 else (tensor, False)
    return source if is_unwrapped else tensor


def _may_be_reduced(module: Module, tensor: ast.expr) -> bool:
    """Spares the model most subscripts."""
    return _is_named_loss(tensor) or any(
        operation_at(module.tree, origin) or _is_named_loss(origin)
        for origin in module.origins(tensor)
    )


def _is_scalar(module: Module, tensor: ast.expr) -> bool:
    def is_reduced(node: ast.expr) -> bool:
        found = operation_at(module.tree, node)
        if found and found.library is Form.TENSOR and _LOSS_FUNCTION.search(found.word):
            options = {keyword.arg for keyword in getattr(node, "keywords", ())}
            return len(found.operands) <= 3 and options.isdisjoint(("reduce", "reduction", None))
        if found and not found.call:
            tensors = [o for o in found.operands if module.value(o).form is not Form.NUMBER]
            return bool(tensors) and all(o is not tensor and is_reduced(o) for o in tensors)
        return bool(module.value(node).is_scalar) or _calls_criterion(module, node)

    return module.value(tensor).is_scalar or all(map(is_reduced, module.origins(tensor)))


def _calls_criterion(module: Module, node: ast.expr) -> bool:
    """One of PyTorch's losses, under whatever name, if it was made with no options."""
    made = module.origins(node.func) if isinstance(node, ast.Call) else []
    return bool(made) and all(
        isinstance(call, ast.Call)
        and re.fullmatch(r"torch\.nn\.\w+Loss", module.tree.full_name(call.func))
        and not (call.args or call.keywords)
        for call in made
    )


def _is_named_loss(node: ast.expr) -> bool:
    match node:
        case ast.Call(function):
            return bool(_LOSS.search(last_name(function)))
        case ast.Subscript(owner, index):
            is_many = "losses" in last_name(owner).lower() or _is_named_loss(owner)
            return not find(ast.Slice, index) and is_many
        case ast.BinOp(left, _, right):
            return _is_named_loss(left) or _is_named_loss(right)
    return bool(_LOSS.search(last_name(node))) and "weight" not in last_name(node)


def _is_differentiated(module: Module, tensor: ast.expr) -> bool:
    """`backward()` takes one element only."""
    tree = module.tree
    return isinstance(tensor, ast.Name) and any(
        isinstance(owner, ast.Name)
        and owner.id == tensor.id
        and not (call.args or argument(call, "gradient"))
        and reaching(tree, owner) == reaching(tree, tensor)
        for call, owner in module.methods("backward")
    )


def _is_loss(module: Module, tensor: ast.expr) -> bool:
    """Where no `backward()` shows it, the names must."""
    tree = module.tree
    if _is_differentiated(module, tensor):
        return True
    bindings = reaching(tree, tensor) if isinstance(tensor, ast.Name) else []
    if _FOR_EACH_SAMPLE.search(tree.script.text) or _has_dimensions(module, tensor):
        return False
    loops = [tree.parent(binding) for binding in bindings]
    lists = [
        last_name(loop.iter) for loop in loops if isinstance(loop, ast.For | ast.comprehension)
    ]
    return (
        _is_named_loss(tensor)
        or all(map(_is_named_loss, module.origins(tensor)))
        or any("losses" in name.lower() for name in lists)
    )


def _has_dimensions(module: Module, tensor: ast.expr) -> bool:
    def is_shaped(node: ast.expr) -> bool:
        if found := operation_at(module.tree, node):
            if found.word in ("abs", "pow", "sub", "add", "mul") and module.is_old is False:
                return not any(map(_is_named_loss, found.operands))
            return bool(
                re.fullmatch(r"view|unsqueeze|cat|stack|zeros|ones|randn?|\w+Tensor", found.word)
            )
        is_sliced = isinstance(node, ast.Subscript) and find(ast.Slice, node.slice)
        return bool(is_sliced) or last_name(node) in ("weight", "bias", "grad")

    return all(map(is_shaped, module.origins(tensor)))


def _is_used_as_row(module: Module, node: ast.expr) -> bool:
    """A number has no members and no elements."""
    tree = module.tree
    if tree.member_of(node) or isinstance(tree.parent(node), ast.Expr):
        return True
    for use in module.uses(node):
        match tree.parent(use):
            case ast.Attribute() | ast.Starred() | ast.Assign([ast.Tuple()]):
                return True
            case ast.Subscript(whole) | ast.For(iter=whole) if whole is use:
                return True
        if (found := operation_on(tree, use)) and found.library is Form.TENSOR:
            if found.operands[0] is use and found.word.islower() and found.word != "tensor":
                return True
    return False


def _joined(module: Module, name: ast.expr) -> Match | None:
    tree, call = module.tree, module.tree.call_of(name)
    if not call or not call.args or tree.full_name(name) != "torch.cat":
        return None
    dim = argument(call, "dim", 1)
    if not isinstance(name, ast.Attribute) or (dim and tree.text(dim) not in ("0", "-1")):
        return None
    items = module.value(call.args[0]).items
    if not items or not all(item.is_scalar for item in items):
        return None
    end = tree.span(name).end
    message = "`torch.cat` does not take tensors without dimensions"
    return module.fixed(call, message, [tree.replace(Span(end - len("cat"), end), "stack")])


def _squeezed(module: Module, name: ast.expr) -> Match | None:
    tree, call = module.tree, module.tree.call_of(name)
    found = operation_at(tree, call)
    if not call or not found or found.operands[1:] or call.keywords or not found.operands:
        return None
    uses = module.uses(call)
    if not any(_needs_dimension(tree, use) for use in uses) or not module.is_old:
        return None
    is_known = module.value(call).is_tensor
    is_indices = "nonzero" in map(last_name, find(ast.expr, *module.origins(found.operands[0])))
    if is_known is False or not (is_known or is_indices):
        return None
    message = "`squeeze()` used to leave one dimension of a single element"
    function, imports = spelling(module.file.project, tree, "torch.atleast_1d", call)
    start, end = tree.span(call)
    edits = [tree.insert(start, f"{function}("), tree.insert(end, ")"), *imports]
    return module.fixed(call, message, edits)


def _needs_dimension(tree: Tree, use: ast.expr) -> bool:
    match parent := tree.parent(use):
        case ast.Subscript() | ast.Return():
            return True
        case ast.Tuple() | ast.List():
            return _needs_dimension(tree, parent)
        case ast.For(iter=items) | ast.comprehension(iter=items):
            return items is use
        case ast.Call(function):
            name = last_name(function)
            is_loss = _is_named_loss(parent) or _LOSS_FUNCTION.search(name)
            return bool(is_loss) or name in ("len", "cat", "zip", "enumerate", "list", "gather")
    return tree.member_of(use) in _NEEDS_DIMENSION
