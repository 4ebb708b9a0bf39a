"""Imports PyTorch, then each binary in a process of its own, so that a crash costs only one."""

from __future__ import annotations

import ctypes
import filecmp
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

_TIME_LIMIT_SECONDS = 300


def _located(name: str) -> ModuleSpec:
    """As an import finds it. The packages above it are entered, and their code is not run."""
    package = name.rpartition(".")[0]
    if package and package not in sys.modules:
        sys.modules[package] = module_from_spec(_located(package))
    spec = find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r} from outside the project's folder")
    return spec


def _import(binary: dict[str, Any], torch: Any, *, with_packages: bool) -> str:
    name, path = binary["name"], binary["path"]
    if with_packages:
        import_module(name.rpartition(".")[0])
    if binary["by_name"]:
        spec = _located(name)
        if not spec.has_location or not filecmp.cmp(str(spec.origin), path, shallow=False):
            found = spec.origin or next(iter(spec.submodule_search_locations or ()), name)
            raise ImportError(f"the name leads to {found}, which is not what was built")
        path = str(spec.origin)
    content = Path(path).read_bytes()
    has_only_operators = b"PyInit_" not in content and re.search(
        rb"5torch7Library|RegisterOperators", content
    )
    if has_only_operators or not binary["is_module"]:
        binary["is_module"] = False
        torch.ops.load_library(path)
    elif binary["by_name"]:
        import_module(name)
    else:
        loader = ExtensionFileLoader(name, path)
        loader.exec_module(module_from_spec(ModuleSpec(name, loader, origin=path)))
    return str(path)


def _undefined_symbols(path: str, error: str) -> list[str]:
    """The loader names only the first."""
    first = re.findall(r"undefined symbol: ([\w.$]+)", error)
    if not first or not shutil.which("ldd"):
        return first
    loaded = re.findall(r"(/.*)/[^/\n]*\.so", Path("/proc/self/maps").read_text())
    folders = [os.environ.get("LD_LIBRARY_PATH"), *dict.fromkeys(loaded)]
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
    done = subprocess.run(["ldd", "-r", path], capture_output=True, env=environment, check=False)
    listing = os.fsdecode(done.stdout + done.stderr)
    if "not found" in listing:
        return first
    process = ctypes.CDLL(None)
    symbols = re.findall(rf"undefined symbol: ([\w.$]+).*\({re.escape(path)}\)", listing)
    return list(dict.fromkeys(first + [name for name in symbols if not hasattr(process, name)]))


def _is_outside(error: BaseException, name: str) -> bool:
    """Whether it is for want of another package, or of a GPU."""
    if isinstance(error, ImportError) and error.name:
        return error.name.partition(".")[0] not in ("torch", name.partition(".")[0])
    return bool(re.search(r"NVIDIA driver|No CUDA GPUs", str(error)))


def _attempt(binary: dict[str, Any], torch: Any, *, with_packages: bool) -> dict[str, Any]:
    sys.path[:0] = binary["search_path"]
    signal.alarm(_TIME_LIMIT_SECONDS)
    try:
        path = _import(binary, torch, with_packages=with_packages)
    except (Exception, SystemExit) as error:
        cause = error.__cause__ or error
        symbols = _undefined_symbols(binary["path"], str(cause))
        said = f"{type(cause).__name__}: {cause}"
        return {"error": said, "symbols": symbols, "is_outside": _is_outside(error, binary["name"])}
    return {"imported": True, "installed": path, "is_module": binary["is_module"]}


def _apart(binary: dict[str, Any], torch: Any, *, with_packages: bool) -> dict[str, Any]:
    answer, log = (Path(binary["outcome"]).with_suffix(end) for end in (".part", ".log"))
    answer.unlink(missing_ok=True)
    pid = os.fork()
    if pid == 0:
        try:
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            answer.write_text(json.dumps(_attempt(binary, torch, with_packages=with_packages)))
        finally:
            os._exit(0)
    status = os.waitpid(pid, 0)[1]
    if answer.exists():
        return dict(json.loads(answer.read_text()))
    cause = signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else "exit"
    return {"error": f"the interpreter died ({cause})\n{log.read_text(errors='replace').strip()}"}


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    del sys.path[0]
    torch = import_module("torch")
    for binary in job["binaries"]:
        outcome = _apart(binary, torch, with_packages=False)
        is_packaged = binary["by_name"] and "." in binary["name"]
        # A package may load a library that its binary needs.
        if is_packaged and (job["try_packages"] or "error" in outcome):
            whole = _apart(binary, torch, with_packages=True)
            if "error" not in whole:
                outcome = whole
            elif "error" not in outcome and whole.get("is_outside"):
                outcome["package_error"] = whole["error"]
            elif "error" not in outcome:
                outcome = whole
        Path(binary["outcome"]).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main()
