"""Builds in the user's own files, checks the result apart, and only then installs it."""

import os
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.findings import Finding, Severity
from migrator.core.paths import real_path, shown
from migrator.core.signals import on_stop_signal
from migrator.core.verification import Installation, ScriptInstall, Verification
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.engine.result_builder import in_reading_order
from migrator.engine.workspace import Workspace
from migrator.program.surroundings import project_around
from migrator.sources.walk import is_installed
from migrator.verify.assessment import Assessment
from migrator.verify.building import Builder
from migrator.verify.distributions import missing_requirements
from migrator.verify.findings import Findings
from migrator.verify.mirror import Mirror
from migrator.verify.modules.importing import import_modules
from migrator.verify.outcomes import ScriptRun
from migrator.verify.places import Places
from migrator.verify.preparing import Preparation
from migrator.verify.processes import scratch_space
from migrator.verify.request import Request
from migrator.verify.targets import Runnable
from migrator.verify.toolchain import Toolchain

# In a script these only say how an install would go wrong. This one avoids that, or shows it.
_ABOUT_INSTALLING = {"old-build-tools", "setup-py-develop", "isolated-pip-install"}


class _Originals(Mirror):
    """Each file is its own copy."""

    def __init__(self, scratch: Path, tops: Sequence[Path]) -> None:
        super().__init__(scratch, tops)
        self.root = Path("/")

    def original_of(self, copy: Path) -> Path | None:
        path = real_path(copy)
        inside = [f for f in path.parents if any(map(f.is_relative_to, self.tops))]
        return path if inside and not any(map(is_installed, inside)) else None


def install(
    result: Result, workspace: Workspace, request: Request, prepared: Preparation
) -> Result:
    """Call it once the changes are written."""
    toolchain = prepared.toolchain
    withheld = _withheld(result, workspace, prepared.targets)
    targets = [target for target in prepared.targets if target not in withheld]
    rows = [ScriptInstall(shown(t.script), "withheld", (), why) for t, why in withheld.items()]
    kept: list[ScriptRun] = []
    with scratch_space() as scratch:
        tops = [*(project_around(target.script) for target in targets), *request.folders]
        files = _Originals(scratch.folder, tops)
        builder = Builder(scratch, files, toolchain, prepared.jobs, request.progress)
        try:
            builder.build(targets)
            checked = Assessment(result, workspace, files, builder)
            faults = _faults(builder, checked)
            is_untried = not (faults or withheld or result.verification)
            failures = _wrappers(result, workspace, request, builder) if is_untried else []
            # From here on the user's environment changes, which takes a few seconds.
            with on_stop_signal(signal.SIG_IGN):
                kept = _commit(builder, checked, faults)
        finally:
            with on_stop_signal(signal.SIG_IGN):
                scratch.stop_all()
                builder.put_back(kept)
        rows += [_row(builder, run, faults) for run in builder.scripts if not run.is_idle]
        wheels = [run.wheel for run in kept if run.wheel]
        installation = Installation(
            toolchain.python,
            toolchain.torch,
            tuple(sorted(rows, key=lambda row: row.script)),
            tuple(missing_requirements(wheels, toolchain.interpreter)),
            tuple(dict.fromkeys(n for run in kept for n in _notes(builder, run, toolchain))),
        )
        # --verify has named the files that no script builds, those of a withheld script too.
        new = {*checked.findings([] if result.verification else targets), *failures}
    findings = [
        *result.findings,
        *{f for f in new if f.rule in request.reported} - {*result.findings},
    ]
    in_order = tuple(sorted(findings, key=in_reading_order))
    return replace(result, findings=in_order, installation=installation)


def _wrappers(
    result: Result, workspace: Workspace, request: Request, builder: Builder
) -> list[Finding]:
    """What keeps the modules that import the binaries from importing."""
    site = builder.site(Path.cwd())
    site = replace(site, environment={**site.environment, "PYTHONDONTWRITEBYTECODE": "1"})
    describe = Findings(site.mirror, Places(result.changes, applied=result.applied))
    return import_modules(site, workspace, describe, request.is_excluded, only_wrappers=True)[1]


