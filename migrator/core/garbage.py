"""Nearly all that a run makes stays in use, so looking for garbage often is wasted time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000


def collect_rarely() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 1000, 1000)


@contextmanager
def rare_collections() -> Iterator[None]:
    """For a process that is not the tool's own."""
    usual = gc.get_threshold()
    collect_rarely()
    try:
        yield
    finally:
        gc.set_threshold(*usual)
