"""Runs one build script, with each extension that it asks for built in a process of its own.

Every build gets a new folder under the job's `builds`, with its `log` and its `state.json`.
"""

from __future__ import annotations

import ast
import fcntl
import hashlib
import inspect
import json
import os
import re
import runpy
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import IO, Any
from unittest.mock import MagicMock

# With no GPU to ask, any architecture that CUDA 11 to 13 all accept will do.
_ARCHITECTURE = "8.0"


def _save(path: Path, data: dict[str, Any]) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(data))
    draft.replace(path)


def _pretend_gpu(cuda: Any) -> None:
    """Without this, many a script quietly builds its CPU half alone."""
    if os.environ.get("TORCH_CUDA_ARCH_LIST", "") in ("", "native"):
        os.environ["TORCH_CUDA_ARCH_LIST"] = _ARCHITECTURE
    chosen = re.findall(r"(\d+)\.(\d+)", f"{os.environ['TORCH_CUDA_ARCH_LIST']} {_ARCHITECTURE}")
    major, minor = map(int, chosen[0])
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "set_device": None,
        "get_device_name": "GPU",
        "get_device_capability": (major, minor),
        "get_device_properties": SimpleNamespace(name="GPU", major=major, minor=minor),
    }
    for name, answer in answers.items():
        setattr(cuda, name, lambda *_, answer=answer, **__: answer)


