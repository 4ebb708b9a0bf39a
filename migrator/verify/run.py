"""Copy, build, import, and add what was learnt to the result."""

from dataclasses import replace

from migrator.core.errors import MigrateError
from migrator.engine.result import Result
from migrator.engine.result_builder import in_reading_order
from migrator.engine.workspace import Workspace
from migrator.program.surroundings import project_around
from migrator.verify.assessment import Assessment
from migrator.verify.building import Builder
from migrator.verify.calls.reference import reference_for
from migrator.verify.mirror import Mirror
from migrator.verify.preparing import Preparation
from migrator.verify.processes import scratch_space
from migrator.verify.request import Request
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
        site = builder.site(mirror.copy_of(projects[0]))
        return used(result, workspace, site, request, reference)
