"""One call with one set of values: its reference, and what counts as proof against a probe."""

import itertools
import time
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import Any

from .closeness import Difference, Noise
from .probes_arguments import mapped, replaced, rounded_up, with_other_values
from .probes_journal import Journal
from .recording import Call
from .replay import Arguments, Outcome, is_same, replay

torch: Any = import_module("torch")

Change = Callable[[Arguments], Arguments]
Probe = Callable[[Change], Outcome]
"""Makes the probing call, after a change to the values."""

_FIRST_SECONDS = 60
_LEAST_SECONDS = 10
_SLOWDOWN = 30
_ROUNDS = 5
_MOST_DESCRIBING = 16
"""Elements in a result that only describes a tensor, such as its strides."""
# A random function must show as one: with one seed, its numbers would follow layout and device.
_seeds = itertools.count()


def as_given(arguments: Arguments) -> Arguments:
    return arguments


class Trial:
    def __init__(
        self,
        call: Call,
        make: Callable[[], Arguments],
        journal: Journal,
        scratch: Iterable[str],
        **options: Any,
    ) -> None:
        """`make` gives fresh arguments. `scratch` are those whose names say that they are."""
        self.make, self._call, self._journal = make, call, journal
        self._options = options
        self._seconds: float = _FIRST_SECONDS
        self.quickest = float("inf")
        self.reference = first = self.run()
        self.noise, self._knows_noise = Noise(first), False
        self.written = first.written
        self.produced = [*self.written, *(p for p in _filled(first) if p.startswith("result"))]
        self._ignored = set(scratch) if set(self.produced) - set(scratch) else set()
        self._is_added_to: dict[str, bool] = {}

    def changed(self, change: Change) -> "Trial":
        return Trial(self._call, lambda: change(self.make()), self._journal, self._ignored)

    def learn_noise(self) -> None:
        if not self._knows_noise:
            self._knows_noise = True
            self.noise.learn(lambda junk: self.run(junk=junk))

    def run(self, change: Change = as_given, *, is_blamed: bool = False, **options: Any) -> Outcome:
        arguments = change(self.make())
        self._journal.note(is_blamed=is_blamed, seconds=self._seconds)
        start = time.monotonic()
        outcome = replay(self._call, arguments, seed=next(_seeds), **self._options | options)
        if not is_blamed and not outcome.error:
            self._seconds = _LEAST_SECONDS + _SLOWDOWN * (time.monotonic() - start)
            self.quickest = min(self.quickest, outcome.seconds)
        self._journal.note()
        return outcome

    def differences(self, outcome: Outcome, *, across_devices: bool = False) -> list[Difference]:
        """An error is an acceptable answer."""
        if outcome.error:
            return []
        expected = self.reference.values
        found = self.noise.differences(expected, outcome.values, across_devices=across_devices)
        if found and not self._knows_noise:
            self.learn_noise()
            return self.differences(outcome, across_devices=across_devices)
        return [difference for difference in found if not self._is_workspace(difference.label)]

    def _is_workspace(self, path: str) -> bool:
        """Whatever its name, an argument that a call adds to is a result."""
        if path not in self._ignored:
            return False
        if path not in self._is_added_to:
            self._is_added_to[path] = self._builds_on(path)
        return not self._is_added_to[path]

    def _builds_on(self, path: str) -> bool:
        before: Any = self.reference.before.get(path)
        if path not in _filled(self.reference) or not torch.is_tensor(before):
            return False
        if not before.is_floating_point() or before.shape != self.reference.values[path].shape:
            return False
        other = self.run(partial(replaced, path=path, change=with_other_values))
        found = self.noise.differences(self.reference.values, other.values)
        wrong = next((d.wrong for d in found if d.label == path), None)
        if wrong is None:
            return False
        # An element that no call writes differs too.
        for outcome in (self.reference, other):
            wrong = wrong & (outcome.values[path] != outcome.before[path])
        return bool(wrong.any())

    def proven(
        self, probe: Probe, judge: Callable[[Outcome], list[Difference]] | None = None
    ) -> Difference | None:
        """A difference that the probe shows every time, and the calls between never do."""
        judge = judge or self.differences
        outcomes = [probe(as_given)]
        if not judge(outcomes[0]):
            return None
        for seed in range(2):
            rounded = partial(mapped, change=partial(rounded_up, seed=seed))
            self.noise.add_rounding(self.run(rounded))
        # Fewer rounds for a slow call.
        for _ in range(_ROUNDS if self.quickest < 0.1 else 1):
            outcomes.append(probe(as_given))
            if not judge(outcomes[-1]):
                return None
            for _ in range(3):
                self.noise.add(self.run())
        first, *later = map(judge, outcomes)
        lasting = (d for d in first if all(d.label in {o.label for o in other} for other in later))
        return next((d for d in lasting if not self._describes(d.label, probe, outcomes[0])), None)

    def _describes(self, label: str, probe: Probe, outcome: Outcome) -> bool:
        """Whether a result tells of the tensors and not of their values, as `is_cuda()` does."""
        value: Any = outcome.values.get(label)
        if not label.startswith("result") or label not in self.reference.values:
            return False
        if torch.is_tensor(value) and (
            value.numel() > _MOST_DESCRIBING or value.is_floating_point()
        ):
            return False
        zeros = partial(mapped, change=torch.zeros_like)
        for change in (partial(mapped, change=with_other_values), zeros):
            for before, after in ((self.reference, self.run(change)), (outcome, probe(change))):
                if not is_same(before.values.get(label), after.values.get(label)):
                    return False
        return True


def _filled(outcome: Outcome) -> list[str]:
    return [
        path for path, value in outcome.values.items() if torch.is_tensor(value) and value.numel()
    ]
