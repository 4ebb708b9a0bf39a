"""Which files were compiled as C before this run, and are C++ after it."""

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.extensions import Extension
from migrator.program.ffi.generated import is_bindings
from migrator.program.project import Project, is_compiled
from migrator.sources.source import Source
from migrator.syntax.cxx.conditions import AS_C, AS_CXX
from migrator.syntax.cxx.unit import Unit

_ONLY_CXX = lazy_regex(r"\w::[A-Za-z_]|\btemplate\s*<\s*(class|typename)|\bnamespace\s+\w+\s*[{;]")


@remembered
def was_c(project: Project, unit: Unit) -> bool:
    """True for a renamed source, and for a header that no C++ file included before."""

    if not is_ported(project, unit) or not project.original(unit.path):
        return False
    old = [root for root in project.roots(unit) if project.original(root.path)]
    return all(is_renamed(project, root) for root in old)


def is_ported(project: Project, unit: Unit) -> bool:
    """Whether this run turns a C source of the file's extension, or a header for cffi, into C++."""
    return _has_new_path(project) and _is_ported(project, project.extension(unit))


@remembered
def _has_new_path(project: Project) -> bool:
    return any(not (old := project.original(path)) or old.path != path for path in project.units)


@remembered
def _is_ported(project: Project, extension: Extension) -> bool:
    return any(
        is_renamed(project, unit) or (is_bindings(unit) and not project.original(unit.path))
        for unit in project.linked_in(extension)
    )


@remembered
def is_renamed(project: Project, unit: Unit) -> bool:
    old = project.original(unit.path)
    if old is None or old.path.suffix != ".c" or unit.path.suffix == ".c" or not is_compiled(unit):
        return False
    written = as_read(project, unit)
    signs = _ONLY_CXX.finditer(written.code)
    return not any(is_for_both_languages(written, s.start()) for s in signs)


def as_read(project: Project, unit: Unit) -> Unit:
    """The file before any rule put C++ into it."""
    old = project.original(unit.path)
    return _parsed(unit, old) if old else unit


def is_for_both_languages(unit: Unit, offset: int) -> bool:
    return unit.may_compile(offset, AS_C) and unit.may_compile(offset, AS_CXX)


@remembered
def _parsed(unit: Unit, old: Source) -> Unit:
    return Unit(old)
