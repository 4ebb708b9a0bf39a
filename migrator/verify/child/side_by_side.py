"""Compiles on all cores in a build without ninja, where distutils takes one file at a time."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import IO


def compile_each(compile_: Callable[[str], list[str]], sources: Sequence[str]) -> list[str]:
    """The objects. Every source is tried before the first error is raised.

    It forks, because PyTorch changes the compiler's settings for the length of each file.
    """
    started: list[IO[bytes]] = []
    running: set[int] = set()
    for source in sources:
        while len(running) >= int(os.environ["MAX_JOBS"]):
            running.discard(os.wait()[0])
        answer = tempfile.TemporaryFile()  # noqa: SIM115 - closed as it is read
        _flush()
        if (pid := os.fork()) == 0:
            try:
                _answer(compile_, source, answer)
            finally:
                os._exit(0)
        started.append(answer)
        running.add(pid)
    for pid in running:
        os.waitpid(pid, 0)
    objects: list[str] = []
    for file in started:
        with file:
            file.seek(0)
            outcome = pickle.load(file)
        if isinstance(outcome, Exception):
            raise outcome
        objects += outcome
    return objects


def _answer(compile_: Callable[[str], list[str]], source: str, file: IO[bytes]) -> None:
    outcome: list[str] | Exception
    try:
        outcome = compile_(source)
    except Exception as error:
        outcome = error
    _flush()
    pickle.dump(outcome, file)
    file.flush()


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
