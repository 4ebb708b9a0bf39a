"""A tensor on the CPU took indices from a GPU until 1.13. Indices on the CPU suit any tensor."""

import ast

from migrator.checks.python_meaning import edits
from migrator.checks.python_meaning.module import Findings, Module
from migrator.program.dtypes import Dtype
from migrator.program.python.values.value import Device, Form, Value
from migrator.syntax.python.tree import find

_SAME_DEVICE_SINCE = (1, 13)
_MESSAGE = "this index may be on a GPU, and a tensor on the CPU no longer takes such a one"


def indices(module: Module) -> Findings:
    tree = module.tree
    for node in module.nodes:
        if not isinstance(node, ast.Subscript):
            continue
        given = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        given = [index for index in given if not isinstance(index, ast.Constant | ast.Slice)]
        whole = module.value(node.value) if given else Value()
        for index in given if whole.is_tensor and whole.device is Device.CPU else ():
            value = module.value(index)
            if not _may_be_on_gpu(module, node, value):
                continue
            changes = edits.with_method(tree, index, "cpu")
            if not value.is_tensor:
                converted = edits.wrapped(tree, index, "torch.as_tensor(", ").cpu()")
                changes = [*module.with_torch(index), *converted]
            yield module.restored(index, "python-index-device", _MESSAGE, changes)


def _may_be_on_gpu(module: Module, node: ast.Subscript, index: Value) -> bool:
    # One without dimensions counts as a number.
    if index.form not in (None, Form.TENSOR) or index.device is Device.CPU or index.is_scalar:
        return False
    if index.device is Device.GPU or index.is_native:
        return True
    if not (index.is_tensor or index.dtype is Dtype.BOOL):
        return False
    if index.is_tensor and module.written.is_before(_SAME_DEVICE_SINCE) is not False:
        return True
    # What a function passes to an extension is usually on a GPU.
    scope = module.tree.scope(node)
    calls = find(ast.Call, scope) if scope is not module.tree.root else ()
    results = map(module.value, calls)
    return any(result.is_native and result.device is not Device.CPU for result in results)
