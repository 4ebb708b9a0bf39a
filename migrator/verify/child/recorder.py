"""Puts a stand-in in the place of each function of a built binary. Runs on Python 3.6."""

import json
import os
import platform
import signal
import sys
from contextlib import suppress
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any, Callable, Dict, Iterable, Optional, Set

from .recorder_calls import Calls, Function
from .recording_binaries import Binaries, Json, members_of, operator_names, registered_by

_SECONDS_TO_LOAD = 120


class _StandIn:
    """Answers for the function in all but a call. No `def`, since that would bind to a class."""

    __slots__ = ("__weakref__", "_begin", "_original")

    def __init__(self, original: Any, begin: Callable[[Any, Any], Any]) -> None:
        object.__setattr__(self, "_original", original)
        object.__setattr__(self, "_begin", begin)

    def __call__(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        # `self` may be a keyword of the function.
        self, args = args[0], args[1:]
        call = None if _is_compiling() else self._begin(args, kwargs)
        if call is None:
            return self._original(*args, **kwargs)
        try:
            result = self._original(*args, **kwargs)
        except Exception as error:
            call.raised(error)
            raise
        call.returned(args, kwargs, result)
        return result

    def __getattribute__(self, name: str) -> Any:
        if name in ("_original", "_begin", "__call__", "__deepcopy__"):
            return object.__getattribute__(self, name)
        return getattr(self._original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._original, name, value)

    def __copy__(self) -> "_StandIn":
        return self

    def __deepcopy__(self, memo: Any) -> "_StandIn":
        return self

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._original

    def __hash__(self) -> int:
        return hash(self._original)

    def __repr__(self) -> str:
        return repr(self._original)


class _Method(_StandIn):
    __slots__ = ()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)


class _Recorder:
    def __init__(self, folder: str) -> None:
        self.calls = Calls(json.loads(Path(folder, "job.json").read_text()))
        self._operators: Dict[str, str] = {}

    def loaded(
        self, path: str, name: str, before: Optional[Set[str]], module: Optional[ModuleType]
    ) -> None:
        """`before` is None if PyTorch had not been imported."""
        binary = {"name": self._name(path, name), "path": path, "is_module": module is not None}
        if binary["name"] not in self.calls.loaded:
            self.calls.loaded.append(str(binary["name"]))
        operators = set() if before is None else registered_by(path, before)
        self._announce(binary, module, operators)
        if operators and not self._operators:
            self._watch_operators()
        self._operators.update(dict.fromkeys(operators, str(binary["name"])))
        for member, original in list(members_of(module)) if module else ():
            self._replace(module, Function(str(binary["name"]), member, "function"), original)

    def _announce(
        self, binary: Json, module: Optional[ModuleType], operators: Iterable[str]
    ) -> None:
        members = members_of(module) if module else ()
        exports = [(name, "function") for name, member in members if not isinstance(member, type)]
        exports += [(name, "operator") for name in sorted(operators)]
        torch = str(getattr(sys.modules.get("torch"), "__version__", ""))
        news = {"binary": binary, "exports": exports, "torch": torch}
        spool = self.calls.spool
        spool.write("binaries", spool.new_name(), {**news, "python": platform.python_version()})

    def _name(self, path: str, name: str) -> str:
        """The build's name for it, also where the command loads a copy."""
        built = self.calls.job["binaries"]
        same = [binary["name"] for binary in built if binary["path"] == path]
        alike = [binary["name"] for binary in built if Path(binary["path"]).name == Path(path).name]
        if same or (len(alike) == 1 and name not in alike):
            return str((same or alike)[0])
        return name or Path(path).name.partition(".")[0]

    def _replace(self, module: Any, function: Function, original: Any) -> None:
        if isinstance(original, type):
            if hasattr(original, "__members__"):
                self.calls.enums[original] = function.binary, function.name
            return
        *way, name = function.name.split(".")
        owner = module
        for step in way:
            owner = getattr(owner, step)
        plain = getattr(original, "__func__", original)
        if type(plain) is not BuiltinFunctionType:
            return
        begin = partial(self.calls.begin, function, "")
        is_method = plain is not original and not isinstance(original, staticmethod)
        # A class that is not pybind11's may be closed to changes.
        with suppress(TypeError):
            setattr(owner, name, (_Method if is_method else _StandIn)(plain, begin))

    def _watch_operators(self) -> None:
        """At the first look-up, since a look-up fixes the overloads that an operator has."""
        namespaces = import_module("torch._ops")._OpNamespace
        look_up = namespaces.__getattr__

        def watched(namespace: Any, name: str) -> Any:
            found = look_up(namespace, name)
            qualified = f"{namespace.name}::{name}"
            if qualified in self._operators:
                function = Function(self._operators[qualified], qualified, "operator")
                found = self._watched_operator(found, function)
                setattr(namespace, name, found)
            return found

        namespaces.__getattr__ = watched

    def _watched_operator(self, operator: Any, function: Function) -> Any:
        def stand_in(original: Any, overload: str) -> _StandIn:
            return _StandIn(original, partial(self.calls.begin, function, overload))

        is_packet = hasattr(operator, "_op")
        outer = stand_in(operator._op if is_packet else operator, "")
        # TorchScript knows an operator by the identity of its function.
        jit = import_module("torch.jit")
        getattr(jit, "_builtins", jit)._register_builtin(outer, function.name)
        if not is_packet:
            return outer
        for name in operator.overloads() if hasattr(operator, "overloads") else ():
            overload = getattr(operator, name)
            overload._op = stand_in(overload._op, name)
        operator._op = outer
        return operator


_recorder = lru_cache(maxsize=None)(_Recorder)


def before_loading(folder: str, path: str, name: str) -> Callable[[Optional[ModuleType]], None]:
    """What to call once it has loaded. To import PyTorch here would hide a missing import."""
    has_torch = hasattr(sys.modules.get("torch"), "ops")
    before = operator_names() if has_torch else None

    def loaded(module: Optional[ModuleType]) -> None:
        try:
            _recorder(folder).loaded(path, name, before, module)
        except Exception as error:
            print(f"migrate-thc cannot record the calls into {path}: {error!r}", file=sys.stderr)

    return loaded


def list_exports(folder: str, paths: Iterable[str]) -> None:
    """Of binaries that the command left alone: each in a fork, since two may clash."""
    import_module("torch")
    for binary in _recorder(folder).calls.job["binaries"]:
        if binary["path"] in paths:
            if os.fork() == 0:
                try:
                    signal.alarm(_SECONDS_TO_LOAD)
                    Binaries([binary]).load(binary["name"])
                finally:
                    os._exit(0)
            os.wait()


def _is_compiling() -> bool:
    """True only while torch.compile reads this code, which then sees the plain call."""
    return bool(getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", bool)())
