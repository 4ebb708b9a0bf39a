"""A tensor on the CPU took indices from a GPU until 1.13. Indices on the CPU suit any tensor."""

import ast
import re

from migrator.checks.python_meaning import edits
from migrator.checks.python_meaning.module import Findings, Module
from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.program.cxx.bindings import python_names
from migrator.program.cxx.linking import binaries
from migrator.program.dtypes import Dtype
from migrator.program.project import Project
from migrator.program.python.origins import reaching
from migrator.program.python.values.value import Device, Form, Value
from migrator.syntax.python.tree import find

_SAME_DEVICE_SINCE = (1, 13)
_GIVES_LIST = re.compile(r"vector<[\w: ]*(int\w*|long|size_t) *>\s*\Z")
_MESSAGE = "this index may be on a GPU, and a tensor on the CPU no longer takes such a one"


def indices(module: Module) -> Findings:
    tree = module.tree
    for node in find(ast.Subscript, tree.root):
        given = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        given = [index for index in given if not isinstance(index, ast.Constant | ast.Slice)]
        whole = module.value(node.value) if given else Value()
        if given and whole.device is None and _is_copied_to_gpu(module, node.value):
            yield from (_beside(module, node.value, index) for index in given)
        for index in given if whole.is_tensor and whole.device is Device.CPU else ():
            value = module.value(index)
            if not _may_be_on_gpu(module, node, value):
                continue
            changes = edits.with_method(tree, index, "cpu")
            if not value.is_tensor:
                converted = edits.wrapped(tree, index, "torch.as_tensor(", ").cpu()")
                changes = [*module.with_torch(index), *converted]
            yield module.restored(index, "python-index-device", _MESSAGE, changes)


def _is_copied_to_gpu(module: Module, whole: ast.expr) -> bool:
    """A function that calls `x.cuda()` expects that `x` itself may be on the CPU."""
    tree = module.tree
    if not isinstance(whole, ast.Name) or not tree.mentions("cuda"):
        return False
    return any(
        isinstance(use, ast.Name)
        and tree.member_of(use) == "cuda"
        and tree.scope(use) is tree.scope(whole)
        and reaching(tree, use) == reaching(tree, whole)
        for use in tree.mentions(whole.id)
    )


def _beside(module: Module, whole: ast.expr, index: ast.expr) -> Match | None:
    tree, value = module.tree, module.value(index)
    if value.device is not Device.GPU or value.is_scalar or _may_be_list(module, value):
        return None
    device = f"{tree.text(whole)}.device"
    if value.is_tensor:
        changes = edits.with_method(tree, index, "to", device)
    else:
        converted = edits.wrapped(tree, index, "torch.as_tensor(", f").to({device})")
        changes = [*module.with_torch(index), *converted]
    return module.restored(index, "python-index-device", _MESSAGE, changes)


def _may_be_on_gpu(module: Module, node: ast.Subscript, index: Value) -> bool:
    # One without dimensions counts as a number.
    if index.form not in (None, Form.TENSOR) or index.device is Device.CPU or index.is_scalar:
        return False
    if index.device is Device.GPU or index.is_native:
        return not _may_be_list(module, index)
    if not (index.is_tensor or index.dtype is Dtype.BOOL):
        return False
    if index.is_tensor and module.written.is_before(_SAME_DEVICE_SINCE) is not False:
        return True
    # What a function passes to an extension is usually on a GPU.
    scope = module.tree.scope(node)
    calls = find(ast.Call, scope) if scope is not module.tree.root else ()
    results = map(module.value, calls)
    return any(result.is_native and result.device is not Device.CPU for result in results)


def _may_be_list(module: Module, index: Value) -> bool:
    """An extension may give a plain list, and an empty one would become a tensor of floats."""
    if index.is_tensor is not None:
        return not index.is_tensor
    return not module.tree.script.words.isdisjoint(_giving_lists(module.project))


@remembered
def _giving_lists(project: Project) -> set[str]:
    """The Python names of such entry points."""
    return {
        name
        for unit in project.units_with("vector<")
        for binary in binaries(project, unit)
        for function, names in python_names(project, binary).items()
        if _GIVES_LIST.search(function.head)
        for name in names
    }
