"""Builds each extension that a script asks for in a process of its own, so that all are tried.

Every build gets a new folder under the job's `builds`, with its `log` and its `state.json`.
"""

from __future__ import annotations

import fcntl
import hashlib
import inspect
import json
import os
import re
import shutil
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from .side_by_side import compile_each


def save(path: Path, data: dict[str, Any]) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(data))
    draft.replace(path)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def _is_first(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def _settle_architectures() -> None:
    """PyTorch would ask the GPUs later, which a forked process cannot do."""
    cpp_extension = sys.modules.get("torch.utils.cpp_extension")
    if cpp_extension and os.environ.get("TORCH_CUDA_ARCH_LIST", "") in ("", "native"):
        if sys.modules["torch"].cuda.is_available():
            found = re.findall(r"sm_(\d+)(\d)", " ".join(cpp_extension._get_cuda_arch_flags()))
            ranked = sorted((int(major), minor) for major, minor in found)
            os.environ["TORCH_CUDA_ARCH_LIST"] = ";".join(f"{a}.{b}" for a, b in ranked) + "+PTX"


class Builds:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        self._root = Path(job["builds"])
        self._running: list[int] = []
        self.requested: list[str] = []
        self.is_building = False
        """True in the process of one build."""

    def start(self, kind: str, state: dict[str, Any], build: Callable[[Path], None]) -> Path | None:
        """`build` adds `output` and `objects` to the state. None if it has been done already."""
        sources = state["sources"] = [os.path.realpath(source) for source in state["sources"]]
        is_covered = bool(sources) and set(sources) <= set(self._job["covered"])
        self._request(state["name"], is_covered=is_covered)
        folder = self._root / _digest(state["name"], sorted(sources), kind)
        if is_covered or not _is_first(folder):
            return None
        if any(source.endswith(".cu") for source in sources):
            _settle_architectures()
            state["architectures"] = os.environ.get("TORCH_CUDA_ARCH_LIST", "")
        state.update(script=self._job["script"], cwd=str(Path.cwd()), stage="waiting")
        save(folder / "state.json", state)
        sys.stdout.flush()
        sys.stderr.flush()
        pid = os.fork()
        if pid == 0:
            self.is_building = True
            try:
                self._build(folder, state, build)
            finally:
                os._exit(0)
        self._running.append(pid)
        return folder

    def adopt(self, wheel: Path) -> None:
        """The modules and operator libraries in it that another build tool has compiled."""
        with zipfile.ZipFile(wheel) as archive:
            for member in (name for name in archive.namelist() if name.endswith(".so")):
                name, content = member.partition(".")[0].replace("/", "."), archive.read(member)
                entry = re.escape(f"PyInit_{name.rpartition('.')[2]}".encode())
                if re.search(entry + rb"|5torch7Library", content):
                    self._request(name, is_covered=False)
                    (folder := self._root / _digest(name, self.script)).mkdir()
                    (binary := folder / "binary.so").write_bytes(content)
                    state = {"name": name, "script": self.script, "cwd": str(Path.cwd())}
                    rest = {"sources": [], "objects": {}, "is_module": True, "binary": str(binary)}
                    save(folder / "state.json", {**state, **rest, "stage": "compiled"})

    def wait(self) -> None:
        while self._running:
            with suppress(ChildProcessError):
                os.waitpid(self._running.pop(), 0)

    def set_aside(self, binary: str | Path, source: str | Path = "") -> None:
        """Call it before `binary` is written, so that a failed install can put the old one back."""
        binary = Path(binary).absolute()
        folder = Path(self._job["folder"], f"replaced-{_digest(str(binary))}")
        if _is_first(folder):
            if binary.is_file():
                shutil.copy2(binary, folder / "old")
            built = str(Path(source or binary).absolute())
            save(folder / "entry.json", {"path": str(binary), "built": built})

    def may_build_in(self, folder: Path) -> bool:
        """Not if another build has it, nor outside the place that the job is kept to."""
        is_allowed = folder.is_relative_to(self._job["within"])
        return is_allowed and _is_first(self._root / f"taken-{_digest(str(folder))}")

    def start_for(self, sources: list[str]) -> Path:
        """The working folder that these paths are meant for, at or above the script's."""
        folders = [Path.cwd(), *map(Path, self._job["search_path"])]
        return max(folders, key=lambda folder: sum((folder / s).exists() for s in sources))

    @property
    def script(self) -> str:
        return str(self._job["script"])

    def _request(self, name: str, *, is_covered: bool) -> None:
        self.requested.append(name)
        with Path(self._job["folder"], "requests").open("a") as requests:
            print(json.dumps([name, is_covered]), file=requests)

    def _build(self, folder: Path, state: dict[str, Any], build: Callable[[Path], None]) -> None:
        log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        slots = self._take_slots(max(1, min(len(state["sources"]), self._job["jobs"])))
        os.environ["MAX_JOBS"] = str(len(slots))
        save(folder / "state.json", {**state, "stage": "building"})
        try:
            build(folder)
            if Path(state["output"]).is_file():
                state["binary"] = str(shutil.copy(state["output"], folder / "binary.so"))
            state["stage"] = "compiled"
        except (Exception, SystemExit) as error:
            state.update(stage="failed", error=f"{type(error).__name__}: {error}")
        sys.stdout.flush()
        save(folder / "state.json", state)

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


def _may_link(extension: Any, other: Any) -> bool:
    name = re.escape(other.name.rpartition(".")[2].removeprefix("lib"))
    linked = [*extension.libraries, *extension.extra_objects, *extension.extra_link_args]
    return any(re.search(rf"(^|\W)(l|lib)?{name}\b", str(word)) for word in linked)


def intercept_build_ext(builds: Builds, module: Any) -> None:
    build_plainly = module.build_ext.build_extension

    def build(
        way: Callable[[Any], None],
        command: Any,
        extension: Any,
        state: dict[str, Any],
        folder: Path,
    ) -> None:
        # Deep, because the object of ../../a.cpp goes to that path from here.
        command.build_temp = str(folder.joinpath(*"objects"))
        command.force = True
        binary = Path(command.get_ext_fullpath(extension.name)).absolute()
        state["output"] = str(binary)
        builds.set_aside(binary)
        binary.unlink(missing_ok=True)
        command.compiler.compile = partial(compile_all, command, command.compiler.compile, state)
        way(extension)

    def compile_all(
        command: Any, compile_: Any, state: dict[str, Any], sources: list[str], **options: Any
    ) -> list[str]:
        names = command.compiler.object_filenames(sources, output_dir=options["output_dir"])
        for index, source in enumerate(sources):
            state["objects"][os.path.realpath(source)] = names[index]
        if getattr(command, "use_ninja", False):
            return list(compile_(sources, **options))
        return compile_each(lambda source: compile_([source], **options), sources)

    def build_all(way: Callable[[Any], None], command: Any, extensions: list[Any]) -> list[Any]:
        """Returns those that did not fail."""
        started: list[tuple[Any, Path | None]] = []
        for extension in extensions:
            if any(_may_link(extension, earlier) for earlier, _ in started):
                builds.wait()
            # As for the binary's path, `..a` counts as `a`.
            name = ".".join(re.findall(r"[^./]+", command.get_ext_fullname(extension.name)))
            state = {"name": name, "sources": extension.sources, "objects": {}, "is_module": True}
            # A second script, or a second `build_ext`, may want the binary somewhere else.
            kind = f"{builds.script} {Path(command.get_ext_fullpath(extension.name)).absolute()}"
            folder = builds.start(kind, state, partial(build, way, command, extension, state))
            started.append((extension, folder))
        builds.wait()
        return [
            extension
            for extension, folder in started
            if not folder or json.loads((folder / "state.json").read_text())["stage"] == "compiled"
        ]

    def build_extensions(command: Any) -> None:
        command.check_extensions_list(command.extensions)
        command.extensions = build_all(command.build_extension, command, command.extensions)

    def build_extension(command: Any, extension: Any) -> None:
        """A script's own command may loop over the extensions itself."""
        if builds.is_building:
            build_plainly(command, extension)
        elif not build_all(partial(build_plainly, command), command, [extension]):
            # So that the script goes on without the binary.
            extension.optional = True

    module.build_ext.build_extensions = build_extensions
    module.build_ext.build_extension = build_extension


def intercept_copies(builds: Builds, module: Any) -> None:
    """setuptools builds apart, then copies each binary into the source tree."""
    copy_file = module.build_ext.copy_file

    def copy(command: Any, source: str, target: str, *rest: Any, **named: Any) -> Any:
        if not Path(target).is_dir():
            builds.set_aside(target, source)
        return copy_file(command, source, target, *rest, **named)

    module.build_ext.copy_file = copy


def intercept_load(builds: Builds, cpp_extension: Any) -> None:
    from unittest.mock import MagicMock

    load = cpp_extension.load

    def build(arguments: dict[str, Any], state: dict[str, Any], folder: Path) -> None:
        # Where the first use will look, so that it finds the work done.
        given = arguments.get("build_directory")
        usual = Path(given or cpp_extension._get_build_directory(state["name"], False)).resolve()
        place = usual if builds.may_build_in(usual) else folder
        for source in arguments["sources"]:
            suffix = ".cuda.o" if Path(source).suffix == ".cu" else ".o"
            state["objects"][os.path.realpath(source)] = str(place / (Path(source).stem + suffix))
        state["output"] = str(place / f"{state['name']}.so")
        builds.set_aside(state["output"])
        # The import is tried later, in an interpreter that nobody has told about a GPU.
        sys.modules["torch"].ops.load_library = lambda _: None
        chosen = {"build_directory": str(place), "verbose": True, "is_python_module": False}
        load(**{**arguments, **chosen})

    def load_later(*positional: Any, **named: Any) -> MagicMock:
        arguments = dict(inspect.signature(load).bind(*positional, **named).arguments)
        if isinstance(arguments["sources"], str):
            arguments["sources"] = [arguments["sources"]]
        state = {key: arguments[key] for key in ("name", "sources")}
        state.update(objects={}, is_module=arguments.get("is_python_module", True))
        here = Path.cwd()
        os.chdir(builds.start_for(arguments["sources"]))
        try:
            builds.start("load", state, partial(build, arguments, state))
        finally:
            os.chdir(here)
        return MagicMock()

    cpp_extension.load = load_later
