"""The shape of the blocks that a kernel is launched with."""

import re

from migrator.program.cxx.scopes import variable_named
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.launches import Launch, launches_in

_WIDTH = re.compile(r"(?:dim3 ?)?[({] ?(\d+) ?,.*")


def rows_are_whole_warps(project: Project, inside: Name) -> bool:
    """Whether the kernel around the name always gets a `blockDim.x` that is a multiple of 32."""
    kernel = (
        None if inside.unit.macro_at(inside.offset) else function_at(inside.unit, inside.offset)
    )
    if kernel is None or not kernel.is_kernel:
        return False
    units = project.neighbours(inside.unit)
    launches = {
        each.kernel: each
        for unit in units
        if kernel.name.word in unit.words
        for each in launches_in(unit)
    }
    uses = [use for use in project.uses(units, kernel.name.word) if use != kernel.name]
    return bool(uses) and all(use in launches and _is_whole(project, launches[use]) for use in uses)


def _is_whole(project: Project, launch: Launch) -> bool:
    if len(launch.configuration) < 2:
        return False
    shape = launch.unit.spelling(launch.configuration[1])
    if variable := variable_named(project, launch.unit, launch.configuration[1]):
        given = {span for each in launches_in(launch.unit) for span in each.configuration}
        is_fixed = variable.has_specifier("const", "constexpr") or (
            variable.is_automatic and all(use.span in given for use in variable.uses)
        )
        shape = variable.unit.text_of(variable.value) if is_fixed else ""
    width = _WIDTH.fullmatch(shape)
    return width is not None and not int(width[1]) % 32
