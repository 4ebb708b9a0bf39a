"""The catalogue's renames and call templates.

at::IntList                    a name; the scope may be spelled at, c10 or torch, or be opened
F<$T>($state, $rest...)        a call; `...` takes all remaining arguments
$tensor.toCFloat()             a method; the receiver's name gives its type
"""

import re
from dataclasses import dataclass
from functools import cache

_PATTERN = re.compile(
    r"(?:\$(?P<receiver>\w+)\.)?(?P<scopes>(?:\w+::)*)(?P<word>\w+)"
    r"(?:<(?P<types>[^>]*)>)?(?:\((?P<arguments>.*)\))?"
)
VARIABLE = re.compile(r"\$(\w+(?:\.\.\.)?)")


@dataclass(frozen=True)
class Pattern:
    receiver: str | None
    scopes: tuple[str, ...]
    word: str
    types: tuple[str, ...] | None
    arguments: tuple[str, ...] | None


@cache
def parse_pattern(text: str) -> Pattern:
    match = _PATTERN.fullmatch(text)
    if match is None:
        raise ValueError(f"'{text}' is neither a name nor a call template")
    types, arguments = (
        None if listed is None else tuple(VARIABLE.findall(listed))
        for listed in match.group("types", "arguments")
    )
    scopes = tuple(match["scopes"].split("::")[:-1])
    return Pattern(match["receiver"], scopes, match["word"], types, arguments)
