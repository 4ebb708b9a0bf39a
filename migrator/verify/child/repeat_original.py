"""Repeats each recorded call on the untouched code, to learn what it does not give twice.

Runs on Python 3.6 and PyTorch 1.0.
"""

import json
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Dict

from .recording import Call, Recording, leaves
from .replay import GRADIENT, Outcome, Values, argument_leaves, is_same, on_cpu, replay
from .replay_memory import uses_gpu
from .replay_process import Send, in_child

torch: Any = import_module("torch")

SECONDS = 120
WHOLE_CALL = "call"
RANDOM, UNINITIALISED, SHAPE, STATE = "random", "uninitialised", "shape", "state"
_ROUNDING = 1e-3
"""Relative to the largest element."""
_NEAR_ZERO = 1e-6
_SEEDS = (1, 2)


def recorded_values(call: Call) -> Values:
    after = call.after()
    assert after is not None
    values = dict(leaves(after.result, "result"), **argument_leaves((after.args, after.kwargs)))
    values.update({GRADIENT + path: value for path, value in call.gradients()[1].items()})
    return on_cpu(values)


def as_recorded(call: Call, arguments: Any = None, **options: Any) -> Outcome:
    """A replay whose results get the gradients that they got."""
    gradients = call.gradients()[0]

    def incoming(path: str, result: Any) -> Any:
        gradient = gradients.get(path)
        return gradient if gradient is not None and gradient.shape == result.shape else None

    return replay(call, arguments, incoming=incoming, **options)


def is_near(first: Any, other: Any) -> bool:
    """Whether rounding may explain the difference."""
    if is_same(first, other):
        return True
    if isinstance(first, float) and isinstance(other, float):
        return abs(first - other) <= _ROUNDING * abs(first)
    if _shape(first) != _shape(other) or not torch.is_tensor(first):
        return False
    if not first.is_floating_point() or not first.numel():
        return False
    first, other = first.double(), other.double()
    is_finite = first.abs() < float("inf")
    allowed = _ROUNDING * float(first.abs()[is_finite].max()) if is_finite.any() else 0.0
    is_equal = (first == other) | ((first != first) & (other != other))
    return bool((is_equal | ((first - other).abs() <= allowed + _NEAR_ZERO)).all())


def _shape(value: Any) -> Any:
    return tuple(value.shape) if torch.is_tensor(value) else None


def _random_state() -> bytes:
    states = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if uses_gpu() else [])]
    return b"".join(bytes(state.tolist()) for state in states)


def _draws_numbers(call: Call) -> bool:
    """A few runs cannot show that of a function whose result is one coin."""
    function, (args, kwargs) = call.function(), call.arguments()
    with call.conditions():
        before = _random_state()
        function(*args, **kwargs)
        return _random_state() != before


def _repeat(call: Call, send: Send) -> None:
    recorded = recorded_values(call)
    runs = [as_recorded(call, seed=seed) for seed in _SEEDS]
    junk = as_recorded(call, seed=_SEEDS[0], junk=True)
    if any(run.error for run in (*runs, junk)):
        return
    is_random, written = _draws_numbers(call), {p for run in runs for p in run.written}
    noise: Dict[str, str] = {}
    for label, value in recorded.items():
        first, second, with_junk = (run.values.get(label) for run in (*runs, junk))
        if label in runs[0].before and label not in written and is_same(value, first):
            continue
        if any(_shape(other) != _shape(value) for other in (first, second, with_junk)):
            noise[label] = SHAPE
        elif is_random or not is_near(first, second):
            noise[label] = RANDOM
        elif not is_near(first, with_junk):
            noise[label] = UNINITIALISED
        elif not is_near(value, first):
            noise[label] = STATE
    send(noise)


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    found = []
    for call in Recording(job["recording"], job["binaries"]).calls:
        messages = in_child(partial(_repeat, call), SECONDS).messages if call.entry["after"] else []
        found.append(messages[0] if messages else {WHOLE_CALL: STATE})
    Path(job["outcome"]).write_text(json.dumps(found), encoding="utf-8")


if __name__ == "__main__":
    main()
