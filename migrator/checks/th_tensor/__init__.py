"""TH's tensors and storages become at::Tensor.

The files of an extension hand tensors to each other, so they change in one fix or not at all.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrator.catalogue.entries import Rule
from migrator.checks.th_tensor.names import th_names
from migrator.core.fixes import Match, Note, Span
from migrator.core.memo import remembered
from migrator.program.builds.mentions import build_strings
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.liveness import OLD_SIDE, target_may_compile
from migrator.rule.site import File
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from migrator.checks.th_tensor.survey import TensorSurvey

_IN_C = "C has no at::Tensor. Rename the file to .cpp, in the build script too, and run again."
_WAITS = "The extension's tensors are ported together, once the other findings are dealt with."


def tensors(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if not project.sees(unit, th_names):
        return
    from migrator.checks.th_tensor.boundaries import is_c

    if is_c(project, unit):
        yield from (_match(unit, name.span, help=_IN_C) for name in th_names(unit)[:1])
        return
    if _is_left_from_cffi(file):
        yield from (_match(unit, name.span) for name in th_names(unit)[:1])
        return
    survey = _survey(file)
    for name in th_names(unit):
        if unit.is_for_old_torch(name.offset):
            yield Match(unit.path, name.span, OLD_SIDE, kept=True)
        elif not target_may_compile(project, unit, name.offset):
            yield _match(unit, name.span)
    for span, advice in survey.port.obstacles.get(unit, {}).items():
        yield _match(unit, span, help=advice)
    sites = survey.sites[unit]
    if survey.fix is not None:
        for span in sites:
            yield Match(unit.path, span, f"`{unit.spelling(span)}` was removed", survey.fix)
    elif sites and unit not in survey.port.obstacles:
        notes = tuple(
            Note(other.path, min(obstacles).start, "this stands in the way")
            for other, obstacles in survey.port.obstacles.items()
        )
        message = f"`{unit.spelling(sites[0])}` was removed"
        yield Match(unit.path, sites[0], message, help=_WAITS, notes=notes[:3])


def _is_left_from_cffi(file: File) -> bool:
    """Bare prototypes that nothing reads any more. To port them would only lengthen the diff."""
    project, unit = file.project, file.unit
    is_bare = not unit.directives.includes and project.is_unused_header(unit)
    return is_bare and unit.path.name not in build_strings(project, project.extension(unit))


def _survey(file: File) -> "TensorSurvey":
    from migrator.checks.th_tensor.survey import TensorSurvey

    project, unit = file.project, file.unit
    if project.is_unused_header(unit):
        return TensorSurvey(project, [unit], file.rule.forms)

    return _survey_of(project, project.extension(unit), file.rule)


def _match(unit: Unit, span: Span, help: str = "") -> Match:
    written = unit.spelling(span)
    is_removed = re.match("TH", written)
    message = f"`{written}` was removed" if is_removed else f"`{written}` needs a TH tensor"
    return Match(unit.path, span, message, help=help)


@remembered
def _survey_of(project: Project, extension: Extension, rule: Rule) -> "TensorSurvey":
    from migrator.checks.th_tensor.boundaries import is_c
    from migrator.checks.th_tensor.survey import TensorSurvey

    units = [
        other
        for other in project.linked_in(extension)
        if project.sees(other, th_names)
        and not is_c(project, other)
        and not project.is_unused_header(other)
    ]
    return TensorSurvey(project, units, rule.forms)
