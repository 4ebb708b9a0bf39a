"""The stage of `--run`: replays the calls that the command made, and reports what went wrong."""

from pathlib import Path

from migrator.core.findings import Finding, Related
from migrator.core.grouping import group_by
from migrator.core.verification import CommandRun, FunctionCheck
from migrator.core.wording import counted
from migrator.verify.calls.command import Recorded
from migrator.verify.calls.command_findings import caller_of, command_findings
from migrator.verify.calls.definitions import Definitions
from migrator.verify.calls.programs import answer_of, for_replays
from migrator.verify.calls.recording import Function, RecordedCall
from migrator.verify.calls.recording_form import Json
from migrator.verify.findings import Findings
from migrator.verify.site import Site

_PROBES = ("unchanged", "strides", "stream", "device")
_ENDINGS = {"crash": "crashes", "fault": "causes a CUDA fault", "hang": "hangs"}
_OUTPUT_LINES = 4


def probed(
    site: Site, recorded: Recorded, file: Path, definitions: Definitions, describe: Findings
) -> tuple[CommandRun, list[Finding]]:
    """`file` holds the recording. The calls of a command that failed are probed too."""
    manifest = recorded.manifest
    calls = group_by(manifest.calls, lambda call: (call.binary, call.name))
    returned = (call for call in manifest.calls if call.outcome == "returned")
    functions = [
        {
            "calls": [call.index for call in own],
            "traits": definitions.traits_of(binary, name)._asdict(),
        }
        for (binary, name), own in group_by(returned, lambda c: (c.binary, c.name)).items()
    ]
    job = {"recording": str(file), "binaries": recorded.binaries, "functions": functions}
    answer = _answer(site, job) if functions else {}
    checks = tuple(
        _check(function, calls.get((function.binary, function.name), []), answer)
        for function in manifest.functions
        if function.seen
    )
    run = CommandRun(
        manifest.command,
        recorded.status,
        checks,
        manifest.never_called,
        answer.get("has_gpu", False),
    )
    found = list(command_findings(site, recorded, run, definitions, describe))
    for fault in answer.get("faults", ()):
        call = manifest.calls[fault["call"]]
        found.append(_finding(fault, call, caller_of(call, site, describe), definitions, describe))
    return run, found


def _answer(site: Site, job: Json) -> Json:
    site.progress(f"probing {counted(len(job['functions']), 'function')}")
    return dict(answer_of(for_replays(site), "probes", job, "probing"))


def _check(function: Function, calls: list[RecordedCall], answer: Json) -> FunctionCheck:
    own = {call.index for call in calls}
    tried = [probe for index, probe in answer.get("tried", ()) if index in own]
    failed = {fault["probe"] for fault in answer.get("faults", ()) if fault["call"] in own}
    reasons = [remark for index, remark in answer.get("remarks", ()) if index in own]
    if not tried:
        reasons += [*function.skipped, "no recorded call returned"]
    return FunctionCheck(
        binary=function.binary,
        name=function.name,
        calls=function.seen,
        replayed=tried.count("unchanged"),
        probes=tuple(probe for probe in _PROBES if probe in tried),
        failed=tuple(probe for probe in _PROBES if probe in failed),
        reason=next(filter(None, reasons), ""),
    )


def _finding(
    fault: Json,
    call: RecordedCall,
    caller: tuple[Related, ...],
    definitions: Definitions,
    describe: Findings,
) -> Finding:
    argument, label = (
        definitions.spelled(call.binary, call.name, fault[key]) for key in ("argument", "label")
    )
    when = f"when {argument} is {fault['variant']}" if argument else fault["variant"]
    if fault["kind"] == "value":
        message = f"`{call.name}` gives another value {when}: {label} {fault['text']}"
    else:
        message = f"`{call.name}` {_ENDINGS[fault['kind']]} {when}: {fault['text']}"
    on_gpu = fault["probe"] != "strides" or any(device != "cpu" for device in call.devices)
    output = [line[:200] for line in fault["output"].strip().splitlines()[-_OUTPUT_LINES:]]
    return describe.finding(
        f"verify-{fault['probe']}",
        definitions.definition_of(call.binary, call.name, on_gpu=on_gpu),
        message,
        related=caller,
        details=[f"The call: {call.summary}", *output],
    )
