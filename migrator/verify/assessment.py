"""What the builds showed, in terms of the user's files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.core.findings import Finding, LeftAlone
from migrator.core.paths import shown
from migrator.core.verification import Build, Verification
from migrator.engine.result import Result
from migrator.engine.workspace import Workspace
from migrator.verify.building import Builder
from migrator.verify.distributions import KERNEL_SECTION, holds_kernels
from migrator.verify.findings import Findings
from migrator.verify.mirror import Mirror
from migrator.verify.outcomes import BuildRun, ScriptRun
from migrator.verify.places import Places
from migrator.verify.targets import Runnable
from migrator.verify.toolchain import Toolchain

_INCLUDED_CUDA = re.compile(r'#\s*include\s*["<](?:[^">\n]*/)?([^">/\n]+\.cu)[">]')


class Assessment:
    def __init__(
        self, result: Result, workspace: Workspace, mirror: Mirror, builder: Builder
    ) -> None:
        self._builder = builder
        self._workspace = workspace
        self._mirror = mirror
        self._builds = builder.builds
        self._scripts = sorted(builder.scripts, key=lambda run: run.target.script)
        self._places = Places(result.changes, applied=result.applied)
        self._listed = {self._original(source) for b in self._builds for source in b.sources}
        self._describe = Findings(mirror, self._places)
        self._unbuilt = self._unbuilt_cuda()

    def findings(self, targets: Sequence[Runnable] | None = None) -> set[Finding]:
        """With `targets`, only their .cu files can count as left out."""
        roots = {root for target in targets or () for root in target.roots}
        unbuilt = [path for path in self._unbuilt if targets is None or self._root(path) in roots]
        return {
            *(finding for run in self._scripts for finding in self._describe.of_script(run)),
            *(finding for run in self._scripts for finding in self._describe.of_left_out(run)),
            *(finding for build in self._builds for finding in self._describe.of_build(build)),
            *map(self._describe.of_unbuilt_cuda, unbuilt),
        }

    def verification(self, toolchain: Toolchain) -> Verification:
        failed = [run.target.script for run in self._scripts if run.failed]
        return Verification(
            python=toolchain.python,
            torch=toolchain.torch,
            cuda=toolchain.cuda,
            builds=tuple(map(self._build, self._builds)),
            failed_scripts=tuple(map(self._places.path_on_disk, failed)),
            cuda_not_built=tuple(map(self._places.path_on_disk, self._unbuilt)),
        )

    def fault_of(self, run: ScriptRun) -> str:
        """The first, in a line; empty if all that it builds is whole and imports."""
        for build in self._builder.builds_of(run):
            if not build.compiled:
                first = " and ".join(map(shown, run.target.recipe.first))
                return f"`{build.name}` did not build" + (first and f"; it needs {first} run first")
            if missing := self._build(build).cuda_missing:
                return f"`{build.name}` was built without {missing[0]}"
            if not build.imported and not run.error:
                return f"`{build.name}` does not import: {build.error}".partition("\n")[0]
        return next((finding.message for finding in self._describe.of_script(run)), "")

    def _build(self, build: BuildRun) -> Build:
        script = self._original(build.script)
        cuda = {self._original(s): build.has_object(s) for s in build.sources if s.endswith(".cu")}
        if self._fell_back_to_cpu(script):
            cuda |= {path: False for path in self._unbuilt if self._root(path) == script.parent}
        return Build(
            name=build.name,
            script=self._places.path_on_disk(script),
            compiled=build.compiled,
            cuda_compiled=tuple(self._places.path_on_disk(p) for p in cuda if cuda[p]),
            cuda_missing=tuple(self._places.path_on_disk(p) for p in cuda if not cuda[p]),
            imported=build.imported,
        )

    def _fell_back_to_cpu(self, script: Path) -> bool:
        """The script knows of CUDA sources, and gave the compiler none."""
        own = [build for build in self._builds if self._original(build.script) == script]
        runs = (run for run in self._scripts if run.target.script == script)
        # Its kernels may be in a shared library that it links.
        names_cuda = any(run.target.names_cuda and not run.target.recipe.first for run in runs)
        return names_cuda and not any(s.endswith(".cu") for build in own for s in build.sources)

    def _unbuilt_cuda(self) -> list[Path]:
        units = self._workspace.units
        candidates = [
            path
            for path in sorted(units.keys() & self._workspace.selected - self._listed)
            if path.suffix == ".cu"
        ]
        included = {name for unit in units.values() for name in _INCLUDED_CUDA.findall(unit.text)}
        # A script that failed has been reported, and never got to its sources.
        unseen = (run for run in self._scripts if run.error or self._has_unseen_kernels(run))
        roots = {run.target.script.parent for run in unseen}
        return [p for p in candidates if p.name not in included and self._root(p) not in roots]

    def _has_unseen_kernels(self, run: ScriptRun) -> bool:
        """Which files CMake or make compiled is not seen, only whether nvcc compiled any."""
        if run.target.recipe.runs_cmake:
            return run.wheel is not None and holds_kernels(run.wheel)
        return any(
            KERNEL_SECTION in Path(build.binary).read_bytes()
            for build in self._builder.builds_of(run)
            if build.compiled and not any(source.endswith(".cu") for source in build.sources)
        )

    def not_repeated(self) -> Iterator[LeftAlone]:
        for run in self._scripts:
            if run.covered:
                reason = "not built by --verify: it goes unused, and its sources were built"
                yield LeftAlone(shown(run.target.script), 0, reason)

    def _root(self, path: Path) -> Path:
        return self._workspace.extensions[path].root

    def _original(self, copy: str) -> Path:
        return self._mirror.original_of(Path(copy)) or Path(copy)
