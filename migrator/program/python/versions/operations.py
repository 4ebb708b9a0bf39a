"""The operators and functions that a version test is made of, applied to plain values."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from migrator.program.builds.evaluation.containers import COMPARISONS, release
from migrator.program.builds.evaluation.library import PARSES_VERSION
from migrator.program.python.versions.installed import Version

PatternError = re.error
OPERATORS: dict[type, Callable[..., object]] = {
    **COMPARISONS,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.USub: operator.neg,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    # Only of numbers, since a repeated text can fill the memory.
    ast.Mult: lambda left, right: (left + 0) * (right + 0),
}
_BUILTINS = (int, float, str, bool, len, tuple, list, any, all, min, max, sum)
_FUNCTIONS: dict[str, Callable[..., object]] = {
    **{function.__name__: function for function in _BUILTINS},
    "map": lambda function, items: list(map(function, items)),
    "zip": lambda *columns: list(zip(*columns, strict=False)),
    "enumerate": lambda items: list(enumerate(items)),
}
_SEARCHES = ("re.match", "re.search", "re.findall", "re.split", "re.sub")
_METHODS = re.compile(
    r"r?split|r?partition|(starts|ends)with|lower|[lr]?strip|replace|r?find|count|index|join"
    r"|is[a-z]+|remove(pre|suf)fix|groups?"
)


def function_named(name: str) -> Callable[..., object] | None:
    if name.endswith(".StrictVersion"):
        return _strict_version
    if PARSES_VERSION.fullmatch(name):
        return Version
    if name.endswith(".digit_version"):
        return release
    if name in _SEARCHES:
        return lambda *given: _searched(name, *given)
    return _FUNCTIONS.get(name)


def member(owner: object, name: str) -> object:
    """None if it is not known."""
    if isinstance(owner, str | list | tuple | re.Match) and _METHODS.fullmatch(name):
        return getattr(owner, name, None)
    return owner.member(name) if isinstance(owner, Version) else None


def _searched(function: str, pattern: str, *given: Any) -> object:
    # A group that is repeated can take for ever.
    if re.search(r"\)[*+{]", pattern):
        raise PatternError(pattern)
    return getattr(re, function.removeprefix("re."))(pattern, *given)


def _strict_version(text: str) -> Version:
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?([ab]\d+)?", text):
        raise ValueError(f"invalid version number {str(text)!r}")
    return Version(text)
