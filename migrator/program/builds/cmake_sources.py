"""Which CMake files build an extension, and what they may compile."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.cmake_graph import (
    LISTS,
    VARIABLE,
    added_folders,
    build_from,
    cmake_files,
    commands,
    with_parents,
)
from migrator.program.builds.libraries import is_linked
from migrator.program.builds.mentions import build_strings
from migrator.program.builds.native_text import (
    code_of,
    ffi_below,
    python_below,
    python_with,
    torch_builds,
)
from migrator.program.discovery import COMPILED_SUFFIXES
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script

_TAKES_ANY_SOURCE = lazy_regex(r"aux_source_directory|externalproject_add|fetchcontent_\w+")
_NAMES_SOURCES = lazy_regex(r"(?i)src|source|files")
_SUFFIX = lazy_regex("|".join(rf"{re.escape(suffix)}\Z" for suffix in COMPILED_SUFFIXES), re.I)
_UNREAD_MODULE = lazy_regex(r"\$|\.(?!cmake\Z)\w+\Z")
_WILDCARD = lazy_regex(r"[*?]|\[.*\]")
_LINKS_OWN = lazy_regex(r"(?m)^-L|\.(?:a|so)$")
_MAKES_MODULE = lazy_regex(r"(?i)add_module\s*\(\s*(\S+)|add_library\s*\(\s*(\S+)\s+MODULE")
_GLOB_OPTIONS = ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS", "LIST_DIRECTORIES", "RELATIVE")


@remembered
def cmake_build(project: Project, extension: Extension) -> list[Script]:
    """The CMake files that build the extension. Empty if Python compiles any of it."""
    top = project.scripts.get(extension.root / LISTS)
    if top is None or "cmake" not in extension.script_text:
        return []
    if any(binary.sources for binary in project.binaries(extension)):
        return []
    if python_below(project, top, "cpp_extension") or ffi_below(project, top):
        return []
    return build_from(project, [top, *torch_builds(project)])


def is_unused(project: Project, script: Script) -> bool:
    """Whether this is a CMake file of an extension that Python builds with no help from CMake."""
    return script.language is Language.CMAKE and _needs_no_cmake(project, project.extension(script))


@remembered
def _needs_no_cmake(project: Project, extension: Extension) -> bool:
    setup, binaries = build_strings(project, extension), project.binaries(extension)
    folders = (folder for binary in binaries for folder in binary.paths("library_dirs"))
    links = any(b.items("extra_objects") for b in binaries) or any(
        not folder.text.startswith("/usr/") for folder in folders
    )
    if links or _LINKS_OWN.search(setup) or not any(binary.sources for binary in binaries):
        return False
    if any(python_with(project, w) for w in ("load_library", "LoadLibrary", "CDLL", "skbuild")):
        return False
    others = (s for s in project.scripts.values() if s.language is not Language.CMAKE)
    if any("cmake" in script.text and "cmake" in code_of(script) for script in others):
        return False
    return not any(
        is_linked(project, script)
        or any("".join(name) not in setup for name in _MAKES_MODULE.findall(code_of(script)))
        for script in cmake_files(project)
        if script.path.is_relative_to(extension.root)
    )


def may_compile(project: Project, script: Script, unit: Unit) -> bool:
    """Any doubt counts as a yes."""
    for folder in added_folders(script):
        if folder is None:
            return True
        is_unread = folder / LISTS not in project.scripts
        if is_unread and (os.path.lexists(folder / LISTS) or unit.path.is_relative_to(folder)):
            return True
    if any(_computes_sources(*command) for command in commands(script)):
        if unit.path.is_relative_to(_subproject(project, script)):
            return True
    return names_source(script, unit)


def names_source(script: Script, unit: Unit) -> bool:
    """By its name, or by a pattern."""
    # CMake finds a source without its suffix.
    paths = (unit.path, unit.path.with_suffix(""))
    return any(_source_pattern(script).search(path.as_posix()) for path in paths)


@remembered
def _source_pattern(script: Script) -> re.Pattern[str]:
    return re.compile("|".join(_patterns(script)))


def _subproject(project: Project, script: Script) -> Path:
    """A project that another adds, such as a vendored library, keeps to its own folder."""
    for folder in script.path.parents:
        lists = project.scripts.get(folder / LISTS)
        if lists and "project" in dict(commands(lists)) and with_parents(project, lists)[1:]:
            return folder
    return Path(script.path.anchor)


def _patterns(script: Script) -> Iterator[str]:
    """One for each word that may stand for a source. It matches the end of the source's path."""
    yield "(?!)"
    for name, words in commands(script):
        if name == "file" and words[:1] in (["GLOB"], ["GLOB_RECURSE"]):
            for before, word in pairwise(words[1:]):
                if word not in _GLOB_OPTIONS and before != "RELATIVE":
                    yield _pattern(word, is_deep=words[0] == "GLOB_RECURSE")
        elif name != "message":
            yield from map(_pattern, filter(_may_be_source, map(_unwrapped, words)))


def _computes_sources(name: str, words: list[str]) -> bool:
    if name == "execute_process" and "OUTPUT_VARIABLE" in words[:-1]:
        return bool(_NAMES_SOURCES.search(words[words.index("OUTPUT_VARIABLE") + 1]))
    if name == "file" and words[:1] in (["READ"], ["STRINGS"]):
        return any(map(_NAMES_SOURCES.search, words[2:3]))
    if name == "include":
        return any(_UNREAD_MODULE.search(word.rpartition("/")[2]) for word in words[:1])
    if name == "string" and "REPLACE" in words[:2]:
        return any(map(_SUFFIX.search, words))
    if name == "list" and words[:1] == ["TRANSFORM"]:
        return "PREPEND" not in words[2:3] or not any(word.endswith("/") for word in words[3:4])
    return bool(_TAKES_ANY_SOURCE.fullmatch(name))


def _unwrapped(word: str) -> str:
    """The value of a generator expression."""
    return word.rpartition(":")[2].rstrip(">") if "$<" in word else word


def _may_be_source(word: str) -> bool:
    """A name that is all variables gets its value from some other word."""
    last = VARIABLE.sub("", word.rpartition("/")[2])
    return bool(_SUFFIX.search(word) or re.search(r"[^\W_]", last))


def _pattern(word: str, *, is_deep: bool = False) -> str:
    parts = word.split("/")
    # Only the folders below the last one that is not plain are known.
    plain = [bool(re.fullmatch(r"[\w.-]*\w", part)) for part in parts[:-1]]
    start = len(plain) if is_deep else max((i + 1 for i, p in enumerate(plain) if not p), default=0)
    pieces = _WILDCARD.split(VARIABLE.sub("*", parts[-1]))
    name = ".*".join(map(re.escape, pieces))
    return "/" + "".join(f"{re.escape(folder)}/" for folder in parts[start:-1]) + name + r"\Z"
