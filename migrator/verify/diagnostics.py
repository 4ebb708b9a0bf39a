"""Reads the errors out of what gcc, clang, nvcc, the linker and ninja print."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_ESCAPE = re.compile(r"\x1b\[[\d;]*[mK]")
_PLACE = r"(?P<file>[^\s:][^:]*?)(?::(?P<line>\d+)(?::(?P<column>\d+))?|\((?P<nvcc_line>\d+)\))"
_ERROR = re.compile(
    rf"{_PLACE}: (?:fatal |catastrophic |internal compiler )?error(?: #[\w-]+)?: (?P<text>.*)"
)
_WARNING = re.compile(rf"{_PLACE}: warning\b")
_LEAD_UP = re.compile(rf"(?:In file included| +) from {_PLACE}[:,]")
_REQUIRED = re.compile(rf"{_PLACE}: +(?:recursively )?required (?:from|by)")
_FOLLOW_UP = re.compile(rf"{_PLACE}: note: (?:in expansion of|in instantiation of|expanded from)")
_NVCC_FOLLOW_UP = re.compile(r" .* at line (?P<line>\d+)(?: of (?P<file>.+))?$")
_ABOUT_SOURCE = re.compile(
    r"(?:ptxas .*?(?:error|fatal) *:|<command-line>: (?:fatal )?error:) (.*)"
)
_ABOUT_BUILD = re.compile(
    r"(?:nvcc|nvlink) (?:fatal|error) *: .*|ninja: error: .*"
    r"|^(?!collect2)[\w./+-]+: (?:fatal )?error: .*"
    r"|(?:multiple definition of|undefined reference to) [`'].*?'|(?<=: )cannot find .*"
)


class Spot(NamedTuple):
    file: str
    line: int
    column: int = 0


@dataclass
class CompilerError:
    message: str
    spots: list[Spot] = field(default_factory=list)
    """Where it is, then what led there, innermost first. Empty if it is about flags or linking."""


def errors_in(log: str, sources: Sequence[str]) -> list[CompilerError]:
    current: CompilerError | None = None
    compiling: list[Spot] = []
    included: list[Spot] = []
    required: list[Spot] = []
    errors = []
    for line in _ESCAPE.sub("", log).translate({0x2018: "'", 0x2019: "'"}).splitlines():
        if " -c " in line and " -o " in line:
            compiling = _source_of(line, sources)
            current, included, required = None, [], []
        elif found := _ERROR.match(line):
            current = CompilerError(found["text"], [_spot(found), *required, *included, *compiling])
            errors.append(current)
        elif _WARNING.match(line):
            current, required = None, []
        elif found := _LEAD_UP.match(line):
            included = [*([] if line.startswith("In file") else included), _spot(found)]
        elif found := _REQUIRED.match(line):
            required.append(_spot(found))
        elif ": In " in line or ": At global scope" in line:
            required = []
        elif current and (found := _FOLLOW_UP.match(line) or _NVCC_FOLLOW_UP.match(line)):
            _follow_up(current, found, len(required) + len(included) + len(compiling))
        elif found := _ABOUT_SOURCE.match(line):
            errors.append(CompilerError(found[1], list(compiling)))
        elif not line.startswith(" ") and (found := _ABOUT_BUILD.search(line)):
            errors.append(CompilerError(found[0]))
    return errors


def _follow_up(error: CompilerError, found: re.Match[str], outer: int) -> None:
    position = max(len(error.spots) - outer, 1)
    # nvcc leaves the file out where it is that of the error.
    error.spots.insert(position, _spot(found, error.spots[0].file))


def _spot(found: re.Match[str], file: str = "") -> Spot:
    parts = found.groupdict()
    line = parts["line"] or parts["nvcc_line"]
    return Spot(parts["file"] or file, int(line), int(parts.get("column") or 0))


def _source_of(command: str, sources: Sequence[str]) -> list[Spot]:
    named = re.search(r" -c '?(.+?)'? -o ", command)
    tail = "/" + re.sub(r"^(\.*/)+", "", named[1]) if named else ""
    return [Spot(source, 1) for source in sources if tail and source.endswith(tail)][:1]
