"""Bounds on a file's size and shape. Past them the parsers take minutes, or overflow the stack.

Each is several times what real sources reach, and is checked without parsing.
"""

import re
from collections.abc import Iterable
from itertools import accumulate

from migrator.core.errors import UnreadableSource
from migrator.sources.source import Source

PYTHON_OPAQUE = re.compile(
    r"""\#.*|("{3}|'{3})(?:\\[\s\S]|[^\\])*?(?:\1|\Z)|(["'])(?:\\[\s\S]|[^\\\n])*?(?:\2|$)""",
    re.MULTILINE,
)

MAX_DEPTH = 100
MAX_BRANCHES = 250
MAX_OPERATORS = 1000
MAX_SCRIPT_SIZE = 1 << 20
MAX_BUILD_SCRIPT_SIZE = 256 << 10

_BRACKETS = "()[]{}"
_STEP = {ord(bracket): 1 if bracket in "([{" else -1 for bracket in _BRACKETS}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEP)
_CONDITIONAL = re.compile(r"#[ \t]*(if|elif|endif)")
_LONG_PIECE = re.compile(rf"[;{{}},#][^;{{}},#]{{{MAX_OPERATORS},}}")
_CXX_LINK = re.compile(r"[-+*/%|&^?<=!~(]|\.(?!\d)|\b(?:if|for|while)\b")
_PYTHON_TOKEN = re.compile(r"""[()\[\]{},;\n"]|\\\n|[-+*/%|&^@~.]|\b(?:and|or|not|if|lambda)\b""")
_SIGNS_OF_A_BUILD = ("cpp_extension", "Extension(", "create_extension", "setuptools", "distutils")
_PYTHON_BRANCH = re.compile(r"^([ \t]*)(if|elif)\b", re.MULTILINE)


def check_cxx(code: str) -> None:
    """`code` has its comments and literals blanked."""
    _check_brackets(code)
    _check_conditionals(_CONDITIONAL.findall(code))
    if code.count("else") > MAX_BRANCHES:
        _check_else_ifs(code)
    for piece in _LONG_PIECE.findall(";" + code):
        _check_operators(len(_CXX_LINK.findall(piece)))


def check_script(source: Source, *, is_python: bool) -> None:
    if len(source.raw) > MAX_SCRIPT_SIZE:
        raise UnreadableSource(f"it is a script of more than {MAX_SCRIPT_SIZE >> 20} MiB")
    # Other Python goes only to Python's own parser, which has limits of its own.
    if is_python and any(sign in source.text for sign in _SIGNS_OF_A_BUILD):
        check_for_libcst(source.text)


def check_for_libcst(python: str) -> None:
    if len(python) > MAX_BUILD_SCRIPT_SIZE:
        size = MAX_BUILD_SCRIPT_SIZE >> 10
        raise UnreadableSource(f"it is a build script of more than {size} KiB")
    _check_python(PYTHON_OPAQUE.sub(lambda found: "" if found[0][0] == "#" else '"', python))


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


def _check_python(code: str) -> None:
    _check_brackets(code)
    if code.count("elif") > MAX_BRANCHES:
        branches: dict[str, int] = {}
        for indent, keyword in _PYTHON_BRANCH.findall(code):
            branches[indent] = 1 if keyword == "if" else branches.get(indent, 0) + 1
            _check_branches(branches[indent])
    operators = [0]
    for token in _PYTHON_TOKEN.findall(code):
        if token in ")]}":
            operators = operators[:-1] or [0]
        elif token in ",;" or (token == "\n" and len(operators) == 1):
            operators[-1] = 0
        elif token[-1] != "\n":
            operators[-1] += 1
            _check_operators(operators[-1])
            if token in "([{":
                operators.append(0)


def _check_branches(count: int) -> None:
    if count > MAX_BRANCHES:
        raise UnreadableSource(f"one of its conditionals has more than {MAX_BRANCHES} branches")


def _check_operators(count: int) -> None:
    if count > MAX_OPERATORS:
        raise UnreadableSource(f"one of its statements chains more than {MAX_OPERATORS} operations")
