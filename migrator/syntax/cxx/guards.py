"""Which `#if` branches are only for old PyTorch.

A condition is evaluated as current PyTorch would see it. Whatever is not about PyTorch's version is
unknown, so both of its sides are migrated.
"""

import operator
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from migrator.syntax.cxx.parsing import parse, without_parentheses

if TYPE_CHECKING:
    from tree_sitter import Node

_CURRENT = {"MAJOR": 2, "MINOR": 14, "PATCH": 1}
_ABOVE_ANY_VERSION = 10**15
_VERSION = re.compile(
    r"(\w*_)?(PY|LIB)?(TORCH|ATEN)_?((VERSION|VER(?![A-Z])|MAJOR|MINOR)\w*)"
    r"|(\w*_)?(VERSION|MAJOR|MINOR)_(PY|LIB)?(TORCH|ATEN)_*"
)
_DEFINED_NOW = re.compile(
    r"TORCH_(CHECK\w*|INTERNAL_ASSERT|WARN\w*|CUDABLAS_CHECK|LIBRARY|VERSION_(MAJOR|MINOR|PATCH))"
    r"|C10_CUDA_\w*CHECK\w*|AT_CUDA_CHECK|(\w*TORCH_)?VERSION_G[ET]_\d\w*|(PY)?TORCH_G[ET]_\d\w*"
    r"|NEW_(PY)?(TORCH|ATEN|GENERATOR)\w*"
)
_UNDEFINED_NOW = re.compile(
    r"AT_CHECK|AT_WARN|THCudaCheck|THC?_(GENERAL_)?INC|(\w*TORCH_)?VERSION_L[ET]_\d\w*"
    r"|(PY)?TORCH_L[ET]_\d\w*|(\w+_)?(OLD|LEGACY)_(PY)?(TORCH|ATEN|GENERATOR|THC?)(_\w+)?"
    r"|(PY)?TORCH_(OLD|LEGACY)\w*"
)
_HAS_INCLUDE = re.compile(r'__has_include\s*\(\s*[<"]([^>"]*)[>"]\s*\)')
_MOVED_SINCE = re.compile(r"THC?/(?!THCAtomics|THCDeviceUtils).*|ATen/CUDAGenerator(Impl)?\.h")
_MAY_BE_GUARD = re.compile(r"TORCH|ATEN|ATen|AT_|TH|C10|c10|VERSION_|GENERATOR")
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


@cache
def is_false_on_current_torch(condition: str) -> bool:
    return bool(_MAY_BE_GUARD.search(condition)) and value_of(condition) == 0


def value_of(condition: str) -> int | None:
    """None where it depends on a macro that is not about PyTorch's version."""
    expression = _HAS_INCLUDE.sub(_has_include, condition)
    root = parse(f"int x = ({expression});").root_node
    if root.has_error:
        return None
    declarator = root.children[0].child_by_field_name("declarator")
    return _evaluate(declarator and declarator.child_by_field_name("value"))


def is_true_on_current_torch(condition: str) -> bool:
    return condition in ("1", "!(0)") or is_false_on_current_torch(f"!({condition})")


def _has_include(match: re.Match[str]) -> str:
    if _MOVED_SINCE.fullmatch(match.group(1)):
        return "0"
    return "1" if match.group(1).startswith(("ATen/cuda/", "c10/")) else "unknown"


def _evaluate(node: "Node | None") -> int | None:
    if node is None:
        return None
    node = without_parentheses(node)
    text = (node.text or b"").decode()
    if node.type == "number_literal":
        return int(digits) if (digits := text.rstrip("uUlL")).isdigit() else None
    if node.type == "identifier":
        return _macro_value(text)
    if node.type == "call_expression" and (name := re.fullmatch(r"defined ?\( ?(\w+) ?\)", text)):
        return _is_defined(name.group(1))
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


def _is_defined(name: str) -> int | None:
    if _DEFINED_NOW.fullmatch(name):
        return 1
    return 0 if _UNDEFINED_NOW.fullmatch(name) else None


def _macro_value(name: str) -> int | None:
    if _VERSION.fullmatch(name) and not re.search(r"_[GL][ET]_|CUDA|HIP", name):
        return next((value for part, value in _CURRENT.items() if part in name), _ABOVE_ANY_VERSION)
    return _is_defined(name)
