"""The report for programs. Fields may be added to a schema, never removed or retyped."""

import json
import math
from dataclasses import asdict

from migrator.core.findings import Finding
from migrator.core.verification import Verification
from migrator.engine.result import Result
from migrator.reports import View
from migrator.reports.next_steps import build_commands
from migrator.reports.verdict import verdict_data

SCHEMA = 1


def render(result: Result, view: View) -> str:
    report: dict[str, object] = {
        "schema": SCHEMA,
        # An undo checks nothing.
        **({} if result.undone else {"verdict": verdict_data(result)}),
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
    if commands := build_commands(result):
        report["build_commands"] = commands
    if result.recording:
        report["recording"] = result.recording
    if done := result.installation:
        report["installation"] = {"passed": done.passed, **asdict(done)}
    if result.verification:
        report["verification"] = _verification(result.verification)
    # All ASCII, so it survives any stdout encoding and any file name.
    return json.dumps(report, indent=2) + "\n"


def _verification(done: Verification) -> dict[str, object]:
    builds = [asdict(build) | {"passed": build.passed} for build in done.builds]
    report: dict[str, object] = {
        "passed": done.passed,
        "reach": done.reach.value,
        "numbers_checked": bool(done.comparison and done.comparison.compared),
        **asdict(done),
        "builds": builds,
    }
    if run := done.run:
        report["run"] = {"passed": run.passed, **asdict(run)}
    if comparison := done.comparison:
        report["comparison"] = {"passed": comparison.passed} | asdict(
            comparison, dict_factory=_finite
        )
    return report


def _finite(fields: list[tuple[str, object]]) -> dict[str, object]:
    """JSON has no infinity and no NaN."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in fields
    }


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
