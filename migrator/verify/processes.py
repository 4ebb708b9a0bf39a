"""A scratch folder and the processes that work in it. Neither outlives the run."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from migrator.core.signals import on_stop_signal

_GRACE_SECONDS = 3


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._started: list[subprocess.Popen[bytes]] = []

    def start(
        self, command: Sequence[str | Path], cwd: Path, environment: Mapping[str, str], log: Path
    ) -> "subprocess.Popen[bytes]":
        with log.open("wb") as stream:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**environment, "PWD": str(cwd)},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    def stop(self, *processes: "subprocess.Popen[bytes]") -> None:
        """Politely at first: only ninja can pass the signal on to its compilers."""
        living = [process for process in processes if _signal(process, signal.SIGTERM)]
        deadline = time.monotonic() + _GRACE_SECONDS
        while living and time.monotonic() < deadline:
            time.sleep(0.05)
            living = [process for process in living if _signal(process, 0)]
        for process in living:
            _signal(process, signal.SIGKILL)
            process.wait()
        self._started = [process for process in self._started if process not in processes]

    def stop_all(self) -> None:
        self.stop(*self._started)

    def remove(self) -> None:
        self.stop_all()
        for folder, names, _ in os.walk(self.folder):
            for path in (Path(folder, name) for name in names):
                # A script may have left a folder that cannot be emptied.
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    with on_stop_signal(signal.default_int_handler):
        scratch = Scratch(Path(tempfile.mkdtemp(prefix="migrate-thc-")).resolve())
        try:
            yield scratch
        finally:
            with on_stop_signal(signal.SIG_IGN):
                scratch.remove()


def _signal(process: "subprocess.Popen[bytes]", number: int) -> bool:
    """Whether anything is left of its group."""
    process.poll()
    try:
        os.killpg(process.pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
