"""Reads the calls of a recording back, and finds their functions in the built binaries.

The tool has checked the file by now. docs/recordings.md gives the format. Runs on Python 3.6.
"""

import ctypes
import json
import os
import zipfile
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Dict,
    Iterator,
    List,
    NamedTuple,
    Optional,
    Sequence,
    Tuple,
)

if TYPE_CHECKING or __package__:
    from .recording_binaries import Binaries, Json, Unavailable, leaves
else:
    from recording_binaries import Binaries, Json, Unavailable, leaves

__all__ = ["Binaries", "Call", "Recording", "Unavailable", "Values", "leaves"]

torch: Any = import_module("torch")


class Values(NamedTuple):
    args: List[Any]
    kwargs: Dict[str, Any]
    result: Any


class Call:
    """Every method gives fresh tensors: on `device`, or without one where they were recorded."""

    def __init__(self, entry: Json, recording: "Recording") -> None:
        self.entry = entry
        self._recording = recording
        self.binary: str = entry["binary"]
        self.name: str = entry["name"]
        self.kind: str = entry["kind"]
        self.outcome: str = entry["outcome"]
        self.error: str = entry["error"]
        self.grad_enabled: bool = entry["grad_enabled"]
        self.devices = {storage["device"] for storage in entry["before"]["storages"]}

    def function(self) -> Any:
        state = self.entry["before"]
        if any(_leads_outside(leaf) for _, leaf in leaves([state["args"], state["kwargs"]], "")):
            raise Unavailable("it is given a path outside the copy, which a replay might overwrite")
        return self._recording.binaries.function(self.entry)

    def arguments(self, device: Optional[str] = None) -> Tuple[List[Any], Dict[str, Any]]:
        reader = _Reader(self.entry["before"], self._recording, device)
        if self.grad_enabled and self.entry["mutates"]:
            reader.restore_history()
        values = reader.values()
        return values.args, values.kwargs

    def after(self, device: Optional[str] = None) -> Optional[Values]:
        """The arguments as the call left them, and its result. None unless it returned."""
        state = self.entry["after"]
        return _Reader(state, self._recording, device).values() if state else None

    def gradients(self, device: Optional[str] = None) -> Tuple[Dict[str, Any], Dict[str, Any]]:
        """Those that reached the results, and those that the arguments got, by `leaves`' paths."""
        state = self.entry["backward"]
        if not state:
            return {}, {}
        values = _Reader(state, self._recording, device).values()
        return values.result, values.kwargs

    @contextmanager
    def conditions(self) -> Iterator[None]:
        """The random state, the default dtype, autocast and the grad mode of the call."""
        for device, digest in self.entry["random"].items():
            # Another PyTorch may keep its state in another form.
            with suppress(RuntimeError, AssertionError):
                generator = torch if device == "cpu" else torch.cuda
                generator.set_rng_state(_filled(self._recording.data(digest), torch.uint8))
        with ExitStack() as stack:
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(_constant(self.entry["default_dtype"]))
            stack.callback(torch.set_grad_enabled, torch.is_grad_enabled())
            torch.set_grad_enabled(self.grad_enabled)
            for device, dtype in self.entry["autocast"].items():
                stack.enter_context(torch.autocast(device, _constant(dtype)))
            yield


class Recording:
    def __init__(self, file: str, binaries: Sequence[Json]) -> None:
        self._file = file
        self.binaries = Binaries(binaries)
        self.manifest: Json = json.loads(self._read("manifest.json").decode())
        self.calls = [Call(entry, self) for entry in self.manifest["calls"]]

    def data(self, digest: str) -> bytes:
        return self._read("data/" + digest)

    def _read(self, name: str) -> bytes:
        # Opened anew, since forks would share one position in the file.
        with zipfile.ZipFile(str(self._file)) as archive:
            return archive.read(name)


