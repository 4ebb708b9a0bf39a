"""Reads the errors out of what gcc, clang, nvcc, the linker and ninja print, and explains them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from migrator.catalogue.entries import Rule, load_catalogue
from migrator.catalogue.history import meanings
from migrator.catalogue.lookup import answers
from migrator.syntax import pasted

_MOST_EXPLAINED = 2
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
_CRASH = re.compile(r"(Segmentation fault|Aborted|Killed)( \(core dumped\))?$")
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
        elif found := _CRASH.match(line):
            errors.append(CompilerError(f"the compiler stopped: {found[1]}", list(compiling)))
        elif not line.startswith(" ") and (found := _ABOUT_BUILD.search(line)):
            errors.append(CompilerError(found[0]))
    return errors


def explanation(error: str, line: str = "") -> list[str]:
    """What the index and the rules know of an error, or of the `line` of code that caused it."""
    catalogue = load_catalogue()
    rules, mentions = pasted.causes(pasted.plain(f"{error}\n{line}"), catalogue)
    said = [_advice(rule) for rule in rules]
    for spelling, is_linked in () if rules else mentions[:_MOST_EXPLAINED]:
        # A word that some inner scope once had, such as `state`, is the project's own.
        depth = spelling.count("::") + 1
        found = [each for each in meanings(spelling, is_cxx=True) if each.name.count("::") <= depth]
        for answer in answers(spelling, found, catalogue):
            # Most names in an error are the project's own, or exist and are used wrongly.
            if is_linked and "::" in spelling and found and not answer.has_gone:
                said.append(f"{answer.facts} The library does not export this form of it.")
            elif answer.has_gone or any(each.lost_forms_in for each in found):
                said.append(answer.facts)
            elif answer.rules and not found:
                said.append(f"`{answer.name}` is known to a rule.")
            else:
                continue
            if answer.farewell and answer.farewell[1][:40] not in error:
                said.append(" says: ".join(answer.farewell))
            said += map(_advice, answer.rules)
    return [" ".join(text.split()) for text in dict.fromkeys(said)]


def _advice(rule: Rule) -> str:
    """Its tables hold only the rows about the name, if it was looked up by one."""
    pairs = [(r.old, r.new) for r in rule.rewrites] + [(c.old, c.new) for c in rule.calls]
    forms = [f"`{old}` becomes `{new}`." for old, new in pairs if new]
    moves = [m.manual or f"Include {', '.join(m.new)}." for m in rule.headers if m.manual or m.new]
    rows = [*forms, *moves, *(gone.help for gone in rule.removed)]
    text = " ".join(rows) if 0 < len(rows) <= _MOST_EXPLAINED else rule.help or rule.why
    return f"{text} (--explain {rule.name})"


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
