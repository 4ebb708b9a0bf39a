"""A progress bar for long runs. It is drawn on a terminal only, and leaves nothing behind."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_CELLS = 24


class ProgressBar:
    def __init__(self, stream: TextIO | None, clock: Callable[[], float] = time.monotonic) -> None:
        is_terminal = stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
        self._stream = stream if is_terminal else None
        self._clock = clock
        self._due = clock() + _QUIET_SECONDS
        self._drawn = 0

    def update(self, stage: str, done: int, total: int) -> None:
        if self._stream is None or (now := self._clock()) < self._due:
            return
        self._due = now + _REDRAW_SECONDS
        bar = "#" * (_CELLS * done // total)
        line = f"{stage} [{bar:-<{_CELLS}}] {done}/{total} files"
        # A line that wraps could not be drawn over.
        with suppress(OSError):
            line = line[: (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1]
        self._write(f"\r{line:<{self._drawn}}")
        self._drawn = len(line)

    def clear(self) -> None:
        if self._drawn:
            self._write(f"\r{' ' * self._drawn}\r")
            self._drawn = 0

    def _write(self, text: str) -> None:
        if self._stream is not None:
            with suppress(OSError):
                self._stream.write(text)
                self._stream.flush()
