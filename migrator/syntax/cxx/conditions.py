"""The value of an `#if` condition in a compilation of which more or less is known."""

import operator
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from migrator.catalogue.index import Kind, Library, entry
from migrator.catalogue.target import target
from migrator.core.regex import lazy_regex
from migrator.core.target import Target
from migrator.syntax.cxx.parsing import parse, without_parentheses

if TYPE_CHECKING:
    from tree_sitter import Node


class Compilation(NamedTuple):
    """What is known of one run of the preprocessor. None is unknown."""

    has_current_torch: bool = True
    is_cxx: bool | None = None
    gpu: int | None = None
    """With the target's toolkit: the compute capability, or 0 for the host."""
    has_cuda_h: bool = True
    """Only cuda.h defines `CUDA_VERSION`, and nvcc does not include it."""


ANY_BUILD = Compilation(has_current_torch=False)
ANY_TOOLKIT = Compilation()
AS_C, AS_CXX = Compilation(is_cxx=False), Compilation(is_cxx=True)
# What is kept for GPUs before Volta is a polyfill or an old intrinsic, and right for them.
_VOLTA = 70

_CUDA_VERSIONS = ("CUDA_VERSION", "CUDART_VERSION", "__CUDA_API_VERSION")
# The release of Thrust and CUB that comes with each toolkit. From 13.0 on they count together.
_CCCL = {
    (11, 8): (1, 15), (12, 0): (2, 0), (12, 2): (2, 1), (12, 3): (2, 2), (12, 4): (2, 3),
    (12, 5): (2, 4), (12, 6): (2, 5), (12, 8): (2, 7), (12, 9): (2, 8),
}  # fmt: skip
_ONLY_ROCM = lazy_regex(
    r"__HIP\w*|__HCC\w*|(USE|HAVE|WITH|\w+_WITH)_(ROCM|HIP)|HIP_DIFF|ROCM_VERSION"
)
_PASSED_ON_VERSION = lazy_regex(r"\w+_(CUDACC_VER|CUDA_SDK_VER|CUDA_VERSION)")
_MACRO = lazy_regex(r"\bdefined ?\( ?(\w+) ?\)|\b([A-Za-z_]\w*)")
_SPELLED_OUT = {"and": "&&", "or": "||", "not": "!", "true": "1", "false": "0"}
_STARTS_WITH_CONSTANT = lazy_regex(r"[!( ]*\d")
_ABOVE_ANY_VERSION = 10**15
_VERSION = lazy_regex(
    r"(\w*_)?(PY|LIB)?(TORCH|ATEN)_?((VERSION|VER(?![A-Z])|MAJOR|MINOR)\w*)"
    r"|(\w*_)?(VERSION|MAJOR|MINOR)_(PY|LIB)?(TORCH|ATEN)_*"
)
# By these names a project's own build says that PyTorch is new, or old.
_SET_IF_NEW = lazy_regex(
    r"(\w*TORCH_)?VERSION_G[ET]_\d\w*|(PY)?TORCH_G[ET]_\d\w*|NEW_(PY)?(TORCH|ATEN|GENERATOR)\w*"
)
_SET_IF_OLD = lazy_regex(
    r"(\w*TORCH_)?VERSION_L[ET]_\d\w*|(PY)?TORCH_L[ET]_\d\w*|(PY)?TORCH_(OLD|LEGACY)\w*"
    r"|(\w+_)?(OLD|LEGACY)_(PY)?(TORCH|ATEN|GENERATOR|THC?)(_\w+)?"
)
# Not the rest of `TH_`, since a project sets those itself to include a file once for each type.
_TORCH_MACRO = lazy_regex(r"(AT|C10|TORCH)_\w+|TH[A-Z]+[a-z]\w*|THC?_(GENERAL_)?INC")
# The index also holds the macros that only some builds of PyTorch define.
_IN_EVERY_BUILD = lazy_regex(
    r"TORCH_(CHECK|WARN|INTERNAL_ASSERT|LIBRARY|VERSION_)\w*|\w+_CU\w*CHECK\w*"
)
_HAS_INCLUDE = lazy_regex(r'__has_include\s*\(\s*[<"]([^>"]*)[>"]\s*\)')
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def device_passes() -> tuple[Compilation, ...]:
    return target_passes()[1:]


def target_passes() -> tuple[Compilation, ...]:
    return _passes(target())


@cache
def _passes(aim: Target) -> tuple[Compilation, ...]:
    return tuple(AS_CXX._replace(gpu=gpu) for gpu in (0, *(g for g in aim.gpus if g >= _VOLTA)))


@cache
def _toolkit_macros(aim: Target) -> dict[str, int]:
    major, minor = aim.cuda
    earlier = max(cccl for toolkit, cccl in _CCCL.items() if toolkit <= aim.cuda)
    library, release = (major - 10, minor) if major >= 13 else earlier
    return {
        **dict.fromkeys(_CUDA_VERSIONS, major * 1000 + minor * 10),
        **dict.fromkeys(("THRUST_VERSION", "CUB_VERSION"), library * 100000 + release * 100 + 1),
        **{f"{name}_MAJOR_VERSION": library for name in ("THRUST", "CUB", "CCCL")},
        "CCCL_VERSION": library * 1000000 + release * 1000 + 1,
        "__CUDACC_VER_MAJOR__": major,
        "__CUDACC_VER_MINOR__": minor,
        "__CUDACC_VER__": major * 10000 + minor * 100,
        "__cplusplus": (2000 + aim.cxx_standard) * 100 + (3 if aim.cxx_standard == 17 else 2),
    }


