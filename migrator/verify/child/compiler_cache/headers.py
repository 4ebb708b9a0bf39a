"""What a compilation read, and what it would read if it were there.

A list of the files that were read cannot show a new header that shadows one of them. So an entry
keeps the names that were looked for, and they are looked for again in each folder of the search.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from .command import Command
from .compiler import Compiler
from .settings import Settings

_NAME = rb"""[ \t(]*["<]([^">\n\0]{1,250})[">]"""
_HEADER = rb"""[ \t=]["<]([\w./+-]+\.(?:h\w*|cuh|in[cl]))[">]"""
# One pattern for each word: a pattern that starts with plain text is much faster.
_MENTIONS = [
    *(re.compile(word + _NAME) for word in (rb"include(?:_next)?", rb"INCLUDE", rb"embed")),
    re.compile(rb"define[ \t]+\w+[ \t]*" + _HEADER),
]
_COMPUTED = re.compile(rb"#[ \t]*include[ \t]+[A-Za-z_]")
_EVERY_NAME = "*"
_PRECOMPILED = ".gch"
_UNREPEATABLE = (b"__DATE__", b"__TIME__", b"__TIMESTAMP__", b".incbin")
_COMMENT = re.compile(rb'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Found(NamedTuple):
    digest: str
    files: Sequence[str]
    last_change: int


class Search:
    def __init__(self, command: Command, compiler: Compiler, settings: Settings) -> None:
        self._command = command
        self._settings = settings
        self._roots = [command.source, *command.forced_headers]
        beside = [os.path.dirname(file) or "." for file in self._roots]
        self._folders = [
            *(("beside", folder) for folder in [*beside, "."]),
            *(("quote", folder) for folder in compiler.quote_folders),
            *(("angle", folder) for folder in compiler.angle_folders),
        ]

    @property
    def places(self) -> dict[str, str]:
        """Where each folder is in this run, by its lasting name."""
        return {self._settings.lasting(f"{folder}/"): f"{folder}/" for _, folder in self._folders}

    def names_in(self, files: Iterable[str]) -> list[str] | None:
        """What the compiler may have looked for as it read these. None if no list can tell."""
        beside = {f"{_plain(folder)}/" for kind, folder in self._folders if kind == "beside"}
        searched = {f"{_plain(folder)}/" for kind, folder in self._folders if kind != "beside"}
        # gcc shortens the path of a system header.
        searched |= {f"{os.path.realpath(folder)}/" for folder in searched}
        names = {os.path.basename(file) for file in self._roots}
        flags = os.fsencode(" ".join(self._command.flags))
        names.update(map(os.fsdecode, re.findall(_HEADER, flags)))
        if _is_unrepeatable(flags):
            return None
        for path in {_plain(file) for file in files}:
            with open(path, "rb") as stream:
                text = stream.read()
            if _is_unrepeatable(text):
                return None
            own = _below(searched, path) or _below(beside, path) or [path]
            mentioned = {os.fsdecode(name) for p in _MENTIONS for name in p.findall(text)}
            names.update(own, mentioned)
            # A name in quotes is first looked for beside the file. A macro may stand for one.
            nearest = os.path.dirname(min(own, key=len))
            quoted = (name for name in mentioned if os.fsencode(f'"{name}"') in text)
            names.update(os.path.join(nearest, name) for name in quoted)
            if _COMPUTED.search(text):
                names.add(os.path.join(nearest, _EVERY_NAME))
        return sorted(names)

    def find(self, names: Sequence[str]) -> Found | None:
        """None if a precompiled header is among them, as that hides what it was made from."""
        groups = _by_folder(names)
        digest, contents, last_change = hashlib.sha256(), {}, 0
        for kind, folder in [("absolute", "/"), *self._folders]:
            lasting = [self._settings.lasting(f"{f}/") for f in (folder, os.path.abspath(folder))]
            label = repr((kind, lasting))
            for name in _present(folder, groups, absolute=kind == "absolute"):
                if name.endswith(_PRECOMPILED):
                    return None
                path = os.path.join(folder, name)
                if path not in contents and (read := _read(path)):
                    contents[path], last_change = read[0], max(last_change, read[1])
                if path in contents:
                    digest.update(os.fsencode(f"{label}{name}\0") + contents[path])
        return Found(digest.hexdigest(), list(contents), last_change)


def _below(prefixes: Iterable[str], path: str) -> list[str]:
    return [path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix)]


def _by_folder(names: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        folder, slash, file = name.rpartition("/")
        groups.setdefault(folder + slash, []).append(file)
    # Any name may be the one that `#include MACRO` looks for beside its file.
    plain = {folder: list(files) for folder, files in groups.items() if folder[:1] != "/"}
    for start in [folder for folder, files in groups.items() if folder and _EVERY_NAME in files]:
        for folder, files in plain.items():
            groups.setdefault(start + folder, []).extend(files)
    return groups


def _present(top: str, groups: Mapping[str, Sequence[str]], *, absolute: bool) -> Iterator[str]:
    """By listings, which cost less than a try for each name. Some file systems ignore case."""
    entries = {"", ".", "..", *_listing(top)}
    for folder, files in groups.items():
        if folder.startswith("/") == absolute and folder.partition("/")[0].lower() in entries:
            if listed := _listing(os.path.join(top, folder)):
                tried = (name for file in files for name in (file, file + _PRECOMPILED))
                yield from (folder + name for name in tried if name.lower() in listed)


def _is_unrepeatable(text: bytes) -> bool:
    if not any(word in text for word in _UNREPEATABLE):
        return False
    code = _COMMENT.sub(rb"\1", text)
    return any(word in code for word in _UNREPEATABLE)


def _plain(path: str) -> str:
    """Absolute, and with its `..`, which may follow a link."""
    is_plain = path.startswith("/") and "/./" not in f"{path}/" and "//" not in f"{path}/"
    return path if is_plain else str(PurePath(os.getcwd(), path))


def _listing(folder: str) -> set[str]:
    try:
        return set(map(str.lower, os.listdir(folder)))
    except OSError:
        # A folder that may be entered, but not listed, could hold anything.
        if os.path.isdir(folder) and os.access(folder, os.X_OK):
            raise
        return set()


def _read(path: str) -> tuple[bytes, int] | None:
    """Its digest, and when it last changed."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
    except OSError:
        return None
    with open(path, "rb", buffering=0) as stream:
        return hashlib.sha256(stream.read()).digest(), os.fstat(stream.fileno()).st_ctime_ns
