"""Runs jobs side by side in child processes.

`multiprocessing` would either fork a caller that may have threads, or run its main script again.
"""

import contextlib
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue
from typing import TypeVar, cast

from migrator.core import child
from migrator.core.errors import MigrateError

T = TypeVar("T")
R = TypeVar("R")
_START = child.program(__name__)


def side_by_side(
    job: Callable[[T], R], arguments: Sequence[T], workers: int
) -> Generator[tuple[int, R], None, None]:
    """Each argument's index and outcome, as they finish. Closing this ends the workers."""
    idle: SimpleQueue[child.Process] = SimpleQueue()

    def run(argument: T) -> R:
        process = idle.get()
        try:
            return cast("R", _exchange(process, (job, argument)))
        finally:
            idle.put(process)

    with ThreadPoolExecutor(workers) as threads, contextlib.ExitStack() as started:
        for _ in range(workers):
            process = child.start(_START)
            started.callback(child.end, process)
            idle.put(process)
        started.callback(threads.shutdown, wait=False, cancel_futures=True)
        indices = {threads.submit(run, argument): i for i, argument in enumerate(arguments)}
        for future in as_completed(indices):
            yield indices[future], future.result()


def _exchange(process: child.Process, request: object) -> object:
    try:
        outcome = child.ask(process, request)
    except child.DIED as error:
        raise MigrateError(
            "a worker process died, perhaps for lack of memory. Run again with --jobs 1."
        ) from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def serve() -> None:
    child.answer(on_error=lambda error: error)
