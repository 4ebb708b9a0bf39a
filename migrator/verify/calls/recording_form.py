"""The form of a recording's manifest, as docs/recordings.md gives it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Json = dict[str, Any]

_WIDTHS = {
    "bool|u?int8|float8_\\w+|float4_\\w+_x2": 1,
    "u?int16|b?float16": 2,
    "u?int32|float32|complex32": 4,
    "u?int64|float64|complex64": 8,
    "complex128": 16,
}
_MAX_DEPTH = 40
_MAX_DIMENSIONS = 64


class Damaged(Exception):
    """The message is the cause."""


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 63


def _like(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _list_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(fits, value))


def _table_of(keys: Callable[[Any], bool], fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(keys(k) and fits(value[k]) for k in value)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and not isinstance(value[0], list)


def _is_shape(value: Any) -> bool:
    return _list_of(_is_count)(value) and len(value) <= _MAX_DIMENSIONS


_TEXT, _NAME, _DIGEST = _like("(?s).*"), _like(r"\w+"), _like("[0-9a-f]{64}")
_DEVICE, _DEVICE_TYPE = _like(r"cpu|cuda(:\d{1,2})?"), _like("cpu|cuda")
_FUNCTION = {"binary": _TEXT, "name": _TEXT, "kind": _like("function|operator")}
_MANIFEST = {"command": _TEXT, "status": int, "python": _TEXT, "torch": _TEXT}
_CALL = _FUNCTION | {
    "overload": _like(r"\w*"),
    "loaded": _list_of(_TEXT),
    "caller": _TEXT,
    "outcome": _like("returned|raised|unfinished"),
    "error": _TEXT,
    "mutates": bool,
    "grad_enabled": bool,
    "default_dtype": _like("b?float16|float32|float64"),
    "autocast": _table_of(_DEVICE_TYPE, _NAME),
    "random": _table_of(_DEVICE_TYPE, _DIGEST),
    "before": dict,
    "after": dict | None,
    "backward": dict | None,
}
_STATE = {"storages": list, "tensors": list, "args": list, "kwargs": dict, "result": object}
_TENSOR = {
    "storage": _is_count,
    "dtype": _like("|".join(_WIDTHS)),
    "shape": _is_shape,
    "strides": _is_shape,
    "offset": _is_count,
    "requires_grad": bool,
    "is_leaf": bool,
}
_NUMBER = r"(inf|nan|\d+(\.\d+)?(e[-+]\d+)?)"
_CONTENTS: dict[str, Any] = {
    "tensor": _is_count,
    "tuple": list,
    "dict": _list_of(_is_pair),
    "float": _like("-?inf|nan"),
    "complex": _like(rf"-?{_NUMBER}j|\(-?{_NUMBER}[-+]{_NUMBER}j\)"),
    "constant": _NAME,
    "device": _DEVICE,
    "null": type(None),
    "enum": {"binary": _TEXT, "name": _TEXT, "member": _TEXT},
    "bytes": {"data": _DIGEST},
    "array": {
        "dtype": _like(r"[<>|](b1|[iu][1248]|f[248]|[fc]16|c8|c32)"),
        "shape": _is_shape,
        "order": _like("[CF]"),
        "data": _DIGEST,
    },
    "memory": {
        "item": _like(r"[\w ]+"),
        "length": lambda value: value is None or _is_count(value),
        "data": _DIGEST,
    },
}


def check_manifest(manifest: Json, sizes: Mapping[str, int]) -> None:
    """`sizes` has the length of each piece of data, by its digest."""
    _check(manifest, _MANIFEST | {"functions": list, "calls": list}, "the manifest")
    counts = {"seen": _is_count, "skipped": _table_of(_TEXT, _is_count)}
    for function in manifest["functions"]:
        _check(function, _FUNCTION | counts, "a function")
    listed = {(function["binary"], function["name"]) for function in manifest["functions"]}
    if len(listed) < len(manifest["functions"]):
        raise Damaged("a function is listed twice")
    for number, call in enumerate(manifest["calls"], 1):
        try:
            check_call(call, sizes)
            if (call["binary"], call["name"]) not in listed:
                raise Damaged("its function is not listed")
        except Damaged as error:
            raise Damaged(f"in call {number}, {error}") from None


def values_in(value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The kind and content of all but the plain values."""
    if depth > _MAX_DEPTH:
        raise Damaged("a value is nested too deeply")
    if isinstance(value, dict):
        if len(value) != 1 or not value.keys() <= _CONTENTS.keys():
            raise Damaged("a value is of no known kind")
        ((kind, value),) = value.items()
        _check(value, _CONTENTS[kind], f"a value of the kind '{kind}'")
        yield kind, value
    if isinstance(value, list):
        for item in value:
            yield from values_in(item, depth + 1)


