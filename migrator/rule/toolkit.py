"""What the rules on the toolkit are about: all that is built into a PyTorch extension."""

from dataclasses import replace
from pathlib import Path

from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.libraries import library_sources
from migrator.program.cxx.frameworks import serves_other_framework
from migrator.program.cxx.headers import TORCH_HEADER
from migrator.program.cxx.linking import binaries
from migrator.program.cxx.scopes import surroundings
from migrator.rule.site import File, Site
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import Function, functions_in
from migrator.syntax.cxx.unit import Unit

# Whole copies of PyTorch, Boost and Eigen never get here: see sources/vendored.py.
_LIBRARY = lazy_regex(r"(?i:cub|thrust|cccl|pybind11|cutlass|moderngpu|glm)|Eigen")
_ROCM = lazy_regex(r"ROCM|__HIP|version\.hip|hipify")
_ON_ANY_GPU = lazy_regex(r"__CUDA_ARCH__ ?>=? ?[1-7][0-5]0")


def within_reach(site: Site, match: Match) -> Match | None:
    """What becomes of a match at a name of the toolkit's."""
    if not site.unit.is_for_target(site.name.offset) or not is_in_extension(site):
        return None
    if library := vendored_library(site, site.unit):
        # A library has switches of its own, so only what is always compiled is certain to matter.
        if site.rule.severity == "blocker" and _is_always_compiled(site.unit, match.span.start):
            return replace(match, fix=None, help=f"Update this copy of {library}.")
        return None
    return replace(match, fix=None) if site.name.is_pasted else match


def _is_always_compiled(unit: Unit, offset: int) -> bool:
    """nvcc does not look up the names in a template that nothing instantiates."""
    return all(map(_ON_ANY_GPU.fullmatch, unit.conditions_at(offset))) and not any(
        node.type == "template_declaration" for node in surroundings(unit, offset)
    )


def is_in_extension(file: File) -> bool:
    project, unit = file.project, file.unit
    if project.uses_torch(unit):
        return True
    roots = project.roots(unit)
    if all(serves_other_framework(project, root) for root in roots):
        return False
    if project.extension(unit).uses_ffi or not library_sources(project).keys().isdisjoint(roots):
        return True
    return bool(binaries(project, unit)) or _is_listed_for_nvcc(file)


def _is_listed_for_nvcc(file: File) -> bool:
    """A `CUDAExtension` is built with PyTorch's toolkit, even if no source includes PyTorch."""
    project, extension = file.project, file.project.extension(file.unit)
    paths = {root.path for root in project.roots(file.unit)}
    return "CUDAExtension" in extension.script_text and any(
        binary.kind == "CUDAExtension" and source.real_path in paths
        for binary in project.binaries(extension)
        for source in binary.sources
    )


def vendored_library(file: File, unit: Unit) -> str:
    return _library_under(unit, file.project.extension(unit).root)


@remembered
def _library_under(unit: Unit, root: Path) -> str:
    path = unit.path.relative_to(root) if unit.path.is_relative_to(root) else unit.path
    if any(TORCH_HEADER.fullmatch(include.header) for include in unit.directives.includes):
        return ""
    return next(filter(_LIBRARY.fullmatch, path.parts[:-1]), "")


def is_seen_by_nvcc(file: File) -> bool:
    roots = file.project.roots(file.unit)
    listed = library_sources(file.project)
    return any(
        root.path.suffix.lower() in (".cu", ".cuh") or ".cu" in listed.get(root, ())
        for root in roots
    )


def supports_rocm(file: File) -> bool:
    """Whether the extension shows that it is built for AMD's GPUs too."""
    project, unit = file.project, file.unit
    texts = (project.extension(unit).script_text, *(u.text for u in project.neighbours(unit)))
    return any(map(_ROCM.search, texts))


def own_definitions(site: Site) -> list[Name]:
    """The project's definitions of the word, but for those that only an old toolkit sees."""
    return [
        Name(unit, site.word, offset)
        for unit, offset in site.project.own_definitions(site.unit, site.word)
        if unit.is_for_target(offset)
    ]


def global_definition(name: Name) -> Function | None:
    """The function that `name` defines, if it is outside every namespace and class."""
    function = next((f for f in functions_in(name.unit) if f.name == name), None)
    if function is None or name.scopes:
        return None
    is_outside = name.code.count("{", 0, name.offset) == name.code.count("}", 0, name.offset)
    return function if is_outside else None


def is_toolkit_name(site: Site) -> bool:
    name = site.name
    return name.access is None and not name.scopes and not own_definitions(site)
