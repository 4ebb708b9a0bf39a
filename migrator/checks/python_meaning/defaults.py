"""Arguments that a call may leave out, and whose default changed."""

import ast

from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Match
from migrator.core.target import Release, dotted
from migrator.program import dtypes
from migrator.program.dtypes import Dtype
from migrator.program.python.library_names import library_name
from migrator.program.python.values.demands import cast_to
from migrator.program.python.values.operations import operation_on
from migrator.program.python.values.value import Form
from migrator.rule.python_editing import append
from migrator.syntax.python.tree import argument, find, literal

_FLOATS_UNTIL = {"full": dtypes.INTEGRAL_SINCE["full"], "arange": dtypes.TENSORS_ARE_VARIABLES}
_CORNERS_AT = {
    "torch.nn.functional.grid_sample": 4,
    "torch.nn.functional.affine_grid": 2,
    "torch.nn.functional.upsample": 4,
    "torch.nn.functional.interpolate": 4,
    "torch.nn.Upsample": 3,
}


def factories(module: Module) -> Findings:
    tree = module.tree
    for factory in module.operations(*_FLOATS_UNTIL):
        call, release = factory.call, _FLOATS_UNTIL[factory.word]
        is_old = module.is_before(release)
        if is_old is False and factory.word == "arange":
            is_old = None if module.is_before(dtypes.SURELY_INTEGRAL_ARANGE) else False
        if is_old is False or call is None or factory.library is not Form.TENSOR:
            continue
        if any(keyword.arg in ("dtype", "out", None) for keyword in call.keywords):
            continue
        given = factory.operands if factory.word == "arange" else [factory.given("fill_value", 1)]
        kinds = {module.value(number).dtype for number in given if number}
        if Dtype.FLOATING in kinds or module.is_index(factory):
            continue
        if all(_is_converted(module, end) for end in module.ends(factory)):
            continue
        until = "0.4.1" if factory.word == "arange" else dotted(release)
        message = f"`{factory.word}` gave floats until PyTorch {until}, also for integers"
        if is_old:
            changes = [*module.with_torch(call), append(tree, call, "dtype=torch.float")]
            yield module.restored(call, "python-default-dtype", message, changes)
        elif None not in kinds:
            yield module.doubted(call, message, release, "add `dtype=torch.float`")


def _is_converted(module: Module, node: ast.AST) -> bool:
    use = operation_on(module.tree, node)
    is_like = use is not None and use.word in ("type_as", "type") and use.operands[0] is node
    return is_like or cast_to(module.tree, node) is not None


def corners(module: Module) -> Findings:
    tree = module.tree
    words = (name.rpartition(".")[2] for name in _CORNERS_AT)
    is_named = any(word in tree.script.text for word in words)
    if not is_named or module.written.is_before(dtypes.ALIGN_CORNERS) is False:
        return
    for call in find(ast.Call, tree.root):
        name = library_name(module.project, tree, call.func)
        place, word = _CORNERS_AT.get(name), name.rpartition(".")[2]
        if place is None or argument(call, "align_corners", place):
            continue
        if "grid" in word:
            yield _aligned(module, call, word, dtypes.ALIGN_CORNERS, is_sure=True)
        # `interpolate` came later, but this run may have put it in the place of `upsample`.
        elif word != "interpolate" or not module.was_written("interpolate("):
            mode = argument(call, "mode", place - 1)
            if mode and "linear" in (literal(mode) or "linear"):
                release = dtypes.TENSORS_ARE_VARIABLES
                yield _aligned(module, call, word, release, is_sure=bool(literal(mode)))
    for word in ("grid_sample", "affine_grid"):
        for node in tree.mentions(word):
            is_torchs = library_name(module.project, tree, node) in _CORNERS_AT
            yield _handed_on(module, node, word) if is_torchs and not tree.call_of(node) else None


def _handed_on(module: Module, function: ast.expr, word: str) -> Match | None:
    """The function as a value, whose calls are not found by its name."""
    tree, release = module.tree, dtypes.ALIGN_CORNERS
    match tree.parent(function):
        case ast.Call(wrapper, [first, *_]) as call if first is function:
            if tree.full_name(wrapper) == "functools.partial":
                is_given = argument(call, "align_corners")
                return None if is_given else _aligned(module, call, word, release, is_sure=True)
        case ast.Attribute():
            return None
        case ast.Assign([ast.Name() as alias]):
            uses = [use for use in tree.mentions(alias.id) if use is not alias]
            names = {library_name(module.project, tree, use) for use in uses}
            if names and names <= _CORNERS_AT.keys() and all(map(tree.call_of, uses)):
                return None
    message = f"`{word}` aligned the corners until PyTorch {dotted(release)}, and no longer does"
    return module.doubted(function, message, release, "add `align_corners=True` to its calls")


def _aligned(
    module: Module, call: ast.Call, word: str, release: Release, *, is_sure: bool
) -> Match | None:
    is_old = module.is_before(release)
    if is_old is False:
        return None
    message = f"`{word}` aligned the corners until PyTorch {dotted(release)}, and no longer does"
    is_open = any(k.arg is None for k in call.keywords) or any(
        isinstance(given, ast.Starred) for given in call.args
    )
    if is_old and is_sure and not is_open:
        change = append(module.tree, call, "align_corners=True")
        return module.restored(call, "python-align-corners", message, [change])
    return module.doubted(call, message, release, "add `align_corners=True`")
