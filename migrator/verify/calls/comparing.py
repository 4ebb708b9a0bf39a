"""Replays the calls of the untouched code on the port, and reports where the answers differ."""

from collections.abc import Iterator, Sequence
from typing import Any

from migrator.core.findings import Finding
from migrator.core.grouping import group_by
from migrator.core.verification import Comparison, FunctionComparison
from migrator.core.wording import counted
from migrator.verify.calls.definitions import Definitions
from migrator.verify.calls.programs import answer_of, for_replays, listed
from migrator.verify.calls.recording import Function, RecordedCall
from migrator.verify.calls.reference import Reference
from migrator.verify.findings import Findings
from migrator.verify.site import Site

_Json = dict[str, Any]
_Replay = tuple[RecordedCall, _Json]
_BYTE_MASKS = ("0.", "1.0.", "1.1.")
"""The releases whose comparisons gave uint8."""


def compare(
    site: Site,
    reference: Reference,
    definitions: Definitions,
    describe: Findings,
    binaries: Sequence[_Json] = (),
) -> tuple[Comparison, list[Finding]]:
    """`binaries` are those that a command has used, which may have built more than the site has."""
    manifest = reference.manifest
    site.progress(f"comparing {counted(len(manifest.calls), 'call')} with PyTorch {manifest.torch}")
    job = {
        "recording": str(reference.file),
        "binaries": binaries or listed(site),
        "functions": [
            {"binary": f.binary, "name": f.name, "kind": f.kind} for f in manifest.functions
        ],
        "noise": reference.noise,
        "had_byte_masks": manifest.torch.startswith(_BYTE_MASKS),
    }
    answer = answer_of(for_replays(site), "compare_calls", job, "comparing")
    lost = {entry["index"]: entry["cause"] for entry in answer["lost"]}
    replays = group_by(
        zip(manifest.calls, answer["calls"], strict=True), lambda r: (r[0].binary, r[0].name)
    )
    functions, findings = [], []
    for index, function in enumerate(manifest.functions):
        own = replays[function.binary, function.name]
        judge = _Judge(function, own, manifest.torch, definitions, describe)
        if index in lost:
            findings.append(judge.loss(lost[index]))
            functions.append(FunctionComparison(function.binary, function.name, 0, is_lost=True))
        elif function.seen:
            findings += judge.findings()
            functions.append(judge.summary())
    comparison = Comparison(
        reference.name, manifest.torch, tuple(functions), reference.note, manifest.never_called
    )
    if not comparison.compared and not findings:
        first = functions[0]
        reasons = "; ".join(dict.fromkeys(function.reason for function in functions))
        place = definitions.definition_of(first.binary, first.name)
        message = f"no call could be compared with PyTorch {manifest.torch}: {reasons}"
        findings.append(describe.finding("verify-nothing-compared", place, message))
    return comparison, findings


class _Judge:
    """Of one function."""

    def __init__(
        self,
        function: Function,
        replays: Sequence[_Replay],
        torch: str,
        definitions: Definitions,
        describe: Findings,
    ) -> None:
        self._function, self._replays, self._old = function, replays, f"PyTorch {torch}"
        self._definitions, self._describe = definitions, describe

    def summary(self) -> FunctionComparison:
        function, verdicts = self._function, [verdict for _, verdict in self._replays]
        reasons = [*(verdict.get("reason") for verdict in verdicts), *function.skipped]
        failed = self._having("failure")
        return FunctionComparison(
            function.binary,
            function.name,
            compared=len(self._having("is_compared")) + len(failed),
            differing=len(self._having("difference")) + len(failed),
            largest_error=max((verdict.get("error", 0.0) for verdict in verdicts), default=0.0),
            reason="; ".join(dict.fromkeys(filter(None, reasons))),
        )

    def loss(self, cause: str) -> Finding:
        function = self._function
        message = f"`{function.name}` was there under {self._old}, and the port lacks it: {cause}"
        place = self._definitions.definition_of(function.binary, function.name)
        return self._describe.finding("verify-function-lost", place, message)

    def findings(self) -> Iterator[Finding]:
        name = f"`{self._function.name}`"
        if failed := self._having("failure"):
            message = f"{name} returned under {self._old}, and now {failed[0][1]['failure']}"
            yield self._finding("verify-no-answer", message, failed[0][0], len(failed))
        if differing := self._having("difference"):
            call, verdict = max(differing, key=lambda replay: replay[1]["error"])
            label, text = verdict["difference"]
            message = f"{name} differs from {self._old}: {self._spelled(label)} {text}"
            yield self._finding("verify-differs", message, call, len(differing))
        elif masked := self._having("masks"):
            call, verdict = masked[0]
            label = self._spelled(verdict["masks"][0])
            message = f"in {name}, {label} was uint8 under {self._old}, and is bool now"
            yield self._finding("verify-mask-is-bool", message, call, len(masked))

    def _having(self, key: str) -> list[_Replay]:
        return [replay for replay in self._replays if replay[1].get(key)]

    def _spelled(self, label: str) -> str:
        return self._definitions.spelled(self._function.binary, self._function.name, label)

    def _finding(self, rule: str, message: str, call: RecordedCall, count: int) -> Finding:
        on_gpu = bool(call.devices - {"cpu"})
        place = self._definitions.definition_of(call.binary, call.name, on_gpu=on_gpu)
        details = [f"The call was {call.summary}{call.caller and ', from '}{call.caller}."]
        if len(self._replays) > 1:
            details.append(f"This holds for {count} of {len(self._replays)} recorded calls.")
        return self._describe.finding(rule, place, message, details=details)
