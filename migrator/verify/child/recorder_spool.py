"""The folder in which all the command's processes leave what they saw. Runs on Python 3.6.

Each file is whole the moment that it has its name, so a crash loses nothing that was complete.
"""

import hashlib
import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, Tuple


class Spool:
    """For one process: a fork needs its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.pid = os.getpid()
        self._process = os.urandom(6).hex()
        self._names = 0
        self._counts: Dict[Tuple[str, ...], Tuple[Path, int]] = {}
        self.lock = threading.RLock()

    def new_name(self) -> str:
        """These sort by time."""
        with self.lock:
            self._names += 1
            return f"{int(time.monotonic() * 1e6):020}-{self._process}-{self._names}"

    def write(self, part: str, name: str, content: Any) -> None:
        self._write(self._folder / part / name, json.dumps(content).encode())

    def remove(self, part: str, name: str) -> None:
        with suppress(OSError):
            (self._folder / part / name).unlink()

    def store(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if not (self._folder / "data" / digest).exists():
            self._write(self._folder / "data" / digest, data)
        return digest

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in (self._folder / "data").iterdir())

    def count(self, *key: str) -> None:
        """The file is not kept open, since a program may close what it did not open."""
        with self.lock:
            path, number = self._counts.get(key) or (self._folder / "counts" / self.new_name(), 0)
            if number:
                descriptor = os.open(path, os.O_WRONLY)
                try:
                    os.write(descriptor, b"[%20d" % (number + 1))
                finally:
                    os.close(descriptor)
            else:
                self._write(path, b"[%20d, %s]" % (1, json.dumps(key).encode()))
            self._counts[key] = path, number + 1

    def _write(self, path: Path, data: bytes) -> None:
        partial = self._folder / self.new_name()
        partial.write_bytes(data)
        partial.replace(path)
