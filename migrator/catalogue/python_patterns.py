"""The catalogue's templates for Python calls. A parameter is written as in patterns.py.

torch.f($a, $upper=True)       `$a` and `$upper` may be passed by position or by that keyword
torch.f($a, /, *, $b)          `/` and `*` mean what they do in a `def`
torch.f($a, ...)               any other arguments; `...` in the new form passes them on as they are
torch.f(..., $range)           a keyword among any others
torch.f($a: True)              an argument that must be written so, or be of a kind in binding.py
torch.optim.*LR(...)           `*` in a name stands for any text
$a.item()                      a new form that is a method of an argument
@torch.f                       a decorator that is not called
torch.f                        any use. A new form that is only a name takes the same arguments
"""

import ast
import re
from functools import cache
from typing import NamedTuple

from migrator.catalogue.patterns import Parameter, parse_parameters

OTHERS = "..."
_FORM = re.compile(r"(@?)([\w.*$]+)(?:\((.*)\))?")


class OldCall(NamedTuple):
    name: str
    is_decorator: bool
    parameters: tuple[Parameter, ...] | None
    places: int
    """How many of the parameters can be passed by position."""
    nameless: int
    """How many can be passed in no other way."""
    takes_others: bool


class NewArgument(NamedTuple):
    keyword: str
    template: str


class NewCall(NamedTuple):
    name: str
    arguments: tuple[NewArgument, ...] | None


@cache
def parse_old(text: str) -> OldCall:
    at, name, listed = _parts(text)
    if listed is None:
        return OldCall(name, bool(at), None, 0, 0, takes_others=True)
    parameters: list[Parameter] = []
    marks: dict[str, int] = {}
    for parameter in parse_parameters(listed):
        if parameter.literal:
            marks[parameter.literal] = len(parameters)
        else:
            parameters.append(parameter)
    places = marks.get("*", marks.get(OTHERS, len(parameters)))
    return OldCall(name, bool(at), tuple(parameters), places, marks.get("/", 0), OTHERS in marks)


@cache
def parse_new(text: str) -> NewCall:
    _, name, listed = _parts(text)
    if listed is None:
        return NewCall(name, None)
    # Each `$` becomes one letter, so that Python's offsets hold for the template.
    source = f"f({listed})"
    call = ast.parse(source.replace("$", "_"), mode="eval").body
    assert isinstance(call, ast.Call)
    given = [*(("", value) for value in call.args), *((k.arg, k.value) for k in call.keywords)]
    arguments = (NewArgument(k or "", source[v.col_offset : v.end_col_offset]) for k, v in given)
    return NewCall(name, tuple(arguments))


def _parts(text: str) -> tuple[str, str, str | None]:
    match = _FORM.fullmatch(text)
    if match is None:
        raise ValueError(f"'{text}' is neither a Python name nor a call template")
    return match[1], match[2], match[3]
