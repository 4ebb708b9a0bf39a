"""NVTX: the headers of version 2, and old copies of the C++ header of version 3."""

import re
from collections.abc import Iterator

from migrator.catalogue.target import target
from migrator.core.fixes import Fix, Match, Note, Span
from migrator.core.memo import remembered
from migrator.program.builds.mentions import build_strings
from migrator.program.project import Project
from migrator.rule.editing import insert, replace
from migrator.rule.site import File
from migrator.rule.toolkit import is_in_extension, is_seen_by_nvcc, supports_rocm
from migrator.syntax.cxx.conditions import ANY_TOOLKIT
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script

_OLD_HEADER = re.compile(r"nvToolsExt(Cuda|CudaRt|OpenCL|Sync)?\.h")
_UNVERSIONED = re.compile(r"\bnamespace\s+(nvtx3)\s*\{(?!\s*(\w+\s+)?namespace\s+(v\d|NVTX3_))")
_IN_BOTH = re.compile(
    r"\b(class|struct|namespace|using)\s+(domain|detail|color|a?rgb|(named_)?category|message|payload"
    r"|event_attributes|registered_string|(scoped|unique)_range|range_handle)\b"
)
_BRINGS_NVTX = re.compile(
    r"cub/(cub\.cuh|device/.*)|ATen/cuda/cub\.cuh"
    r"|thrust/(?!complex|functional|iterator/|pair|random|tuple|version).*"
)
_SWITCHED_OFF = re.compile(r"CCCL_DISABLE_NVTX|(?:define\s+|-D|^)NVTX_DISABLE\b", re.MULTILINE)


def old_headers(file: File) -> Iterator[Match]:
    unit = file.unit
    for include, own in _old_includes(file.project, unit):
        if own is not None or _is_chosen(unit, include) or not is_in_extension(file):
            continue
        edit = replace(unit, include.name_span, f"nvtx3/{include.header}")
        if not unit.conditions_at(include.span.start) and supports_rocm(file):
            # PyTorch's hipify knows only the old name.
            end = unit.text.find("\n", include.span.end) % (len(unit.text) + 1)
            line = Span(include.span.start, end)
            new = f"#include <nvtx3/{include.header}>"
            edit = replace(unit, line, f"#ifdef USE_ROCM\n{unit.slice(line)}\n#else\n{new}\n#endif")
        fix = Fix((edit,), suits_c=True)
        yield Match(unit.path, include.name_span, f"<{include.header}> was removed", fix)


def why_library_stays(project: Project, script: Script) -> str:
    """The old headers only declare the functions, so whatever keeps one needs the library."""
    for unit in project.linked_in(project.extension(script)):
        for include, own in _old_includes(project, unit):
            is_left = own is not None or _is_chosen(unit, include)
            is_old = own is None or "nvtxDetail" not in own.text
            if is_left and is_old and not _is_fallback(unit, include):
                return (
                    f"{unit.path.name} may still get the old {include.header}, which needs it. "
                    f"Include <nvtx3/{include.header}> there, and run again."
                )
    return ""


def _old_includes(project: Project, unit: Unit) -> list[tuple[Include, Unit | None]]:
    listed = project.includes(unit) if "nvToolsExt" in unit.text else []
    return [(include, own) for include, own in listed if _OLD_HEADER.fullmatch(include.header)]


def _is_chosen(unit: Unit, include: Include) -> bool:
    """Whether it is included only for a toolkit that has it."""
    tests = " ".join(unit.directives.conditions_at(include.span.start))
    return not unit.is_for_target(include.span.start) or bool(
        re.search(r"__has_include.*(nvtx3|nvToolsExt)", tests)
    )


def _is_fallback(unit: Unit, include: Include) -> bool:
    """Whether no toolkit that has the new header takes this one."""
    tests = " ".join(unit.directives.conditions_at(include.span.start))
    return not unit.may_compile(include.span.start, ANY_TOOLKIT) or bool(
        re.search(r"nvtx3|ROCM|HIP", tests)
    )


@remembered
def _opened_with_clash(unit: Unit) -> re.Match[str] | None:
    opened = _UNVERSIONED.search(unit.code)
    return opened if opened and _IN_BOTH.search(unit.code, opened.end()) else None


@remembered
def _switches_off(unit: Unit) -> bool:
    return "DISABLE" in unit.code and bool(_SWITCHED_OFF.search(unit.code))


def clashing_copy(file: File) -> Iterator[Match]:
    project, copy = file.project, file.unit
    opened = _opened_with_clash(copy)
    if not opened:
        return
    if not copy.is_for_target(opened.start()) or not is_in_extension(file):
        return
    if _SWITCHED_OFF.search(build_strings(project, project.extension(copy))):
        return
    for root in project.roots(copy):
        units = project.closure(root)
        if not is_seen_by_nvcc(file.about(root)) or any(map(_switches_off, units)):
            continue
        listed = [(unit, *pair) for unit in units for pair in project.includes(unit)]
        if any(include.header == "nvtx3/nvtx3.hpp" and own is copy for _, include, own in listed):
            continue  # CUB finds the copy too, and does without NVTX
        for unit, include, own in listed:
            if own is None and _BRINGS_NVTX.fullmatch(include.header):
                first = root.directives.lines[0].start
                line = f"#define CCCL_DISABLE_NVTX  // CUB's NVTX would clash with {copy.path.name}"
                has_switch = target().cuda >= (12, 8)
                fix = Fix((insert(root, first, f"{line}\n"),)) if has_switch else None
                note = Note(unit.path, include.span.start, "this brings the toolkit's")
                yield Match(copy.path, Span(*opened.span(1)), file.rule.message, fix, notes=(note,))
                break
