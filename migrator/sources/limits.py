"""Bounds on a file's size and shape. Past them the parsers take minutes, or overflow the stack.

Each is several times what real sources reach, and is checked without parsing.
"""

import re
from collections.abc import Iterable
from itertools import accumulate

from migrator.core.errors import UnreadableSource
from migrator.core.regex import lazy_regex
from migrator.sources.source import Source

MAX_DEPTH = 100
MAX_BRANCHES = 250
MAX_OPERATORS = 1000
MAX_SCRIPT_SIZE = 1 << 20

_BRACKETS = "()[]{}"
_STEP = {ord(bracket): 1 if bracket in "([{" else -1 for bracket in _BRACKETS}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEP)
_CONDITIONAL = lazy_regex(r"#[ \t]*(if|elif|endif)")
_LONG_PIECE = lazy_regex(rf"[;{{}},#][^;{{}},#]{{{MAX_OPERATORS},}}")
_CXX_LINK = lazy_regex(r"[-+*/%|&^?<=!~(]|\.(?!\d)|\b(?:if|for|while)\b")


def check_cxx(code: str) -> None:
    """`code` has its comments and literals blanked."""
    _check_brackets(code)
    _check_conditionals(_CONDITIONAL.findall(code))
    if code.count("else") > MAX_BRANCHES:
        _check_else_ifs(code)
    for piece in _LONG_PIECE.findall(";" + code):
        if len(_CXX_LINK.findall(piece)) > MAX_OPERATORS:
            limit = f"{MAX_OPERATORS} operations"
            raise UnreadableSource(f"one of its statements chains more than {limit}")


def check_script(source: Source) -> None:
    if len(source.raw) > MAX_SCRIPT_SIZE:
        raise UnreadableSource(f"it is a script of more than {MAX_SCRIPT_SIZE >> 20} MiB")


def _check_brackets(code: str) -> None:
    brackets = code.encode("ascii", "ignore").translate(None, _NOT_BRACKETS)
    if max(accumulate(map(_STEP.__getitem__, brackets)), default=0) > MAX_DEPTH:
        raise UnreadableSource(f"its brackets are nested more than {MAX_DEPTH} deep")


def _check_conditionals(keywords: Iterable[str]) -> None:
    branches: list[int] = []
    for keyword in keywords:
        if keyword == "if":
            branches.append(1)
            if len(branches) > MAX_DEPTH:
                raise UnreadableSource(f"its `#if`s are nested more than {MAX_DEPTH} deep")
        elif branches and keyword == "elif":
            branches[-1] += 1
            _check_branches(branches[-1])
        elif branches:
            branches.pop()


def _check_else_ifs(code: str) -> None:
    branches = [0]
    for token in re.findall(r"[{}]|\b(?:else\s+)?if\b", code):
        if token == "{":
            branches.append(0)
        elif token == "}":
            branches = branches[:-1] or [0]
        else:
            branches[-1] = 1 if token == "if" else branches[-1] + 1
            _check_branches(branches[-1])


def _check_branches(count: int) -> None:
    if count > MAX_BRANCHES:
        raise UnreadableSource(f"one of its conditionals has more than {MAX_BRANCHES} branches")
