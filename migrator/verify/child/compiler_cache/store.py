"""Entries on disk. One that cannot be read is a miss, and one that cannot be written is dropped."""

import hashlib
import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from .settings import Settings

_DIGEST_BYTES = 32


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Store:
    def __init__(self, settings: Settings) -> None:
        self._bound = settings.bound
        self._folder = Path(settings.folder) if settings.folder and settings.bound else None

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            if self._folder and _is_own(self._folder):
                data = (self._folder / key).read_bytes()
                seal, packed = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
                if seal == _seal(key, packed):
                    with suppress(OSError):
                        os.utime(self._folder / key)
                    return zlib.decompress(packed)
        return None

    def put(self, key: str, content: bytes) -> None:
        if not self._folder:
            return
        packed = zlib.compress(content, 1)
        data = _seal(key, packed) + packed
        if len(data) <= self._bound:
            with suppress(OSError):
                _write(self._folder / key, data)
                self._evict(self._folder)

    def _evict(self, folder: Path) -> None:
        """What a killed run left half written goes in its turn."""
        entries = []
        for file in folder.iterdir():
            with suppress(FileNotFoundError):
                status = file.stat()
                entries.append((status.st_mtime_ns, status.st_size, file))
        total = 0
        for _, size, file in sorted(entries, reverse=True):
            total += size
            if total > self._bound:
                file.unlink(missing_ok=True)


def _seal(key: str, packed: bytes) -> bytes:
    return hashlib.sha256(key.encode() + packed).digest()


def _is_own(folder: Path) -> bool:
    """Objects get installed, so none is taken from another user."""
    return folder.stat().st_uid == os.geteuid()


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_own(file.parent):
        raise PermissionError(file.parent)
    handle, name = tempfile.mkstemp(dir=file.parent, suffix=".part")
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
