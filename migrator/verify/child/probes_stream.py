"""Calls on a side stream, timed so that work on any other stream goes wrong every time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from .probes_arguments import other_values

torch: Any = import_module("torch")

_CYCLES_PER_SECOND = 2e9


@contextmanager
def on_side_stream(tensors: list[Any]) -> Iterator[Callable[[], None]]:
    """With nothing in its way. A stream's first call allocates and loads, which waits for all."""
    with _side_stream(tensors):
        yield lambda: torch.cuda._sleep(1)


@contextmanager
def behind_producer(seconds: float, tensors: list[Any]) -> Iterator[Callable[[], None]]:
    """Work on another stream starts too soon, and finds other values in the arguments."""
    targets = [t.data for t in tensors if t.is_cuda and t.numel() and t.is_contiguous()]
    values = [target.clone() for target in targets]
    for target, value in zip(targets, values, strict=True):
        # Zero is in range for an index, a length and an offset alike.
        is_index = not (value.is_floating_point() or value.is_complex())
        target.copy_(torch.zeros_like(value) if is_index else other_values(value))

    def produce() -> None:
        torch.cuda._sleep(int(seconds * _CYCLES_PER_SECOND))
        for target, value in zip(targets, values, strict=True):
            target.copy_(value)

    with _side_stream(tensors):
        yield produce


@contextmanager
def beside_busy_default(seconds: float, tensors: list[Any]) -> Iterator[Callable[[], None]]:
    """Work on the default stream ends too late, even if the call first waited for its inputs."""

    def occupy() -> None:
        with torch.cuda.stream(torch.cuda.default_stream()):
            torch.cuda._sleep(int(seconds * _CYCLES_PER_SECOND))

    with _side_stream(tensors):
        yield occupy


@contextmanager
def _side_stream(tensors: list[Any]) -> Iterator[None]:
    device = next((t.device.index for t in tensors if t.is_cuda), torch.cuda.current_device())
    with torch.cuda.device(device):
        torch.cuda.synchronize()
        with torch.cuda.stream(_stream_of(device)):
            yield


@cache
def _stream_of(device: int) -> Any:
    """Always the same, since each stream has its own memory and its own cuBLAS workspace."""
    return torch.cuda.Stream(device)
