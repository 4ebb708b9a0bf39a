"""Starts the programs in child/, follows their progress and collects their answers."""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import Popen
from typing import Any

from migrator.core.errors import MigrateError
from migrator.core.paths import real_path, shown
from migrator.core.wording import counted
from migrator.verify.mirror import Mirror, project_around
from migrator.verify.processes import Scratch
from migrator.verify.targets import Runnable
from migrator.verify.toolchain import CHILDREN, Toolchain

Progress = Callable[[str], None]
_POLL_SECONDS = 0.1
_QUIET_SECONDS = 30


@dataclass(frozen=True)
class ScriptRun:
    target: Runnable
    error: str = ""
    frames: Sequence[tuple[str, int]] = ()
    requested: Sequence[str] = ()
    """The extensions that it asked for."""
    covered: Sequence[str] = ()
    """Those of them that were not built, because another script has the same sources."""


@dataclass
class BuildRun:
    """Paths are those of the copy."""

    folder: Path
    name: str
    script: str
    cwd: str
    stage: str
    sources: Sequence[str]
    objects: Mapping[str, str]
    is_module: bool
    binary: str = ""
    error: str = ""
    imported: bool = False
    symbols: list[str] = field(default_factory=list)

    @property
    def compiled(self) -> bool:
        return self.stage == "compiled" and Path(self.binary).is_file()

    @property
    def log(self) -> str:
        return _text(self.folder / "log")

    def has_object(self, source: str) -> bool:
        return source in self.objects and Path(self.cwd, self.objects[source]).is_file()


class Builder:
    def __init__(
        self, scratch: Scratch, mirror: Mirror, toolchain: Toolchain, jobs: int, progress: Progress
    ) -> None:
        self._scratch = scratch
        self._mirror = mirror
        self._toolchain = toolchain
        self._jobs = jobs
        self._progress = progress
        self.environment = toolchain.environment(scratch.folder)
        if entries := os.environ.get("PYTHONPATH"):
            copies = map(self._in_copy, entries.split(os.pathsep))
            self.environment["PYTHONPATH"] = os.pathsep.join(copies)
        self._folder = scratch.folder / "builds"
        self._folder.mkdir()
        self._last_news = time.monotonic()
        self._builds: dict[Path, BuildRun] = {}
        self.scripts: list[ScriptRun] = []

    @property
    def builds(self) -> list[BuildRun]:
        return sorted(self._builds.values(), key=lambda build: (build.script, build.name))

    def run(self, targets: Sequence[Runnable], *, only_new_sources: bool = False) -> None:
        """Side by side. `only_new_sources` passes over what an earlier call has built."""
        earlier = self.builds if only_new_sources else []
        covered = [source for build in earlier for source in build.sources]
        waiting = list(targets)
        running: dict[Popen[bytes], tuple[Runnable, Path]] = {}
        while waiting or running:
            while waiting and len(running) < self._jobs:
                target = waiting.pop(0)
                folder = self._scratch.folder / f"script{len(self.scripts) + len(running)}"
                running[self._start(target, folder, covered)] = target, folder
            time.sleep(_POLL_SECONDS)
            ended = [process for process in running if process.poll() is not None]
            self._follow()
            for process in ended:
                self._scratch.stop(process)
                self.scripts.append(self._outcome(*running.pop(process), process.returncode))

    def import_all(self) -> None:
        builds = [build for build in self.builds if build.compiled]
        if not builds:
            return
        self._tell(f"importing {counted(len(builds), 'extension')}")
        job, log = self._scratch.folder / "imports.json", self._scratch.folder / "imports.log"
        binaries = [
            {"name": build.name, "path": build.binary, "is_module": build.is_module}
            | {"cwd": build.cwd, "outcome": str(build.folder / "import.json")}
            for build in builds
        ]
        job.write_text(json.dumps(binaries))
        command = (self._toolchain.python, CHILDREN / "import_binaries.py", job)
        process = self._scratch.start(command, self._scratch.folder, self.environment, log)
        process.wait()
        self._scratch.stop(process)
        for build in builds:
            outcome = _data(build.folder / "import.json") or {"error": _text(log)}
            build.imported = outcome.get("imported", False)
            build.error, build.symbols = outcome.get("error", ""), outcome.get("symbols", [])

    def _start(self, target: Runnable, folder: Path, covered: list[str]) -> "Popen[bytes]":
        self._tell(f"running {shown(target.script)}")
        script = self._mirror.copy_of(target.script)
        top = project_around(target.script)
        above = [path for path in target.script.parents[1:] if path.is_relative_to(top)]
        job = {
            "script": str(script),
            "arguments": target.arguments,
            "statements": target.statements,
            "calls": target.calls,
            # Stands in for the PYTHONPATH that a project's build.sh would set.
            "search_path": [str(self._mirror.copy_of(path)) for path in above],
            "has_toolkit": self._toolchain.toolkit is not None,
            "jobs": self._jobs,
            "covered": covered,
            "builds": str(self._folder),
            "outcome": str(folder / "outcome.json"),
        }
        folder.mkdir()
        (folder / "job.json").write_text(json.dumps(job))
        command = (self._toolchain.python, CHILDREN / "run_script.py", folder / "job.json")
        return self._scratch.start(command, script.parent, self.environment, folder / "log")

    def _outcome(self, target: Runnable, folder: Path, status: int) -> ScriptRun:
        outcome = _data(folder / "outcome.json")
        if outcome is None:
            said = "\n".join(_text(folder / "log").splitlines()[-3:])
            return ScriptRun(target, f"the interpreter died with status {status}\n{said}")
        if outcome.get("lacks_torch"):
            cause = outcome["error"].splitlines()[0]
            raise MigrateError(f"{self._toolchain.python} cannot import PyTorch ({cause})")
        return ScriptRun(target, **outcome)

    def _follow(self) -> None:
        for file in sorted(self._folder.glob("*/state.json")):
            old = self._builds.get(file.parent)
            if old and old.stage in ("compiled", "failed"):
                continue
            build = self._builds[file.parent] = BuildRun(file.parent, **(_data(file) or {}))
            if build.stage == "building" and not (old and old.stage == "building"):
                self._tell(f"{build.name}: compiling {counted(len(build.sources), 'file')}")
            elif build.stage in ("compiled", "failed"):
                self._tell(f"{build.name}: {'compiled' if build.compiled else 'did not build'}")
        if time.monotonic() - self._last_news > _QUIET_SECONDS:
            names = ", ".join(build.name for build in self.builds if build.stage == "building")
            self._tell(f"still compiling {names}" if names else "still running the build scripts")

    def _tell(self, message: str) -> None:
        self._last_news = time.monotonic()
        self._progress(message)

    def _in_copy(self, entry: str) -> str:
        path = real_path(entry)
        is_inside = any(path.is_relative_to(top) for top in self._mirror.tops)
        copy = self._mirror.copy_of(path)
        return str(copy if is_inside and copy.exists() else path)


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def _data(path: Path) -> dict[str, Any] | None:
    data: dict[str, Any] | None = json.loads(_text(path) or "null")
    return data
