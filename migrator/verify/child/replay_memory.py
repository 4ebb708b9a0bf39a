"""Decides what uninitialised memory holds during a call. Runs on Python 3.6 and PyTorch 1.0."""

import ctypes
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Iterator

torch: Any = import_module("torch")

_JUNK = 0x4B
_M_PERTURB = -6


@contextmanager
def poisoned(*, junk: bool) -> Iterator[None]:
    """New memory holds zeros, or with `junk` NaN and large numbers."""
    byte = _JUNK if junk else 0
    with ExitStack() as stack:
        if uses_gpu() and hasattr(torch._C, "_construct_storage_from_data_pointer"):
            # Only PyTorch's own allocator lists its blocks.
            with suppress(RuntimeError):
                _fill_free_blocks(byte)
        # This reaches `new` and `malloc` too, but only glibc has it, and small blocks escape it.
        with suppress(AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_PERTURB, byte ^ 0xFF)
            stack.callback(mallopt, _M_PERTURB, 0)
        with suppress(OSError, ValueError):
            c10 = ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / "libc10.so"))
            name = f"FLAGS_caffe2_cpu_allocator_do_{'junk' if junk else 'zero'}_fill"
            flag = ctypes.c_bool.in_dll(c10, name)
            flag.value = True
            stack.callback(setattr, flag, "value", False)
        if junk and hasattr(torch._C, "_set_deterministic_fill_uninitialized_memory"):
            # `empty` then fills even a block that the call itself has used and freed.
            # The public switch would import the compiler, which takes seconds.
            torch._C._set_deterministic_algorithms(True, warn_only=True)
            stack.callback(torch._C._set_deterministic_algorithms, False)
        yield


def uses_gpu() -> bool:
    return bool(torch.cuda._initialized)


def _fill_free_blocks(byte: int) -> None:
    """Or a result that nobody wrote could hold the right values, from the call before."""
    torch.cuda.synchronize()
    for segment in torch.cuda.memory_snapshot():
        address, device = segment["address"], torch.device("cuda", segment["device"])
        for block in segment["blocks"]:
            if block["state"] == "inactive" and device.index == torch.cuda.current_device():
                memory = torch._C._construct_storage_from_data_pointer(
                    address, device, block["size"]
                )
                torch.empty(0, dtype=torch.uint8, device=device).set_(memory).fill_(byte)
            address += block["size"]
    torch.cuda.synchronize()
