"""What the operations of PyTorch and NumPy give."""

import ast
import re
from collections.abc import Callable
from functools import lru_cache

from migrator.core.target import Release
from migrator.program import dtypes
from migrator.program.dtypes import WHOLE, Dtype
from migrator.program.python.values import options
from migrator.program.python.values.operations import Operation
from migrator.program.python.values.value import (
    COUNT,
    TENSOR,
    TRUTH,
    UNKNOWN,
    Device,
    Form,
    Value,
    any_negatives,
    either,
    sequence,
)
from migrator.syntax.cxx.lexical import word_set
from migrator.syntax.python.tree import Tree, last_name

ONLY_OF_TENSORS = word_set(
    "backward bmm byte clamp clamp_min clamp_max contiguous cpu detach dim double expand_as float "
    "half index_select int is_contiguous is_cuda long masked_fill masked_select narrow ndimension "
    "nelement new_empty new_full new_ones new_tensor new_zeros numel permute requires_grad "
    "scatter_add sigmoid softmax topk type_as unbind unsqueeze view_as"
)
"""Members that neither an array nor a number has."""
_KEEP = dtypes.KEEP_DTYPE | word_set(
    "amax amin ascontiguousarray clip copy expand_dims index_copy index_put movedim pad "
    "pin_memory positive ravel repeat_interleave requires_grad resize resize_as swapaxes tile trunc"
)
_FLOATING = dtypes.FLOATING_ONLY | word_set(
    "adaptive_avg_pool2d affine_grid binary_cross_entropy binary_cross_entropy_with_logits "
    "conv_transpose2d cosine_similarity cross_entropy dropout grid_sample interpolate l1_loss "
    "leaky_relu linear logsumexp max_pool2d mse_loss nll_loss normalize smooth_l1_loss true_divide "
    "upsample"
)
_LOGICAL = (
    dtypes.COMPARISONS | dtypes.PREDICATES | word_set("isinf logical_and logical_or logical_not")
)
_ARITHMETIC = frozenset(dtypes.PROMOTES_SINCE).difference(dtypes.COMPARISONS) | word_set(
    "floor_divide __and__ __or__ __xor__ __lshift__ __rshift__ maximum minimum"
)
_REDUCE = word_set("sum prod mean std var norm max min median any all argmax argmin")
_PAIRS = word_set("sort topk kthvalue mode cummax cummin")
_EXTREMA = word_set("max min median")
_JOIN = word_set("cat stack concat concatenate hstack vstack")
_FACTORY = re.compile(
    r"(new_)?(zeros|ones|empty|full|tensor)|\w+_like|rand(n|int|perm)?|a?range|eye|l(in|og)space"
    r"|as_tensor|(as)?array|new|\w*Tensor"
)
_NEVER_NEGATIVE = word_set("abs relu exp sigmoid softmax sqrt norm")