def digests_in(call: Json) -> set[str]:
    found = set(call["random"].values())
    for state in _states(call):
        found |= {storage["data"] for storage in state["storages"]}
        found |= {content["data"] for kind, content in _values(state) if _has_data(kind)}
    return found


def _has_data(kind: str) -> bool:
    return kind in ("bytes", "array", "memory")


def _states(call: Json) -> list[Json]:
    return [call[part] for part in ("before", "after", "backward") if call[part] is not None]


def _values(state: Json) -> Iterator[tuple[str, Any]]:
    return values_in([state["args"], state["kwargs"], state["result"]])


def _check(value: Any, form: Any, what: str) -> None:
    if isinstance(form, dict):
        _check(value, dict, what)
        for key, part in form.items():
            if key not in value:
                raise Damaged(f"{what} has no '{key}'")
            _check(value[key], part, f"'{key}' of {what}")
    elif not (isinstance(value, form) if _is_type(form) else form(value)):
        raise Damaged(f"{what} has the wrong form")


def _is_type(form: Any) -> bool:
    return isinstance(form, type) or not callable(form)


def check_call(call: Json, sizes: Mapping[str, int]) -> None:
    _check(call, _CALL, "the call")
    if (call["outcome"] == "returned") != (call["after"] is not None):
        raise Damaged("the outcome does not fit the values")
    for state in _states(call):
        _check(state, _STATE, "the values")
        for storage in state["storages"]:
            _check(storage, {"device": _DEVICE, "data": _DIGEST}, "a storage")
    if missing := digests_in(call) - sizes.keys():
        raise Damaged(f"data/{min(missing)} is missing")
    for state in _states(call):
        for tensor in state["tensors"]:
            _check_tensor(tensor, [sizes[storage["data"]] for storage in state["storages"]])
        for kind, content in _values(state):
            _check_content(kind, content, len(state["tensors"]), sizes)
        _check_names(state["kwargs"])
    if call["backward"]:
        _check_names(call["backward"]["result"])


def _check_names(table: Any) -> None:
    if not isinstance(table, dict) or "dict" not in table:
        raise Damaged("keywords or gradients have no names")
    _check([name for name, _ in table["dict"]], _list_of(_TEXT), "a keyword")


def _check_tensor(tensor: Json, storages: list[int]) -> None:
    _check(tensor, _TENSOR, "a tensor")
    shape, strides = tensor["shape"], tensor["strides"]
    if tensor["storage"] >= len(storages) or len(shape) != len(strides):
        raise Damaged("a tensor lacks its storage or its strides")
    width = next(width for names, width in _WIDTHS.items() if re.fullmatch(names, tensor["dtype"]))
    last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    end = tensor["offset"] + (0 if 0 in shape else last + 1)
    if end * width > storages[tensor["storage"]]:
        raise Damaged("a tensor reaches beyond its bytes")
    if tensor["requires_grad"] and not re.search("float|complex", tensor["dtype"]):
        raise Damaged("a tensor of integers requires a gradient")


def _check_content(kind: str, content: Any, tensors: int, sizes: Mapping[str, int]) -> None:
    if kind == "tensor" and content >= tensors:
        raise Damaged("a tensor is missing")
    if kind == "array":
        if math.prod(content["shape"]) * int(content["dtype"][2:]) != sizes[content["data"]]:
            raise Damaged("an array does not fit its bytes")
    if kind == "memory":
        length = 1 if content["length"] is None else content["length"]
        if sizes[content["data"]] not in [length * width for width in (1, 2, 4, 8, 16)]:
            raise Damaged("memory from ffi.new does not fit its bytes")
