"""Runs libclang jobs in a child process, so that a crash or a hang costs one job."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")
TIME_LIMIT_SECONDS = 20.0
_MEMORY_LIMIT_BYTES = 2 << 30
# The working folder is the user's project, so it must stay off the child's import path.
_START = (
    "import sys; sys.path.append(sys.argv[1]); from migrator.cxx.clang.worker import serve; serve()"
)


class ClangFailure(Exception):
    """libclang crashed or ran out of time."""


class ClangWorker:
    """Starts on first use, and again after a failure."""

    def __init__(self, time_limit: float = TIME_LIMIT_SECONDS) -> None:
        self._time_limit = time_limit
        self._process: subprocess.Popen[bytes] | None = None
        self._results: dict[object, object] = {}

    def run(self, job: Callable[[T], R], argument: T) -> R:
        """`job` is a module-level function, and `argument` is hashable. Outcomes are remembered."""
        key = (job, argument)
        if key not in self._results:
            self._results[key] = self._exchange(key)
        outcome = self._results[key]
        if isinstance(outcome, ClangFailure):
            raise outcome
        return cast("R", outcome)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            with contextlib.suppress(OSError), self._process:
                self._process = None

    def _exchange(self, request: object) -> object:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[3])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        timer = threading.Timer(self._time_limit, process.kill)
        timer.start()
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            timer.join(0.2)
            timed_out = not timer.is_alive()
            self.close()
            late = f"libclang did not finish in {self._time_limit:g} seconds"
            return ClangFailure(late if timed_out else "libclang crashed")
        finally:
            timer.cancel()


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT_BYTES, _MEMORY_LIMIT_BYTES))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        try:
            job, argument = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            outcome = job(argument)
        except ClangFailure as failure:
            outcome = failure
        except Exception as error:
            outcome = ClangFailure(f"libclang failed: {type(error).__name__}: {error}")
        pickle.dump(outcome, replies)
        replies.flush()
