"""Imports PyTorch, then each binary in a process of its own, so that a crash costs only one."""

from __future__ import annotations

import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

_TIME_LIMIT_SECONDS = 300


def _import(binary: dict[str, Any], torch: Any) -> None:
    content = Path(binary["path"]).read_bytes()
    has_only_operators = b"PyInit_" not in content and re.search(
        rb"5torch7Library|RegisterOperators", content
    )
    if has_only_operators or not binary["is_module"]:
        torch.ops.load_library(binary["path"])
        return
    loader = ExtensionFileLoader(binary["name"], binary["path"])
    spec = spec_from_loader(binary["name"], loader)
    assert spec is not None
    loader.exec_module(module_from_spec(spec))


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


def _attempt(binary: dict[str, Any], torch: Any) -> dict[str, Any]:
    os.chdir(binary["cwd"])
    sys.path.insert(0, binary["cwd"])
    signal.alarm(_TIME_LIMIT_SECONDS)
    try:
        _import(binary, torch)
    except Exception as error:
        cause = error.__cause__ or error
        symbols = _undefined_symbols(binary["path"], str(cause))
        return {"error": f"{type(cause).__name__}: {cause}", "symbols": symbols}
    return {"imported": True}


def main() -> None:
    binaries = json.loads(Path(sys.argv[1]).read_text())
    del sys.path[0]
    torch = import_module("torch")
    for binary in binaries:
        outcome = Path(binary["outcome"])
        log = outcome.with_suffix(".log")
        pid = os.fork()
        if pid == 0:
            try:
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 2)
                outcome.write_text(json.dumps(_attempt(binary, torch)))
            finally:
                os._exit(0)
        status = os.waitpid(pid, 0)[1]
        if not outcome.exists():
            cause = signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else "exit"
            said = log.read_text(errors="replace").strip()
            outcome.write_text(json.dumps({"error": f"the interpreter died ({cause})\n{said}"}))


if __name__ == "__main__":
    main()
