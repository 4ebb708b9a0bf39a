"""What the built binaries export, under the names that a recording uses. Runs on Python 3.6."""

import re
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import BuiltinFunctionType, ModuleType
from typing import Any, Dict, Iterator, List, Optional, Sequence, Set, Tuple

Json = Dict[str, Any]


class Unavailable(LookupError):
    """This build, or this PyTorch, lacks something that the call needs."""


class Binaries:
    """Each is given by its `name`, `path` and `is_module`, and loads at its first use."""

    def __init__(self, binaries: Sequence[Json]) -> None:
        self._binaries = binaries
        self._modules: Dict[str, Optional[ModuleType]] = {}
        self.operators: Set[str] = set()

    def load(self, name: str) -> Optional[ModuleType]:
        found = [binary for binary in self._binaries if binary["name"] == name]
        last = name.rpartition(".")[2]
        alike = [binary for binary in self._binaries if binary["name"].rpartition(".")[2] == last]
        if not found and len(alike) != 1:
            raise Unavailable(f"no binary named {name} was built")
        binary = (found or alike)[0]
        path = str(binary["path"])
        if path not in self._modules:
            before = operator_names()
            self._modules[path] = _load(binary)
            self.operators |= registered_by(path, before)
        return self._modules[path]

    def member(self, binary: str, name: str) -> Any:
        """Never what the binary has only imported, so that a recording can reach nothing else."""
        found: Any = self.load(binary)
        members = dict(members_of(found)) if found else {}
        if name not in members:
            raise Unavailable(f"{binary} has no {name}")
        return members[name]

    def function(self, call: Json) -> Any:
        # One may declare an operator and another implement it, or use its symbols.
        for binary in call["loaded"]:
            with suppress(Unavailable, ImportError, OSError):
                self.load(binary)
        name = call["name"]
        if call["kind"] == "function":
            found = self.member(call["binary"], name)
            if isinstance(found, type):
                raise Unavailable(f"{name} is no function of {call['binary']}")
            return getattr(found, "__func__", found)
        if name not in self.operators:
            raise Unavailable(f"no built binary registers {name}")
        namespace, _, short = name.partition("::")
        packet = getattr(getattr(import_module("torch").ops, namespace), short)
        is_known = hasattr(packet, "overloads") and call["overload"] in packet.overloads()
        return getattr(packet, call["overload"]) if is_known else packet


def leaves(value: Any, path: str) -> Iterator[Tuple[str, Any]]:
    """What is no container, with a path such as `args[1][0]`, `kwargs['mask']` or `result`."""
    if type(value).__module__ == "_cffi_backend":
        ffi = import_module("_cffi_backend").FFI()
        value = list(value) if ffi.typeof(value).kind == "array" else [value[0]] if value else None
    if isinstance(value, (list, tuple, dict)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}[{key!r}]")
    else:
        yield path, value


def members_of(owner: Any, prefix: str = "") -> Iterator[Tuple[str, Any]]:
    """The functions, classes and methods that a binary defines, its submodules' too."""
    home = owner.__module__ if isinstance(owner, type) else owner.__name__
    for name, member in list(vars(owner).items()):
        if name.startswith(("__", "_pybind11")):
            continue
        if isinstance(member, ModuleType):
            if "." in member.__name__ and _is_named(f"{home}.{name}", member.__name__):
                yield from members_of(member, f"{prefix}{name}.")
        elif isinstance(member, type):
            if _is_named(home, member.__module__) and member.__name__ == name:
                yield prefix + name, member
                if not hasattr(member, "__members__"):
                    yield from members_of(member, f"{prefix}{name}.")
        elif type(member) in (BuiltinFunctionType, staticmethod) or _is_method(member):
            function = getattr(member, "__func__", member)
            if _is_named(home, getattr(function, "__module__", None) or home):
                yield prefix + name, member


def operator_names() -> Set[str]:
    schemas: List[Any] = getattr(import_module("torch")._C, "_jit_get_all_schemas", list)()
    return {schema.name for schema in schemas}


def registered_by(path: str, before: Set[str]) -> Set[str]:
    """The operators of a binary that has just loaded."""
    if before:
        return operator_names() - before
    # The first releases cannot list their operators, but a binary spells each one out.
    found = set()
    for name in set(
        re.findall(rb"\0(?!aten::|prim::)(\w+::\w+)(?=[\0(])", Path(path).read_bytes())
    ):
        with suppress(RuntimeError):
            import_module("torch")._C._jit_get_operation(name.decode())
            found.add(name.decode())
    return found


def _is_named(module: str, name: str) -> bool:
    """During its start, a module may know only the end of its name."""
    return f".{module}".endswith(f".{name}")


def _is_method(member: Any) -> bool:
    return type(member).__name__ == "instancemethod"


def _load(binary: Json) -> Optional[ModuleType]:
    path = str(binary["path"])
    if not binary["is_module"] or b"PyInit_" not in Path(path).read_bytes():
        import_module("torch").ops.load_library(path)
        return None
    loader = ExtensionFileLoader(binary["name"], path)
    try:
        module = module_from_spec(ModuleSpec(binary["name"], loader, origin=path))
    except (ImportError, SystemError):
        # A library of operators often has an entry point only so that Windows links it.
        import_module("torch").ops.load_library(path)
        return None
    loader.exec_module(module)
    return module
