"""Makes one recorded call, and keeps all that it gives. Runs on Python 3.6."""

import time
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, Callable, ContextManager, Dict, Iterator, List, NamedTuple, Optional, Tuple

from .recording import Call, leaves
from .replay_memory import poisoned, uses_gpu
from .replay_process import DeviceFault, summary_of

torch: Any = import_module("torch")

Arguments = Tuple[List[Any], Dict[str, Any]]
Values = Dict[str, Any]
"""By path: `result[0]`, `args[2]`, `kwargs['out']` or `gradient of args[0]`."""
Schedule = Callable[[List[Any]], ContextManager[Callable[[], None]]]
"""Takes the tensors and surrounds the call. What it yields is run just before the call."""
GRADIENT = "gradient of "


class Outcome(NamedTuple):
    error: str
    """What the call raised. It then has no values."""
    values: Values
    """The results, the arguments after the call, and the gradients. Tensors are on the CPU."""
    before: Values
    """The arguments before the call."""
    views: Dict[str, str]
    """Each result that shares an argument's storage, with that argument."""
    seconds: float

    @property
    def written(self) -> List[str]:
        return [p for p, old in self.before.items() if not is_same(old, self.values.get(p))]


def incoming_gradient(path: str, result: Any) -> Any:
    """Varied, and exactly the same on every device."""
    steps = torch.arange(result.numel(), device=result.device) % 7
    return (steps.to(result.dtype) * 0.25 - 0.625).reshape(result.shape)


@contextmanager
def _at_once(tensors: List[Any]) -> Iterator[Callable[[], None]]:
    yield lambda: None


def replay(
    call: Call,
    arguments: Optional[Arguments] = None,
    *,
    junk: bool = False,
    seed: Optional[int] = None,
    incoming: Callable[[str, Any], Any] = incoming_gradient,
    schedule: Schedule = _at_once,
) -> Outcome:
    """Without `seed` the random state is the recorded one. `incoming` may give None."""
    function = call.function()
    arguments = arguments or call.arguments()
    before = on_cpu(argument_leaves(arguments))
    tensors = tensors_in(arguments)
    with _telling_faults(), call.conditions(), schedule(list(tensors.values())) as begin:
        if seed is not None:
            torch.manual_seed(seed)
        try:
            with poisoned(junk=junk):
                begin()
                start = time.perf_counter()
                results = dict(leaves(function(*arguments[0], **arguments[1]), "result"))
                given = {**results, **argument_leaves(arguments)}
                given.update(_gradients(results, tensors, incoming))
            # Read as the caller's next operation would: on this stream, with no wait.
            given = {p: v.detach().clone() if _is_on_gpu(v) else v for p, v in given.items()}
        except Exception as error:
            _settle()
            return Outcome(summary_of(error), {}, {}, {}, 0.0)
        _settle()
        seconds = time.perf_counter() - start
    storages = {storage_address(t): path for path, t in tensors.items() if t.numel()}
    shared = {p: storages.get(storage_address(v)) for p, v in results.items() if _is_strided(v)}
    addresses = {tensor.data_ptr() for tensor in tensors.values() if tensor.numel()}
    given.update({p: "an address" for p, v in results.items() if type(v) is int and v in addresses})
    return Outcome("", on_cpu(given), before, {p: a for p, a in shared.items() if a}, seconds)


def argument_leaves(arguments: Arguments) -> Values:
    return dict([*leaves(arguments[0], "args"), *leaves(arguments[1], "kwargs")])


def tensors_in(arguments: Arguments) -> Values:
    return {path: leaf for path, leaf in argument_leaves(arguments).items() if _is_strided(leaf)}


def on_cpu(values: Values) -> Values:
    """Copies that can be compared: dense tensors, numbers and text."""
    return {path: _comparable(value) for path, value in values.items()}


def is_same(first: Any, second: Any) -> bool:
    """Exactly, but NaN is the same as NaN."""
    if not (torch.is_tensor(first) and torch.is_tensor(second)):
        return type(first) is type(second) and repr(first) == repr(second)
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    if torch.equal(first, second):
        return True
    return bool(((first == second) | ((first != first) & (second != second))).all())


def storage_address(tensor: Any) -> int:
    return int(tensor.data_ptr() - tensor.storage_offset() * tensor.element_size())


def _comparable(value: Any) -> Any:
    if type(value).__module__ == "numpy":
        with suppress(TypeError, ValueError):
            value = torch.from_numpy(import_module("numpy").array(value))
    if torch.is_tensor(value):
        value = value.detach() if _is_strided(value) else value.detach().to_dense()
        value = value.dequantize() if getattr(value, "is_quantized", False) else value
        return torch.empty(value.shape, dtype=value.dtype, device="cpu").copy_(value)
    if value is None or isinstance(value, (int, float, complex, str, bytes)):
        return value
    is_constant = hasattr(value, "__members__") or isinstance(value, torch.dtype)
    return str(value) if is_constant else f"a {type(value).__name__}"


def _is_strided(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.layout == torch.strided)


def _is_on_gpu(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.is_cuda)


def _gradients(results: Values, tensors: Values, incoming: Callable[[str, Any], Any]) -> Values:
    sources = {path: tensor for path, tensor in tensors.items() if tensor.requires_grad}
    tracked = [(p, v) for p, v in results.items() if _is_strided(v) and v.grad_fn is not None]
    pairs = [(result, incoming(path, result)) for path, result in tracked]
    pairs = [pair for pair in pairs if pair[1] is not None]
    if not (sources and pairs and torch.is_grad_enabled()):
        return {}
    outputs, gradients = zip(*pairs)
    try:
        found = torch.autograd.grad(outputs, list(sources.values()), gradients, allow_unused=True)
    except RuntimeError:
        # Many an operator has no derivative, and a backward pass may refuse a layout.
        return {}
    return {GRADIENT + path: value for path, value in zip(sources, found) if value is not None}


@contextmanager
def _telling_faults() -> Iterator[None]:
    """After a fault, whatever touches CUDA next raises an error of its own."""
    try:
        yield
    except RuntimeError:
        _settle()
        raise


def _settle() -> None:
    """Waits for the GPU, and tells a fault from an error that a later call survives."""
    if not uses_gpu():
        return
    # A launch reports, and so clears, an error that the call left behind.
    with suppress(RuntimeError):
        torch.ones(1, device="cuda")
    try:
        torch.cuda.synchronize()
    except RuntimeError as error:
        raise DeviceFault(str(error).strip().partition("\n")[0]) from error