def _withheld(
    result: Result, workspace: Workspace, targets: Sequence[Runnable]
) -> dict[Runnable, str]:
    paths = {shown(path): path for path in workspace.extensions}
    blockers: dict[Runnable, list[Finding]] = {}
    for finding in result.remaining:
        if finding.severity is Severity.BLOCKER and finding.in_extension:
            path = paths.get(finding.path) or real_path(finding.path)
            is_script = path.suffix != ".py" or any(path == target.script for target in targets)
            if is_script and finding.rule in _ABOUT_INSTALLING:
                continue
            for target in _holders(path, workspace, targets):
                blockers.setdefault(target, []).append(finding)
    reasons = {
        target: f"it has {counted(len(found), 'blocker')}, such as {found[0].rule} at "
        f"{found[0].path}:{found[0].line}"
        for target, found in blockers.items()
    }
    if result.errors:
        reasons |= dict.fromkeys(targets, "a file could not be analysed")
    if result.verification:
        reasons |= dict.fromkeys(_unverified(result.verification, targets), "verification failed")
    for target in targets:
        if part := next((other for other in reasons if target.needs(other)), None):
            reasons.setdefault(target, f"it holds what {shown(part.script)} builds")
    return reasons


def _holders(path: Path, workspace: Workspace, targets: Sequence[Runnable]) -> Sequence[Runnable]:
    """A script answers for itself. A file in no script's folder may be a source of any."""
    if itself := [target for target in targets if target.script == path]:
        return itself
    extension = workspace.extensions.get(path)
    own = [target for target in targets if extension and extension.root in target.roots]
    above = [target for target in targets if path.is_relative_to(target.recipe.folder)]
    return own or above or targets


def _unverified(verification: Verification, targets: Sequence[Runnable]) -> Sequence[Runnable]:
    """A failure after the build counts against all."""
    if not replace(verification, builds=(), failed_scripts=()).passed:
        return targets
    failed = {
        *verification.failed_scripts,
        *(b.script for b in verification.builds if not b.passed),
    }
    return [target for target in targets if shown(target.script) in failed]


def _faults(builder: Builder, checked: Assessment) -> dict[Runnable, str]:
    faults: dict[Runnable, str] = {}
    runs = sorted(builder.scripts, key=lambda run: (run.target.is_installed, run.target.script))
    for run in runs:
        part = next((other for other in faults if run.target.needs(other)), None)
        twins = builder.namesakes(
            run, [r for r in runs[: runs.index(run)] if r.target not in faults]
        )
        if fault := checked.fault_of(run):
            faults[run.target] = fault
        elif part:
            faults[run.target] = f"it holds what {shown(part.script)} builds"
        elif builder.would_replace_torch(run):
            faults[run.target] = "it would replace files of PyTorch"
        elif twins:
            twin = shown(twins[0].target.script)
            faults[run.target] = f"it would replace what {twin} installs; name one of the two"
    return faults


def _commit(builder: Builder, checked: Assessment, faults: dict[Runnable, str]) -> list[ScriptRun]:
    """Returns the runs that stay. One that fails here is taken back, and added to `faults`.

    Two scripts may share a package, so all are taken back, and the others installed again.
    """
    runs = [run for run in builder.scripts if run.target not in faults]
    if not any(run.target.is_installed for run in runs):
        return runs
    try:
        backup = builder.backup()
    except OSError as error:
        raise MigrateError(f"cannot save what the install would replace: {error}") from error
    while True:
        errors = {run.target: builder.install(run) for run in runs}
        failed = {target: f"the installer failed: {e}" for target, e in errors.items() if e}
        placed = [run for run in runs if run.target.is_installed and run.target not in failed]
        builder.import_installed(placed)
        broken = {run.target: fault for run in placed if (fault := checked.fault_of(run))}
        if not failed and not broken:
            return runs
        faults |= failed
        try:
            backup.restore()
        except OSError as error:
            raise MigrateError(
                f"the install failed, and the environment could not be put back: {error}",
                [*failed.values(), *broken.values()],
            ) from error
        faults |= {t: f"it was installed and taken back: {fault}" for t, fault in broken.items()}
        runs = [run for run in runs if run.target not in faults]


def _row(builder: Builder, run: ScriptRun, faults: dict[Runnable, str]) -> ScriptInstall:
    script = shown(run.target.script)
    if run.target in faults:
        return ScriptInstall(script, "failed", (), faults[run.target])
    names = tuple(build.name for build in builder.builds_of(run) if build.imported)
    return ScriptInstall(script, "installed", names, in_place=not run.target.is_installed)


def _notes(builder: Builder, run: ScriptRun, toolchain: Toolchain) -> Iterator[str]:
    for build in builder.builds_of(run):
        if build.architectures and run.guessed_architectures:
            yield (
                f"There is no GPU here, so the kernels were built for {build.architectures}. "
                "TORCH_CUDA_ARCH_LIST chooses others."
            )
        if build.architectures and run.target.is_loader and toolchain.borrowed:
            headers = os.pathsep.join(str(root / "include") for root in toolchain.borrowed)
            yield f"`{build.name}` may be built again at its use. Set CPATH={headers} for that."
        if build.package_error:
            yield f"`{build.name}` loads, but its package does not yet: {build.package_error}"
