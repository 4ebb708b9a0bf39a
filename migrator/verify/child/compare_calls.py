"""Gives the port the inputs that the untouched code got, and holds it to the recorded answers."""

import json
import math
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from .closeness import Difference, Noise, learn_noise
from .recording import Call, Recording, Unavailable
from .repeat_original import (
    RANDOM,
    SECONDS,
    SHAPE,
    STATE,
    UNINITIALISED,
    WHOLE_CALL,
    as_recorded,
    is_near,
    recorded_values,
)
from .replay import GRADIENT, Outcome, Values, is_same, tensors_in
from .replay_process import Json, Send, in_child

torch: Any = import_module("torch")

_ROUNDING_TRIES = 8
"""A change of the last bits may happen to leave a sum as it was."""
_REASONS = {
    RANDOM: "it gives another result each time",
    SHAPE: "it gives another result each time",
    UNINITIALISED: "it returns uninitialised memory",
    STATE: "it depends on earlier calls",
}


class _Comparison:
    def __init__(self, call: Call, old_noise: dict[str, str], *, had_byte_masks: bool) -> None:
        self._call, self._old_noise, self._had_byte_masks = call, old_noise, had_byte_masks
        self._expected = recorded_values(call)
        self._is_on_gpu = bool(call.devices - {"cpu"})
        self._takes_bool = False
        self._masks: list[str] = []

    def verdict(self, send: Send) -> None:
        """The last message counts: the first stands if a later replay ends the process."""
        first = self._run()
        if first.error and self._had_byte_masks and any(map(_is_mask, self._tensors().values())):
            # Ported callers pass what their comparisons give.
            self._takes_bool = True
            first = first if (retried := self._run()).error else retried
        if first.error:
            send({"failure": f"raises {first.error}"})
            return
        self._allow_bool_masks(first.values)
        send(self._judged(Noise(first), [first]))
        outcomes: list[Outcome] = []

        def again(junk: bool) -> Outcome:
            outcomes.append(self._run(junk=junk, seed=len(outcomes)))
            return outcomes[-1]

        noise = learn_noise(again)
        if any(outcome.error for outcome in outcomes):
            return
        for seed in range(_ROUNDING_TRIES):
            self._learn_rounding(noise, seed)
            send(verdict := self._judged(noise, outcomes))
            if not verdict["difference"]:
                return

    def _tensors(self) -> Values:
        return tensors_in(self._call.arguments())

    def _run(self, **options: Any) -> Outcome:
        arguments = self._call.arguments()
        for tensor in tensors_in(arguments).values() if self._takes_bool else ():
            if _is_mask(tensor):
                tensor.data = tensor.view(torch.bool)
        return as_recorded(self._call, arguments, **options)

    def _allow_bool_masks(self, values: Values) -> None:
        for label, old in self._expected.items() if self._had_byte_masks else ():
            if _is_mask(old) and getattr(values.get(label), "dtype", None) == torch.bool:
                self._expected[label] = old.bool()
                self._masks.append(label)

    def _learn_rounding(self, noise: Noise, seed: int) -> None:
        """Two releases sum in two orders, and a function may magnify that."""
        arguments = self._call.arguments()
        torch.manual_seed(seed)
        for tensor in tensors_in(arguments).values():
            # An expanded tensor cannot be written.
            with suppress(RuntimeError):
                if tensor.is_floating_point():
                    tensor.data.mul_(1 + torch.randn_like(tensor) * torch.finfo(tensor.dtype).eps)
        # A jump, as of `round`, is no licence for the port to make one.
        noise.add_rounding(as_recorded(self._call, arguments, seed=0), excuses_jumps=False)

    def _judged(self, noise: Noise, outcomes: list[Outcome]) -> Json:
        first, unsteady = noise.first, dict(self._old_noise)
        if self._is_on_gpu:
            # Threads that kept one order on the old GPU need not keep it here.
            unsteady = dict.fromkeys(noise.arbitrary, RANDOM) | unsteady
        differences = noise.differences(
            self._expected, first.values, across_devices=self._is_on_gpu
        )
        plain = Noise(first).differences(self._expected, first.values)
        differences += [d for d in plain if d.kind != "value" and d not in differences]
        differences += self._lost_gradients(first)
        if not self._is_on_gpu:
            differences += self._new_noise(outcomes, {d.label for d in differences})
        real = [d for d in differences if not self._is_excused(d, unsteady, outcomes)]
        if SHAPE in unsteady.values():
            real = [d for d in real if d.label in self._expected]
        real = [self._with_values(d, first) if d.kind == "dtype" else d for d in real]
        worst = max(real, key=lambda difference: difference.error, default=None)
        errors = [d.error for d in real if math.isfinite(d.error)]
        reasons = [_REASONS[kind] for label, kind in unsteady.items() if label != WHOLE_CALL]
        # Beside a random tensor, a status that is always 1 shows nothing.
        is_compared = bool(real) or any(
            torch.is_tensor(value) or (value is not None and not reasons)
            for label, value in self._expected.items()
            if label not in unsteady and not is_same(first.before.get(label), value)
        )
        return {
            "difference": worst and [worst.label, worst.text],
            "error": max(errors, default=0.0),
            "is_compared": is_compared,
            "reason": next(iter(reasons), "" if is_compared else "it returns and changes nothing"),
            "masks": self._masks,
        }

    def _with_values(self, difference: Difference, first: Outcome) -> Difference:
        """Of two dtypes, one has often lost the fractions."""
        label = difference.label
        old, new = self._expected[label], first.values[label]
        if label in self._old_noise or not torch.is_tensor(old) or new.is_complex():
            return difference
        found = Noise(first).differences({label: old.double()}, {label: new.double()})
        if not found:
            return difference
        return found[0]._replace(text=f"{difference.text}, and {found[0].text}")

    def _lost_gradients(self, first: Outcome) -> list[Difference]:
        labels = (label for label in self._expected if label.startswith(GRADIENT))
        return [Difference(p, "type", "is missing") for p in labels if p not in first.values]

    def _new_noise(self, outcomes: list[Outcome], known: set[str]) -> list[Difference]:
        """What the old code gave each time, the port must."""
        first, *others = outcomes
        return [
            Difference(
                label, "value", "changes from call to call, or is uninitialised, and did not"
            )
            for label in self._expected
            if label not in known
            if not all(is_near(first.values.get(label), o.values.get(label)) for o in others)
        ]

    def _is_excused(
        self, difference: Difference, unsteady: dict[str, str], outcomes: list[Outcome]
    ) -> bool:
        kind = unsteady.get(difference.label)
        if kind is None or difference.kind == "dtype":
            return False
        if difference.kind != "value":
            return kind == SHAPE
        # Only where the port leaves elements unwritten too is it known which to pass over.
        first, junk = (outcomes[index].values.get(difference.label) for index in (0, -1))
        is_located = kind == UNINITIALISED and not is_near(first, junk)
        return not (is_located and math.isfinite(difference.error))


