"""Carries out recipes in a throwaway environment, follows them and collects what they show."""

import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from subprocess import Popen
from typing import Any

from migrator.core.paths import real_path, shown
from migrator.core.wording import counted
from migrator.program.builds.installing import How
from migrator.program.builds.machine import variables_for
from migrator.program.builds.switches import ARCHITECTURES
from migrator.program.surroundings import project_around
from migrator.verify.backup import Backup
from migrator.verify.cache import with_cache
from migrator.verify.distributions import name_of, replaces_torch
from migrator.verify.layer import PACKAGE, Layer
from migrator.verify.mirror import Mirror
from migrator.verify.outcomes import (
    BuildRun,
    ScriptRun,
    data_in,
    last_words,
    script_run,
    written_by,
)
from migrator.verify.processes import Scratch
from migrator.verify.site import BuiltBinary, Site
from migrator.verify.targets import Runnable
from migrator.verify.toolchain import CHILDREN, Toolchain

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 15
# Each would have pip install somewhere else than into the interpreter's environment.
_ELSEWHERE = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_USER")
_COMPILERS = ("CC", "CXX", "PYTORCH_NVCC")


class Builder:
    """Builds in `mirror`'s files. Only `install` changes the user's environment."""

    def __init__(
        self,
        scratch: Scratch,
        mirror: Mirror,
        toolchain: Toolchain,
        jobs: int,
        progress: Callable[[str], None],
    ) -> None:
        self._scratch = scratch
        self._mirror = mirror
        self._toolchain = toolchain
        self._jobs = jobs
        self._progress = progress
        copies = {top: mirror.copy_of(top) for top in mirror.tops}
        self._layer = Layer(scratch.folder / "env", toolchain.interpreter, copies)
        self.python = self._layer.python
        self._is_copy = mirror.root.is_relative_to(scratch.folder)
        self.environment = self._environment()
        self._folder = scratch.folder / "builds"
        self._folder.mkdir()
        self._last_news = time.monotonic()
        self._builds: dict[Path, BuildRun] = {}
        self._started: list[Path] = []
        self.scripts: list[ScriptRun] = []

    @property
    def builds(self) -> list[BuildRun]:
        return sorted(self._builds.values(), key=lambda build: (build.script, build.name))

    def builds_of(self, run: ScriptRun) -> list[BuildRun]:
        script = str(self._mirror.copy_of(run.target.script))
        return [build for build in self.builds if build.script == script]

    def build(self, targets: Sequence[Runnable]) -> None:
        in_use = [target for target in targets if not target.is_spare]
        self._run([target for target in in_use if not target.branches])
        self._layer.hide_earlier_installs()
        # What these do depends on what the others have built.
        self._run([target for target in in_use if target.branches])
        self._run([target for target in targets if target.is_spare])
        if chosen := next(filter(None, (run.guessed_architectures for run in self.scripts)), ""):
            self.environment["TORCH_CUDA_ARCH_LIST"] = chosen
        self._import(self.scripts, self.python, self.environment)

    def site(self, root: Path) -> Site:
        runs = (run for run in self.scripts if run.target.is_installed)
        installers = {build.script for run in runs for build in self.builds_of(run)}
        binaries = tuple(
            BuiltBinary(
                b.name,
                Path(b.installed),
                b.is_module,
                Path(b.script),
                tuple(map(Path, b.sources)),
                b.script in installers,
            )
            for b in self.builds
            if b.imported
        )
        python, variables = self.python, self.environment
        return Site(self._scratch, self._mirror, python, variables, root, binaries, self._progress)

    def would_replace_torch(self, run: ScriptRun) -> bool:
        """`setup.py install` makes no wheel, so there only what it left behind tells."""
        if run.wheel:
            return replaces_torch(run.wheel)
        return run.target.is_installed and (self._layer.packages / "torch").exists()

    def backup(self) -> Backup:
        """Of all that `install` can change."""
        sites = list(map(Path, self._toolchain.interpreter["sites"]))
        return Backup(self._scratch.folder / "backup", self._layer.packages, sites)

    def install(self, run: ScriptRun) -> str:
        """Runs its command for the user's interpreter, with the wheel that was built and checked.

        Returns what went wrong, if anything did.
        """
        if not run.target.is_installed:
            return ""
        self._tell(f"installing {shown(run.target.script)}")
        folder = self._new_folder()
        (folder / PACKAGE).symlink_to(CHILDREN)
        (folder / "sitecustomize.py").write_text(f"from {PACKAGE}.startup import watch\nwatch()\n")
        variables = self._job(run.target, folder, wheel=str(run.wheel or ""), builds=str(folder))
        path = filter(None, [str(folder), variables.get("PYTHONPATH")])
        variables["PYTHONPATH"] = os.pathsep.join(path)
        command = self._command(run.target, self._toolchain.python)
        process = self._scratch.start(command, run.target.recipe.folder, variables, folder / "log")
        self._wait(process)
        return last_words(folder) if process.returncode else ""

    def import_installed(self, runs: Sequence[ScriptRun]) -> None:
        """With none of the variables that the build had."""
        self._import(runs, self._toolchain.python, dict(os.environ))

    def put_back(self, kept: Sequence[ScriptRun]) -> None:
        """The binaries that were written over, but for those of these runs."""
        folders = [folder for folder in self._started if all(folder != run.folder for run in kept)]
        wanted = {entry.path for run in kept for entry in written_by(run.folder)}
        for path, _, old in (entry for folder in reversed(folders) for entry in written_by(folder)):
            if path not in wanted:
                path.unlink(missing_ok=True)
                if old.exists():
                    shutil.move(old, path)

    def _environment(self) -> dict[str, str]:
        folder = self._scratch.folder
        variables = self._toolchain.environment(folder, self._layer.folder / "bin")
        variables = {name: value for name, value in variables.items() if name not in _ELSEWHERE}
        variables["VIRTUAL_ENV"] = str(self._layer.folder)
        if self._is_copy:
            variables["TORCH_EXTENSIONS_DIR"] = str(folder / "torch_extensions")
        variables = self._redirected(variables)
        copy_root = self._mirror.root if self._is_copy else None
        return dict(with_cache(variables, scratch=folder, copy_root=copy_root))

    def _run(self, targets: Sequence[Runnable]) -> None:
        """Side by side. A spare one is passed over if its sources were all built before."""
        built = [source for build in self.builds for source in build.sources]
        waiting = list(targets)
        running: dict[Popen[bytes], tuple[Runnable, Path]] = {}
        while waiting or running:
            unfinished = [*waiting, *(target for target, _ in running.values())]
            ready = [target for target in waiting if not any(map(target.needs, unfinished))]
            for target in ready[: self._jobs - len(running)]:
                waiting.remove(target)
                folder = self._new_folder()
                running[self._start(target, folder, built)] = target, folder
            time.sleep(_POLL_SECONDS)
            ended = [process for process in running if process.poll() is not None]
            self._follow()
            for process in ended:
                self._scratch.stop(process)
                self.scripts.append(script_run(*running.pop(process), process.returncode))

    def _new_folder(self) -> Path:
        self._started.append(self._scratch.folder / f"script{len(self._started)}")
        self._started[-1].mkdir()
        return self._started[-1]

    def _start(self, target: Runnable, folder: Path, built: list[str]) -> "Popen[bytes]":
        self._tell(f"running {shown(target.script)}")
        variables = self._job(target, folder, built=built, covered=built * target.is_spare)
        # The user's settings may name a place to install to.
        variables |= {"PIP_CONFIG_FILE": os.devnull}
        command = self._command(target, self.python)
        if target.recipe.how is How.PIP and self._toolchain.installer == "pip":
            command += ["--ignore-installed", "--no-compile"]
        cwd = self._mirror.copy_of(target.recipe.folder)
        return self._scratch.start(command, cwd, variables, folder / "log")

    def _command(self, target: Runnable, python: str) -> list[str]:
        if target.is_loader:
            return [python, "-m", f"{PACKAGE}.first_use"]
        installer = self._toolchain.installer or "pip"
        command = replace(target.recipe, no_deps=True).command(python, installer)
        if target.recipe.how is How.PIP:
            own = ["--no-cache-dir"] if installer == "pip" else ["--no-cache", "--no-config"]
            command += ["--no-index", *own]
        return command

    def _job(self, target: Runnable, folder: Path, **fields: Any) -> dict[str, str]:
        """The variables for its command. One of them leads child/startup.py to its orders."""
        top = project_around(target.script)
        above = [path for path in target.script.parents[1:] if path.is_relative_to(top)]
        uses_cuda = target.names_cuda and self._toolchain.toolkit is not None
        job = {
            "script": str(self._mirror.copy_of(target.script)),
            "statements": target.statements,
            "calls": target.calls,
            "branches": target.branches,
            "runs_cmake": target.recipe.runs_cmake,
            "search_path": [str(self._mirror.copy_of(path)) for path in above],
            "architectures": ARCHITECTURES if uses_cuda else "",
            "jobs": self._jobs,
            "covered": [],
            "wheel": "",
            "within": str(self._scratch.folder) if self._is_copy else "/",
            "builds": str(self._folder),
            "folder": str(folder),
            "runner": os.getpid(),
        }
        (folder / "job.json").write_text(json.dumps(job | fields))
        variables = self.environment | ({"FORCE_CUDA": "1"} if uses_cuda else {})
        variables |= self._redirected(variables_for(target.recipe, self._toolchain.toolkit))
        if target.recipe.runs_cmake:
            variables.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(self._jobs))
        if target.is_loader and not self._is_copy:
            variables = _as_at_first_use(variables)
        return variables | {"MIGRATE_THC_BUILD": str(folder / "job.json")}

    def _import(self, runs: Sequence[ScriptRun], python: str, variables: dict[str, str]) -> None:
        pairs = [(run, build) for run in runs for build in self.builds_of(run) if build.compiled]
        if not pairs:
            return
        self._tell(f"importing {counted(len(pairs), 'extension')}")
        folder = self._new_folder()
        binaries = [
            {"name": build.name, "is_module": build.is_module, "outcome": str(folder / f"{n}.json")}
            | self._whereabouts(run, build, runs)
            for n, (run, build) in enumerate(pairs)
        ]
        # Under --verify a later stage imports the packages, and says more about them.
        job = {"binaries": binaries, "try_packages": not self._is_copy}
        (folder / "job.json").write_text(json.dumps(job))
        command = (python, "-B", CHILDREN / "import_binaries.py", folder / "job.json")
        self._wait(self._scratch.start(command, folder, variables, folder / "log"))
        for number, (_, build) in enumerate(pairs):
            build.take_import(data_in(folder / f"{number}.json") or {"error": last_words(folder)})

    def _whereabouts(
        self, run: ScriptRun, build: BuildRun, runs: Sequence[ScriptRun]
    ) -> dict[str, Any]:
        placed = [entry.path for entry in written_by(run.folder) if entry.source == build.output]
        # The copy in the source tree, if there is one.
        placed.sort(key=lambda path: str(path) == build.output)
        path = next(filter(Path.exists, placed), Path(build.binary))
        if run.target.is_installed:
            # Of two scripts with one name, an environment can hold only one.
            by_name = not run.error and not self.namesakes(run, runs)
            return {"path": str(path), "by_name": by_name, "search_path": []}
        *packages, _ = build.name.split(".")
        root = path.parents[min(len(packages), len(path.parents) - 1)]
        by_name = not run.target.is_loader and root.joinpath(*packages) == path.parent
        return {"path": str(path), "by_name": by_name, "search_path": [str(root), build.cwd]}

    def namesakes(self, run: ScriptRun, runs: Sequence[ScriptRun]) -> list[ScriptRun]:
        """The others that install a distribution or a binary of the same name."""

        def names(each: ScriptRun) -> set[str]:
            wheel = [f"{name_of(each.wheel)}.whl"] if each.wheel else []
            return {*wheel, *each.requested} if each.target.is_installed else set()

        return [other for other in runs if other is not run and names(other) & names(run)]

    def _wait(self, process: "Popen[bytes]") -> None:
        while process.poll() is None:
            time.sleep(_POLL_SECONDS)
            self._follow()
        self._scratch.stop(process)

    def _follow(self) -> None:
        for file in sorted(self._folder.glob("*/state.json")):
            old = self._builds.get(file.parent)
            if old and old.stage in ("compiled", "failed"):
                continue
            build = self._builds[file.parent] = BuildRun(file.parent, **data_in(file))
            if build.stage == "building" and not (old and old.stage == "building"):
                self._tell(f"{build.name}: compiling {counted(len(build.sources), 'file')}")
            elif build.stage in ("compiled", "failed"):
                self._tell(f"{build.name}: {'compiled' if build.compiled else 'did not build'}")
        if time.monotonic() - self._last_news > _QUIET_SECONDS:
            busy = ", ".join(b.so_far for b in self.builds if b.stage == "building")
            self._tell(f"still compiling {busy}" if busy else "still working")

    def _tell(self, message: str) -> None:
        self._last_news = time.monotonic()
        self._progress(message)

    def _redirected(self, variables: dict[str, str]) -> dict[str, str]:
        if entries := variables.get("PYTHONPATH"):
            moved = map(self._in_copy, entries.split(os.pathsep))
            return variables | {"PYTHONPATH": os.pathsep.join(moved)}
        return variables

    def _in_copy(self, entry: str) -> str:
        path = real_path(entry)
        is_inside = any(path.is_relative_to(top) for top in self._mirror.tops)
        copy = self._mirror.copy_of(path)
        return str(copy if is_inside and copy.exists() else path)


def _as_at_first_use(variables: dict[str, str]) -> dict[str, str]:
    """ninja builds again if a command has changed, so none may name the cache's launchers."""
    own = {n: v for n, v in variables.items() if n not in _COMPILERS}
    own |= {name: os.environ[name] for name in _COMPILERS if name in os.environ}
    return own if shutil.which("ccache") else own | {"TORCH_NO_COMPILER_WRAPPER": "1"}
