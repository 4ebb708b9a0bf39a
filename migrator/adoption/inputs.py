"""Keeps a report or a baseline from taking the place of a file that the tool reads or makes."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.paths import real_path, shown
from migrator.program.discovery import SOURCE_SUFFIXES, sources_and_links_around
from migrator.sources.source import text_of
from migrator.syntax.scripts import language_of

_SETTINGS = re.compile(r".*\.toml|\.git(ignore|modules|attributes)?", re.IGNORECASE)
# Searched for signs of what the project builds.
_PROJECT_FILE = re.compile(
    r"(readme|licen[cs]e)(\.\w+)?|requirements.*\.txt|meson\.build|Makefile\.\w+"
    r"|.*\.(cfg|in|py[xi]|pxd|ipynb|bazel|bzl|bat|cmd|ps1)",
    re.IGNORECASE,
)


def refuse_input(flag: str, output: Path, paths: Sequence[Path], given: Sequence[Path]) -> None:
    """`paths` are those to migrate, and `given` the other files and rule folders in use."""
    if reason := next(_objections(output, paths, given), None):
        raise MigrateError(f"{flag} will not write to {output}: {reason}. Choose another name.")


def _objections(output: Path, paths: Sequence[Path], given: Sequence[Path]) -> Iterator[str]:
    real = real_path(output)
    # By name, since that also holds for a file which --apply has yet to create.
    for name in (output, real):
        if kind := _kind(name):
            yield f"{'it' if name is output else shown(name)} has the name of {kind}"
    if ".git" in real.parts and real.suffix in ("", ".pack", ".idx"):
        yield "it belongs to git"
    for other in (*paths, *given):
        if _is_same(real, other):
            yield f"this run uses it as {other}"
    if not os.path.isfile(real):  # noqa: PTH113 - Path.is_file raises on some bad names
        return
    if _PROJECT_FILE.fullmatch(real.name) or text_of(real).startswith("#!"):
        yield "it is one of a project's own files"
    included = re.compile(rf'#\s*include\s*["<](?:[^">\n]*/)?{re.escape(real.name)}[">]')
    for other in _inputs(paths, filter(Path.is_dir, given)):
        if _is_same(real, other):
            yield f"it is the same file as {shown(other)}"
        if other.suffix.lower() in SOURCE_SUFFIXES and included.search(text_of(other)):
            yield f"{shown(other)} includes it"


def _kind(path: Path) -> str:
    if path.suffix.lower() in SOURCE_SUFFIXES:
        return "a source file"
    if language_of(path):
        return "a script"
    return "a file of settings or rules" if _SETTINGS.fullmatch(path.name) else ""


def _inputs(paths: Sequence[Path], folders: Iterable[Path]) -> Iterator[Path]:
    """The sources, and the scripts and settings beside and above them."""
    named = [real_path(path) for path in paths if os.path.exists(path)]  # noqa: PTH110
    sources = sorted({*sources_and_links_around(named)})
    yield from sources
    for folder in {*named, *folders}.union(*(path.parents for path in (*named, *sources))):
        with suppress(OSError):
            yield from filter(_kind, folder.iterdir())


def _is_same(real: Path, other: Path) -> bool:
    with suppress(OSError):
        return real.samefile(other)
    return os.path.realpath(other) == str(real)
