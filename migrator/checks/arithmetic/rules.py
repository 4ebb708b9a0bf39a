"""Runs the family's checks over a file that may be older than one of the changes."""

from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.program.written_for import written_for
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.site import File


def changed_arithmetic(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if unit.path.name == HEADER_NAME or not project.uses_torch(unit):
        return
    written = written_for(project, unit)
    if written.newest is None:
        return
    # Only old code needs the model of dtypes.
    from migrator.checks.arithmetic import division, factories, promotion, ties
    from migrator.checks.arithmetic.old_code import OldCode

    code = OldCode(file, written)
    yield from division.divisions(code)
    yield from division.floor_divisions(code)
    yield from promotion.promotions(code)
    yield from factories.defaults(code)
    yield from factories.literals(code)
    yield from ties.ties(code)
