"""Which `#if` branches nvcc 13 compiles. What is not about CUDA's version or target is unknown."""

import re
from functools import cache

from migrator.syntax.cxx.guards import value_of
from migrator.syntax.cxx.unit import Unit

HOST_PASS = 0
DEVICE_PASSES = (750, 800, 860, 890, 900, 1000, 1200)
ALL_PASSES = (HOST_PASS, *DEVICE_PASSES)
_VALUES = {
    **dict.fromkeys(("CUDA_VERSION", "CUDART_VERSION", "__CUDA_API_VERSION"), 13000),
    **dict.fromkeys(("THRUST_VERSION", "CUB_VERSION"), 300001),
    **dict.fromkeys(("THRUST_MAJOR_VERSION", "CUB_MAJOR_VERSION", "CCCL_MAJOR_VERSION"), 3),
    "CCCL_VERSION": 3000001,
    "__CUDACC_VER_MAJOR__": 13,
    "__CUDACC_VER_MINOR__": 0,
    "__CUDACC_VER__": 130000,
    "__cplusplus": 202002,
}
_UNDEFINED = re.compile(r"__HIP\w*|__HCC\w*|(USE|WITH|\w+_WITH)_(ROCM|HIP)|HIP_DIFF|ROCM_VERSION")
_MACRO = re.compile(r"\bdefined ?\( ?(\w+) ?\)|\b([A-Za-z_]\w*)")
_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!"}
_PASSED_ON_VERSION = re.compile(r"\w+_(CUDACC_VER|CUDA_SDK_VER|CUDA_VERSION)")


def is_compiled_now(unit: Unit, offset: int, passes: tuple[int, ...] = ALL_PASSES) -> bool:
    return may_hold(unit.directives.conditions_at(offset), passes)


def may_hold(conditions: list[str], passes: tuple[int, ...]) -> bool:
    return any(all(_value(test, target) != 0 for test in conditions) for target in passes)


@cache
def _value(condition: str, architecture: int) -> int | None:
    def substitute(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if name == "__CUDA_ARCH__":
            value = architecture
        elif _UNDEFINED.fullmatch(name):
            value = 0
        elif name in _VALUES:
            value = _VALUES[name]
        elif _PASSED_ON_VERSION.fullmatch(name):
            value = _VALUES["__CUDACC_VER__"]
        else:
            return _SPELLED_OUT.get(name, match[0])
        return str(int(value > 0 or name.endswith("MINOR__")) if match[1] else value)

    return value_of(_MACRO.sub(substitute, condition))
