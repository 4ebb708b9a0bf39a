"""What was a Python number until 0.4: an element, or a whole reduction, of a plain tensor."""

import ast
import re
from collections.abc import Iterator

from migrator.checks.variables.sites import Module, is_condition
from migrator.core.fixes import Match
from migrator.program.age.variables import predates_scalars
from migrator.program.python.origins import reaching
from migrator.program.python.values.operations import operation_at, operation_on
from migrator.program.python.values.value import Form
from migrator.rule.site import ScriptFile
from migrator.syntax.python.tree import Tree, find, last_name, literal

_REDUCTIONS = ("sum", "mean", "max", "min", "prod", "std", "var", "norm", "median")
_FACTORY = re.compile(r"\w*Tensor|zeros|ones|randn?|randperm|arange|eye|linspace|from_numpy")
_BY_KEY = ("get", "add", "setdefault", "pop", "discard")
_MOST_STEPS = 8


def mend(file: ScriptFile) -> Iterator[Match]:
    module = Module.of(file) if predates_scalars(file.project, file.script) else None
    if module is None:
        return
    tree = module.tree
    for node in (*_reductions(module), *_keys(module)):
        if module.may_run(node):
            message = f"`{tree.text(node)}` was a Python number, and is now a tensor"
            yield module.fixed(node, message, [tree.insert(tree.span(node).end, ".item()")])
    for swap in find(ast.Assign, tree.root):
        if (elements := _swapped(module, swap)) and module.may_run(swap):
            message = "An element is now a view, which the first assignment overwrites"
            edits = [tree.insert(tree.span(element).end, ".clone()") for element in elements]
            yield module.fixed(swap, message, edits)


def is_plain(module: Module, node: ast.expr, steps: int = _MOST_STEPS) -> bool:
    """Whether it was a tensor and no Variable. No operation took one of each."""
    found = operation_at(module.tree, node)
    match node:
        case _ if not steps:
            return False
        case ast.Attribute(owner, "data"):
            return last_name(owner) != "self" and module.value(node).is_tensor is not False
        case ast.Name():
            values = module.assigned(node)
            return bool(values) and all(is_plain(module, value, steps - 1) for value in values)
        case ast.Subscript(whole):
            return is_plain(module, whole, steps - 1)
    if found is None or found.word in ("Variable", "Parameter", "numpy", "tolist", "item", "size"):
        return False
    if found.library is Form.TENSOR and _FACTORY.fullmatch(found.word):
        return True
    # A Variable took a plain index or mask, and a number that came from a plain tensor.
    is_pair = found.word in ("eq", "ne", "lt", "le", "gt", "ge") and found.call
    return found.library is not Form.ARRAY and any(
        is_plain(module, operand, steps - 1) and not _may_be_number(module, operand)
        for operand in found.operands[: 1 if found.call and not is_pair else 2]
    )


def _may_be_number(module: Module, node: ast.expr) -> bool:
    return module.value(node).is_scalar or any(map(_is_element, module.origins(node)))


def needs_number(tree: Tree, node: ast.expr) -> bool:
    """Whether a row of a matrix would have raised here."""
    match parent := tree.parent(node):
        case ast.BinOp(left, ast.Mod()) if left is not node and (text := literal(left)):
            return not re.search(r"%-?\d*[sr]", text)
        case ast.Tuple() if isinstance(getattr(tree.parent(parent), "op", None), ast.Mod):
            return needs_number(tree, parent)
        case ast.BinOp() | ast.UnaryOp(ast.USub()):
            return needs_number(tree, parent)
        case ast.Compare():
            return is_condition(tree, parent)
        case ast.FormattedValue(format_spec=spec):
            return spec is not None
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "format"), given) if node in given:
            fields = re.findall(r"\{(\d*)(:[^{}]*)?\}", text)
            places = {int(number or at): spec for at, (number, spec) in enumerate(fields)}
            return bool(places.get(given.index(node)))
        case ast.Call(function):
            is_math = tree.full_name(function).startswith("math.")
            return is_math or tree.text(function) in ("float", "int", "round", "range")
    return False