class Results:
    def __init__(
        self,
        tree: Tree,
        value_of: Callable[[ast.expr], Value],
        is_before: Callable[[Release], bool | None],
    ) -> None:
        self._tree, self._of, self._is_before = tree, value_of, is_before

    def of(self, operation: Operation) -> Value:
        word, operands = operation.word, operation.operands
        if written := operation.given("out"):
            return self._of(written)._replace(has_negatives=None)
        if _FACTORY.fullmatch(word) and operation.call and not operation.is_in_place:
            return self._made(operation)
        if not operands:
            return UNKNOWN
        first = self._of(operands[0])
        if word in _JOIN and operation.library:
            return first.item()._replace(form=operation.library, is_scalar=False)
        if word == "from_numpy":
            return first._replace(form=Form.TENSOR, device=Device.CPU, items=())
        if operation.library:
            is_same = first.form in (None, operation.library)
            first = (first if is_same else first.holding(first.dtype))._replace(
                form=operation.library
            )
        elif operation.call and first.form not in (None, Form.TENSOR, Form.ARRAY):
            return UNKNOWN
        elif first.form is None and shows_tensor(operation):
            first = first._replace(form=Form.TENSOR)
        if operation.is_in_place and (operation.call or first.form in (Form.TENSOR, Form.ARRAY)):
            is_kept = word in _KEEP and word != "copy"
            return first if is_kept else first._replace(has_negatives=word == "sub" or None)
        found = self._converted(operation, first) or self._computed(operation, first)
        is_whole = word in _REDUCE and len(operands) == 1 and not operation.given("dim")
        if is_whole and not operation.given("axis"):
            return found._replace(is_scalar=True)
        dim = operation.given("dim", 1)
        if (word in _REDUCE or word == "squeeze") and not getattr(dim, "value", 0):
            return _without_dimension(found)
        return found

    def _converted(self, operation: Operation, first: Value) -> Value | None:
        word, operands = operation.word, operation.operands
        if not operation.is_method:
            return None
        match word:
            case "size" if operands[1:] or operation.given("dim"):
                return COUNT
            case "size":
                return sequence(COUNT)
            case "dim" | "ndimension" | "numel" | "nelement":
                return COUNT
            case "item":
                return Value(Form.NUMBER, first.dtype, has_negatives=first.has_negatives)
            case "tolist":
                return Value(Form.NUMBER if first.is_scalar else Form.SEQUENCE)
            case "numpy":
                return first._replace(form=Form.ARRAY, device=None)
            case "cpu" | "cuda":
                return first._replace(device=Device.CPU if word == "cpu" else Device.GPU)
            case "to" | "type" | "type_as" | "astype":
                given = [*operands[1:3], operation.given("dtype"), operation.given("device")]
                if word == "astype":
                    first = first._replace(form=Form.ARRAY)
                for told in filter(None, given):
                    first = options.applied(self._tree, told, first, self._of)
                return first if any(given) else UNKNOWN
        return options.named(word, first) if len(operands) == 1 else None

    def _computed(self, operation: Operation, first: Value) -> Value:
        word, operands = operation.word, operation.operands
        indices = first.holding(Dtype.INTEGRAL, False)._replace(is_scalar=False)
        if word in _EXTREMA and (other := operation.given("dim", 1)):
            if first.form is Form.ARRAY:
                return first
            if self._of(other).form is Form.NUMBER or operation.given("dim"):
                return sequence(first, indices) if first.is_tensor else UNKNOWN
            return self._promoted(operation, first) if self._of(other).is_tensor else UNKNOWN
        if word in _LOGICAL:
            found = _combined(first, *map(self._of, operands[1:2]))
            return found.holding(Dtype.BOOL, False)
        if word in _ARITHMETIC or word in dtypes.NEED_ONE_DTYPE:
            return self._promoted(operation, first)
        if word in ("neg", "bitwise_not"):
            return first._replace(has_negatives=first.dtype is not Dtype.BOOL)
        if word in _KEEP or word in _EXTREMA:
            is_never = word in _NEVER_NEGATIVE or first.has_negatives is False
            is_bare = len(operands) == 1 and not getattr(operation.node, "keywords", ())
            is_scalar = first.is_scalar if is_bare and word not in ("flatten", "ravel") else False
            return first._replace(has_negatives=False if is_never else None, is_scalar=is_scalar)
        if word == "where" and len(operands) == 3:
            sides = (operands[0 if operation.is_method else 1], operands[2])
            return either(map(self._of, sides))._replace(form=first.form)
        if word in ("nonzero", "where"):
            is_tuple = word == "where" or first.form is Form.ARRAY or operation.given("as_tuple")
            return sequence(indices) if is_tuple else indices
        if word in dtypes.GIVE_INDICES:
            return indices
        if word in _PAIRS and first.is_tensor:
            return sequence(first, indices)
        if word in ("chunk", "split", "unbind") and first.is_tensor:
            return sequence(first)
        if word == "meshgrid":
            return sequence(either(self._of(o).item() for o in operands)._replace(form=first.form))
        if word == "unique" and len(operands) == 1 and not getattr(operation.node, "keywords", ()):
            return first
        if word in _FLOATING:
            return first.holding(Dtype.FLOATING, False if word in _NEVER_NEGATIVE else None)
        if word in dtypes.WIDEN:
            dtype = Dtype.INTEGRAL if first.dtype is Dtype.BOOL else first.dtype
            return self._told(operation, first.holding(dtype, first.has_negatives))
        if word in ("any", "all"):
            return first.holding(Dtype.BOOL, False)
        if word in ("is_tensor", "equal", "allclose"):
            return TRUTH
        return UNKNOWN

    def _promoted(self, operation: Operation, first: Value) -> Value:
        word = operation.word
        others = [*operation.operands[1:3], operation.given("min"), operation.given("max")]
        values = [first, *(self._of(other) for other in others if other)]
        values = [value for value in values if value.form is not Form.NONE]
        found = _combined(*values)
        if found.form in (Form.SEQUENCE, Form.OTHER):
            return Value(found.form)
        kinds = [value.dtype for value in values]
        of_tensors = {value.dtype for value in values if value.form is not Form.NUMBER}
        dtype: Dtype | None = None
        if word == "div" and not operation.given("rounding_mode") and Dtype.FLOATING not in kinds:
            if found.form in (Form.NUMBER, Form.ARRAY):
                dtype = Dtype.FLOATING
            elif found.is_tensor:
                dtype = self._since(dtypes.TRUE_DIVISION, None if None in kinds else Dtype.INTEGRAL)
        elif Dtype.FLOATING in kinds:
            dtype = Dtype.FLOATING
            if found.is_tensor and of_tensors <= set(WHOLE) and word in dtypes.PROMOTES_SINCE:
                dtype = self._since(dtypes.PROMOTES_SINCE[word], Dtype.INTEGRAL)
        elif None not in kinds:
            is_logical = set(kinds) == {Dtype.BOOL}
            is_logical &= found.form is not Form.NUMBER or word.startswith("__")
            dtype = Dtype.BOOL if is_logical else Dtype.INTEGRAL
        elif found.is_tensor and first.dtype is Dtype.INTEGRAL and self._keeps(word, values):
            dtype = Dtype.INTEGRAL
        negatives = any_negatives(values[:1] if word in ("div", "floor_divide") else values)
        if word in ("sub", "remainder") or dtype is Dtype.BOOL:
            negatives = word == "sub"
        narrow = (v.is_byte or v.dtype is Dtype.BOOL or v.form is Form.NUMBER for v in values)
        is_byte = dtype is Dtype.INTEGRAL and any(v.is_byte for v in values) and all(narrow)
        return found.holding(dtype, negatives and not is_byte)._replace(is_byte=is_byte)

    def _keeps(self, word: str, values: list[Value]) -> bool:
        """Before type promotion, the other operand had to fit the tensor's dtype or was cast."""
        since = dtypes.PROMOTES_SINCE.get(word, dtypes.TYPE_PROMOTION)
        has_dimensions = values[0].is_tensor and values[0].is_scalar is False
        return bool(has_dimensions and self._is_before(since))

    def _since(
        self, release: Release, before: Dtype | None, after: Dtype | None = Dtype.FLOATING
    ) -> Dtype | None:
        is_before = self._is_before(release)
        return None if is_before is None else before if is_before else after

    def _made(self, factory: Operation) -> Value:
        word, operands = factory.word, factory.operands
        if not (factory.library or word.startswith("new")):
            return UNKNOWN
        device = Device.CPU if factory.library is Form.TENSOR else None
        found = Value(factory.library, Dtype.FLOATING, device)
        if word.startswith("new") or word.endswith("_like"):
            model = self._of(operands[0]) if operands else UNKNOWN
            if word == "new" and not model.is_tensor:
                return UNKNOWN
            found = TENSOR._replace(dtype=model.dtype, device=model.device, is_byte=model.is_byte)
            found = found._replace(form=factory.library or Form.TENSOR)
        elif word.endswith("Tensor") and factory.call:
            found = options.named(self._tree.full_name(factory.call.func), found) or found
        elif word in ("tensor", "as_tensor", "array", "asarray") and operands:
            data = self._of(operands[0])
            is_scalar = data.form is Form.NUMBER or (data.is_scalar if data.form else None)
            while data.form is Form.SEQUENCE:
                data = data.item()
            may_be_tensor = self._of(operands[0]).is_tensor is not False
            found = data._replace(form=found.form, is_scalar=is_scalar, is_native=False)
            found = found if may_be_tensor else found._replace(device=device)
        elif word in ("randperm", "randint"):
            was_float = (
                word == "randint" and found.is_tensor and self._is_before(dtypes.INTEGRAL_RANDINT)
            )
            dtype = None if was_float else Dtype.INTEGRAL
            found = found.holding(dtype, False if word == "randperm" else None)
        elif word == "arange":
            found = self._counted(factory, found)
        elif word == "full" and (fill := factory.given("fill_value", 1)):
            dtype = self._of(fill).dtype
            if found.is_tensor and dtype is not Dtype.FLOATING:
                dtype = self._since(dtypes.INTEGRAL_SINCE[word], Dtype.FLOATING, dtype)
            found = found.holding(dtype)
        if factory.library is Form.ARRAY and operands[1:] and word != "arange":
            found = found._replace(dtype=None)
        if any(keyword.arg is None for keyword in getattr(factory.node, "keywords", ())):
            found = Value(found.form)
        return self._told(factory, found)

    def _counted(self, factory: Operation, found: Value) -> Value:
        bounds = [self._of(operand) for operand in factory.operands]
        kinds = {bound.dtype for bound in bounds}
        dtype = Dtype.FLOATING if Dtype.FLOATING in kinds else dtypes.agreed(kinds)
        if found.is_tensor and dtype is Dtype.INTEGRAL:
            dtype = self._since(dtypes.TENSORS_ARE_VARIABLES, Dtype.FLOATING, dtype)
            is_unsure = dtype is Dtype.INTEGRAL and self._is_before(dtypes.SURELY_INTEGRAL_ARANGE)
            dtype = None if is_unsure else dtype
        return found.holding(dtype, bounds[0].has_negatives if bounds[1:] else False)

    def _told(self, operation: Operation, found: Value) -> Value:
        if dtype := operation.given("dtype"):
            found = options.with_dtype(self._tree, dtype, found, self._of)
        if device := operation.given("device"):
            found = found._replace(device=options.device_of(self._tree, device, self._of))
        return found


