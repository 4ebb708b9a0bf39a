"""What no build compiles blocks nothing."""

from dataclasses import replace

from migrator.core.fixes import Match
from migrator.program.builds.unbuilt import unless_unbuilt
from migrator.program.project import Project

OLD_SIDE = "the side of a version guard that only old PyTorch compiles"


def unless_dead(project: Project, match: Match) -> Match:
    """What no build compiles blocks nothing."""
    unit = project.units.get(match.path)
    if unit is None or match.fix or match.kept:
        return match
    if unit.is_disabled(match.span.start):
        return replace(match, message="legacy code under `#if 0`", kept=True)
    if project.is_unused_header(unit):
        return replace(match, message="legacy code in a header that nothing includes", kept=True)
    return unless_unbuilt(project, match)
