"""What a dtype, a tensor type or a device asks for, as an argument of `to` or of a factory."""

import ast
import re
from collections.abc import Callable

from migrator.program.dtypes import Dtype
from migrator.program.python.origins import reaching
from migrator.program.python.values.value import Device, Form, Value
from migrator.syntax.python.tree import Tree, find, last_name, literal

ValueOf = Callable[[ast.expr], Value]
_NAMES = {
    Dtype.FLOATING: re.compile(r"b?float\d*_?|double|half"),
    Dtype.INTEGRAL: re.compile(r"u?int\d*_?|long|short|char|byte"),
    Dtype.BOOL: re.compile(r"bool_?"),
}
_MOST_ALIASES = 3


def named(name: str, value: Value) -> Value | None:
    """The value as `long`, `torch.uint8` or `torch.cuda.FloatTensor`. None for any other name."""
    word = name.rpartition(".")[2].removesuffix("Tensor").lower()
    dtype = next((dtype for dtype, pattern in _NAMES.items() if pattern.fullmatch(word)), None)
    if dtype is None:
        return None
    is_byte = word in ("byte", "uint8")
    negatives = False if is_byte or dtype is Dtype.BOOL else value.has_negatives
    found = value.holding(dtype, negatives)._replace(is_byte=is_byte)
    if name.endswith("Tensor"):
        return found._replace(form=Form.TENSOR, device=Device.GPU if "cuda" in name else Device.CPU)
    return found


def applied(tree: Tree, told: ast.expr, value: Value, value_of: ValueOf) -> Value:
    """After `to(told)`, where that may be a dtype, a device or a tensor to be like."""
    source = _source(tree, told)
    if isinstance(source, ast.Constant) and isinstance(source.value, bool):
        return value
    if any(re.search(r"(?i)dev(ice)?|gpu|rank|^cuda|^cpu", _word(n)) for n in (told, source)):
        return value._replace(device=device_of(tree, source, value_of))
    if named(_word(source), value) or last_name(told).endswith("dtype"):
        return with_dtype(tree, source, value, value_of)
    model = value_of(told)
    found = value.holding(model.dtype, value.has_negatives)
    return found._replace(device=model.device, is_byte=model.is_byte)


def with_dtype(tree: Tree, told: ast.expr, value: Value, value_of: ValueOf) -> Value:
    source = _source(tree, told)
    if isinstance(source, ast.Attribute) and source.attr == "dtype":
        model = value_of(source.value)
        return value.holding(model.dtype, value.has_negatives)._replace(is_byte=model.is_byte)
    name = tree.full_name(source) or _word(source)
    return named(name, value) or value.holding(None, value.has_negatives)


def device_of(tree: Tree, told: ast.expr, value_of: ValueOf) -> Device | None:
    source = _source(tree, told)
    if isinstance(source, ast.Attribute) and source.attr == "device":
        return value_of(source.value).device
    texts = [text for node in find(ast.Constant, source) if (text := literal(node))]
    if any(text.startswith("cuda") for text in texts):
        return Device.GPU
    return Device.CPU if texts == ["cpu"] and not find(ast.IfExp, source) else None


def _word(node: ast.expr) -> str:
    return literal(node) or last_name(node.func if isinstance(node, ast.Call) else node)


def _source(tree: Tree, node: ast.expr) -> ast.expr:
    """Through variables that have one value."""
    for _ in range(_MOST_ALIASES):
        bindings = reaching(tree, node) if isinstance(node, ast.Name) else []
        match [tree.parent(binding) for binding in bindings]:
            case [ast.Assign(_, value)]:
                node = value
    return node
