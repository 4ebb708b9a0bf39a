"""The built-in rules as parsed TOML, kept beside the package's bytecode and on the same terms."""

import marshal
import os
import sys
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, cast


def parsed(path: Path) -> dict[str, Any]:
    """The cache holds the text that it was made from, so it cannot go stale."""
    text = path.read_text("utf-8")
    cache = Path(cache_from_source(str(path))).with_suffix(".marshal")
    with suppress(OSError, EOFError, ValueError, TypeError):
        known, table = marshal.loads(cache.read_bytes())
        if known == text:
            return cast("dict[str, Any]", table)
    import tomllib

    fresh = tomllib.loads(text)
    if not sys.dont_write_bytecode:
        _store(cache, marshal.dumps((text, fresh)))
    return fresh


def _store(cache: Path, data: bytes) -> None:
    temporary = cache.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(data)
            temporary.replace(cache)
        finally:
            temporary.unlink(missing_ok=True)
