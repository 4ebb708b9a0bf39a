"""Imports PyTorch, then each of the project's modules in a process of its own."""

from __future__ import annotations

import faulthandler
import json
import linecache
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib import import_module, metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

_WRONG_CALL = re.compile(r"([\w.]+)\(\) (got an unexpected keyword|missing \d+ required|takes )")
_DUMPED_FRAME = re.compile(r'  File "(.*)", line (\d+) in ')
_PLATFORM = ("torch", "torchvision", "numpy")


def _is_own(job: dict[str, Any], file: str) -> bool:
    """The user's environment may lie inside the project's folder."""
    is_in_project = file.startswith(job["project"] + os.sep) and "-packages/" not in file
    return is_in_project or file.startswith(job["scratch"] + os.sep)


def _location(module: Any) -> str:
    known = getattr(module, "__dict__", {})
    return str(known.get("__file__") or next(iter(known.get("__path__", ())), ""))


def _is_standard(name: str) -> bool:
    if hasattr(sys, "stdlib_module_names"):
        return name in sys.stdlib_module_names
    library = Path(os.__file__).parent
    folders = [str(library), str(library / "lib-dynload")]
    return name in sys.builtin_module_names or PathFinder.find_spec(name, folders) is not None


def _distribution(name: str) -> tuple[str, str]:
    """By the files that it lists, since several may share a namespace such as `google`."""
    parts = name.split(".")
    listings = [(each, each.read_text("RECORD") or "") for each in metadata.distributions()]
    stems = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
    owners = [
        d for s in stems for d, text in listings if re.search(rf"(?m)^{re.escape(s)}[/.]", text)
    ]
    owners += [d for d, _ in listings if parts[0] in (d.read_text("top_level.txt") or "").split()]
    owners += [d for d, _ in listings if parts[0] == (d.metadata["Name"] or "").replace("-", "_")]
    return (owners[0].metadata["Name"], owners[0].version) if owners else ("", "")


def _package(name: str, file: str = "") -> dict[str, Any]:
    first = name.partition(".")[0]
    is_standard = _is_standard(first)
    distribution, version = ("", "") if is_standard or first in _PLATFORM else _distribution(name)
    return {
        "name": first,
        "file": file or _location(sys.modules.get(name)) or _location(sys.modules.get(first)),
        "is_standard": is_standard,
        "distribution": distribution,
        "version": version,
    }


def _lacking(error: BaseException, line: str, names: dict[str, Any]) -> dict[str, Any] | None:
    """The package that has no such submodule, name or parameter. `names` are those of the line."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        owner = error.name.rpartition(".")[0]
        return _package(owner or error.name) if owner or _is_standard(error.name) else None
    if isinstance(error, ImportError) and error.name and "cannot import name" in str(error):
        return _package(error.name, error.path or "")
    if isinstance(error, AttributeError):
        if found := re.search(r"module '([\w.]+)' has no attribute", str(error)):
            return _package(found[1])
        holder = getattr(error, "obj", None)
        if isinstance(holder, (ModuleType, type)):
            return _package(_home(holder))
    if isinstance(error, TypeError) and (found := _WRONG_CALL.match(str(error))):
        callee = re.escape(found[1].replace(".__init__", "").rpartition(".")[2])
        call = re.search(rf"(\w+)(?:\.\w+)*(?<=\b{callee})\(", line)
        if call and call[1] in names:
            return _package(_home(names[call[1]]))
    return None


def _home(value: Any) -> str:
    return str(getattr(value, "__name__" if isinstance(value, ModuleType) else "__module__", ""))


def _frames(error: BaseException) -> list[tuple[str, int, dict[str, Any], str]]:
    found = [
        (frame.f_code.co_filename, line or 1, frame.f_globals)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is not globals() and frame.f_globals.get("__name__") != "importlib"
    ]
    if isinstance(error, SyntaxError) and error.filename:
        found.append((error.filename, error.lineno or 1, {}))
    return [
        (os.path.realpath(file), line, names, linecache.getline(file, line).strip())
        for file, line, names in found
        if not file.startswith("<")
    ]


def _first_cause(error: BaseException, is_own: Callable[[str], bool]) -> BaseException:
    """A project's own `raise ImportError("please compile")` hides what went wrong."""
    frames = _frames(error)
    earlier = error.__cause__ or error.__context__
    if earlier and frames and is_own(frames[-1][0]):
        if frames[-1][3].startswith("raise") or isinstance(error, SystemExit):
            return _first_cause(earlier, is_own)
    return error


