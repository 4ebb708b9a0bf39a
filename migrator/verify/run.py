"""Copy, build, import, and add what was learnt to the result."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.findings import LeftAlone
from migrator.core.paths import shown
from migrator.core.verification import Build, Verification
from migrator.engine.result import Result
from migrator.engine.result_builder import in_reading_order
from migrator.engine.workspace import Workspace
from migrator.verify.building import Builder, BuildRun
from migrator.verify.findings import Findings
from migrator.verify.mirror import Mirror, project_around
from migrator.verify.places import Places
from migrator.verify.processes import scratch_space
from migrator.verify.request import Request
from migrator.verify.site import BuiltBinary, Site
from migrator.verify.stages import used
from migrator.verify.targets import find_targets, is_imported
from migrator.verify.toolchain import Toolchain, default_jobs, find_toolchain

_INCLUDED_CUDA = re.compile(r'#\s*include\s*["<](?:[^">\n]*/)?([^">/\n]+\.cu)[">]')


def verified(result: Result, workspace: Workspace, request: Request) -> Result:
    """Call it before the changes are written."""
    folders, progress = request.folders, request.progress
    targets = find_targets(workspace, folders, progress)
    if not targets:
        raise MigrateError(
            "--verify found nothing to run: no setup.py, build.py or call of `cpp_extension.load` "
            "builds a PyTorch extension here"
        )
    has_cuda = any(path.suffix == ".cu" for path in workspace.units)
    toolchain = find_toolchain(
        request.python,
        needs_cuda=has_cuda and any(target.names_cuda for target in targets),
        needs_ninja=any(target.is_loader for target in targets),
    )
    if has_cuda and toolchain.borrowed:
        progress(f"{toolchain.toolkit} lacks cuBLAS, cuSPARSE or cuSOLVER; using PyTorch's copies")
    with scratch_space() as scratch:
        projects = [project_around(target.script) for target in targets]
        mirror = Mirror(scratch.folder, [*projects, *folders], with_data=bool(request.run))
        try:
            mirror.fill(result.changes)
        except OSError as error:
            raise MigrateError(f"cannot make the temporary copy: {error}") from error
        builder = Builder(scratch, mirror, toolchain, request.jobs or default_jobs(), progress)
        # Many a project keeps a `load` that nothing uses beside its setup.py.
        spare = [t for t in targets if t.is_loader and not is_imported(t, workspace)]
        builder.run([target for target in targets if target not in spare])
        builder.run(spare, only_new_sources=True)
        builder.import_all()
        result = _Assessment(result, workspace, mirror, builder).result(toolchain, request.reported)
        binaries = tuple(
            BuiltBinary(
                b.name, Path(b.binary), b.is_module, Path(b.script), (*map(Path, b.sources),)
            )
            for b in builder.builds
            if b.imported
        )
        roots = [str(b.path.parents[b.name.count(".")]) for b in binaries]
        environment = builder.environment | {"PYTHONPATH": os.pathsep.join(roots)}
        root = mirror.copy_of(projects[0])
        site = Site(scratch, mirror, toolchain.python, environment, root, binaries, progress)
        return used(result, workspace, site, request)


class _Assessment:
    def __init__(
        self, result: Result, workspace: Workspace, mirror: Mirror, builder: Builder
    ) -> None:
        self._result = result
        self._workspace = workspace
        self._mirror = mirror
        self._builds = builder.builds
        self._scripts = sorted(builder.scripts, key=lambda run: run.target.script)
        self._places = Places(result.changes, applied=result.applied)
        self._listed = {self._original(source) for b in self._builds for source in b.sources}

    def result(self, toolchain: Toolchain, reported: Collection[str]) -> Result:
        describe = Findings(self._mirror, self._places)
        unbuilt = self._unbuilt_cuda()
        findings = {finding for run in self._scripts for finding in describe.of_script(run)}
        findings |= {finding for build in self._builds for finding in describe.of_build(build)}
        findings |= set(map(describe.of_unbuilt_cuda, unbuilt))
        findings = {finding for finding in findings if finding.rule in reported}
        failed = [run.target.script for run in self._scripts if run.error or not run.requested]
        verification = Verification(
            python=toolchain.python,
            torch=toolchain.torch,
            cuda=toolchain.cuda,
            builds=tuple(self._build(build, unbuilt) for build in self._builds),
            failed_scripts=tuple(map(self._places.path_on_disk, failed)),
            cuda_not_built=tuple(map(self._places.path_on_disk, unbuilt)),
        )
        return replace(
            self._result,
            findings=tuple(sorted([*self._result.findings, *findings], key=in_reading_order)),
            left_alone=(*self._result.left_alone, *self._not_repeated()),
            verification=verification,
        )

    def _build(self, build: BuildRun, unbuilt: list[Path]) -> Build:
        script = self._original(build.script)
        cuda = {self._original(s): build.has_object(s) for s in build.sources if s.endswith(".cu")}
        if self._fell_back_to_cpu(script):
            cuda |= {path: False for path in unbuilt if self._root(path) == script.parent}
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
        names_cuda = any(r.target.names_cuda for r in self._scripts if r.target.script == script)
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
        failed = {run.target.script.parent for run in self._scripts if run.error}
        return [p for p in candidates if p.name not in included and self._root(p) not in failed]

    def _not_repeated(self) -> Iterator[LeftAlone]:
        for run in self._scripts:
            if run.covered:
                reason = "not built by --verify: nothing imports it, and its sources were built"
                yield LeftAlone(shown(run.target.script), 0, reason)

    def _root(self, path: Path) -> Path:
        return self._workspace.extensions[path].root

    def _original(self, copy: str) -> Path:
        return self._mirror.original_of(Path(copy)) or Path(copy)
