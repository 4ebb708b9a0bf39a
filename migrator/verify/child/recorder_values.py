"""Turns the values of a call into data, and leaves them as they are. Runs on Python 3.6."""

import ctypes
import math
import re
import sys
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, Callable, Dict, List, Mapping, Tuple

Json = Dict[str, Any]

_MAX_DEPTH = 16
_MAX_ITEMS = 50_000
_ITEMS_THAT_TELL_CALLS_APART = 32
# Beyond this many bytes that no argument shows, a storage is cut down to what they do show.
_MAX_HIDDEN_BYTES = 1 << 20
_ALIGNMENT = 256
_LOWEST_ADDRESS = 1 << 22
_ADDRESS = "it takes or returns a raw pointer or handle as an integer"


class Unrecordable(Exception):
    """The message is the reason."""


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def name_of(constant: Any) -> str:
    return str(constant).rpartition(".")[2]


def traits(value: Any, depth: int = 0) -> Tuple[Any, Any]:
    """What may choose another path through a function, and the sizes and numbers."""
    if is_tensor(value):
        is_dense = name_of(value.layout) == "strided" and value.is_contiguous()
        return (value.dtype, value.device.type, value.requires_grad, is_dense), tuple(value.shape)
    if isinstance(value, (list, tuple, dict)) and depth < _MAX_DEPTH:
        items = value.items() if isinstance(value, dict) else value
        parts = [traits(item, depth + 1) for item in islice(items, _ITEMS_THAT_TELL_CALLS_APART)]
        return tuple(kind for kind, _ in parts), (len(value), *(size for _, size in parts))
    if value is None or isinstance(value, bool):
        return value, None
    if isinstance(value, (int, float)):
        return type(value), value if abs(value) < _LOWEST_ADDRESS else None
    if isinstance(value, str) or hasattr(type(value), "__members__"):
        return type(value), str(value)[:100]
    if _is_numpy(value, "ndarray"):
        return str(value.dtype), value.shape
    return type(value), None


