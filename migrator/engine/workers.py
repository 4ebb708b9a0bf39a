"""Runs jobs side by side in child processes.

`multiprocessing` would either fork a caller that may have threads, or run its main script again.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar, cast

from migrator.errors import MigrateError

T = TypeVar("T")
R = TypeVar("R")
# The working folder is the user's project, so it must stay off the child's import path.
_START = (
    "import sys; sys.path.append(sys.argv[1]); from migrator.engine.workers import serve; serve()"
)


def side_by_side(
    job: Callable[[T], R], arguments: Sequence[T], workers: int
) -> Generator[tuple[int, R], None, None]:
    """Each argument's index and outcome, as they finish. Closing this ends the workers."""
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def run(argument: T) -> R:
        process = idle.get()
        try:
            return cast("R", _exchange(process, (job, argument)))
        finally:
            idle.put(process)

    with ThreadPoolExecutor(workers) as threads, contextlib.ExitStack() as started:
        for _ in range(workers):
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            started.callback(_end, process)
            idle.put(process)
        started.callback(threads.shutdown, wait=False, cancel_futures=True)
        indices = {threads.submit(run, argument): i for i, argument in enumerate(arguments)}
        for future in as_completed(indices):
            yield indices[future], future.result()


def _exchange(process: subprocess.Popen[bytes], request: object) -> object:
    assert process.stdin is not None and process.stdout is not None
    try:
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        outcome = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise MigrateError(
            "a worker process died, perhaps for lack of memory. Run again with --jobs 1."
        ) from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        try:
            job, argument = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            outcome = job(argument)
        except Exception as error:
            outcome = error
        pickle.dump(outcome, replies)
        replies.flush()
