"""Known findings. Each is known by its rule, its file and the text of its line, not by position."""

import json
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from migrator.adoption.data_files import TABLES, check_table, label, read_bytes, read_text
from migrator.core.errors import MigrateError, did_you_mean
from migrator.core.findings import FileChange
from migrator.core.paths import real_path, shown
from migrator.engine.writer import remove_leftovers, write

VERSION = 1
_TOOL = "migrate-thc"
_ENTRY = {"path": str, "rule": str, "code": str, "count": int}
_MAX_CODE = 200


class _Key(NamedTuple):
    path: str
    rule: str
    code: str


class Baseline:
    def __init__(self, path: Path, counts: Mapping[_Key, int] | None) -> None:
        self._path = real_path(path)
        self._counts = counts
        """None in one that is being made, which accepts everything."""
        self._seen: dict[_Key, set[int]] = defaultdict(set)
        self.name = label(path)

    @classmethod
    def read(cls, path: Path, rules: Collection[str]) -> "Baseline":
        where = label(path)
        if not os.path.lexists(path):
            raise MigrateError(f"{where}: no such baseline. Make it with --write-baseline.")
        try:
            content = json.loads(read_text(path))
        except (ValueError, RecursionError) as error:
            raise MigrateError(f"{where}: not valid JSON: {error}") from error
        version = content.get("version") if isinstance(content, dict) else None
        if type(version) is not int or version < 1:
            raise MigrateError(f"{where}: not a baseline, since it has no valid 'version'")
        if version > VERSION:
            raise MigrateError(
                f"{where}: this baseline has version {version}, and this {_TOOL} reads up to "
                f"version {VERSION}. Upgrade {_TOOL}, or write the baseline again."
            )
        check_table(where, content, {"tool": str, "version": int, "findings": TABLES})
        counts: Counter[_Key] = Counter()
        for number, entry in enumerate(content.get("findings", ()), 1):
            place, rule = f"{where}: finding {number}", entry.get("rule")
            check_table(place, entry, _ENTRY, required=("path", "rule", "count"))
            if rule not in rules:
                raise MigrateError(f"{place}: unknown rule '{rule}'.{did_you_mean(rule, rules)}")
            if entry["count"] < 1:
                raise MigrateError(f"{place}: 'count' must be 1 or more")
            counts[_Key(entry["path"], rule, entry.get("code", ""))] += entry["count"]
        return cls(path, counts)

    @classmethod
    def to_write(cls, path: Path) -> "Baseline":
        old = read_bytes(path) if os.path.lexists(path) else b""
        if old.strip() and f'"tool":"{_TOOL}"'.encode() not in b"".join(old.split()):
            raise MigrateError(f"{label(path)} is not a baseline, and would be overwritten")
        if not path.parent.is_dir():
            raise MigrateError(f"cannot write {label(path)}: no such folder")
        return cls(path, None)

    def accepts(self, rule: str, path: Path, line: str, offset: int) -> bool:
        """Of equal findings, the first `count` that are asked about. `offset` tells them apart."""
        key = _Key(shown(path, self._path.parent), rule, " ".join(line.split())[:_MAX_CODE])
        seen = self._seen[key]
        if self._counts is None or len(seen) < self._counts.get(key, 0):
            seen.add(offset)
        return offset in seen

    def absorb(self, copy: "Baseline") -> None:
        """Take over what a copy has seen in other files."""
        self._seen.update(copy._seen)

    def write(self) -> None:
        entries = [key._asdict() | {"count": len(seen)} for key, seen in sorted(self._seen.items())]
        content = {"tool": _TOOL, "version": VERSION, "findings": entries}
        data = json.dumps(content, indent=2).encode() + b"\n"
        old = read_bytes(self._path) if os.path.lexists(self._path) else None
        # The same for each write of this file, which so clears up after one that was killed.
        tag = f"{zlib.crc32(os.fsencode(self._path.name)):x}"
        with suppress(OSError):
            remove_leftovers(self._path.parent, tag)
        write([FileChange(self.name, self._path, old, data)], label=tag)
