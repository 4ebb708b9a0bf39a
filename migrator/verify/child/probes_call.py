"""The probes of one recorded call: on a side stream, in other strides, and on the other device."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from . import probes_arguments as changed
from .closeness import Difference
from .probes_arguments import Strides, mapped, replaced
from .probes_journal import Journal, Step
from .probes_stream import behind_producer, beside_busy_default, on_side_stream
from .probes_trial import Change, Trial, as_given
from .recording import Call
from .replay import GRADIENT, Arguments, Outcome, incoming_gradient, is_same, tensors_in
from .replay_process import Json

torch: Any = import_module("torch")

Check = tuple[Step, Callable[[], Difference | None]]
_ITEMS_OF_LIST = 3
_LEAST_DELAY, _MOST_DELAY = 0.03, 2.0


class CallProbes:
    def __init__(
        self, index: int, call: Call, traits: Json, journal: Journal, *, as_recorded: bool = False
    ) -> None:
        """The reference is dense, since the strides that the command passed may be misread too."""
        self._index, self._call, self._traits, self._journal = index, call, traits, journal
        self._is_on_gpu = any(device != "cpu" for device in call.devices)
        self._recorded = tensors_in(call.arguments())
        self.trial = self._trial(call.arguments if as_recorded else self._dense)
        if self.trial.reference.error and not as_recorded:
            self.trial = self._trial(call.arguments)
        if not self.trial.reference.error:
            self.trial.learn_noise()
        self._meant: set[str] = set()
        """The arguments whose strides are part of what the function computes."""
        self._elsewhere: Trial | None = None

    def checks(self) -> Iterator[Check]:
        """Those that may end the process without a fault come last."""
        if self._is_on_gpu:
            yield from self._stream_checks(self.trial)
        if not self._traits["restrides_argument"]:
            yield from self._stride_checks()
            yield from self._gradient_checks()
        is_comparable = not (self._traits["draws_random"] or self._call.entry["autocast"])
        if self._journal.has_gpu and self._recorded and is_comparable:
            if not self._traits["has_one_device"]:
                where = "on the CPU" if self._is_on_gpu else "on CUDA"
                yield Step(self._index, "device", "", where), self._on_other_device
        if self._elsewhere and not self._is_on_gpu:
            yield from self._stream_checks(self._elsewhere)

    def _trial(self, make: Callable[[], Arguments]) -> Trial:
        return Trial(self._call, make, self._journal, self._traits["scratch"])

    def _dense(self, device: str | None = None) -> Arguments:
        return mapped(self._call.arguments(device), changed.dense)

    def _tried(self, probe: str) -> None:
        self._journal.note(tried=(self._index, probe))

    def _stream_checks(self, trial: Trial) -> Iterator[Check]:
        def check(schedule: Callable[..., Any]) -> Difference | None:
            trial.run(schedule=on_side_stream)
            # The host must have launched everything before the delay ends.
            delay = min(_LEAST_DELAY + 4 * trial.quickest, _MOST_DELAY)
            self._tried("stream")
            return trial.proven(
                partial(trial.run, is_blamed=True, schedule=partial(schedule, delay))
            )

        if not self._traits["takes_stream"]:
            for variant, schedule in (
                ("on a side stream, behind a slow producer", behind_producer),
                ("on a side stream, while the default stream is busy", beside_busy_default),
            ):
                yield Step(self._index, "stream", "", variant), partial(check, schedule)

    def _stride_checks(self) -> Iterator[Check]:
        for path, tensor in self._movable():
            layouts = dict(changed.layouts(tuple(tensor.shape)))
            is_written = path in self.trial.written
            if not tensor.is_contiguous() and not (is_written and 0 in tensor.stride()):
                layouts[f"in the strides that the command gave it, {tensor.stride()}"] = (
                    tensor.stride()
                )
            for variant, strides in layouts.items():
                check = partial(self._in_strides, self.trial, path, strides, variant)
                yield Step(self._index, "strides", path, variant), check
            # Zeros are mostly there to be added to, even if this call adds nothing.
            if not is_written and self.trial.reference.before[path].any():
                step = Step(self._index, "strides", path, changed.EXPANDED)
                yield step, partial(self._expanded, path)

    def _movable(self) -> Iterator[tuple[str, Any]]:
        arguments, written, after = (
            self.trial.make(),
            self.trial.written,
            self.trial.reference.values,
        )
        seen: Counter[str] = Counter()
        for path, tensor in self._recorded.items():
            sharing = changed.overlapping(arguments, path)
            if tensor.numel() < 2 or after[path].shape != tensor.shape:
                continue
            if sharing and any(other in written for other in (path, *sharing)):
                continue
            owner = path.rpartition("[")[0] if path.count("[") > 1 else path
            seen[owner] += 1
            if seen[owner] <= _ITEMS_OF_LIST:
                yield path, tensor

    def _in_strides(
        self, trial: Trial, path: str, strides: Strides, variant: str
    ) -> Difference | None:
        def probe(change: Change, filler: Any = None) -> Outcome:
            lay = partial(changed.laid_out, strides=strides, filler=filler)
            return trial.run(lambda given: replaced(change(given), path, lay), is_blamed=True)

        def judge(outcome: Outcome) -> list[Difference]:
            # A view of an argument shows the memory as it lies.
            views = {view for view, base in outcome.views.items() if base not in trial.written}
            return [found for found in trial.differences(outcome) if found.label not in views]

        if path in self._meant:
            return None
        self._tried("strides")
        found = trial.proven(probe, judge)
        may_be_meant = self._traits["reads_strides"] and path not in trial.written
        if found and variant == changed.PADDED and may_be_meant:
            # Code that misreads the strides reads the gaps.
            tensor = tensors_in(trial.make())[path]
            # A maximum or a count passes over a gap that holds a middling value.
            far = 2 * float(tensor.detach().abs().max()) + 1 if tensor.is_floating_point() else 0
            others = [torch.full_like(tensor, value) for value in {0, 1, far, -far}]
            values = [probe(as_given, filler).values.get(found.label) for filler in (None, *others)]
            if all(is_same(values[0], value) for value in values):
                self._meant.add(path)
                return None
        return found

    def _expanded(self, path: str) -> Difference | None:
        for strides in changed.expanded_layouts(tuple(self._recorded[path].shape)):
            repeat = partial(changed.repeated, strides=strides)
            trial = self.trial.changed(partial(replaced, path=path, change=repeat))
            if not trial.reference.error and path not in trial.written:
                if found := self._in_strides(trial, path, strides, changed.EXPANDED):
                    return found
        return None

    def _gradient_checks(self) -> Iterator[Check]:
        """A backward pass in C++ gets its strides from whatever comes next in the graph."""

        def check(path: str, strides: Strides) -> Difference | None:
            def incoming(is_probe: bool, where: str, result: Any) -> Any:
                gradient = incoming_gradient(where, result)
                if where != path or gradient.shape != values[path].shape:
                    return gradient
                gradient = changed.repeated(gradient, strides)
                return changed.laid_out(gradient, strides) if is_probe else gradient

            trial = Trial(
                self._call, self.trial.make, self._journal, (), incoming=partial(incoming, False)
            )
            self._tried("strides")
            return trial.proven(
                partial(trial.run, is_blamed=True, incoming=partial(incoming, True))
            )

        values = self.trial.reference.values
        if any(path.startswith(GRADIENT) for path in values):
            results = [p for p in self.trial.produced if p.startswith("result")]
            for path in results[:_ITEMS_OF_LIST]:
                if values[path].numel() > 1 and values[path].is_floating_point():
                    shape = tuple(values[path].shape)
                    layouts = dict(changed.layouts(shape))
                    layouts[changed.EXPANDED] = changed.expanded_layouts(shape)[-1]
                    for variant, strides in layouts.items():
                        step = Step(self._index, "strides", GRADIENT + path, variant)
                        yield step, partial(check, path, strides)

    def _on_other_device(self) -> Difference | None:
        """An error or a crash there only means that the function does not take that device."""
        here, there = (
            self.trial,
            self._trial(partial(self._dense, "cpu" if self._is_on_gpu else "cuda")),
        )
        if there.reference.error:
            return None
        self._elsewhere = there
        self._tried("device")
        found = here.proven(there.run, partial(_across, here, there))
        return found if found and _outlasts_ties(found, here, there) else None


def _outlasts_ties(found: Difference, here: Trial, there: Trial) -> bool:
    """Either device may settle a tie, or a value on a threshold, its own way. Once the inputs
    have moved, that befalls other elements, while a fault stays where it is."""
    wrong = found.wrong
    for seed in range(3):
        untie = partial(changed.without_ties, seed=seed)
        first, second = here.changed(untie), there.changed(untie)
        if first.reference.error or second.reference.error:
            return True
        again = {other.label: other.wrong for other in _across(first, second, second.reference)}
        if found.label not in again:
            return False
        if wrong is not None and getattr(again[found.label], "shape", None) == wrong.shape:
            wrong = wrong & again[found.label]
    return wrong is None or bool(wrong.any())


def _across(here: Trial, there: Trial, outcome: Outcome) -> list[Difference]:
    """What differs beyond the noise of each device."""
    back = {found.label for found in there.differences(here.reference, across_devices=True)}
    shared = set(here.produced) & set(there.produced)
    # A workspace that only one of the two algorithms fills.
    private = set(here.produced) ^ set(there.produced) if shared else set()
    found = here.differences(outcome, across_devices=True)
    return [difference for difference in found if difference.label in back - private]
