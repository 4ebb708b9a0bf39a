"""What PyTorch's headers bring with them, in every release from 1.11 on."""

from collections.abc import Iterable
from functools import cache

from migrator.core.regex import lazy_regex

TORCH_HEADER = lazy_regex(r"(torch|ATen|c10|TH|THC|THCUNN|THNN)/.*|THC?(General)?\.h|THC\w+\.cuh")
LEGACY_HEADER = lazy_regex(r"(TH|THC|THCUNN|THNN)/.*|THC?(General)?\.h|THC\w+\.cuh")
INSTALLED_HEADER = lazy_regex(
    rf"{TORCH_HEADER.pattern}|(pybind11|numpy|thrust|cub|cuda|cooperative_groups|sys|linux)/.*"
    r"|[a-z_]+|((cu(da|blas|rand|sparse|fft|solver)|std|device_|math)\w*|cudnn|Python|omp"
    r"|float|assert|limits|string|time)\.h"
)
_INSTALLED_TORCH = lazy_regex(r".*torch/(?:lib/)?(?:tmp_install/)?include/")
CUDA_HEADER = lazy_regex(r".*cuda.*|cublas.*|cusparse.*")
CUDA_LANGUAGE = "<nvcc>"
"""Stands for what nvcc includes by itself in a .cu file."""

_C_LIBRARY = ("cassert", "climits", "cstring")
BRINGS: dict[str, tuple[str, ...]] = {
    "torch/extension.h": ("torch/all.h", "pybind11/pybind11.h"),
    "pybind11/pybind11.h": ("Python.h",),
    "Python.h": ("math.h",),
    "torch/torch.h": ("torch/all.h",),
    "torch/all.h": ("torch/types.h",),
    "torch/script.h": ("torch/types.h",),
    "torch/serialize/tensor.h": ("torch/types.h",),
    "torch/types.h": ("ATen/ATen.h", "ATen/core/op_registration/op_registration.h"),
    "ATen/ATen.h": (
        *("ATen/DeviceGuard.h", "c10/util/Exception.h", "c10/util/Half.h"),
        *("cmath", "array", *_C_LIBRARY),
    ),
    "ATen/cuda/CUDAApplyUtils.cuh": (
        *("ATen/cuda/CUDAContext.h", "ATen/cuda/Atomic.cuh", "ATen/ceil_div.h"),
    ),
    "THC/THCAtomics.cuh": ("ATen/cuda/Atomic.cuh",),
    "ATen/cuda/Atomic.cuh": ("cuda.h",),
    "ATen/cuda/DeviceUtils.cuh": ("cuda.h",),
    "THC/THCDeviceUtils.cuh": ("ATen/cuda/DeviceUtils.cuh",),
    "c10/cuda/CUDACachingAllocator.h": ("c10/cuda/CUDAStream.h",),
    "ATen/cuda/CUDAEvent.h": ("ATen/cuda/CUDAContext.h", "c10/cuda/CUDAGuard.h"),
    "ATen/cuda/CUDAContext.h": ("c10/cuda/CUDAStream.h", "ATen/cuda/Exceptions.h"),
    "ATen/cuda/Exceptions.h": ("c10/cuda/CUDAException.h", "cublas_v2.h", "cusparse.h", "cmath"),
    "c10/cuda/CUDAGuard.h": ("c10/cuda/CUDAStream.h",),
    "c10/cuda/CUDAStream.h": ("c10/cuda/CUDAException.h", "cuda_runtime_api.h", *_C_LIBRARY),
    "c10/cuda/CUDAException.h": ("c10/util/Exception.h", "cuda.h"),
    "c10/util/Exception.h": (
        *("cstdio", "cstdlib", "cstdarg", "cstdint", "cstddef", "ctime"),
        *("string", "memory", "vector"),
    ),
    "cublas_v2.h": ("cuda_fp16.h",),
    "cuda_runtime.h": ("cuda_runtime_api.h",),
    "math.h": ("cmath",),
    CUDA_LANGUAGE: (
        *("cuda_runtime.h", "math.h", "cstdlib", "cstring", "cstddef", "ctime", "climits"),
    ),
}
# Not math.h: it also makes the float overloads global, so that `exp(x)` stays in single precision.
_C_HEADER = lazy_regex(r"(assert|float|limits|string|time|std(?:io|lib|arg|int|def))\.h")


def without_installation(header: str) -> str:
    """`TH/TH.h` for `/opt/torch/lib/include/TH/TH.h`."""
    return _INSTALLED_TORCH.sub("", header) if "include/" in header else header


def canonical(header: str) -> str:
    """`float.h` and `cfloat` are one header for our purposes."""
    match = _C_HEADER.fullmatch(header)
    return f"c{match.group(1)}" if match else header.strip('"')


@cache
def provided_by(header: str) -> frozenset[str]:
    """A need for `<cstdint>`, with the brackets, is met only by an include of that very name."""
    header = header.strip("<>") if header != CUDA_LANGUAGE else header
    return _brought_by(header) | {f"<{header}>"}


@cache
def _brought_by(header: str) -> frozenset[str]:
    header = canonical(header)
    return frozenset({header}).union(*map(_brought_by, BRINGS.get(header, ())))


def brings_version(headers: Iterable[str]) -> bool:
    """Whether one of them defines TORCH_VERSION and its parts."""
    return any({"torch/all.h", "torch/version.h"}.intersection(provided_by(h)) for h in headers)
