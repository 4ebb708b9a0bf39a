"""Where C++ and CUDA code uses something that its build has to provide."""

import re

from migrator.core.memo import remembered
from migrator.program.builds.flags import CUBLAS_CALL, DEVICE_LAMBDA
from migrator.rule.helpers import HEADER_NAME
from migrator.syntax.cxx.unit import Unit

_CCCL_FOLDERS = ("thrust/", "cub/", "cuda/std/")
_ONLY_NVCC = re.compile(r"\(?(defined ?\(? ?)?__(CUDACC|NVCC|CUDA_ARCH)__")
_CUDA_HELPER = re.compile(r"\bmigrate_thc::cuda_(?:gemm|gemv|ger|dot)")


def cublas_use(unit: Unit) -> int | None:
    # The generated header holds templates, which need the library only where they are called.
    if unit.path.name == HEADER_NAME:
        return None
    if "migrate_thc::cuda_" in unit.text:
        return _first(unit, _CUDA_HELPER)
    return _first(unit, CUBLAS_CALL) if "cublas" in unit.text else None


def device_lambda(unit: Unit) -> int | None:
    return _first(unit, DEVICE_LAMBDA) if "__device__" in unit.text else None


def cccl_include(unit: Unit) -> int | None:
    includes = (i for i in unit.directives.includes if i.header.startswith(_CCCL_FOLDERS))
    starts = (include.span.start for include in includes)
    return next((at for at in starts if _host_compiler_sees(unit, at)), None)


def _host_compiler_sees(unit: Unit, offset: int) -> bool:
    for_nvcc = (test for test in unit.conditions_at(offset) if _ONLY_NVCC.match(test))
    return unit.is_for_target(offset) and not any(for_nvcc)


def torch_cuda_includes(unit: Unit) -> list[int]:
    # nvcc finds its own headers.
    if unit.path.suffix == ".cu":
        return []
    return [
        include.span.start
        for include in unit.directives.includes
        if include.header.startswith(("ATen/cuda/", "c10/cuda/"))
        and not include.header.endswith(("/CUDAMacros.h", "/CUDAConfig.h", "_cmake_macros.h"))
        and not unit.is_for_old_torch(include.span.start)
    ]


@remembered
def _first(unit: Unit, pattern: re.Pattern[str]) -> int | None:
    return next(
        filter(unit.is_live, (found.start() for found in pattern.finditer(unit.code))), None
    )