def _reductions(module: Module) -> Iterator[ast.Call]:
    tree = module.tree
    for name in (name for word in _REDUCTIONS for name in tree.mentions(word)):
        call = tree.call_of(name)
        found = operation_at(tree, call)
        if not call or not found or len(found.operands) != 1 or call.keywords:
            continue
        if found.library is not Form.ARRAY and is_plain(module, found.operands[0]):
            uses = module.uses(call)
            if not any(_is_tensor_use(tree, use) for use in (call, *uses)):
                if not all(_is_same_for_tensor(tree, use) for use in uses):
                    yield call


def _is_tensor_use(tree: Tree, use: ast.expr) -> bool:
    """Then the code is newer than it seems."""
    parent, found = tree.parent(use), operation_on(tree, use)
    if isinstance(parent, ast.BinOp):
        return _is_tensor_use(tree, parent)
    is_first = found and found.library is Form.TENSOR and found.operands[0] is use
    is_indexed = isinstance(parent, ast.Subscript) and parent.value is use
    return bool(is_first or is_indexed or tree.member_of(use))


def _is_same_for_tensor(tree: Tree, use: ast.expr) -> bool:
    parent = tree.parent(use)
    is_converted = isinstance(parent, ast.Call) and last_name(parent.func) in ("int", "float")
    return is_converted or is_condition(tree, parent if isinstance(parent, ast.Compare) else use)


def _keys(module: Module) -> Iterator[ast.expr]:
    """A tensor is hashed by its identity, so an element no longer finds its equal."""
    tree, pairs = module.tree, []
    for node in find(ast.expr, tree.root):
        match node:
            case ast.Subscript(table, key) | ast.Compare(key, [ast.In() | ast.NotIn()], [table]):
                pairs.append((table, key))
            case ast.Call(ast.Attribute(table, name), [key, *_]) if name in _BY_KEY:
                pairs.append((table, key))
    for table, key in pairs:
        if isinstance(key, ast.Name | ast.Subscript) and _is_table(module, table):
            if _is_taken_out(module, key) and module.value(key).is_tensor:
                yield key


def _is_table(module: Module, node: ast.expr) -> bool:
    made = (last_name(getattr(origin, "func", None)) for origin in module.origins(node))
    return module.value(node).form is Form.OTHER or any(
        name in ("defaultdict", "OrderedDict", "Counter") for name in made
    )


def _is_taken_out(module: Module, node: ast.expr) -> bool:
    """By an index or by a loop, from a tensor and not from a list of them."""
    tree, wholes = module.tree, []
    for origin in module.origins(node):
        if isinstance(origin, ast.Subscript) and _is_element(origin):
            wholes.append(origin.value)
        for loop in map(
            tree.parent, reaching(tree, origin) if isinstance(origin, ast.Name) else ()
        ):
            match tree.parent(loop) if isinstance(loop, ast.Tuple) else loop:
                case ast.For(iter=items) | ast.comprehension(iter=items):
                    is_paired = isinstance(items, ast.Call) and isinstance(loop, ast.Tuple)
                    wholes += getattr(items, "args", []) if is_paired else [items]
    return bool(wholes) and any(module.value(whole).is_tensor for whole in wholes)


def _is_element(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and not find(ast.Slice, node.slice)


def _swapped(module: Module, statement: ast.Assign) -> list[ast.expr]:
    """Of `t[i], t[j] = t[j], t[i]`, what is read after it was written."""
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            written = list(map(ast.unparse, targets))
            return [
                value
                for at, value in enumerate(values)
                if isinstance(value, ast.Subscript) and ast.unparse(value) in written[:at]
                if module.value(value.value).is_tensor
            ]
    return []
