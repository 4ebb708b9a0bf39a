"""What the probes have done, kept outside the process that a probe may kill."""

from collections.abc import Callable
from typing import NamedTuple

from .replay_process import Failure, Json, Send, in_child

UNCHANGED = "unchanged"
_OWN_SECONDS = 120
"""For all that is no call, such as starting CUDA."""


class Step(NamedTuple):
    call: int
    probe: str
    argument: str = ""
    variant: str = ""


class Journal:
    """The worker and its parent each have one, and apply the same messages to it."""

    def __init__(self) -> None:
        self.finished: set[Step] = set()
        self.tried: set[tuple[int, str]] = set()
        self.faults: list[Json] = []
        self.remarks: dict[int, str] = {}
        """Why a call was not replayed, or not fully."""
        self.crashed_once: set[Step] = set()
        self.abandoned: set[Step] = set()
        """The worker died where the probe was not to blame."""
        self.has_gpu = False
        self._step: Step | None = None
        self._is_blamed = False
        self._send: Send = lambda message: None

    def supervise(self, work: Callable[[], None]) -> None:
        """Starts `work` again after each death. It skips the steps that are finished."""

        def connected(send: Send) -> None:
            self._send = send
            work()

        while True:
            self._step = None
            messages, failure = in_child(connected, _OWN_SECONDS)
            for message in messages:
                self._apply(message)
            if failure is None:
                return
            self._account_for(failure)

    def note(self, **message: object) -> None:
        self._apply(message)
        self._send(message)

    def fail(self, step: Step, kind: str, text: str, label: str = "", output: str = "") -> None:
        found = {"kind": kind, "text": text, "label": label, "output": output}
        self.note(fault={**step._asdict(), **found}, tried=(step.call, step.probe))

    def _apply(self, message: Json) -> None:
        if "begins" in message:
            self._step, self._is_blamed = Step(*message["begins"]), False
        if "ends" in message:
            self.finished.add(Step(*message["ends"]))
        if "tried" in message:
            self.tried.add(tuple(message["tried"]))
        if "fault" in message:
            self.faults.append(message["fault"])
        if "remark" in message:
            self.remarks.setdefault(*message["remark"])
        self._is_blamed = message.get("is_blamed", self._is_blamed)
        self.has_gpu = message.get("has_gpu", self.has_gpu)

    def _account_for(self, failure: Failure) -> None:
        step = self._step
        if step is None or step in self.abandoned:
            raise RuntimeError(f"{failure.text}\n{failure.output}")
        is_crash = failure.kind in ("crash", "fault")
        counts = self._is_blamed or step.probe == UNCHANGED
        if is_crash and counts and step not in self.crashed_once:
            # An earlier probe may have damaged the memory, so it must happen in a new process too.
            self.crashed_once.add(step)
            self.finished.discard(step)
            return
        self.finished.add(step)
        if self._is_blamed and failure.kind != "error":
            self.fail(step, failure.kind, failure.text, output=failure.output)
            return
        self.abandoned.add(step)
        if failure.kind == "error":
            self.note(remark=(step.call, f"the {step.probe} replay stopped with {failure.text}"))
        elif step.probe == UNCHANGED:
            self.note(remark=(step.call, f"it does not run outside the command: {failure.text}"))
