"""Whether two calls gave the same, as far as the function agrees with itself."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from .replay import GRADIENT, Outcome, Values, is_same

torch: Any = import_module("torch")

# The relative and absolute tolerances of torch.testing.assert_close.
_TOLERANCES = {
    torch.float64: (1e-7, 1e-7),
    torch.float32: (1.3e-6, 1e-5),
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
}
# Two devices have other mathematical functions, and kernels often keep a double in a float.
_ACROSS_DEVICES = 1e-4
_MOST_ROUNDING = 0.05
"""Relative to the values. More than this is no matter of rounding."""
_MOST_ABSOLUTE = 0.01
"""Relative to the largest value. The gradients of a mean are all below the absolute tolerance."""
_JUMP = 1e-3
"""Relative to the largest value. The last bit of an input moves nothing smooth as far."""
_MARGIN = 8
"""A few runs do not show the worst."""
_REPEATS = 3


class Difference(NamedTuple):
    label: str
    kind: str
    """`value`, `shape`, `dtype` or `type`."""
    text: str
    """Follows the label in a sentence."""
    error: float = math.inf
    wrong: Any = None
    """Marks the elements that differ."""


class _Variation(NamedTuple):
    """How one value changes between calls with the same arguments."""

    spread: float = 0.0
    unwritten: Any = None
    """Marks the elements that follow uninitialised memory."""
    is_unordered: bool = False
    is_arbitrary: bool = False

    @property
    def hides_all(self) -> bool:
        is_blank = self.unwritten is not None and self.unwritten.any() and self.unwritten.all()
        return self.is_arbitrary or bool(is_blank)


class Noise:
    """What several unchanged calls show. More can be added at any time."""

    def __init__(self, first: Outcome) -> None:
        self.first = first
        self._others: dict[str, list[Any]] = {label: [] for label in first.values}
        self._junk: Values = {}
        self._rounding: dict[str, float] = {}
        self._jumps: Values = {}
        tensors = [value for value in first.before.values() if torch.is_tensor(value)]
        self._terms = max((tensor.numel() for tensor in tensors), default=1)
        self._dtypes = {tensor.dtype for tensor in tensors if tensor.numel()}
        self._inputs = [tensor for tensor in tensors if tensor.dtype in _TOLERANCES]

    def learn(self, run: Callable[[bool], Outcome]) -> None:
        """`run(junk)` makes the call again, on fresh arguments."""
        for _ in range(_REPEATS):
            self.add(run(False))
        self.add_junk(run(True))

    def add(self, again: Outcome) -> None:
        for label, first in self.first.values.items():
            if not is_same(first, again.values.get(label)):
                self._others[label].append(again.values.get(label))

    def add_junk(self, outcome: Outcome) -> None:
        """A call during which uninitialised memory held junk, and not zeros."""
        self._junk = outcome.values

    def add_rounding(self, outcome: Outcome, *, excuses_jumps: bool = True) -> None:
        """A call whose inputs differ in the last bit: it shows how the function magnifies that.

        A jump, as of `round`, says nothing about the other elements.
        """
        inputs = max((torch.finfo(t.dtype).eps * _largest(t) for t in self._inputs), default=0.0)
        for label, first in self.first.values.items():
            first, other = _as_tensor(first), _as_tensor(outcome.values.get(label))
            if _is_alike(first, other) and first.is_floating_point():
                errors = _errors(first, other)
                relative = max(_JUMP, _MARGIN * torch.finfo(first.dtype).eps)
                # Terms that cancel leave an error as large as their own last bits.
                smooth = relative * _largest(first) + _MARGIN * math.sqrt(self._terms) * inputs
                jumps = errors > smooth
                moved = _largest(errors.masked_fill(jumps, 0))
                if _MARGIN * moved > _largest(first):
                    # Nothing is left of a sum but its error, which another order may heap up.
                    moved = max(moved, inputs * self._terms / first.numel())
                self._rounding[label] = max(self._rounding.get(label, 0.0), moved)
                if excuses_jumps:
                    self._jumps[label] = jumps | self._jumps.get(label, False)

    @property
    def arbitrary(self) -> list[str]:
        """The values that are random, uninitialised, or follow the function's state."""
        return [label for label in self._others if self._variation(label).hides_all]

    def differences(
        self, expected: Values, actual: Values, *, across_devices: bool = False
    ) -> list[Difference]:
        """The largest comes first. A gradient counts only where both have it."""
        found = []
        for label in {**expected, **actual}:
            if label in expected and label in actual:
                if not is_same(expected[label], actual[label]):
                    found.append(
                        self._compare(label, expected[label], actual[label], across_devices)
                    )
            elif not label.startswith(GRADIENT) and not self._changes_form():
                text = "is missing" if label in expected else "is new"
                found.append(Difference(label, "type", text))
        return sorted(filter(None, found), key=lambda difference: -difference.error)

    def _changes_form(self) -> bool:
        return any(other is None for others in self._others.values() for other in others)

    def _compare(self, label: str, old: Any, new: Any, across_devices: bool) -> Difference | None:
        variation = self._variation(label)
        if variation.is_arbitrary:
            return None
        expected, actual = _as_tensor(old), _as_tensor(new)
        if expected is None or actual is None or torch.is_tensor(old) != torch.is_tensor(new):
            return Difference(label, "type", f"is {_shown(new)} instead of {_shown(old)}")
        if expected.shape != actual.shape:
            text = f"has shape {list(new.shape)} instead of {list(old.shape)}"
            return Difference(label, "shape", text)
        if across_devices and not (expected.is_floating_point() or actual.is_floating_point()):
            actual = actual.to(expected.dtype)
        if expected.dtype != actual.dtype:
            return Difference(label, "dtype", f"is {_shown(new)} instead of {_shown(old)}")
        if variation.is_unordered:
            expected, actual = _in_order(expected), _in_order(actual)
        else:
            for unsure in (variation.unwritten, self._jumps.get(label)):
                if unsure is not None and unsure.shape == expected.shape:
                    expected, actual = (t.masked_fill(unsure, 0) for t in (expected, actual))
        noise = _MARGIN * max(variation.spread, self._rounding.get(label, 0.0))
        wrong = self._beyond(expected, actual, noise, across_devices)
        if not wrong.any():
            return None
        # Two algorithms may list the same items in two orders.
        if across_devices:
            if not self._beyond(_in_order(expected), _in_order(actual), noise, True).any():
                return None
        return _mismatch(label, expected, actual, wrong)

    def _beyond(self, expected: Any, actual: Any, noise: float, across_devices: bool) -> Any:
        if not expected.is_floating_point():
            return expected != actual
        dtypes = self._dtypes | {expected.dtype}
        rtol, atol = max(_TOLERANCES.get(dtype, (0.0, 0.0)) for dtype in dtypes)
        # The error of a sum grows with the root of its length, and no sum outgrows the inputs.
        rtol *= math.sqrt(max(self._terms, 1))
        # Where the terms are alike, it grows with the length itself.
        eps = max(torch.finfo(dtype).eps for dtype in dtypes if dtype.is_floating_point)
        biased = eps / 2 * self._terms / max(expected.numel(), 1)
        rtol = max(rtol, biased, _ACROSS_DEVICES * across_devices)
        sizes = expected.double().abs().nan_to_num(0.0, 0.0)
        # An element near zero may be the sum of terms as large as its neighbours. A filler such
        # as -1e9 counts once.
        typical = float(sizes[sizes > 0].unique().median()) if sizes.any() else 0.0
        if eps <= torch.finfo(torch.float32).eps and not _is_residue(expected, noise):
            atol = min(atol, _MOST_ABSOLUTE * _largest(expected))
        allowed = atol + noise + min(rtol, _MOST_ROUNDING) * sizes.clamp(min=typical)
        return _errors(expected, actual) > allowed

    def _variation(self, label: str) -> _Variation:
        first = _as_tensor(self.first.values.get(label))
        others = [_as_tensor(other) for other in self._others.get(label, ())]
        if first is None or not all(_is_alike(first, other) for other in others):
            return _Variation(is_arbitrary=bool(others))
        junk = _as_tensor(self._junk.get(label, first))
        if not _is_alike(first, junk):
            return _Variation(is_arbitrary=True)
        # What a block held before may differ from call to call, however it was filled.
        is_junk = _is_junk(junk) & (junk != first)
        spread = _spread([value.masked_fill(is_junk, 0) for value in (first, *others)])
        if spread is not None:
            return _Variation(spread, self._beyond(first, junk, _MARGIN * spread, False))
        spread = _spread([_in_order(value) for value in (first, *others)])
        return _Variation(spread or 0.0, is_unordered=True, is_arbitrary=spread is None)


