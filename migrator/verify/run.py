"""Copy, build, import, and add what was learnt to the result."""

from dataclasses import replace
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.engine.result import Result
from migrator.engine.result_builder import in_reading_order
from migrator.engine.workspace import Workspace
from migrator.verify.assessment import Assessment
from migrator.verify.building import Builder
from migrator.verify.calls.reference import reference_for
from migrator.verify.mirror import Mirror, project_around
from migrator.verify.preparing import Preparation
from migrator.verify.processes import scratch_space
from migrator.verify.request import Request
from migrator.verify.site import BuiltBinary, Site
from migrator.verify.stages import used


def verified(
    result: Result, workspace: Workspace, request: Request, prepared: Preparation
) -> Result:
    """Call it before the changes are written."""
    progress = request.progress
    with scratch_space() as scratch:
        reference = reference_for(result, workspace, request, prepared.targets, scratch.folder)
        projects = [project_around(target.script) for target in prepared.targets]
        mirror = Mirror(scratch.folder, [*projects, *request.folders], with_data=bool(request.run))
        try:
            mirror.fill(result.changes)
        except OSError as error:
            raise MigrateError(f"cannot make the temporary copy: {error}") from error
        builder = Builder(scratch, mirror, prepared.toolchain, prepared.jobs, progress)
        builder.build(prepared.targets)
        checked = Assessment(result, workspace, mirror, builder)
        found = [finding for finding in checked.findings() if finding.rule in request.reported]
        result = replace(
            result,
            findings=tuple(sorted([*result.findings, *found], key=in_reading_order)),
            left_alone=(*result.left_alone, *checked.not_repeated()),
            verification=checked.verification(prepared.toolchain),
        )
        binaries = tuple(
            BuiltBinary(
                b.name, Path(b.installed), b.is_module, Path(b.script), (*map(Path, b.sources),)
            )
            for b in builder.builds
            if b.imported
        )
        root = mirror.copy_of(projects[0])
        site = Site(scratch, mirror, builder.python, builder.environment, root, binaries, progress)
        return used(result, workspace, site, request, reference)