class _Builds:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        self._root = Path(job["builds"])
        self._running: list[int] = []
        self.requested: list[str] = []
        self.covered: list[str] = []

    def start(self, kind: str, state: dict[str, Any], build: Callable[[Path], None]) -> Path | None:
        """`build` adds `binary` and `objects` to the state. None if it has been done already."""
        sources = state["sources"] = [os.path.realpath(source) for source in state["sources"]]
        self.requested.append(state["name"])
        if sources and set(sources) <= set(self._job["covered"]):
            self.covered.append(state["name"])
            return None
        key = json.dumps([state["name"], sorted(sources), kind])
        folder = self._root / hashlib.sha256(key.encode()).hexdigest()[:12]
        try:
            folder.mkdir()
        except FileExistsError:
            return None
        state.update(script=self._job["script"], cwd=str(Path.cwd()), stage="waiting")
        _save(folder / "state.json", state)
        sys.stdout.flush()
        sys.stderr.flush()
        pid = os.fork()
        if pid == 0:
            try:
                self._build(folder, state, build)
            finally:
                os._exit(0)
        self._running.append(pid)
        return folder

    def wait(self) -> None:
        while self._running:
            with suppress(ChildProcessError):
                os.waitpid(self._running.pop(), 0)

    def _build(self, folder: Path, state: dict[str, Any], build: Callable[[Path], None]) -> None:
        log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        slots = self._take_slots(max(1, min(len(state["sources"]), self._job["jobs"])))
        os.environ["MAX_JOBS"] = str(len(slots))
        _save(folder / "state.json", {**state, "stage": "building"})
        try:
            build(folder)
            state["stage"] = "compiled"
        except (Exception, SystemExit) as error:
            state.update(stage="failed", error=f"{type(error).__name__}: {error}")
        sys.stdout.flush()
        _save(folder / "state.json", state)

    def _take_slots(self, count: int) -> list[IO[str]]:
        """Lock files share the compilers between all scripts. They come free as a process ends."""
        taken: list[IO[str]] = []
        free = [(self._root / f"slot{number}").open("w") for number in range(self._job["jobs"])]
        with (self._root / "queue").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            while len(taken) < count:
                try:
                    fcntl.flock(free[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
                    taken.append(free.pop(0))
                except BlockingIOError:
                    free.append(free.pop(0))
                    time.sleep(0.01)
        return taken


def _intercept_setuptools(builds: _Builds) -> None:
    def build(command: Any, extension: Any, state: dict[str, Any], folder: Path) -> None:
        # Deep, because the object of ../../a.cpp goes to that path from here.
        command.build_temp = str(folder.joinpath(*"objects"))
        command.force = True
        binary = Path(command.get_ext_fullpath(extension.name)).absolute()
        state["binary"] = str(binary)
        if binary.exists():
            binary.unlink()
        command.compiler.compile = partial(compile_all, command, command.compiler.compile, state)
        command.build_extension(extension)

    def compile_all(
        command: Any, compile_: Any, state: dict[str, Any], sources: list[str], **options: Any
    ) -> list[str]:
        names = command.compiler.object_filenames(sources, output_dir=options["output_dir"])
        for index, source in enumerate(sources):
            state["objects"][os.path.realpath(source)] = names[index]
        objects, errors = [], []
        # Ninja keeps going by itself.
        for batch in [sources] if getattr(command, "use_ninja", False) else [[s] for s in sources]:
            try:
                objects += compile_(batch, **options)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return objects

    def build_extensions(command: Any) -> None:
        command.check_extensions_list(command.extensions)
        started = []
        for extension in command.extensions:
            name = command.get_ext_fullname(extension.name)
            state = {"name": name, "sources": extension.sources, "objects": {}, "is_module": True}
            folder = builds.start("setup", state, partial(build, command, extension, state))
            if folder:
                started.append((extension, folder / "state.json"))
        builds.wait()
        command.extensions = [
            extension
            for extension, file in started
            if json.loads(file.read_text())["stage"] == "compiled"
        ]

    import_module("setuptools")
    import_module("distutils.command.build_ext").build_ext.build_extensions = build_extensions


def _intercept_load(builds: _Builds, cpp_extension: Any) -> None:
    load = cpp_extension.load

    def build(arguments: dict[str, Any], state: dict[str, Any], folder: Path) -> None:
        for source in arguments["sources"]:
            suffix = ".cuda.o" if Path(source).suffix == ".cu" else ".o"
            state["objects"][os.path.realpath(source)] = str(folder / (Path(source).stem + suffix))
        state["binary"] = str(folder / f"{state['name']}.so")
        # The import is tried later, in an interpreter that nobody has told about a GPU.
        import_module("torch").ops.load_library = lambda _: None
        chosen = {"build_directory": str(folder), "verbose": True, "is_python_module": False}
        load(**{**arguments, **chosen})

    def load_later(*positional: Any, **named: Any) -> MagicMock:
        arguments = dict(inspect.signature(load).bind(*positional, **named).arguments)
        if isinstance(arguments["sources"], str):
            arguments["sources"] = [arguments["sources"]]
        state = {key: arguments[key] for key in ("name", "sources")}
        state.update(objects={}, is_module=arguments.get("is_python_module", True))
        builds.start("load", state, partial(build, arguments, state))
        return MagicMock()

    cpp_extension.load = load_later


def _run_loader(job: dict[str, Any], builds: _Builds) -> None:
    """Runs a module as far as its last `load`, then the loads that it had put off."""
    script = Path(job["script"])
    packages = []
    for folder in script.parents:
        if not (folder / "__init__.py").is_file():
            break
        packages.append(folder)
    packages = packages[::-1] or [script.parent]
    sys.path.insert(1, str(packages[0].parent))
    names = [folder.name.replace(".", "_") for folder in packages]
    package = ".".join(names)
    tree = ast.parse(script.read_bytes(), str(script))
    del tree.body[job["statements"] :]
    code = compile(tree, str(script), "exec", dont_inherit=True)
    name = package if script.stem == "__init__" else f"{package}.{script.stem}"
    namespace = {"__name__": name, "__file__": str(script), "__package__": package}

    # Empty packages at first: the real ones tend to import a whole research project.
    shells = {".".join(names[: depth + 1]): folder for depth, folder in enumerate(packages)}
    shells = {name: folder for name, folder in shells.items() if name not in sys.modules}
    for shell, folder in shells.items():
        sys.modules[shell] = ModuleType(shell)
        sys.modules[shell].__path__ = [str(folder)]
    try:
        exec(code, namespace)
    except ImportError as error:
        if error.name not in shells:
            raise
        for shell in shells:
            del sys.modules[shell]
        exec(code, namespace)
    if not builds.requested:
        for line, call in job["calls"]:
            exec(compile("\n" * (line - 1) + call, str(script), "exec"), namespace)


def _failure(error: BaseException) -> dict[str, Any]:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno))
    return {
        "error": f"{type(error).__name__}: {error}",
        "frames": [(os.path.realpath(file), line or 1) for file, line in frames],
    }


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    del sys.path[0]
    try:
        torch = import_module("torch")
        cpp_extension = import_module("torch.utils.cpp_extension")
    except Exception as error:
        _save(Path(job["outcome"]), {**_failure(error), "lacks_torch": True})
        return
    if job["has_toolkit"] and not torch.cuda.is_available():
        _pretend_gpu(torch.cuda)
    builds = _Builds(job)
    _intercept_setuptools(builds)
    _intercept_load(builds, cpp_extension)
    sys.path[:] = [str(Path(job["script"]).parent), *sys.path, *job["search_path"]]
    sys.argv = [Path(job["script"]).name, *job["arguments"]]
    outcome: dict[str, Any] = {}
    try:
        if job["statements"] is None:
            runpy.run_path(job["script"], run_name="__main__")
        else:
            _run_loader(job, builds)
    except SystemExit as error:
        outcome = _failure(error) if error.code else {}
    except Exception as error:
        outcome = _failure(error)
    builds.wait()
    outcome.update(requested=builds.requested, covered=builds.covered)
    _save(Path(job["outcome"]), outcome)


if __name__ == "__main__":
    main()