def learn_noise(run: Callable[[bool], Outcome]) -> Noise:
    """`run(junk)` makes the call on fresh arguments. See `first.error` before you compare."""
    noise = Noise(run(False))
    if not noise.first.error:
        noise.learn(run)
    return noise


def _as_tensor(value: Any) -> Any:
    """None for what is no number."""
    if isinstance(value, float | complex):
        wide = torch.float64 if isinstance(value, float) else torch.complex128
        value = torch.tensor(value, dtype=wide)
    elif isinstance(value, int) and abs(value) < 2**63:
        value = torch.tensor(value)
    if not torch.is_tensor(value):
        return None
    if value.is_complex():
        return torch.view_as_real(value)
    # PyTorch has few operators for the rarer types.
    if value.is_floating_point():
        return value if value.dtype in _TOLERANCES else value.bfloat16()
    return value if value.dtype.is_signed or value.element_size() == 1 else value.long()


def _is_alike(first: Any, other: Any) -> bool:
    if first is None or other is None:
        return False
    return bool(first.shape == other.shape and first.dtype == other.dtype)


def _is_junk(tensor: Any) -> Any:
    if tensor.is_floating_point():
        return tensor.isnan()
    return tensor if tensor.dtype == torch.bool else tensor == torch.iinfo(tensor.dtype).max


