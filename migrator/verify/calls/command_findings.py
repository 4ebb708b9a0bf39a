"""What to report of the user's command itself: that it failed, or that it checked nothing."""

import re
from collections.abc import Iterator

from migrator.core.findings import Finding, Related
from migrator.core.verification import CommandRun
from migrator.verify.calls.command import Recorded
from migrator.verify.calls.definitions import Definitions
from migrator.verify.calls.recording import RecordedCall
from migrator.verify.findings import Findings
from migrator.verify.places import Excerpt
from migrator.verify.site import Site

_OUTPUT_LINES = 15
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Python's frames, and pytest's. A warning has the form of the latter, with text after a colon.
_FRAME = re.compile(
    r'^\W*File "([^"]+)", line (\d+)|^(\S+\.py):(\d+): ?(?:in \S+|\w*)$', re.MULTILINE
)
_EXCEPTION = re.compile(r"^(?:E +)?((?:\w+\.)*\w*(?:Error|Exception)\b.*|assert .*)", re.MULTILINE)


def command_findings(
    site: Site, recorded: Recorded, run: CommandRun, definitions: Definitions, describe: Findings
) -> Iterator[Finding]:
    if run.status:
        yield _failure(site, recorded, run, definitions, describe)
    elif not any(function.replayed for function in run.functions):
        cause = "no call that can be replayed" if run.functions else "no call into the extension"
        message = f"`{run.command}` made {cause}, so no result was checked"
        place = _script_of(run.command, site, describe) or definitions.build_script()
        if run.functions:
            yield describe.finding("verify-nothing-probed", place, message)
        else:
            yield describe.finding("verify-command", place, message, details=_end(recorded))


def caller_of(call: RecordedCall, site: Site, describe: Findings) -> tuple[Related, ...]:
    path, _, line = call.caller.rpartition(":")
    place = describe.place(site.root / path, int(line)) if line.isdecimal() else None
    return (Related(place.path, place.line, "the command calls it here"),) if place else ()


def _failure(
    site: Site, recorded: Recorded, run: CommandRun, definitions: Definitions, describe: Findings
) -> Finding:
    output = _COLOUR.sub("", recorded.output)
    message = f"`{run.command}` ended with status {run.status}"
    related: tuple[Related, ...] = ()
    place = _innermost_frame(output, site, describe)
    if call := next((c for c in recorded.manifest.calls if c.outcome == "unfinished"), None):
        message += f" inside {call.summary}"
        defined = definitions.definition_of(call.binary, call.name)
        related = (Related(defined.path, defined.line, f"`{call.name}` is defined here"),)
        place = place or defined
    elif errors := _EXCEPTION.findall(output):
        message += f": {errors[-1][:200]}"
    place = place or _script_of(run.command, site, describe) or definitions.build_script()
    end = [*_end(recorded), *([f"Note: {site.mirror.note}."] if site.mirror.note else [])]
    return describe.finding("verify-command", place, message, related=related, details=end)


def _end(recorded: Recorded) -> list[str]:
    lines = _COLOUR.sub("", recorded.output).splitlines()
    return [line[:200] for line in lines if line.strip()][-_OUTPUT_LINES:] or ["(no output)"]


def _innermost_frame(output: str, site: Site, describe: Findings) -> Excerpt | None:
    """Among the user's files. After a crash, Python lists the innermost first."""
    _, crash, stack = output.rpartition("Current thread ")
    frames = _FRAME.findall(stack) if crash else _FRAME.findall(output)[::-1]
    places = (describe.place(site.root / (a or b), int(m or n)) for a, m, b, n in frames)
    return next(filter(None, places), None)


def _script_of(command: str, site: Site, describe: Findings) -> Excerpt | None:
    words = re.findall(r"[\w./-]{1,200}\.(?:py|sh)\b", command)
    return next(filter(None, (describe.place(site.root / word, 1) for word in words)), None)
