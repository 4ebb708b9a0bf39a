"""SARIF 2.1.0, within what GitHub code scanning accepts."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from migrator.core.findings import Finding, Related, Severity
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports import View, review, verification
from migrator.reports.line_hashes import line_hashes
from migrator.reports.review import TOOL, ForgePaths
from migrator.reports.style import Style
from migrator.reports.verdict import verdict_data, verdict_of

MAX_RESULTS = 25_000
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.BLOCKER: "error", Severity.HAZARD: "warning"}
_MAX_DESCRIPTION = 1024

_Json = dict[str, object]


def render(result: Result, view: View) -> str:
    forge = ForgePaths.of(result)
    findings = review.open_findings(result)
    kept = findings[:MAX_RESULTS]
    fingerprints = _fingerprints(findings, forge)
    samples = {finding.rule: finding for finding in kept}
    rules = [_rule(samples[name], result) for name in sorted(samples)]
    notifications = list(_notifications(result, forge, cut=len(findings) - len(kept)))
    run: _Json = {
        "properties": {"verdict": verdict_data(result)},
        "tool": {"driver": {"name": TOOL, "version": version(TOOL), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {"executionSuccessful": not result.errors, "toolExecutionNotifications": notifications}
        ],
        "results": [_result(finding, fingerprints[finding], forge) for finding in kept],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(sample: Finding, result: Result) -> _Json:
    rule = result.rules.get(sample.rule)
    summary = " ".join(rule.summary.split()) if rule else sample.rule
    why = " ".join(rule.why.split()) if rule else summary
    paragraphs = [why, rule.help if rule else "", f"See `{TOOL} --explain {sample.rule}`."]
    return {
        "id": sample.rule,
        "shortDescription": _message([summary[:_MAX_DESCRIPTION]]),
        "fullDescription": _message([why[:_MAX_DESCRIPTION]]),
        "help": _message("\n\n".join(filter(None, paragraphs)).split("\n")),
        "defaultConfiguration": {"level": _LEVELS.get(sample.severity, "note")},
        "properties": {"tags": [sample.severity.value]},
    }


def _result(finding: Finding, fingerprints: dict[str, str], forge: ForgePaths) -> _Json:
    region = {"startLine": finding.line, "startColumn": finding.column}
    region |= {"endLine": finding.end_line, "endColumn": finding.end_column}
    location = _location(forge.path(finding.path), region)
    entry: _Json = {
        "ruleId": finding.rule,
        "level": _LEVELS.get(finding.severity, "note"),
        "message": _message([finding.message, *review.advice(finding)]),
        "locations": [location],
        "partialFingerprints": fingerprints,
        "properties": {"severity": finding.severity.value, "fix": finding.fix},
    }
    if steps := [_step(related, forge) for related in finding.related]:
        entry["relatedLocations"] = [{"id": n, **step} for n, step in enumerate(steps, 1)]
        if finding.severity is Severity.HAZARD:
            flow = [location | {"message": _message([finding.message])}, *steps]
            entry["codeFlows"] = [{"threadFlows": [{"locations": [{"location": s} for s in flow]}]}]
    return entry


def _step(related: Related, forge: ForgePaths) -> _Json:
    region = {"startLine": related.line} if related.line else None
    location = _location(forge.path(related.path), region)
    return location | {"message": _message([related.message])}


def _location(path: str, region: dict[str, int] | None = None) -> _Json:
    if Path(path).is_absolute():
        artifact = {"uri": Path(path).as_uri()}
    else:
        artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}
    physical: _Json = {"artifactLocation": artifact}
    return {"physicalLocation": physical | ({"region": region} if region else {})}


def _fingerprints(findings: Iterable[Finding], forge: ForgePaths) -> dict[Finding, dict[str, str]]:
    """From the line's text, not its number or the message, which may quote other lines' numbers."""
    hashes_of = cache(line_hashes)
    seen: Counter[str] = Counter()
    fingerprints = {}
    for finding in sorted(findings, key=lambda finding: (finding.line, finding.column)):
        identity = [
            finding.rule,
            forge.path(finding.path),
            "".join(finding.source_line.split()),
        ]
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
        seen[digest] += 1
        fingerprints[finding] = {"migrateThc/v1": f"{digest}:{seen[digest]}"}
        if line_hash := hashes_of(Path(finding.path)).get(finding.line):
            fingerprints[finding]["primaryLocationLineHash"] = line_hash
    return fingerprints


def _notifications(result: Result, forge: ForgePaths, *, cut: int) -> Iterator[_Json]:
    yield {"level": "note", "message": _message(verdict_of(result).sentences)}
    for error in result.errors:
        yield {"level": "error", "message": _message([error])}
    if cut:
        text = f"Left out {counted(cut, 'finding')}: code scanning takes {MAX_RESULTS:,} at most."
        yield {"level": "warning", "message": _message([text])}
    for stage in verification.stages(result, Style()):
        level = "note" if stage.passed else "error"
        yield {"level": level, "message": _message([stage.heading, *stage.rows])}
    for change in result.files_changed:
        if sentence := review.file_operation(change, result, forge):
            path = review.path_on_disk(change, result)
            locations = [_location(forge.path(path))] if path else []
            yield {"level": "note", "message": _message([sentence]), "locations": locations}


def _message(lines: Iterable[str]) -> _Json:
    """Even in plain text, SARIF reads `{0}` as a placeholder and `[text](target)` as a link."""
    text = "\n".join(map(Style(), lines)).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", text) if "](" in text else text}
