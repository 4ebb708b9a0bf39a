"""What nvcc can generate, and which GPUs run it."""

from collections.abc import Collection
from typing import NamedTuple

from migrator.core.target import TARGET

OLDEST = TARGET.gpus[0]
_RENAMED = 101  # to 110
_DROPPED = (20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, _RENAMED)
GPUS = frozenset(_DROPPED + TARGET.gpus)


class Architecture(NamedTuple):
    number: int
    is_ptx: bool
    suffix: str = ""
    """As in `sm_90a`, whose code runs on that GPU alone."""

    @property
    def is_rejected(self) -> bool:
        return self.number < OLDEST or self.number == _RENAMED

    @property
    def serves_newer_gpus(self) -> bool:
        return self.is_ptx and not self.suffix

    def runs_on(self, gpu: int) -> bool:
        if self.suffix:
            return gpu == self.number
        return gpu >= self.number and (self.is_ptx or gpu // 10 == self.number // 10)


def serve_all_gpus(targets: Collection[Architecture]) -> bool:
    return any(target.serves_newer_gpus for target in targets) and all(
        any(target.runs_on(gpu) for target in targets) for gpu in TARGET.gpus
    )
