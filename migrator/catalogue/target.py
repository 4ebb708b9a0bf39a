"""The target of this run. Every reader asks this when it meets a version test."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from migrator.catalogue.index import Library, releases
from migrator.core.target import Target

_OF_RUN: ContextVar[Target | None] = ContextVar("target", default=None)


def target() -> Target:
    """Outside a run, the newest that the index knows."""
    return _OF_RUN.get() or Target((*releases(Library.TORCH)[-1], 0), releases(Library.CUDA)[-1])


@contextmanager
def aiming_at(chosen: Target) -> Iterator[None]:
    token = _OF_RUN.set(chosen)
    try:
        yield
    finally:
        _OF_RUN.reset(token)
