"""Which files were compiled as C before this run, and are C++ after it."""

import re
from pathlib import Path

from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.conditions import AS_C, AS_CXX
from migrator.syntax.cxx.unit import Unit

_ONLY_CXX = re.compile(r"\w::[A-Za-z_]|\btemplate\s*<\s*(class|typename)|\bnamespace\s+\w+\s*[{;]")


def was_c(project: Project, unit: Unit) -> bool:
    """True for a renamed source, and for a header that no C++ file included before."""

    def decide() -> bool:
        if not is_ported(project, unit) or not project.original(unit.path):
            return False
        old = [root for root in project.roots(unit) if project.original(root.path)]
        return all(is_renamed(project, root) for root in old)

    return project.remember(("was C", unit), decide)


def is_ported(project: Project, unit: Unit) -> bool:
    """Whether this run turns a C source of the file's extension into C++."""

    def is_new_name(path: Path) -> bool:
        old = project.original(path)
        return old is not None and old.path != path

    if not project.remember("any renamed", lambda: any(map(is_new_name, project.units))):
        return False
    return project.remember(
        ("ported", project.extension(unit)),
        lambda: any(is_renamed(project, other) for other in project.neighbours(unit)),
    )


def is_renamed(project: Project, unit: Unit) -> bool:
    old = project.original(unit.path)
    if old is None or old.path.suffix != ".c" or unit.path.suffix == ".c" or not is_compiled(unit):
        return False
    written = as_read(project, unit)
    signs = _ONLY_CXX.finditer(written.code)
    return unit.remember(
        "renamed", lambda: not any(is_for_both_languages(written, s.start()) for s in signs)
    )


def as_read(project: Project, unit: Unit) -> Unit:
    """The file before any rule put C++ into it."""
    old = project.original(unit.path)
    return unit.remember("as read", lambda: Unit(old) if old else unit)


def is_for_both_languages(unit: Unit, offset: int) -> bool:
    return unit.may_compile(offset, AS_C) and unit.may_compile(offset, AS_CXX)
