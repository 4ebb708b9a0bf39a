"""Where a report goes: stdout, stderr or the file named by `-o`."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from migrator.core.errors import MigrateError, cause_of
from migrator.reports.style import Style, for_log


class Output:
    """A standard stream. It is None if the process was started with that stream closed."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.is_terminal = stream is not None and stream.isatty()
        self.style = Style(_wants_colour(stream), getattr(stream, "encoding", None) or "utf-8")

    def write(self, content: str | bytes) -> None:
        if self._stream is None:
            return
        try:
            self._stream.flush()
            pending = memoryview(self._encoded(content))
            while pending:
                # An unbuffered stream (PYTHONUNBUFFERED) may take only a part.
                pending = pending[self._stream.buffer.write(pending) :]
            self._stream.flush()
        except OSError as error:
            _discard(self._stream)
            # A reader that has seen enough, such as `head`, is not a failure.
            if error.errno not in (errno.EPIPE, errno.EBADF):
                raise _failure("the output", error) from error

    def _encoded(self, content: str | bytes) -> bytes:
        if isinstance(content, bytes):
            return content
        return content.encode(self.style.encoding, "backslashreplace")


class _FileOutput(Output):
    def __init__(self, name: str, descriptor: int) -> None:
        self._name = name
        self._descriptor = descriptor
        self.style = Style()
        self.is_terminal = False
        self.is_written = False

    def write(self, content: str | bytes) -> None:
        try:
            if not self.is_written and stat.S_ISREG(os.fstat(self._descriptor).st_mode):
                os.ftruncate(self._descriptor, 0)
            with open(self._descriptor, "wb", closefd=False) as stream:
                stream.write(self._encoded(content))
        except OSError as error:
            raise _failure(self._name, error) from error
        self.is_written = True


@contextmanager
def open_output(name: str | None) -> Iterator[Output]:
    """Opens a file at once, so that a bad name stops the run before any source is written.

    The file keeps its old content until there is a report to put in its place.
    """
    if name is None or name == "-":
        yield Output(sys.stdout)
        return
    is_new = not os.path.lexists(name)
    try:
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666)
    except OSError as error:
        raise _failure(name, error) from error
    output = _FileOutput(name, descriptor)
    try:
        yield output
    finally:
        os.close(descriptor)
        if is_new and not output.is_written:
            Path(name).unlink(missing_ok=True)


def tell(
    kind: Literal["error", "note", "verify", "install"], message: str, details: Iterable[str] = ()
) -> None:
    """One line on stderr, and the details below it."""
    stderr = Output(sys.stderr)
    label = stderr.style(f"{kind}:", "bold", "red" if kind == "error" else "cyan")
    below = "".join(f"  {stderr.style(line)}\n" for line in details)
    with suppress(MigrateError):
        stderr.write(for_log(f"{label} {stderr.style(message)}\n{below}"))


def _wants_colour(stream: TextIO | None) -> bool:
    if stream is None or os.environ.get("NO_COLOR"):
        return False
    if forced := os.environ.get("FORCE_COLOR"):
        return forced != "0"
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _discard(stream: TextIO) -> None:
    # Python flushes the stream again at exit, and would print a second failure.
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _failure(name: str, error: OSError) -> MigrateError:
    return MigrateError(f"cannot write {name}: {cause_of(error)}")