def _is_mask(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.dtype == torch.uint8 and (value <= 1).all())


def _compare(call: Call, old_noise: dict[str, str], had_byte_masks: bool, send: Send) -> None:
    try:
        call.function()
        comparison = _Comparison(call, old_noise, had_byte_masks=had_byte_masks)
    except Unavailable as lack:
        send({"reason": str(lack)})
    else:
        comparison.verdict(send)


def _verdict(call: Call, old_noise: dict[str, str], had_byte_masks: bool) -> Json:
    if call.outcome != "returned":
        return {"reason": "the old call gave no answer"}
    if not call.entry["after"]:
        return {"reason": "its result could not be recorded"}
    messages, failure = in_child(partial(_compare, call, old_noise, had_byte_masks), SECONDS)
    if messages:
        verdict = messages[-1]
    elif failure and failure.kind != "error":
        verb = "hangs" if failure.kind == "hang" else "crashes"
        verdict = {"failure": f"{verb}: {failure.text}"}
    else:
        verdict = {"reason": f"it could not be replayed ({failure and failure.text})"}
    if WHOLE_CALL in old_noise and (verdict.get("failure") or verdict.get("difference")):
        return {"reason": _REASONS[STATE]}
    return verdict


def _find_lost(recording: Recording, job: Json, send: Send) -> None:
    for binary in job["binaries"]:
        recording.binaries.load(binary["name"])
    for index, function in enumerate(job["functions"]):
        try:
            if function["kind"] == "function":
                recording.binaries.member(function["binary"], function["name"])
            elif function["name"] not in recording.binaries.operators:
                raise Unavailable("no binary registers it")
        except Unavailable as lack:
            send({"index": index, "cause": str(lack)})


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    recording = Recording(job["recording"], job["binaries"])
    lost = in_child(partial(_find_lost, recording, job), SECONDS).messages
    verdicts, hanging = [], set()
    for call, old_noise in zip(recording.calls, job["noise"], strict=True):
        if (call.binary, call.name) in hanging:
            verdicts.append({"reason": "an earlier call hung"})
            continue
        verdicts.append(_verdict(call, old_noise, job["had_byte_masks"]))
        if verdicts[-1].get("failure", "").startswith("hangs"):
            hanging.add((call.binary, call.name))
    Path(job["outcome"]).write_text(json.dumps({"lost": lost, "calls": verdicts}))


if __name__ == "__main__":
    main()
