import contextlib
import signal
import time

import pytest

from migrator.program.cxx.clang.worker import ClangFailure, ClangWorker


@pytest.mark.parametrize(
    ("job", "argument", "reason"),
    [(signal.raise_signal, signal.SIGKILL, "crashed"), (int, "x", "ValueError")],
)
def test_a_failure_costs_one_job(job, argument, reason):
    with contextlib.closing(ClangWorker()) as worker:
        with pytest.raises(ClangFailure, match=reason):
            worker.run(job, argument)
        assert worker.run(abs, -2) == 2


def test_a_hang_is_cut_short():
    worker = ClangWorker(time_limit=0.5)
    with contextlib.closing(worker), pytest.raises(ClangFailure, match="did not finish"):
        worker.run(time.sleep, 3600)
