"""Element types that PyTorch's libraries or its compiler flags do not serve."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.cmake_sources import cmake_build
from migrator.program.builds.mentions import build_strings
from migrator.rule.site import File, Site
from migrator.rule.toolkit import is_in_extension, is_seen_by_nvcc, vendored_library
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_NOT_EXPORTED = {
    "long long": "int64_t",
    "unsigned long long": "int64_t, and cast the pointer",
    "char": "int8_t or uint8_t",
    **dict.fromkeys(("half", "__half"), "at::Half, and cast the pointer"),
}
_ABOUT_PLATFORM = lazy_regex(r"WIN(32|64|DOWS)|_MSC_VER|__APPLE__|(?i:linux)")
_RAW_HALVES = ("half", "__half", "half2", "__half2")
_PASSES_FLAGS = lazy_regex(r"__CUDA_NO_HALF|COMMON_NVCC_FLAGS")
_OPERATOR = lazy_regex(r"[-+*/<>]=?|[=!]=")
_SUPPLIES_OPERATORS = lazy_regex(
    r"#\s*undef\s+__CUDA_NO_HALF|\busing\s+namespace\s+(at|c10|torch)\s*;"
    r"|\boperator\s*[-+*/<>=!]+\s*\([^)]*\b(__)?half2?\b"
)


def unexported_type(site: Site) -> Match | None:
    element = _element_type(site)
    if element not in _NOT_EXPORTED:
        return None
    message = f"PyTorch does not export `{site.word}<{element}>` on Linux"
    return site.reported(message, f"Use {_NOT_EXPORTED[element]}.")


def long_elements(site: Site) -> Match | None:
    return site.reported() if _element_type(site) == "long" else None


def _element_type(site: Site) -> str:
    name, unit = site.name, site.unit
    if name.access is None or not name.template_arguments or not name.template_arguments.items:
        return ""
    found = site.types.spelled(unit, name.template_arguments.items[0])
    if found is None or found.pointers or found.name not in ("long", *_NOT_EXPORTED):
        return ""
    if any(map(_ABOUT_PLATFORM.search, unit.conditions_at(name.offset))):
        return ""
    owner = site.types.of_receiver(name)
    is_tensor = owner == TENSOR or (owner is None and not site.has_namesake)
    return found.name if is_tensor and site.project.uses_torch(unit) else ""


def half_arithmetic(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if unit.words.isdisjoint(_RAW_HALVES) or not is_seen_by_nvcc(file):
        return
    if not any(unit.occurrences(word) for word in _RAW_HALVES) or vendored_library(file, unit):
        return
    # Only cpp_extension passes the flags, and a script may take them back.
    extension = project.extension(unit)
    scripts = (s.text for s in project.scripts.values() if s.path.is_relative_to(extension.root))
    if extension.uses_ffi or any(
        "-U__CUDA_NO_HALF" in t for t in (build_strings(project, extension), *scripts)
    ):
        return
    cmake = cmake_build(project, extension)
    if cmake and not any(_PASSES_FLAGS.search(script.text) for script in cmake):
        return
    if project.sees(unit, _supplies_operators):
        return
    pending = [unit.main_tree.root_node]
    while pending:
        node = pending.pop()
        operator = _half_operator(file, node)
        if operator is None:
            pending += node.named_children
        elif unit.is_for_target(operator.start_byte) and is_in_extension(file):
            message = file.rule.message.replace("{name}", unit.text_of(operator))
            yield Match(unit.path, span_of(operator), message)


@remembered
def _supplies_operators(unit: Unit) -> bool:
    return bool(_SUPPLIES_OPERATORS.search(unit.code))


def _half_operator(file: File, node: "Node") -> "Node | None":
    if node.type not in ("binary_expression", "assignment_expression") or node.child_count != 3:
        return None
    left, operator, right = node.children
    if not _OPERATOR.fullmatch(file.unit.text_of(operator)):
        return None
    types = [file.type_of(span_of(side)) for side in (left, right)]
    known = [t for t in types if t and (_is_raw_half(t) or t.is_floating or t.is_integer)]
    return operator if len(known) == 2 and any(map(_is_raw_half, known)) else None


def _is_raw_half(found: CType) -> bool:
    return found.name in _RAW_HALVES and not found.pointers and not found.is_opaque
