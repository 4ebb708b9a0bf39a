"""The report for programs. Fields may be added to a schema, never removed or retyped."""

import json
from dataclasses import asdict

from migrator.core.findings import Finding
from migrator.core.verification import Verification
from migrator.engine.result import Result
from migrator.reports import View

SCHEMA = 1


def render(result: Result, view: View) -> str:
    report: dict[str, object] = {
        "schema": SCHEMA,
        "findings": [_finding(finding) for finding in result.findings],
        "left_alone": list(map(asdict, result.left_alone)),
        "changed_files": [change.path for change in result.changes],
    }
    if result.undone:
        report["undone"] = True
    if result.target_torch:
        report["target"] = {"torch": result.target_torch, "cuda": result.target_cuda}
    if result.written_for:
        report["written_for"] = list(map(asdict, result.written_for))
    if result.advice:
        report["advice"] = result.advice
    if result.verification:
        report["verification"] = _verification(result.verification)
    # All ASCII, so it survives any stdout encoding and any file name.
    return json.dumps(report, indent=2) + "\n"


def _verification(done: Verification) -> dict[str, object]:
    builds = [asdict(build) | {"passed": build.passed} for build in done.builds]
    return {"passed": done.passed, "numbers_checked": False, **asdict(done), "builds": builds}


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity.value,
        "path": finding.path,
        "line": finding.line,
        "column": finding.column,
        "end_line": finding.end_line,
        "end_column": finding.end_column,
        "message": finding.message,
        "help": finding.help,
        "fix": finding.fix,
        "applied": finding.applied,
        "in_extension": finding.in_extension,
        "related": list(map(asdict, finding.related)),
    }
