"""Includes that can only mean a file of the project, and that the compiler will not find."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from migrator.core.graphs import reachable
from migrator.program.builds.binary import Binary
from migrator.program.builds.evaluation.values import Text
from migrator.program.builds.model import BuildModel
from migrator.program.cxx.headers import INSTALLED_HEADER
from migrator.program.discovery import COMPILED_SUFFIXES
from migrator.program.project import Project
from migrator.sources.source import text_of
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_OF_A_TOOLKIT = re.compile(r"cu|nv|nccl|mpi|mkl|omp\.|(math|string|time|signal|memory)\.")
_RELATIVE = re.compile(r"(?:\.\.?/)+(.*)")
_ADDS_FOLDERS = re.compile(
    r"add_include_dir|\.include_dirs|(?m:^)\[build_ext\]|CPATH|INCLUDE_PATH"
    r"|--include-path|--system-include|-iquote|-idirafter"
)
"""In ways that the model of the build does not follow."""
_NAME_NO_LIBRARY = {"name", "sources", "include_dirs", "define_macros", "extra_compile_args"}


def unresolved_includes(
    project: Project, build: BuildModel, binary: Binary, source: Unit, *, is_optional: bool
) -> Iterator[tuple[Unit, Include]]:
    """Of the source, and of the files that it always includes."""
    folders = [folder.path for folder in binary.include_folders if folder.path]
    is_closed = _searches_only_the_project(build, binary)
    names_no_library = binary.arguments.entries.keys() <= _NAME_NO_LIBRARY
    for unit in reachable([source], partial(_always_included, project)):
        for include, own in project.includes(unit):
            if own or unit.conditions_at(include.span.start):
                continue
            if (relative := _RELATIVE.fullmatch(include.header)) and include.quoted:
                # It may start at any include folder, or lead to a kit that only an option needs.
                is_own = (
                    is_closed and not is_optional and not INSTALLED_HEADER.fullmatch(relative[1])
                )
                is_own |= relative[1].endswith(tuple(COMPILED_SUFFIXES))
            else:
                is_own = is_closed and names_no_library and _is_named_as_own(unit, include, folders)
            if is_own:
                starts = (unit.path.parent, *folders)
                if not any(os.path.lexists(start / include.header) for start in starts):
                    yield unit, include


def _always_included(project: Project, unit: Unit) -> list[Unit]:
    included = project.includes(unit)
    return [own for line, own in included if own and not unit.conditions_at(line.span.start)]


def _searches_only_the_project(build: BuildModel, binary: Binary) -> bool:
    """Otherwise a library may have a header of the same name."""
    home = binary.script.path.parent
    texts = (*(script.text for script in build.scripts), text_of(home / "setup.cfg"))
    if binary.arguments.rest or any(map(_ADDS_FOLDERS.search, texts)):
        return False
    flags = (item.value for compiler in ("cxx", "nvcc") for item in binary.items(compiler))
    return (
        all(isinstance(flag, Text) and flag.is_known for flag in flags)
        and all(each.path and each.path.is_relative_to(home) for each in binary.include_folders)
        and not any(setup.rest or "include_dirs" in setup.entries for setup in build.setups)
    )


def _is_named_as_own(unit: Unit, include: Include, folders: list[Path]) -> bool:
    header = PurePosixPath(include.header)
    if INSTALLED_HEADER.fullmatch(include.header) or _OF_A_TOOLKIT.match(include.header):
        return False
    is_namesake = header.stem == unit.path.stem
    if include.quoted and not header.parent.name:
        return is_namesake or header.suffix in (".cuh", *COMPILED_SUFFIXES)
    # `<ops/scan.h>` in ops/src/scan.cu, where the folder that should hold it is gone as well.
    is_own_folder = header.parent.name in unit.path.parent.parts[-3:]
    return is_namesake and is_own_folder and not all(map(os.path.lexists, folders))
