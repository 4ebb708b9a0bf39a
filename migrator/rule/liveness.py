"""What no build for the target compiles blocks nothing."""

from dataclasses import replace

from migrator.core.fixes import Match
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.syntax.cxx.conditions import AS_C, target_passes
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language

OLD_SIDE = "the side of a version guard that only old PyTorch compiles"
_LACKS_CUDA_VERSION = lazy_regex(r"cuda_runtime(_api)?\.h|(?!cu|nv|nccl)[\w.]+")
_LACKS_ON_HOST = lazy_regex(r"(?i)(ATen|c10|torch|pybind11)/(?!.*cud).*")


def unless_dead(project: Project, match: Match) -> Match:
    unit = project.units.get(match.path)
    if match.fix or match.kept:
        return match
    if unit is None:
        return _unless_never_run(project, match)
    if unit.is_disabled(match.span.start):
        return replace(match, message="legacy code under `#if 0`", kept=True)
    if not target_may_compile(project, unit, match.span.start):
        return replace(match, message="legacy code that only another toolkit compiles", kept=True)
    if project.is_unused_header(unit):
        return replace(match, message="legacy code in a header that nothing includes", kept=True)
    return unless_unbuilt(project, match)


def unless_unbuilt(project: Project, match: Match) -> Match:
    """For a match without a fix. The build model is slow to import, and few runs need it."""
    from migrator.program.builds.built import is_built

    unit = project.units.get(match.path)
    if unit is not None and is_built(project, unit) is False:
        return replace(match, message="legacy code in a file that no build compiles", kept=True)
    return match


def _unless_never_run(project: Project, match: Match) -> Match:
    script = project.scripts.get(match.path)
    if not script or script.language is not Language.PYTHON or not script.parses_around(0):
        return match
    from migrator.program.python.liveness import may_run
    from migrator.syntax.python.tree import Tree

    tree = Tree.of(script)
    node = tree and tree.node_at(match.span.start)
    if tree and node and may_run(project, tree, node) is False:
        return replace(match, message="legacy code in a branch that is never taken", kept=True)
    return match


def target_may_compile(project: Project, unit: Unit, offset: int) -> bool:
    """`Unit.is_for_target`, with what only the including files can tell."""
    if unit.is_for_target(offset):
        return True
    is_c = any(root.path.suffix == ".c" for root in project.roots(unit))
    passes = (*target_passes(), AS_C._replace(gpu=0)) if is_c else target_passes()
    has_cuda_h = not lacks_cuda_version(project, unit)
    return unit.is_for_target(offset, [known._replace(has_cuda_h=has_cuda_h) for known in passes])


def lacks_cuda_version(project: Project, unit: Unit) -> bool:
    is_host_code = any(root.path.suffix != ".cu" for root in project.roots(unit))
    return not project.macros(unit, "CUDA_VERSION") and all(
        _LACKS_CUDA_VERSION.fullmatch(header) or (is_host_code and _LACKS_ON_HOST.fullmatch(header))
        for header in project.external_headers(unit)
    )