def value_of(condition: str, compilation: Compilation) -> int | None:
    """None where it depends on what is not known."""
    return _value_of(condition, compilation, target())


@cache
def _value_of(condition: str, compilation: Compilation, _aim: Target) -> int | None:
    def known(match: re.Match[str]) -> str:
        if match[1]:
            value = _is_defined(match[1], compilation)
        else:
            value = _macro_value(match[2], compilation)
        return _SPELLED_OUT.get(match[0], match[0]) if value is None else str(value)

    written = condition
    if compilation.has_current_torch:
        condition = _HAS_INCLUDE.sub(lambda m: _has_include(m[1], compilation), condition)
    condition = _MACRO.sub(known, condition)
    # Most conditions are a project's own switches, and not worth loading the parser for.
    if condition == written and not _STARTS_WITH_CONSTANT.match(condition):
        return None
    return _value_of_expression(condition)


@cache
def _value_of_expression(expression: str) -> int | None:
    root = parse(f"int x = ({expression});").root_node
    if root.has_error:
        return None
    declarator = root.children[0].child_by_field_name("declarator")
    return _evaluate(declarator and declarator.child_by_field_name("value"))


def _has_include(header: str, compilation: Compilation) -> str:
    if found := entry(Library.TORCH, Kind.HEADER, header):
        return str(int(found.exists_in(target().torch[:2])))
    if header.startswith(("TH/", "THC/")):
        return "0"  # of a release before those in the index
    found = entry(Library.CUDA, Kind.HEADER, header) if compilation.gpu is not None else None
    return "0" if found and found.went_in(target().cuda) else "unknown"


def _evaluate(node: "Node | None") -> int | None:
    if node is None:
        return None
    node = without_parentheses(node)
    text = (node.text or b"").decode()
    if node.type == "number_literal":
        return int(digits) if (digits := text.rstrip("uUlL")).isdigit() else None
    if node.type == "unary_expression" and text.startswith("!"):
        value = _evaluate(node.child_by_field_name("argument"))
        return None if value is None else int(not value)
    if node.type == "binary_expression":
        return _binary(node)
    return None


def _binary(node: "Node") -> int | None:
    symbol = node.children[1].type
    left = _evaluate(node.child_by_field_name("left"))
    right = _evaluate(node.child_by_field_name("right"))
    if symbol == "&&" and 0 in (left, right):
        return 0
    if symbol == "||" and (left or right):
        return 1
    if left is None or right is None:
        return None
    if symbol in ("&&", "||"):
        return int(symbol == "&&")
    return int(_OPERATORS[symbol](left, right)) if symbol in _OPERATORS else None


def _is_defined(name: str, compilation: Compilation) -> int | None:
    if name == "__cplusplus" and compilation.is_cxx:
        return 1
    if (value := _compiler_macro(name, compilation)) is not None:
        return int(value > 0 or name in _toolkit_macros(target()).keys() - {"__cplusplus"})
    return _torch_switch(name) if compilation.has_current_torch else None


def _macro_value(name: str, compilation: Compilation) -> int | None:
    value = _compiler_macro(name, compilation)
    if value is not None or not compilation.has_current_torch:
        return value
    if _VERSION.fullmatch(name) and not re.search(r"_[GL][ET]_|CUDA|HIP", name):
        parts = zip(("MAJOR", "MINOR", "PATCH"), target().torch, strict=True)
        return next((value for part, value in parts if part in name), _ABOVE_ANY_VERSION)
    return _torch_switch(name)


def version_macros(condition: str) -> list[str]:
    """Those that count as defined by their names alone."""
    words = (found[1] or found[2] for found in _MACRO.finditer(condition))
    return [word for word in words if _SET_IF_NEW.fullmatch(word) or _VERSION.fullmatch(word)]


def _torch_switch(name: str) -> int | None:
    if _SET_IF_NEW.fullmatch(name):
        return 1
    if _SET_IF_OLD.fullmatch(name):
        return 0
    found = entry(Library.TORCH, Kind.MACRO, name) if _TORCH_MACRO.fullmatch(name) else None
    if found is None:
        return None
    if _IN_EVERY_BUILD.fullmatch(name):
        return int(found.exists_in(target().torch[:2]))
    return 0 if found.went_in(target().torch[:2]) else None


def _compiler_macro(name: str, compilation: Compilation) -> int | None:
    if compilation.is_cxx is False and name in ("__cplusplus", "__CUDACC__"):
        return 0
    if compilation.gpu is None or (name == "CUDA_VERSION" and not compilation.has_cuda_h):
        return None
    if name == "__CUDA_ARCH__":
        return compilation.gpu * 10
    if _PASSED_ON_VERSION.fullmatch(name):
        return _toolkit_macros(target())["__CUDACC_VER__"]
    return 0 if _ONLY_ROCM.fullmatch(name) else _toolkit_macros(target()).get(name)
