"""The stages after the build: import the project's modules, run the command, and compare."""

from collections.abc import Iterable
from dataclasses import replace

from migrator.core.findings import Finding
from migrator.core.verification import Verification
from migrator.engine.result import Result
from migrator.engine.result_builder import in_reading_order
from migrator.engine.workspace import Workspace
from migrator.verify.calls.command import record
from migrator.verify.calls.comparing import compare
from migrator.verify.calls.definitions import Definitions
from migrator.verify.calls.probing import probed
from migrator.verify.calls.reference import Reference
from migrator.verify.findings import Findings
from migrator.verify.modules.importing import import_modules
from migrator.verify.places import Places
from migrator.verify.request import Request
from migrator.verify.site import Site


def used(
    result: Result, workspace: Workspace, site: Site, request: Request, reference: Reference | None
) -> Result:
    """`result` holds what the build showed."""
    assert result.verification is not None
    verification = result.verification
    places = Places(result.changes, applied=result.applied)
    describe = Findings(site.mirror, places)
    found: list[Finding] = []
    is_built = verification.passed
    if is_built:
        modules, failures = import_modules(site, workspace, describe, request.is_excluded)
        verification = replace(verification, modules=modules)
        found += failures
    definitions, binaries = Definitions(workspace, site, places), []
    if is_built and request.run:
        file = site.scratch.folder / "calls.zip"
        recorded = record(site, request.run, file)
        run, faults = probed(site, recorded, file, definitions, describe)
        verification, binaries = replace(verification, run=run), recorded.binaries
        found += faults
    if is_built and reference:
        comparison, differences = compare(site, reference, definitions, describe, binaries)
        verification = replace(verification, comparison=comparison)
        found += differences
    return _with(result, verification, (f for f in found if f.rule in request.reported))


def _with(result: Result, verification: Verification, found: Iterable[Finding]) -> Result:
    findings = tuple(sorted([*result.findings, *set(found)], key=in_reading_order))
    return replace(result, findings=findings, verification=verification)