def shows_tensor(operation: Operation) -> bool:
    """Whether only a tensor can be its first operand."""
    word, given = operation.word, operation.operands[1:]
    if not operation.is_method:
        return operation.library is Form.TENSOR and (word in _KEEP or word in _FLOATING)
    if word == "view":
        return bool(given[1:]) or (bool(given) and isinstance(given[0], ast.UnaryOp))
    if word == "type":
        return bool(given) and last_name(given[0]) != ""
    is_cast = word in ("cpu", "float", "half", "double")  # a module has these too
    return (
        (word in ONLY_OF_TENSORS and word != "backward" and not is_cast)
        or (is_cast and not given and not _may_be_module(operation.operands[0]))
        or (word == "size" and bool(given))
        or any(map(operation.given, ("descending", "keepdim")))
        or (operation.is_in_place and (word in _ARITHMETIC or word in ("fill", "zero", "copy")))
    )


def _may_be_module(node: ast.expr) -> bool:
    name = last_name(node.func if isinstance(node, ast.Call) else node)
    return bool(re.search(r"^[A-Z]\w\w|(?i:model|module|net(work)?|self|layer)$", name))


def _without_dimension(value: Value) -> Value:
    return sequence(*map(_without_dimension, value.items)) if value.items else value.item()


@lru_cache(maxsize=4096)
def _combined(*values: Value) -> Value:
    """The form and the device of what is computed from these."""
    # A module has a device too, but nothing computes with one.
    forms = {v.form or (Form.TENSOR if v.device and not v.is_native else None) for v in values}
    order = (Form.TENSOR, Form.OTHER, None, Form.ARRAY, Form.SEQUENCE, Form.NUMBER)
    form = next((form for form in order if form in forms), None)
    if form is None and Form.ARRAY in forms:
        form = Form.ARRAY
    placed = [v for v in values if v.form is not Form.NUMBER]
    # Only a tensor without dimensions may be on another device than the rest.
    devices = {v.device for v in placed if not v.is_scalar} or {v.device for v in placed}
    device = next((device for device in (Device.GPU, Device.CPU) if device in devices), None)
    ranks, is_native = {v.is_scalar for v in placed}, any(v.is_native for v in placed)
    is_scalar = False if False in ranks else None if None in ranks else True
    return Value(form, None, device, is_scalar=is_scalar, is_native=is_native)
