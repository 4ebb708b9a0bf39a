"""Replays each call of a recording in ways that must not change its result.

`launch.py probes JOB` reads the job, and writes its answer to the file that the job names.
"""

import json
import sys
import time
import warnings
from collections import defaultdict
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from .probes_call import CallProbes
from .probes_journal import UNCHANGED, Journal, Step
from .recording import Recording, Unavailable
from .replay import replay
from .replay_process import Json

torch: Any = import_module("torch")

_LEAST_CALLS = 3
"""Of a function. A test's first call is often one with zero weights, which hides faults."""
_FOR_FUNCTION = 2.0
"""The seconds during which its further calls are probed too."""
_FOR_ALL = 60.0
"""After this, only the first call on each device is."""
_FOR_CALL = 30.0
"""After this, a slow call gets one layout for each argument."""


class _Recording(Recording):
    def __init__(self, file: str, binaries: list[Json]) -> None:
        super().__init__(file, binaries)
        # Each replay reads its arguments anew.
        vars(self)["data"] = lru_cache(maxsize=32)(self.data)


class _Prober:
    def __init__(self, job: Json) -> None:
        self._calls = _Recording(job["recording"], job["binaries"]).calls
        self._functions: list[Json] = job["functions"]
        self._start = time.monotonic()
        self.journal = Journal()

    def work(self) -> None:
        """In the order of the first calls, since one function may set up what another needs."""
        warnings.simplefilter("ignore")
        torch.backends.cudnn.allow_tf32 = False
        self.journal.note(has_gpu=torch.cuda.is_available())
        for function in self._functions:
            whole = Step(function["calls"][0], "all")
            if whole in self.journal.finished:
                self._restore_state(function)
                continue
            self._probe_function(function)
            self.journal.note(ends=whole)

    def _restore_state(self, function: Json) -> None:
        step = Step(function["calls"][0], "restoring")
        if (step.call, UNCHANGED) in self.journal.tried and step not in self.journal.abandoned:
            self.journal.note(begins=step)
            replay(self._calls[step.call])

    def _probe_function(self, function: Json) -> None:
        start = time.monotonic()
        for rank, index in self._ranked(function["calls"]):
            now = time.monotonic()
            replayed = sum((i, UNCHANGED) in self.journal.tried for i in function["calls"])
            has_enough = replayed >= _LEAST_CALLS and now - start > _FOR_FUNCTION
            is_late = replayed > 0 and now - self._start > _FOR_ALL
            has_died = any(step.probe == UNCHANGED for step in self._abandoned(function))
            if has_died or (rank and (has_enough or is_late)):
                break
            if Step(index, "call") not in self.journal.finished:
                self._probe_call(index, function)
                self.journal.note(ends=Step(index, "call"))

    def _ranked(self, indices: list[int]) -> list[tuple[int, int]]:
        """The first call on each device has rank 0, the first of each other form 1, the rest 2."""
        seen: dict[int, set[str]] = defaultdict(set)
        ranked = []
        for index in indices:
            call = self._calls[index]
            state = call.entry["before"]
            tensors = [(tensor["dtype"], len(tensor["shape"])) for tensor in state["tensors"]]
            devices = str(sorted(call.devices))
            keys = (
                devices,
                str((devices, tensors, state["args"], state["kwargs"], call.grad_enabled)),
            )
            ranked.append((next((r for r, key in enumerate(keys) if key not in seen[r]), 2), index))
            for rank, key in enumerate(keys):
                seen[rank].add(key)
        return sorted(ranked)

    def _probe_call(self, index: int, function: Json) -> None:
        journal, unchanged = self.journal, Step(index, UNCHANGED)
        journal.note(begins=unchanged)
        probes = self._replayed(unchanged, function["traits"])
        if isinstance(probes, str):
            journal.note(remark=(index, probes))
            return
        journal.note(tried=(index, UNCHANGED))
        if probes.trial.noise.arbitrary:
            journal.note(remark=(index, "what varies between unchanged calls was not compared"))
        deadline, begun = time.monotonic() + _FOR_CALL, set()
        for step, check in probes.checks():
            is_spare = time.monotonic() > deadline and (step.probe, step.argument) in begun
            begun.add((step.probe, step.argument))
            if step in journal.finished or is_spare or self._is_settled(step, function):
                continue
            journal.note(begins=step)
            if found := check():
                journal.fail(step, "value", found.text, found.label)
            journal.note(ends=step)

    def _replayed(self, step: Step, traits: Json) -> CallProbes | str:
        """Or why the call cannot be."""
        call = self._calls[step.call]
        try:
            is_retry = step in self.journal.crashed_once
            probes = CallProbes(step.call, call, traits, self.journal, as_recorded=is_retry)
        except Unavailable as reason:
            return str(reason)
        error = probes.trial.reference.error
        return f"outside the command it raises {error}" if error else probes

    def _is_settled(self, step: Step, function: Json) -> bool:
        """One fault for each argument says enough, and hangs and dead workers cost time."""
        for fault in self.journal.faults:
            if fault["call"] in function["calls"] and fault["probe"] == step.probe:
                if fault["argument"] == step.argument or fault["kind"] == "hang":
                    return True
        return any(other[1:] == step[1:] for other in self._abandoned(function))

    def _abandoned(self, function: Json) -> list[Step]:
        return [step for step in self.journal.abandoned if step.call in function["calls"]]


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    # A function may call back into the project's Python.
    sys.path.append(str(Path.cwd()))
    prober = _Prober(job)
    journal = prober.journal
    journal.supervise(prober.work)
    answer = {
        "has_gpu": journal.has_gpu,
        "tried": sorted(journal.tried),
        "faults": journal.faults,
        "remarks": sorted(journal.remarks.items()),
    }
    Path(job["outcome"]).write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
