"""The files around the C++: Python modules, and CMake, make and shell files."""

import ast
import re
import symtable
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from migrator.core.enums import StrEnum
from migrator.core.fixes import Span
from migrator.core.memo import Remembering, cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.sources.source import Source

if TYPE_CHECKING:
    from migrator.syntax.python.newer import Respelled

T = TypeVar("T")
_OPAQUE = lazy_regex(
    r"""\#.*|("{3}|'{3})(?:\\[\s\S]|[^\\])*?(?:\1|\Z)|(["'])(?:\\[\s\S]|[^\\\n])*?(?:\2|$)""",
    re.MULTILINE,
)
_OLD_HANDLER = lazy_regex(r"(?m)^([ \t]*except\b[^:#\n]*),(?=[ \t]*(?![A-Z]\w{3})(\w+)[ \t]*:)")
_BETWEEN_WORDS = {code: " " for code in range(128) if not f"_{chr(code)}".isidentifier()}


class Language(StrEnum):
    PYTHON = "python"
    CMAKE = "cmake"
    MAKE = "make"
    SHELL = "shell"


_NAMES = re.compile(
    r"(?P<python>.*\.py)|(?P<cmake>CMakeLists\.txt|.*\.cmake)|(?P<shell>.*\.(?:ba)?sh)"
    r"|(?P<make>(?:GNU)?makefile|make(?:file)?\.(?:config|inc|common)|.*\.mk)",
    re.IGNORECASE | re.DOTALL,
)


def language_of(path: Path) -> Language | None:
    found = _NAMES.fullmatch(path.name)
    return Language(str(found.lastgroup)) if found else None


def parse_python(text: str) -> ast.Module:
    """The same tree on every interpreter, or a `SyntaxError`."""
    return _read(text, ast.parse, lambda newer: newer.restore(ast.parse(newer.text)))


def check_python(text: str) -> None:
    """Also for faults of scope. The symbol table is the quickest way through the parser."""

    def check(code: str) -> None:
        symtable.symtable(code, "", "exec")

    _read(text, check, lambda newer: check(newer.text))


def _read(text: str, parse: Callable[[str], T], parse_newer: "Callable[[Respelled], T]") -> T:
    """Without warnings about the user's code, and with undecodable bytes replaced."""
    text = _without_old_handlers(text.encode(errors="replace").decode())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            try:
                return parse(text)
            except SyntaxError:
                from migrator.syntax.python.newer import Respelled

                return parse_newer(Respelled(text))
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from error


def _without_old_handlers(text: str) -> str:
    """Python 2's `except Error, e:` stays an error, though 3.14 would read two classes there."""

    def broken(found: re.Match[str]) -> str:
        is_class = re.search(rf"\b(import\b.*|class +)\b{found[2]}\b", text)
        return found[0] if is_class else f"{found[1]} "

    return _OLD_HANDLER.sub(broken, text) if "except" in text else text


@lru_cache(maxsize=64)
def python_code(text: str) -> str:
    """With its comments and strings blank, and every offset as it was."""
    return _OPAQUE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


class Script(Remembering):
    """One version of one such file."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.path = source.path
        self.text = source.text
        self.language = language_of(source.path)

    @cached_property
    def words(self) -> frozenset[str]:
        if self.text.isascii():  # Several times quicker.
            return frozenset(self.text.translate(_BETWEEN_WORDS).split())
        return frozenset(re.findall(r"\w+", self.text))

    def slice(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def parses_around(self, offset: int) -> bool:
        """Python is sound or broken as a whole. The other languages are not checked."""
        return self.language is not Language.PYTHON or self.module() is not None

    @remembered
    def module(self) -> ast.Module | None:
        """None unless it is valid Python."""
        try:
            return parse_python(self.text)
        except SyntaxError:
            return None
