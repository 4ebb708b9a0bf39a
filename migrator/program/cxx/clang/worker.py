"""Runs libclang jobs in a child process, so that a crash or a hang costs one job."""

import contextlib
import gc
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    from migrator.core.child import Process


T = TypeVar("T")
R = TypeVar("R")
TIME_LIMIT_SECONDS = 20.0
_MEMORY_LIMIT_BYTES = 2 << 30
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class ClangFailure(Exception):
    """libclang crashed or ran out of time."""


class ClangWorker:
    """Starts on first use, and again after a failure."""

    def __init__(self, time_limit: float = TIME_LIMIT_SECONDS) -> None:
        self._time_limit = time_limit
        self._process: Process | None = None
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

    def forget(self) -> None:
        self._results.clear()

    def close(self) -> None:
        if self._process is not None:
            from migrator.core import child

            child.end(self._process)
            self._process = None

    def _exchange(self, request: object) -> object:
        from migrator.core import child

        if self._process is None:
            self._process = child.start(child.program(__name__))
        process = self._process
        timer = threading.Timer(self._time_limit, process.kill)
        timer.start()
        try:
            return child.ask(process, request)
        except child.DIED:
            timer.join(0.2)
            timed_out = not timer.is_alive()
            self.close()
            late = f"libclang did not finish in {self._time_limit:g} seconds"
            return ClangFailure(late if timed_out else "libclang crashed")
        finally:
            timer.cancel()


def serve() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT_BYTES, _MEMORY_LIMIT_BYTES))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    from migrator.core import child

    child.answer(on_error=_as_failure)


def _as_failure(error: Exception) -> ClangFailure:
    if isinstance(error, ClangFailure):
        return error
    return ClangFailure(f"libclang failed: {type(error).__name__}: {error}")
