"""Reading the user's settings, baseline and rule files. Every error names its file."""

import os
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomli

from migrator.core.errors import MigrateError, cause_of, did_you_mean

_MAX_BYTES = 64 * 1024 * 1024
_KINDS: dict[object, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    list[str]: "a list of strings",
    list[dict[str, Any]]: "a list of tables",
    dict[str, str]: "a table of strings",
}
TABLES = list[dict[str, Any]]


def label(path: Path) -> str:
    """The shorter of the two ways to name the file."""
    try:
        return min(os.path.relpath(path), os.fspath(path), key=len)
    except ValueError:  # another drive
        return os.fspath(path)


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        # A pipe or a device would never end.
        if not stat.S_ISREG(status.st_mode):
            raise MigrateError(f"{label(path)}: not a regular file")
        if status.st_size > _MAX_BYTES:
            raise MigrateError(f"{label(path)}: larger than {_MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise MigrateError(f"{label(path)}: {cause_of(error)}") from error


def read_text(path: Path) -> str:
    data = read_bytes(path)
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MigrateError(f"{label(path)}: line {line} is not UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise MigrateError(f"{label(path)}: not valid TOML: {error}") from error


def check_table(
    where: str,
    table: Mapping[str, Any],
    kinds: Mapping[str, object],
    required: Collection[str] = (),
    refused: Mapping[str, str] | None = None,
) -> None:
    """`kinds` gives the type of each key, and `refused` the reason against keys known elsewhere."""
    for key, value in table.items():
        if refused and key in refused:
            raise MigrateError(f"{where}: '{key}' is not allowed: {refused[key]}")
        if key not in kinds:
            hint = did_you_mean(key, kinds) or f" The keys are {', '.join(kinds)}."
            raise MigrateError(f"{where}: unknown key '{key}'.{hint}")
        if not _is_of_kind(value, kinds[key]):
            raise MigrateError(f"{where}: '{key}' must be {_KINDS[kinds[key]]}")
    for key in required:
        if table.get(key, "") in ("", []):
            raise MigrateError(f"{where}: '{key}' is {'empty' if key in table else 'missing'}")


def check_choice(where: str, noun: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        hint = did_you_mean(value, map(str, choices)) or f" Choose from {', '.join(choices)}."
        raise MigrateError(f"{where}: unknown {noun} '{value}'.{hint}")


def _is_of_kind(value: object, kind: object) -> bool:
    if isinstance(value, list):
        item = str if kind == list[str] else dict if kind == TABLES else None
        return item is not None and all(isinstance(each, item) for each in value)
    if isinstance(value, dict):
        return kind == dict[str, str] and all(isinstance(each, str) for each in value.values())
    return type(value) is kind