class _Reader:
    def __init__(self, state: Json, recording: Recording, device: Optional[str]) -> None:
        self._state, self._recording, self._device = state, recording, device
        self._storages: Dict[Any, Any] = {}
        self._tensors = [self._tensor(entry) for entry in state["tensors"]]

    def values(self) -> Values:
        return Values(*(self._value(self._state[part]) for part in Values._fields))

    def restore_history(self) -> None:
        """Autograd lets a call write to the result of an operation, but not to a leaf."""
        for tensor, entry in zip(self._tensors, self._state["tensors"]):
            if entry["requires_grad"] and not entry["is_leaf"] and 0 not in entry["strides"]:
                with torch.enable_grad():
                    tensor.requires_grad_(False).copy_(tensor.clone().requires_grad_())

    def _tensor(self, entry: Json) -> Any:
        dtype, stored = _constant(entry["dtype"]), self._state["storages"][entry["storage"]]
        device = self._placed(stored["device"])
        is_untyped = hasattr(torch.Tensor, "untyped_storage")
        key = (entry["storage"], None if is_untyped else dtype)
        if key not in self._storages:
            data = self._recording.data(stored["data"])
            flat = _filled(data, torch.uint8 if is_untyped else dtype).to(device)
            self._storages[key] = flat.untyped_storage() if is_untyped else flat.storage()
        tensor = torch.empty(0, dtype=dtype, device=device)
        tensor.set_(self._storages[key], entry["offset"], entry["shape"], entry["strides"])
        return tensor.requires_grad_(entry["requires_grad"])

    def _placed(self, device: str) -> Any:
        """Among tensors on a GPU, one on the CPU is there on purpose."""
        has_gpu = any(storage["device"] != "cpu" for storage in self._state["storages"])
        if self._device and not (has_gpu and device == "cpu"):
            return torch.device(self._device)
        if device != "cpu" and not torch.cuda.is_available():
            raise Unavailable("the call needs a GPU")
        is_present = (
            device == "cpu" or (torch.device(device).index or 0) < torch.cuda.device_count()
        )
        return torch.device(device if is_present else "cuda")

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind == "tensor":
            return self._tensors[content]
        if kind == "tuple":
            return tuple(self._value(content))
        if kind == "dict":
            return {self._value(key): self._value(item) for key, item in content}
        if kind == "float":
            return float(content)
        if kind == "complex":
            return complex(content)
        if kind == "constant":
            return _constant(content)
        if kind == "device":
            return self._placed(content)
        if kind == "enum":
            enum = self._recording.binaries.member(content["binary"], content["name"])
            if content["member"] not in getattr(enum, "__members__", ()):
                raise Unavailable(f"{content['name']} has no {content['member']}")
            return enum.__members__[content["member"]]
        if kind == "null":
            return import_module("_cffi_backend").FFI().NULL
        data = self._recording.data(content["data"])
        if kind == "array":
            flat = import_module("numpy").frombuffer(data, content["dtype"])
            return flat.reshape(content["shape"]).copy(content["order"])
        if kind == "memory":
            ffi = import_module("_cffi_backend").FFI()
            length = content["length"]
            memory = ffi.new(content["item"] + ("*" if length is None else f"[{length}]"))
            ffi.buffer(memory)[:] = data
            return memory
        return data


def _leads_outside(value: Any) -> bool:
    """Replays run in the copy's root. Data that was too large to copy is linked from there."""
    if not isinstance(value, str) or "\0" in value or not value.strip("/"):
        return False
    path = Path(os.path.realpath(value))
    return Path.cwd() not in (path, *path.parents)


def _constant(name: str) -> Any:
    found = vars(torch).get(name)
    if type(found).__name__ not in ("dtype", "layout", "memory_format"):
        raise Unavailable(f"this PyTorch has no torch.{name}")
    return found


def _filled(data: bytes, dtype: Any) -> Any:
    width = torch.empty(0, dtype=dtype, device="cpu").element_size()
    flat = torch.empty(len(data) // width, dtype=dtype, device="cpu")
    ctypes.memmove(flat.data_ptr(), data, flat.numel() * width)
    return flat
