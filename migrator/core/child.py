"""A child interpreter that answers pickled jobs: both ends of the pipe."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

Process = subprocess.Popen[bytes]
DIED = (OSError, EOFError, pickle.UnpicklingError)
"""What `ask` raises if the child is gone."""


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def program(module: str) -> str:
    """The code that runs the module's `serve`."""
    # The working folder is the user's project, so its empty entry must leave the import path.
    path = "sys.path[:] = [*filter(None, sys.path), sys.argv[1]]"
    return f"import sys; {path}; from {module} import serve; serve()"


def start(code: str) -> Process:
    return subprocess.Popen(
        [sys.executable, "-c", code, str(Path(__file__).parents[2])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def ask(process: Process, request: object) -> object:
    assert process.stdin is not None and process.stdout is not None
    pickle.dump(request, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def end(process: Process) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


def answer(on_error: Callable[[Exception], object]) -> None:
    """Runs each `(job, argument)` from stdin until it closes."""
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
            outcome = on_error(error)
        pickle.dump(outcome, replies)
        replies.flush()