def _described(error: BaseException, is_own: Callable[[str], bool]) -> dict[str, Any]:
    error = _first_cause(error, is_own)
    frames = _frames(error)
    modules = [str(names.get("__name__", "")) for _, _, names, _ in frames]
    own = [index for index, frame in enumerate(frames) if is_own(frame[0])]
    # Only a package that fails as it loads is at fault. A call may have been given a wrong value.
    loading = [
        frame.f_globals["__name__"]
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__")
    ]
    beyond = [name for name in modules[own[-1] + 1 if own else 0 :] if name in loading]
    names, line = frames[-1][2:] if frames else ({}, "")
    return {
        "kinds": [kind.__name__ for kind in type(error).__mro__],
        "message": error.msg if isinstance(error, SyntaxError) else str(error),
        "frames": [(f[0], f[1], module, f[3]) for f, module in zip(frames, modules)],  # noqa: B905
        "missing": (error.name or "") if isinstance(error, ModuleNotFoundError) else "",
        "lacking": _lacking(error, line, names),
        "raiser": _package(beyond[0]) if beyond else None,
        "has_gpu": sys.modules["torch"].cuda.is_available(),
    }


def _installed_at(name: str, is_own: Callable[[str], bool]) -> list[str] | None:
    """The folders of the project's own top-level package, if the build installed it."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None or not is_own(os.path.realpath(spec.origin or "/")):
        return None
    return list(spec.submodule_search_locations or ())


def _outer_first(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _attempt(module: dict[str, Any], is_own: Callable[[str], bool]) -> dict[str, Any]:
    first, *rest = module["name"].split(".")
    folders = _installed_at(first, is_own)
    if folders is None:
        if first in sys.modules:
            return {"unchecked": f"its name is that of another module, `{first}`"}
        sys.path[:0] = module["near"]
    else:
        stems = [Path(folder, *rest) for folder in folders]
        if rest and not any(s.is_dir() or Path(f"{s}.py").exists() for s in stems):
            return {"unchecked": "the build does not install it"}
        sys.path += module["near"]
    sys.path += module["far"]
    sys.argv[:] = [module["file"]]
    for name in _outer_first(module["name"]):
        try:
            import_module(name)
        except BaseException as error:
            return {"failure": _described(error, is_own), "stopped_at": name}
    files = (os.path.realpath(_location(each) or "/") for each in list(sys.modules.values()))
    return {"imported": True, "loaded": [file for file in files if is_own(file)]}


def _status(pid: int, seconds: float) -> int | None:
    """None if it had to be stopped."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return status
        time.sleep(0.01)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return None


def _death(status: int, log: Path) -> dict[str, Any]:
    if not os.WIFSIGNALED(status) and os.WEXITSTATUS(status) == 0:
        return {"unchecked": "it ends the program as it loads"}
    cause = signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else "exit"
    said, _, dump = log.read_text(errors="replace").partition("Fatal Python error")
    frames = [(file, int(line)) for file, line in reversed(_DUMPED_FRAME.findall(dump))]
    message = "\n".join([f"the interpreter died ({cause})", *said.strip().splitlines()[-3:]])
    return {"failure": {"kinds": [], "message": message, "frames": frames}}


def _in_child(module: dict[str, Any], job: dict[str, Any], outcome: Path) -> dict[str, Any]:
    log = outcome.with_suffix(".log")
    pid = os.fork()
    if pid == 0:
        status, own = 1, os.getpid()
        try:
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 2)
            faulthandler.enable(2, all_threads=False)
            answer = _attempt(module, partial(_is_own, job))
            if os.getpid() == own:
                outcome.write_text(json.dumps(answer))
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    ending = _status(pid, job["seconds_each"])
    if ending is None:
        return {"unchecked": f"it was still loading after {job['seconds_each']} seconds"}
    return json.loads(outcome.read_text()) if outcome.exists() else _death(ending, log)


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    outcome = Path(job["outcome"])
    import_module("torch")
    deadline = time.monotonic() + job["seconds_in_all"]
    answers: list[dict[str, Any]] = []
    loaded: set[str] = set()
    # A package that fails stops all that is in it.
    stopped: dict[tuple[str, str], dict[str, Any]] = {}
    started = 0
    for module in job["modules"]:
        home = module["near"][0]
        known = [stopped[home, n] for n in _outer_first(module["name"]) if (home, n) in stopped]
        if module["file"] in loaded:
            answer: dict[str, Any] = {"imported": True}
        elif known:
            answer = known[0]
        elif started == job["most"]:
            answer = {"unchecked": f"only the {started} nearest to the extension are tried"}
        elif time.monotonic() > deadline:
            answer = {"unchecked": f"the {job['seconds_in_all']} seconds for imports ran out"}
        else:
            started += 1
            answer = _in_child(module, job, outcome.with_name(f"{started}.json"))
            loaded.update(answer.get("loaded", ()))
            if "stopped_at" in answer:
                stopped[home, answer["stopped_at"]] = answer
        answers.append(answer)
    outcome.write_text(json.dumps(answers))


if __name__ == "__main__":
    main()
