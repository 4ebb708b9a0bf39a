"""Starts with every Python of the command, as `sitecustomize`, and waits for a built binary.

The file `places` beside its copy names this folder, a folder of others' binaries, and then what
counts as built. Runs on Python 3.6.
"""

# pathlib takes long to import.
# ruff: noqa: PTH113, PTH118, PTH119, PTH120, PTH123

import ctypes
import os
import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Under a name of their own, our modules hide none of the project's.
_PACKAGE = "_migrate_thc"


def _is_asked_for_by_load(path: str) -> bool:
    """`cpp_extension.load` may be told to build anywhere."""
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "_import_module_from_library":
        frame = frame.f_back
    name = frame.f_locals.get("module_name") if frame else None
    return os.path.basename(path).partition(".")[0] == name


def _watch(folder: str) -> None:
    with open(os.path.join(folder, "places"), "rb") as stream:
        children, foreign, *built = os.fsdecode(stream.read()).split("\0")
    package = sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    package.__path__ = [children]
    create, execute = ExtensionFileLoader.create_module, ExtensionFileLoader.exec_module
    open_library = ctypes.CDLL.__init__
    pending = {}

    def before_loading(path: str, name: str) -> "Any":
        real = os.path.realpath(path)
        is_built = any((real + os.sep).startswith(place + os.sep) for place in built)
        is_built = is_built and not real.startswith(foreign + os.sep)
        if os.path.isfile(real) and (is_built or _is_asked_for_by_load(real)):
            return import_module(_PACKAGE + ".recorder").before_loading(folder, real, name)
        return None

    def create_module(self: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        pending[self.path] = before_loading(self.path, spec.name)
        return create(self, spec)

    def exec_module(self: ExtensionFileLoader, module: ModuleType) -> None:
        execute(self, module)
        loaded = pending.pop(self.path, None)
        if loaded:
            loaded(module)

    def load_library(self: ctypes.CDLL, name: "Any", *args: "Any", **kwargs: "Any") -> None:
        loaded = before_loading(os.fsdecode(name), "") if name else None
        open_library(self, name, *args, **kwargs)
        if loaded:
            loaded(None)

    ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign]
    ExtensionFileLoader.exec_module = exec_module  # type: ignore[method-assign]
    ctypes.CDLL.__init__ = load_library  # type: ignore[method-assign]


def _run_hidden_sitecustomize(folder: str) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    own = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    _watch(os.path.dirname(__file__))
    _run_hidden_sitecustomize(os.path.dirname(__file__))
