"""The files around the C++: Python modules, and CMake, make and shell files."""

import ast
import re
import warnings
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from migrator.fixes import Span
from migrator.memo import Remembering, cached_property
from migrator.sources.source import Source


class Language(StrEnum):
    PYTHON = "python"
    CMAKE = "cmake"
    MAKE = "make"
    SHELL = "shell"


_NAMES = {
    Language.PYTHON: re.compile(r".*\.py", re.IGNORECASE | re.DOTALL),
    Language.CMAKE: re.compile(r"CMakeLists\.txt|.*\.cmake", re.IGNORECASE | re.DOTALL),
    Language.MAKE: re.compile(r"(GNU)?makefile|.*\.mk", re.IGNORECASE | re.DOTALL),
    Language.SHELL: re.compile(r".*\.(ba)?sh", re.IGNORECASE | re.DOTALL),
}
PYTHON_OPAQUE = re.compile(
    r"""\#.*|("{3}|'{3})(?:\\[\s\S]|[^\\])*?(?:\1|\Z)|(["'])(?:\\[\s\S]|[^\\\n])*?(?:\2|$)""",
    re.MULTILINE,
)


def language_of(path: Path) -> Language | None:
    return next((kind for kind, name in _NAMES.items() if name.fullmatch(path.name)), None)


def parse_python(text: str) -> ast.Module:
    """Without warnings about the user's code, and with undecodable bytes replaced."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.encode(errors="replace").decode())


@lru_cache(maxsize=64)
def python_code(text: str) -> str:
    """With its comments and strings blank, and every offset as it was."""
    return PYTHON_OPAQUE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


class Script(Remembering):
    """One version of one such file."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.path = source.path
        self.text = source.text
        self.language = language_of(source.path)

    def slice(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def parses_around(self, offset: int) -> bool:
        """Python is sound or broken as a whole. The other languages are not checked."""
        return self.language is not Language.PYTHON or self._is_valid_python

    @cached_property
    def _is_valid_python(self) -> bool:
        try:
            parse_python(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return True
