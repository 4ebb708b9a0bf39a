"""The catalogue's renames and call templates.

at::IntList                    a name; the scope may be spelled at, c10 or torch, or be opened
F<$T>($state, $rest...)        a call; `...` takes all remaining arguments
$tensor.toCFloat()             a method; the receiver's name gives its type
F($a, $upper=true, $rest?)     what may be left out: the new form gets the default, or leaves it out
F($a, true)                    an argument that must be written just so
F($a, $b: tensor)              an argument of one of the kinds in rule/argument_kinds.py
"""

import re
from functools import cache
from typing import NamedTuple

from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.regex import lazy_regex

_PATTERN = lazy_regex(
    r"(?:\$(?P<receiver>\w+)\.)?(?P<scopes>(?:\w+::)*)(?P<word>\w+)"
    r"(?:<(?P<types>[^>]*)>)?(?:\((?P<arguments>.*)\))?"
)
VARIABLE = re.compile(r"\$(\w+(?:\.\.\.)?)")
_PARAMETER = lazy_regex(rf"{VARIABLE.pattern}(?:: (\w+))?(?:=([^,]+)|(\?))?|([^,\s][^,]*)")


class Parameter(NamedTuple):
    variable: str
    kind: str
    default: str
    is_optional: bool
    literal: str


@lazy_dataclass(frozen=True)
class Pattern:
    receiver: str | None
    scopes: tuple[str, ...]
    word: str
    types: tuple[Parameter, ...] | None
    arguments: tuple[Parameter, ...] | None


@cache
def parse_pattern(text: str) -> Pattern:
    match = _PATTERN.fullmatch(text)
    if match is None:
        raise ValueError(f"'{text}' is neither a name nor a call template")
    types, arguments = (
        None if listed is None else parse_parameters(listed)
        for listed in match.group("types", "arguments")
    )
    scopes = tuple(match["scopes"].split("::")[:-1])
    return Pattern(match["receiver"], scopes, match["word"], types, arguments)


def word_of(text: str) -> str:
    """As `parse_pattern(text).word`, which takes several times as long."""
    return text.partition("(")[0].partition("<")[0].rpartition(".")[2].rpartition(":")[2]


def parse_parameters(listed: str) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(variable, kind, default, bool(default or mark), literal)
        for variable, kind, default, mark, literal in _PARAMETER.findall(listed)
    )