def _is_residue(tensor: Any, noise: float) -> bool:
    """Whether it may be what is left of terms that cancel: that has few bits, or unsteady ones."""
    if noise:
        return noise > _JUMP * _largest(tensor)
    return is_same(tensor.bfloat16().to(tensor.dtype), tensor)


def _errors(expected: Any, actual: Any) -> Any:
    is_equal = (expected == actual) | (expected.isnan() & actual.isnan())
    errors = (expected.double() - actual.double()).abs().nan_to_num(math.inf, math.inf)
    return errors.masked_fill(is_equal, 0)


def _largest(tensor: Any) -> float:
    """Among the finite elements."""
    return float(tensor.double().abs().nan_to_num(0.0, 0.0).max()) if tensor.numel() else 0.0


def _spread(runs: list[Any]) -> float | None:
    """None where the runs differ by more than rounding explains."""
    first, *others = runs
    spread = max((float(_errors(first, o).max()) for o in others if o.numel()), default=0.0)
    most = _MOST_ROUNDING / _MARGIN * _largest(first) if first.is_floating_point() else 0
    return spread if spread <= most else None


def _in_order(tensor: Any) -> Any:
    """Rows that come in any order, and indices that do within a row too."""
    if tensor.dim() == 0 or tensor.dtype == torch.bool:
        return tensor
    rows = tensor if tensor.is_floating_point() else tensor.flatten()
    return rows.sort(dim=0).values.reshape(tensor.shape)


def _mismatch(label: str, expected: Any, actual: Any, wrong: Any) -> Difference:
    errors = _errors(expected, actual).masked_fill(~wrong, -1).flatten()
    worst = int(errors.argmax())
    error = float(errors[worst])
    old, new = (_shown(tensor.flatten()[worst].item()) for tensor in (expected, actual))
    if wrong.dim() == 0:
        return Difference(
            label, "value", f"is {new} instead of {old}, an error of {error:.3g}", error
        )
    index = [worst // math.prod(wrong.shape[d + 1 :]) % n for d, n in enumerate(wrong.shape)]
    text = (
        f"differs in {int(wrong.sum())} of {wrong.numel()} elements; "
        f"the largest error is {error:.3g}, at {index}: {new} instead of {old}"
    )
    return Difference(label, "value", text, error, wrong)


def _shown(value: Any) -> str:
    if torch.is_tensor(value):
        return f"a tensor of {value.dtype}"
    return f"{value:.7g}" if isinstance(value, float) else repr(value)[:60]
