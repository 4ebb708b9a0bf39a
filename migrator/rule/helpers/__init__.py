"""The generated header: one for each extension, holding only the helpers that it calls."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit

HEADER_NAME = "migrate_thc_helpers.h"
LAUNCH_HEADER_NAME = "migrate_thc_launch.h"
PREAMBLE = "#pragma once\n"
_ATEN = "#include <ATen/ATen.h>\n"
_NEEDS = lazy_regex(r'^#include "(\w+)\.h"\n', re.MULTILINE)


def header_name(helper: str) -> str:
    """Kernels are often built without PyTorch, so their helper is kept apart from ATen."""
    return LAUNCH_HEADER_NAME if helper in ("CheckedDim", "sync_warp") else HEADER_NAME


def existing_header(project: Project, unit: Unit, name: str) -> Unit | None:
    found = (other for other in project.neighbours(unit) if other.path.name == name)
    return next(found, None)


def place(
    project: Project,
    callers: Sequence[Unit],
    named_folders: Sequence[Path],
    is_free: Callable[[Path], bool],
    name: str,
) -> Path:
    """Where a new header goes: in the callers' common folder, or else beside the first of them."""
    common = Path(os.path.commonpath([unit.path.parent for unit in callers]))
    extension = project.extension(callers[0])
    # A folder without sources may be left out of the package, where a build would miss the header.
    holds_sources = any(
        unit.path.parent == common and project.extension(unit) == extension
        for unit in project.neighbours(callers[0])
    )
    if holds_sources and _has_room(project, callers[0], common / name, named_folders, is_free):
        return common / name
    near = place_near(project, callers[0], named_folders, is_free, name)
    return near or callers[0].path.with_name(name)


def place_near(
    project: Project,
    caller: Unit,
    named_folders: Sequence[Path],
    is_free: Callable[[Path], bool],
    name: str,
) -> Path | None:
    """Beside the caller, or above it if the build takes every file of that folder for a source."""
    root = os.path.commonpath([e.root for e in project.with_borrowers(project.extension(caller))])
    above = (folder for folder in caller.path.parents[1:] if folder.is_relative_to(root))
    paths = (folder / name for folder in (caller.path.parent, *above))
    return next((p for p in paths if _has_room(project, caller, p, named_folders, is_free)), None)


def _has_room(
    project: Project,
    caller: Unit,
    path: Path,
    named_folders: Sequence[Path],
    is_free: Callable[[Path], bool],
) -> bool:
    from migrator.program.builds.searches import would_compile

    return (
        any(map(path.is_relative_to, named_folders))
        and is_free(path)
        and os.access(path.parent, os.W_OK)
        and not would_compile(project, project.extension(caller), path)
    )


def missing_text(header_text: str, helpers: Iterable[str]) -> str:
    """What to append to the header so that it has all of `helpers`, and all that they call."""
    added = ""
    for helper in sorted(set(helpers)):
        if f" {helper}(" not in header_text + added:
            text = Path(__file__).with_name(f"{helper}.h").read_text("ascii")
            added += missing_text(header_text + added, _NEEDS.findall(text))
            if _ATEN in header_text + added:
                text = text.replace(_ATEN, "")
            added += "\n" + _NEEDS.sub("", text).lstrip()
    return added


def include_name(header: Path, includer: Path) -> str:
    return f'"{Path(os.path.relpath(header, includer.parent)).as_posix()}"'


def helpers_in(code: str) -> list[str]:
    """The helpers that new code names."""
    return re.findall(r"\bmigrate_thc::(\w+)", code)