class Snapshot:
    """Values at one moment, with the memory that they share."""

    def __init__(
        self,
        store: Callable[[bytes], str],
        enums: Mapping[type, Tuple[str, str]],
        *,
        spent: int,
        limit: int,
    ) -> None:
        self._store, self._enums, self._limit = store, enums, limit
        self.spent = spent
        self._items = 0
        self.storages: List[Json] = []
        self.tensors: List[Json] = []
        self._numbers: Dict[int, int] = {}
        self._views: Dict[int, List[Tuple[Any, Json]]] = {}

    def take(self, value: Any) -> Any:
        try:
            encoded = self._encoded(value, 0)
            spans = [(views, *self._span(views)) for views in self._views.values()]
            self._spend(sum(end - start for _, start, end in spans))
            for views, start, end in spans:
                self._save(views, start, end)
            return encoded
        finally:
            self._numbers, self._views = {}, {}

    def state(self, args: Any, kwargs: Any, result: Any) -> Json:
        parts = self.take([args, kwargs, result])
        return self.state_of(*parts)

    def state_of(self, args: Any, kwargs: Any, result: Any) -> Json:
        tables = {"storages": self.storages, "tensors": self.tensors}
        return {**tables, "args": args, "kwargs": kwargs, "result": result}

    def _encoded(self, value: Any, depth: int) -> Any:
        self._items += 1 + (len(value) // 16 if isinstance(value, str) else 0)
        if depth > _MAX_DEPTH or self._items > _MAX_ITEMS:
            raise Unrecordable("its lists or strings are too long or too deep")
        if is_tensor(value):
            return {"tensor": self._tensor(value)}
        if isinstance(value, dict):
            return {"dict": [self._encoded(list(pair), depth) for pair in value.items()]}
        if isinstance(value, (list, tuple, range)):
            items = [self._encoded(item, depth + 1) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if type(value) in self._enums:
            binary, name = self._enums[type(value)]
            for member, meant in type(value).__members__.items():
                if meant == value:
                    return {"enum": {"binary": binary, "name": name, "member": member}}
        return self._plain(value.item() if _is_numpy(value, "generic") else value)

    def _plain(self, value: Any) -> Any:
        kind = type(value)
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, int):
            if _is_address(value):
                raise Unrecordable(_ADDRESS)
            return int(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(float(value))}
        if isinstance(value, complex):
            return {"complex": str(value)}
        if isinstance(value, bytes):
            return {"bytes": {"data": self._stored(value)}}
        if kind.__module__ == "torch" and kind.__name__ in ("dtype", "layout", "memory_format"):
            return {"constant": name_of(value)}
        if kind.__module__ == "torch" and kind.__name__ == "device":
            return {"device": _device(value)}
        if _is_numpy(value, "ndarray") and value.dtype.kind in "biufc":
            self._spend(value.nbytes)
            order = "F" if value.flags.fnc else "C"
            form = {"dtype": value.dtype.str, "shape": list(value.shape), "order": order}
            return {"array": {**form, "data": self._store(value.tobytes())}}
        if kind.__module__ == "_cffi_backend":
            return self._memory(value)
        raise Unrecordable(f"it takes or returns an object of the class {kind.__name__}")

    def _memory(self, value: Any) -> Any:
        ffi = import_module("_cffi_backend").FFI()
        if value == ffi.NULL:
            return {"null": None}
        ctype = ffi.typeof(value)
        is_owned = "owning" in repr(value) and ctype.kind in ("pointer", "array")
        if not is_owned or ctype.item.kind != "primitive":
            raise Unrecordable("it takes or returns a pointer that is not ffi.new's, to numbers")
        length = len(value) if ctype.kind == "array" else None
        data = self._stored(ffi.buffer(value)[:])
        return {"memory": {"item": ctype.item.cname, "length": length, "data": data}}

    def _tensor(self, tensor: Any) -> int:
        if id(tensor) in self._numbers:
            return self._numbers[id(tensor)]
        is_special = any(getattr(tensor, flag, False) for flag in ("is_quantized", "is_nested"))
        if is_special or name_of(tensor.layout) != "strided":
            raise Unrecordable("it has a sparse, nested or quantized tensor")
        if any(getattr(tensor, flag, bool)() for flag in ("is_conj", "is_neg")):
            raise Unrecordable("it has a tensor whose conjugation or negation is pending")
        entry = {
            "dtype": name_of(tensor.dtype),
            "shape": list(tensor.shape),
            "strides": list(tensor.stride()),
            "offset": tensor.storage_offset() if tensor.numel() else 0,
            "requires_grad": tensor.requires_grad,
            "is_leaf": tensor.is_leaf,
        }
        self._views.setdefault(_storage(tensor)._cdata, []).append((tensor, entry))
        self._numbers[id(tensor)] = len(self.tensors)
        self.tensors.append(entry)
        return len(self.tensors) - 1

    def _span(self, views: List[Tuple[Any, Json]]) -> Tuple[int, int]:
        storage = _storage(views[0][0])
        _device(storage.device if hasattr(storage, "nbytes") else views[0][0].device)
        size = storage.size() * storage.element_size()
        starts, ends = [], [0]
        for tensor, entry in views:
            if tensor.numel():
                last = sum((n - 1) * step for n, step in zip(entry["shape"], entry["strides"]))
                starts.append(entry["offset"] * tensor.element_size())
                ends.append(starts[-1] + (last + 1) * tensor.element_size())
        start, end = min(starts, default=0) // _ALIGNMENT * _ALIGNMENT, max(ends)
        if end > size or (size and not storage.data_ptr()):
            raise Unrecordable("it has a tensor without memory")
        return (0, size) if size - (end - start) <= _MAX_HIDDEN_BYTES else (start, end)

    def _save(self, views: List[Tuple[Any, Json]], start: int, end: int) -> None:
        first = views[0][0]
        data = _bytes_of(first, start, end)
        for tensor, entry in views:
            if tensor.numel():
                entry["offset"] -= start // tensor.element_size()
            entry["storage"] = len(self.storages)
        self.storages.append({"device": _device(first.device), "data": self._store(data)})

    def _stored(self, data: bytes) -> str:
        self._spend(len(data))
        return self._store(data)

    def _spend(self, size: int) -> None:
        if self.spent + size > self._limit:
            raise Unrecordable(f"its values take more than {self._limit >> 20} MiB")
        self.spent += size


def bytes_of(tensor: Any) -> bytes:
    """For a contiguous one on the CPU."""
    size = tensor.numel() * tensor.element_size()
    return ctypes.string_at(tensor.data_ptr(), size) if size else b""


def _bytes_of(tensor: Any, start: int, end: int) -> bytes:
    """Of its storage. No kernel runs, so that none takes up an error that the call left."""
    storage = _storage(tensor)
    if start == end:
        return b""
    if not tensor.is_cuda:
        return ctypes.string_at(storage.data_ptr() + start, end - start)
    torch = sys.modules["torch"]
    dtype = torch.uint8 if hasattr(tensor, "untyped_storage") else tensor.dtype
    with torch.cuda.device(tensor.device.index):
        # The function may have written on any stream.
        torch.cuda.synchronize()
        flat = torch.empty(0, dtype=dtype, device=tensor.device).set_(storage)
        width = flat.element_size()
        return bytes_of(flat[start // width : -(-end // width)].cpu())


def _storage(tensor: Any) -> Any:
    return tensor.untyped_storage() if hasattr(tensor, "untyped_storage") else tensor.storage()


def _device(device: Any) -> str:
    if device.type not in ("cpu", "cuda"):
        raise Unrecordable(f"it uses the device {device.type}")
    return "cpu" if device.type == "cpu" else str(device)


def _is_numpy(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), kind, ()))


def _is_address(number: int) -> bool:
    """CUDA reserves its addresses in the process too."""
    maps = Path("/proc/self/maps")
    if not _LOWEST_ADDRESS <= number < 1 << 57 or not maps.exists():
        return False
    for start, end, rest in re.findall(rb"(?m)^(\w+)-(\w+) (.*)", maps.read_bytes()):
        if int(start, 16) <= number < int(end, 16):
            # A count can be as large as a low address, and only the heap's are passed around.
            return number >= 1 << 32 or (rest.endswith(b"[heap]") and number % 16 == 0)
    return False
