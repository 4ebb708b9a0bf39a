"""Watches a build from inside each Python process that its command starts.

It changes nothing until the process imports PyTorch or setuptools.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import traceback
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .builds import Builds, intercept_build_ext, intercept_copies, save


def current_job() -> dict[str, Any]:
    return dict(json.loads(Path(os.environ["MIGRATE_THC_BUILD"]).read_text()))


class _AfterImport:
    """An import finder that leaves the finding to the others, and acts once a module has run."""

    def __init__(self, actions: dict[str, Callable[[Any], None]]) -> None:
        self._actions = actions

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._actions:
            return None
        finders = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        if spec and spec.loader:
            loader: Any = spec.loader
            loader.exec_module = partial(self._run, loader.exec_module)
        return spec

    def _run(self, exec_module: Callable[[Any], None], module: Any) -> None:
        exec_module(module)
        if action := self._actions.get(module.__name__):
            action(module)


def _pretend_gpu(job: dict[str, Any], torch: Any) -> None:
    """Without this, many a script quietly builds its CPU half alone."""
    if not job["architectures"] or torch.cuda.is_available():
        return
    if os.environ.get("TORCH_CUDA_ARCH_LIST", "") in ("", "native"):
        os.environ["TORCH_CUDA_ARCH_LIST"] = job["architectures"]
    chosen = os.environ["TORCH_CUDA_ARCH_LIST"]
    save(Path(job["folder"], "no-gpu.json"), {"architectures": chosen})
    major, minor = map(int, re.findall(r"(\d+)\.(\d+)", f"{chosen} {job['architectures']}")[0])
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
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)


def _record_failure(job: dict[str, Any], error: BaseException) -> None:
    frames = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno or 1))
    # setuptools runs setup.py from a string.
    places = [(job["script"] if file == "<string>" else file, line) for file, line in frames]
    failure = {
        "error": f"{type(error).__name__}: {error}",
        "frames": [(os.path.realpath(file), line or 1) for file, line in places],
    }
    save(Path(job["folder"], "failure.json"), failure)


def _watch_backend(job: dict[str, Any], builds: Builds, module: Any) -> None:
    """Keeps the wheel that the installer asks for, or hands it the one that was kept."""
    if Path.cwd() != Path(job["script"]).parent.resolve():
        return

    def watched(build: Callable[..., str], wheel_directory: str, *rest: Any, **named: Any) -> str:
        if job["wheel"]:
            return Path(shutil.copy(job["wheel"], wheel_directory)).name
        try:
            name = build(wheel_directory, *rest, **named)
        except BaseException as error:
            _record_failure(job, error)
            raise
        shutil.copy(Path(wheel_directory, name), job["folder"])
        if job["runs_cmake"]:
            builds.adopt(Path(wheel_directory, name))
        return name

    module.__legacy__ = SimpleNamespace(
        **{
            name: getattr(module.__legacy__, name)
            for name in dir(module.__legacy__)
            if not name.startswith("_")
        }
    )
    for backend in (module, module.__legacy__):
        for kind in ("wheel", "editable"):
            if build := getattr(backend, f"build_{kind}", None):
                setattr(backend, f"build_{kind}", partial(watched, build))
                # The installer then reads the wheel, and the script imports PyTorch only once.
                delattr(backend, f"prepare_metadata_for_build_{kind}")
    module.__all__ = [name for name in module.__all__ if hasattr(module, name)]


def watch() -> None:
    # A virtual environment reads its .pth files twice.
    if any(isinstance(finder, _AfterImport) for finder in sys.meta_path):
        return
    job = current_job()
    builds = Builds(job)
    actions: dict[str, Callable[[Any], None]] = {
        "torch": partial(_pretend_gpu, job),
        "setuptools.build_meta": partial(_watch_backend, job, builds),
        "setuptools.command.build_ext": partial(intercept_copies, builds),
    }
    if not job["runs_cmake"]:
        for name in ("distutils.command.build_ext", "setuptools._distutils.command.build_ext"):
            actions[name] = partial(intercept_build_ext, builds)
    sys.meta_path.insert(0, _AfterImport(actions))

    def on_error(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if os.getppid() == job["runner"]:
            _record_failure(job, error)
        sys.__excepthook__(kind, error, trace)

    sys.excepthook = on_error
