"""The PyTorch versions that a project's requirements, environment files and README name."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from migrator.core.regex import lazy_regex
from migrator.core.target import Release
from migrator.program.extensions import is_shared
from migrator.sources.ignores import repository_root
from migrator.sources.source import text_of

_FILE = lazy_regex(
    r"(?i)(.*requirements?.*\.(txt|in)|.*(env|conda).*\.ya?ml|(readme|install)[\w-]*(\.(md|rst|txt))?"
    r"|setup\.(py|cfg)|pyproject\.toml|pipfile|dockerfile.*)"
)
_MARKS_TOP = lazy_regex(r"(?i)readme|licen[cs]e|copying")
_FOLDERS = ("requirements", "docs", "docker")
_NUMBER = r"v?[012]\.\d\d?(?![\d])(?:\.(?:\d+|[x*]))?"
_SIGN = r"[<>=~≥≤]=?"
_PIN = lazy_regex(
    rf"""(?<![\w-])(?:py)?torch(?:\]\([^()\s]*\))?[ \t`*"':=(-]*(?:version[ :]*)?
    (?P<versions>(?:{_SIGN}\ *)?{_NUMBER}
        (?:\ *(?:[,/~-]|to|or|and|,\ (?:or|and))\ *(?:{_SIGN}\ *)?{_NUMBER})*)
    (?P<open>\+(?!\w)|[`*]*\ \(?(?:or|and)\ (?:later|newer|higher|above|up|greater))?""",
    re.IGNORECASE | re.VERBOSE,
)
_PROSE = lazy_regex(r"(?i)readme|install")
_FULL_STOP = lazy_regex(r"[.!?;](?:\s|$)")
_ASIDE = lazy_regex(
    r"(?i)n't\b|\b(not|cannot|no longer|unsupported|incompatible|drop\w*|deprecat\w+|branch\w*|tag"
    r"|old|legacy|previous\w*|original\w*|ported|fork\w*|upgrad\w+|migrat\w+)\b"
)
_BOUND = lazy_regex(rf"({_SIGN})? *v?(\d)\.(\d+)(?:\.(\d+))?")


class Pin(NamedTuple):
    oldest: Release | None
    newest: Release | None
    text: str
    path: Path
    line: int
    is_aside: bool
    """It may speak of other code, or of what does not work, so it can only widen a range."""


def pins_for(folder: Path) -> Iterator[Pin]:
    """Those in `folder`, and above it within its project."""
    for path in _files(folder):
        text = text_of(path)
        for found in _PIN.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            named = found["versions"] + (found["open"] or "").lstrip("`*").replace("(", "")
            yield Pin(*_bounds(found), named, path, line, _is_aside(path, found))


def _is_aside(path: Path, pin: re.Match[str]) -> bool:
    text = pin.string
    before = text[text.rfind("\n", 0, pin.start()) + 1 : pin.start()]
    if not _PROSE.match(path.name):
        return "#" in before
    after = text[pin.end() :].partition("\n")[0]
    sentence = f"{_FULL_STOP.split(before)[-1]} {_FULL_STOP.split(after)[0]}"
    return bool(_ASIDE.search(sentence))


def _bounds(pin: re.Match[str]) -> tuple[Release | None, Release | None]:
    lower, upper = [], []
    for sign, major, minor, patch in _BOUND.findall(pin["versions"]):
        release = int(major), int(minor)
        if not sign.startswith(("<", "≤")):
            lower.append(release)
        if sign == "<" and not int(patch or 0):
            upper.append((release[0], release[1] - 1) if release[1] else (release[0] - 1, 99))
        elif not sign.startswith((">", "≥")) and not pin["open"]:
            upper.append(release)
    return min(lower, default=None), max(upper, default=None)


def _files(start: Path) -> Iterator[Path]:
    top = repository_root(start)
    for folder in (start, *start.parents):
        if top is None and folder != start and is_shared(folder):
            return
        names = _listing(folder)
        yield from (folder / name for name in names if _FILE.fullmatch(name))
        for inner in (folder / name for name in _FOLDERS if name in names):
            is_list = inner.name == "requirements"
            yield from (inner / n for n in _listing(inner) if is_list or _FILE.fullmatch(n))
        # A ZIP download has no .git to say where the project ends.
        if folder == top or (top is None and any(map(_MARKS_TOP.match, names))):
            return


def _listing(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*"))
