"""A build that needs a submodule which was never fetched."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from migrator.checks.builds.flag_lists import may_be_argument
from migrator.checks.builds.native_scope import uses_torch
from migrator.core.fixes import Match, Note, Span
from migrator.core.memo import remembered
from migrator.core.paths import shown
from migrator.program.builds.binary import Binary
from migrator.program.builds.cmake_graph import certainly_added
from migrator.program.builds.cmake_sources import is_unused
from migrator.program.builds.compiled import sources_of
from migrator.program.builds.evaluation.conditions import NEVER, by_default
from migrator.program.builds.evaluation.values import Text, made_from
from migrator.program.builds.libraries import is_linked
from migrator.program.builds.model import build_of
from migrator.program.builds.native_text import code_of
from migrator.program.cxx.headers import INSTALLED_HEADER
from migrator.program.project import Project
from migrator.rule.site import ScriptFile
from migrator.sources.ignores import repository_root
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.tree import Tree, find
from migrator.syntax.scripts import Language

_SETTING = re.compile(r"""(?m)^[ \t]*(path|url)[ \t]*=[ \t]*"?([^"\n]*[^"\s])""")
_FETCH = re.compile(r"(submodule|clone)$|(.*[&;])? *git .*\b(submodule .*update|clone)\b")


class Submodule(NamedTuple):
    path: Path
    url: str
    top: Path


@remembered
def empty_submodules(project: Project, folder: Path) -> Iterator[Submodule]:
    """Of the checkout that holds the folder. An archive may lack even their folders."""
    for top in (folder, *folder.parents):
        listing = project.files.read(top / ".gitmodules")
        for section in re.split(r"(?m)^[ \t]*\[", listing.text) if listing else ():
            settings = dict(_SETTING.findall(section))
            path = top / settings.get("path", "")
            if project.files.entries(path).keys() <= {".git"}:
                yield Submodule(path, settings.get("url", "its repository"), top)
        if top == repository_root(folder):
            break


def check(file: ScriptFile) -> Iterator[Match]:
    empty = empty_submodules(file.project, file.script.path.parent)
    for submodule, span, notes in _needed(file, empty) if empty else ():
        message = f"The build needs the submodule {shown(submodule.path)}, which is empty"
        is_clone = (submodule.top / ".git").exists()
        help = f"This is no git clone. Put {submodule.url} in that folder, or in a clone run "
        help = f"{'Run ' if is_clone else help}`git submodule update --init --recursive`."
        yield Match(file.script.path, span, message, help=help, notes=notes)


def _needed(
    file: ScriptFile, empty: list[Submodule]
) -> Iterator[tuple[Submodule, Span, tuple[Note, ...]]]:
    project, script = file.project, file.script
    if script.language is Language.CMAKE:
        is_used = (uses_torch(file) or is_linked(project, script)) and not is_unused(
            project, script
        )
        if is_used and not any("submodule" in code_of(s) for s in project.scripts.values()):
            added = certainly_added(script)
            yield from ((each, added[each.path], ()) for each in empty if each.path in added)
        return
    if (build := build_of(project.files, script)) is None:
        return
    for tree in filter(None, map(Tree.of, build.scripts)):
        strings = find(ast.Constant, tree.root)
        if any(_FETCH.match(str(s.value)) and may_be_argument(tree, s) for s in strings):
            return
    # A function that nothing here calls may still be what loads the extension.
    wanted = [
        binary
        for binary in build.binaries
        if binary.is_certain or (binary.kind.is_jit and by_default(binary.when) is not False)
    ]
    for submodule in empty:
        needs = (need for binary in wanted for need in _needs(project, binary, submodule))
        if need := next(needs, None):
            yield submodule, *need


def _needs(
    project: Project, binary: Binary, submodule: Submodule
) -> Iterator[tuple[Span, tuple[Note, ...]]]:
    inside = f"{submodule.path}{os.sep}"

    def is_inside(path: Path | str | None) -> bool:
        return path is not None and f"{os.path.normpath(path)}{os.sep}".startswith(inside)

    # A search that finds nothing leaves its pattern as a source that is never there.
    for source in binary.paths("sources", dead=True):
        if is_inside(source.path) and by_default(source.item.when - {NEVER}):
            yield binary.span(source.origin), ()
    # make or CMake builds these from the submodule's files.
    for built in (*binary.paths("extra_objects"), *binary.paths("library_dirs")):
        if is_inside(built.path) and by_default(built.item.when):
            yield binary.span(built.origin), ()
    folders = [f for f in binary.include_folders if by_default(f.item.when) is not False]
    is_closed = all(f.path and f.path.is_relative_to(submodule.top) for f in folders)
    name = max(re.findall("[a-z0-9]+", submodule.path.name.lower()), key=len, default="/")
    searched = {f.path: f.origin for f in reversed(folders) if f.path}
    for unit, include in _unresolved(project, binary):
        header, places = include.header, {unit.path.parent: binary.call} | searched
        if any(_exists(project.as_read, folder, header) for folder in places):
            continue
        # What an empty folder would hold can only be told from names, or by elimination.
        is_named = name in header.partition("/")[0].lower()
        is_likely = is_named or (is_closed and (include.quoted or "/" in header))
        for folder, origin in reversed(places.items()):
            if (is_likely or not is_inside(folder)) and is_inside(os.path.join(folder, header)):  # noqa: PTH118
                note = Note(unit.path, include.span.start, f"`{header}` is not found")
                yield binary.span(origin), (note,)


@remembered
def _exists(as_read: Project, folder: Path, header: str) -> bool:
    return os.path.lexists(folder / header)


@remembered
def _unresolved(project: Project, binary: Binary) -> Iterator[tuple[Unit, Include]]:
    """The includes that are compiled, and that neither the project nor the toolchain has."""
    flags = (item for name in ("define_macros", "cxx", "nvcc") for item in binary.items(name))
    values = made_from(*(item.value for item in flags if by_default(item.when)))
    macros = {v.value.removeprefix("-D").partition("=")[0] for v in values if isinstance(v, Text)}
    for unit in dict.fromkeys(
        u for top in sources_of(project, binary) for u in project.closure(top)
    ):
        for include, own in project.includes(unit):
            tests = unit.conditions_at(include.span.start)
            is_compiled = all(re.sub(r"\bdefined\b|[ ()]", "", test) in macros for test in tests)
            if is_compiled and not own and not INSTALLED_HEADER.fullmatch(include.header):
                yield unit, include
