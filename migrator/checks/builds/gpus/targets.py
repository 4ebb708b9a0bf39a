"""What nvcc can generate, and which GPUs run it."""

from collections.abc import Collection
from typing import NamedTuple

from migrator.catalogue.target import target
from migrator.core.target import GPUS


def oldest_gpu() -> int:
    return target().gpus[0]


class Architecture(NamedTuple):
    number: int
    is_ptx: bool
    suffix: str = ""
    """As in `sm_90a`, whose code runs on that GPU alone."""

    @property
    def is_rejected(self) -> bool:
        """One that is too new for the toolkit is no matter of porting."""
        if self.number not in GPUS:
            return self.number < oldest_gpu()
        return target().cuda >= GPUS[self.number][1]

    @property
    def serves_newer_gpus(self) -> bool:
        return self.is_ptx and not self.suffix

    def runs_on(self, gpu: int) -> bool:
        if self.suffix:
            return gpu == self.number
        return gpu >= self.number and (self.is_ptx or gpu // 10 == self.number // 10)


def serve_all_gpus(targets: Collection[Architecture]) -> bool:
    return any(built.serves_newer_gpus for built in targets) and all(
        any(built.runs_on(gpu) for built in targets) for gpu in target().gpus
    )
