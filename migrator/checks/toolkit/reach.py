"""Which code these rules are about: all that is built into a PyTorch extension."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import wraps

from migrator.checks.toolkit.guards import ALL_PASSES, is_compiled_now
from migrator.core.fixes import Match, Unfixable
from migrator.program.builds.libraries import library_sources
from migrator.program.cxx.headers import TORCH_HEADER
from migrator.program.cxx.linking import binaries
from migrator.program.cxx.scopes import surroundings
from migrator.rule.site import File, Site
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.unit import Unit

FileRule = Callable[[File], Iterable[Match]]
_LIBRARIES = frozenset(
    {"eigen", "eigen3", "cub", "thrust", "cccl", "pybind11", "cutlass", "moderngpu", "boost", "glm"}
)
_ON_ANY_GPU = re.compile(r"__CUDA_ARCH__ ?>=? ?[1-7][0-5]0")
_OTHER_FRAMEWORK = re.compile(r"(tensorflow|caffe2?|mxnet|paddle|parrots)/|onnxruntime")


def for_each_name(
    pattern: str, passes: tuple[int, ...] = ALL_PASSES
) -> Callable[[Callable[[Site], Match | None]], FileRule]:
    """Makes a rule's function out of one that judges a single occurrence of a word."""
    wanted = re.compile(rf"\n({pattern})(?=\n)")

    def decorate(judge: Callable[[Site], Match | None]) -> FileRule:
        @wraps(judge)
        def examine(file: File) -> Iterator[Match]:
            unit = file.unit
            listed = unit.remember("word list", lambda: "\n".join(["", *unit.words, ""]))
            words = unit.remember(pattern, lambda: sorted(m[1] for m in wanted.finditer(listed)))
            for name in (name for word in words for name in names(unit, word)):
                if name.is_macro_parameter:
                    continue
                site = Site(file.project, file.catalogue, file.rule, unit, name)
                try:
                    match = judge(site)
                except Unfixable as reason:
                    match = site.reported(help=str(reason))
                if match is not None and is_compiled_now(unit, name.offset, passes):
                    yield from _within_reach(site, match)

        return examine

    return decorate


def _within_reach(site: Site, match: Match) -> Iterator[Match]:
    if not is_in_extension(site):
        return
    if library := vendored_library(site, site.unit):
        # A library has switches of its own, so only what is always compiled is certain to matter.
        if site.rule.severity == "blocker" and _is_always_compiled(site.unit, match.span.start):
            yield replace(match, fix=None, help=f"Update this copy of {library}.")
    elif match.fix and site.name.is_pasted:
        yield replace(match, fix=None)
    else:
        yield match


def _is_always_compiled(unit: Unit, offset: int) -> bool:
    """nvcc does not look up the names in a template that nothing instantiates."""
    return all(map(_ON_ANY_GPU.fullmatch, unit.conditions_at(offset))) and not any(
        node.type == "template_declaration" for node in surroundings(unit, offset)
    )


def is_in_extension(file: File) -> bool:
    project, unit = file.project, file.unit
    roots = project.roots(unit)
    if project.uses_torch(unit):
        return True
    if all(_serves_other_framework(file, root) for root in roots):
        return False
    if project.extension(unit).uses_ffi or not library_sources(project).keys().isdisjoint(roots):
        return True
    return bool(binaries(project, unit))


def vendored_library(file: File, unit: Unit) -> str:
    root = file.project.extension(unit).root
    path = unit.path.relative_to(root) if unit.path.is_relative_to(root) else unit.path
    if any(TORCH_HEADER.fullmatch(include.header) for include in unit.directives.includes):
        return ""
    return next((part for part in path.parts[:-1] if part.lower() in _LIBRARIES), "")


def is_seen_by_nvcc(file: File) -> bool:
    roots = file.project.roots(file.unit)
    listed = library_sources(file.project)
    return any(
        root.path.suffix.lower() in (".cu", ".cuh") or ".cu" in listed.get(root, ())
        for root in roots
    )


def own_definitions(site: Site) -> list[Name]:
    """The project's definitions of the word, but for those that only an old toolkit sees."""
    return [
        Name(unit, site.word, offset)
        for unit, offset in site.project.own_definitions(site.unit, site.word)
        if is_compiled_now(unit, offset)
    ]


def is_toolkit_name(site: Site) -> bool:
    name = site.name
    return name.access is None and not name.scopes and not own_definitions(site)


def _serves_other_framework(file: File, root: Unit) -> bool:
    return any(
        _OTHER_FRAMEWORK.match(include.header) and not unit.conditions_at(include.span.start)
        for unit in file.project.closure(root)
        for include in unit.directives.includes
    )
