"""Reads a compiler's command line, and says whether its whole effect is one object file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_LANGUAGES = {".c": "c", ".cu": "cu"} | dict.fromkeys((".cc", ".cpp", ".cxx", ".c++", ".C"), "c++")
_COMPILER = re.compile(r"(.*-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|nvcc)(-[\d.]+)?")
_ASKS_FOR_DEPENDENCIES = ("-MD", "-MMD", "--generate-dependencies-with-compile")
_NAMES_DEPENDENCY_FILE = ("-MF", "--dependency-output")
_NAMES_HEADER = ("-include", "-imacros", "--pre-include")
_NAMES_FOLDER = ("-isystem", "-iquote", "-idirafter")
# These read or write files that the dependencies do not list, or make no object.
_OTHER_EFFECT = re.compile(
    r"""(^|[\s,='"])(@|-[ES]($|[\s,])|-M|-B|-I-|-Wa,(?!--noexecstack$)|-Wp,(?!-[DU][^,]*$)|-\#
    |-X(clang|preprocessor|assembler)|--?(save-temps|specs|coverage|keep|options-file|dryrun|time)
    |-(optf|gsplit-dwarf|include-pch|aux-info|wrapper|ptx|cubin|fatbin)\b|--(ptx|cubin|fatbin)\b
    |--(generate-(nonsystem-)?dependenc|dependency-|preprocess)
    |-f(syntax-only|(auto-)?profile|test-coverage|branch-prob|plugin|dump|module|opt-info
       |stack-usage|callgraph|time-trace|save-opt|sanitize-\w*list))""",
    re.VERBOSE,
)
_NVCC_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


class Command(NamedTuple):
    compiler: str
    flags: Sequence[str]
    """Without `-c`, the source, the output and what asks for dependencies."""
    source: str
    output: str
    dependency_file: str | None

    @property
    def language(self) -> str:
        language = _LANGUAGES[Path(self.source).suffix]
        return "c++" if language == "c" and "++" in Path(self.compiler).name else language

    @property
    def forced_headers(self) -> list[str]:
        return [value for flag, value in self.flags_after() if flag in _NAMES_HEADER]

    def flags_after(self) -> list[tuple[str, str]]:
        """Each flag, after the one before it."""
        return list(zip(["", *self.flags], self.flags, strict=False))


def is_nvcc(compiler: str) -> bool:
    return "nvcc" in Path(compiler).name


def for_host(compiler: str, *flags: str) -> list[str]:
    return [f"-Xcompiler={flag}" for flag in flags] if is_nvcc(compiler) else list(flags)


def compiles(words: Sequence[str]) -> bool:
    return "-c" in words and bool(_COMPILER.fullmatch(Path(words[0]).name))


def names_path(flag: str) -> bool:
    """Whether the word after this flag is a place to read headers from."""
    return flag in _NAMES_HEADER or flag in _NAMES_FOLDER


def read_command(words: Sequence[str]) -> Command | None:
    """None for a compilation that the cache must leave alone."""
    flags, sources, output, dependency_file, asks = [], [], None, None, False
    rest = iter(words[1:])
    for word in rest:
        if word == "-o":
            output = next(rest, None)
        elif word in _NAMES_DEPENDENCY_FILE:
            dependency_file = next(rest, None)
        elif word in _ASKS_FOR_DEPENDENCIES:
            asks = True
        elif word == "-I":
            flags.append(word + next(rest, ""))
        elif names_path(word) or word in ("-D", "-U"):
            flags += [word, next(rest, "")]
        elif not word.startswith("-") and Path(word).suffix in _LANGUAGES:
            sources.append(word)
        elif word != "-c":
            flags.append(word)
    if len(sources) != 1 or not output or output == "-" or asks != bool(dependency_file):
        return None
    if Path(output).exists() and not Path(output).is_file():
        return None
    command = Command(words[0], flags, sources[0], output, dependency_file)
    added = [os.environ.get(name, "") for name in _NVCC_FLAG_VARIABLES if is_nvcc(words[0])]
    others = [flag for flag in flags if not flag.startswith(("-D", "-I/"))]
    return None if any(map(_OTHER_EFFECT.search, [*others, *added])) else command
