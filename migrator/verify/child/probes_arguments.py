"""A call's arguments in other strides, and with other values."""

import itertools
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from .replay import Arguments, is_same, tensors_in

torch: Any = import_module("torch")

Strides = tuple[int, ...]
PADDED = "a slice with gaps"
EXPANDED = "expanded, with stride 0"
_NUDGE = 1e-3


def mapped(arguments: Arguments, change: Callable[[Any], Any]) -> Arguments:
    """A tensor that is passed twice is changed once."""
    changed = {_view_of(t): t for t in tensors_in(arguments).values()}
    changed = {view: change(tensor) for view, tensor in changed.items()}

    def rebuilt(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(rebuilt, value))
        if isinstance(value, dict):
            return {key: rebuilt(item) for key, item in value.items()}
        return changed[_view_of(value)] if torch.is_tensor(value) else value

    return rebuilt(arguments[0]), rebuilt(arguments[1])


def replaced(arguments: Arguments, path: str, change: Callable[[Any], Any]) -> Arguments:
    view = _view_of(tensors_in(arguments)[path])
    return mapped(arguments, lambda t: change(t) if _view_of(t) == view else t)


def dense(tensor: Any) -> Any:
    return tensor if tensor.is_contiguous() else _holding(tensor, tensor.detach())


def overlapping(arguments: Arguments, path: str) -> list[str]:
    """The other views of this argument's memory. A copy would part it from them."""
    tensors = tensors_in(arguments)
    own = tensors[path]

    def end(tensor: Any) -> int:
        return int(tensor.data_ptr() + _span(tensor.shape, tensor.stride()) * tensor.element_size())

    return [
        other
        for other, tensor in tensors.items()
        if tensor.numel() and _view_of(tensor) != _view_of(own)
        if tensor.data_ptr() < end(own) and own.data_ptr() < end(tensor)
    ]


def layouts(shape: Strides) -> Iterator[tuple[str, Strides]]:
    """Other strides that can hold any values, each with its description."""
    order = list(range(len(shape)))
    long = [dimension for dimension in order if shape[dimension] > 1]
    found = {PADDED: tuple(2 * stride for stride in _packed(shape, order))}
    if len(long) > 1:
        swapped = [{long[-1]: long[-2], long[-2]: long[-1]}.get(d, d) for d in order]
        found["transposed"] = _packed(shape, swapped)
        wider = tuple(size + (d == long[-1]) for d, size in enumerate(shape))
        found["a slice of longer rows"] = _packed(wider, order)
    if len(shape) in (4, 5) and 1 in long and long[-1] > 1:
        found["channels-last"] = _packed(shape, [0, *order[2:], 1])
    return iter(found.items())


def expanded_layouts(shape: Strides) -> list[Strides]:
    """As a batch is broadcast, and as the gradient of `sum()` arrives."""
    first = next(dimension for dimension, size in enumerate(shape) if size > 1)
    strides = _packed(shape, list(range(len(shape))))
    along_first = tuple(0 if d <= first else stride for d, stride in enumerate(strides))
    has_more = any(size > 1 for size in shape[first + 1 :])
    return [along_first, *[(0,) * len(shape)] * has_more]


def repeated(tensor: Any, strides: Strides) -> Any:
    """A dense tensor of values that these strides can hold."""
    return _holding(tensor, _without_repeats(tensor.detach(), strides).expand(tensor.shape))


def laid_out(tensor: Any, strides: Strides, filler: Any = None) -> Any:
    """Code that ignores the strides stays inside the storage, and finds plausible values there."""
    filler = (other_values(tensor) if filler is None else filler).flatten()
    memory = filler.repeat(2 * _span(tensor.shape, strides) // filler.numel() + 2)
    copy = memory.new_empty(0).set_(memory.untyped_storage(), 0, tensor.shape, strides)
    _without_repeats(copy, strides).copy_(_without_repeats(tensor.detach(), strides))
    return _tracked_like(tensor, copy, may_write=0 not in strides)


def other_values(tensor: Any) -> Any:
    """Other values of the same kind: rows stay rows, and indices and probabilities in range."""
    values = tensor.detach().contiguous()
    moved = values.roll(1, 0) if values.dim() else values
    if values.is_floating_point() or values.is_complex():
        return moved * 0.5 if values.any() else moved + 0.5
    if not is_same(moved, values):
        return moved
    return torch.zeros_like(values) if values.any() else torch.ones_like(values)


def with_other_values(tensor: Any) -> Any:
    return _holding(tensor, other_values(tensor))


def rounded_up(tensor: Any, seed: int) -> Any:
    """Changes the last bits. Whole numbers stay, since they may be indices."""
    if not tensor.is_floating_point():
        return tensor
    values = tensor.detach()
    moved = values * (1 + 2 * torch.finfo(values.dtype).eps * _draw(values, seed))
    return _holding(tensor, torch.where(values == values.round(), values, moved))


def without_ties(arguments: Arguments, seed: int) -> Arguments:
    """Moves each value a little away from zero, never as far as the next index."""

    def moved(tensor: Any) -> Any:
        if not tensor.is_floating_point():
            return tensor
        values = tensor.detach()
        step = max(_NUDGE, 16 * torch.finfo(values.dtype).eps) * values.abs()
        # Zeros tie most of all: after a ReLU, and as offsets that nothing has trained.
        step = step.masked_fill(values == 0, 10 * _NUDGE).clamp(max=0.25)
        return _holding(tensor, values + (step * _draw(values, seed)).copysign(values))

    def scaled(value: Any) -> Any:
        """A scale or a threshold. A whole number may choose an algorithm."""
        is_fraction = isinstance(value, float) and not value.is_integer()
        return value * (1 - _NUDGE / (seed + 1.37)) if is_fraction else value

    args, kwargs = mapped(arguments, moved)
    return [*map(scaled, args)], {name: scaled(value) for name, value in kwargs.items()}


def _draw(like: Any, seed: int) -> Any:
    return torch.rand(like.shape, generator=torch.Generator().manual_seed(seed)).to(like)


def _holding(tensor: Any, values: Any) -> Any:
    return _tracked_like(tensor, values.clone(memory_format=torch.contiguous_format))


def _tracked_like(tensor: Any, copy: Any, *, may_write: bool = True) -> Any:
    if tensor.grad_fn is None or not may_write:
        return copy.requires_grad_(tensor.requires_grad)
    # Autograd lets a call write to the result of an operation, but not to a leaf.
    return copy.copy_(copy.clone().requires_grad_())


def _without_repeats(tensor: Any, strides: Strides) -> Any:
    return tensor[tuple(slice(None) if stride else slice(1) for stride in strides)]


def _packed(shape: Strides, order: list[int]) -> Strides:
    """`order` lists the dimensions from the outermost in memory."""
    inward = order[::-1]
    steps = itertools.accumulate((shape[d] for d in inward), int.__mul__, initial=1)
    strides = dict(zip(inward, steps, strict=False))
    return tuple(strides[dimension] for dimension in range(len(shape)))


def _span(shape: Strides, strides: Strides) -> int:
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


def _view_of(tensor: Any) -> object:
    if not tensor.numel():
        return id(tensor)
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
