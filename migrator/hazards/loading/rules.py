"""The one function behind the loading rules, which share their analysis of a binary."""

from collections.abc import Iterator
from functools import partial

from migrator.cxx.clang.failures import analysis_failed
from migrator.cxx.linking import Binary, binaries
from migrator.cxx.project import Project, is_compiled
from migrator.cxx.unit import Unit
from migrator.engine.site import File
from migrator.fixes import Match
from migrator.hazards.loading.candidates import candidate_roots, failures


def examine(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    found: dict[object, Match] = {}
    for binary in binaries(project, unit) or _without_torch(project, unit):
        for match in project.remember(("loading", binary), partial(_analysed, project, binary)):
            if match.path == unit.path:
                found.setdefault((match.rule, match.span, match.message), match)
    yield from found.values()
    if failure := failures(project).get(unit):
        yield from analysis_failed(project, unit, failure)


def _analysed(project: Project, binary: Binary) -> list[Match]:
    if not candidate_roots(project, binary):
        return []
    from migrator.hazards.loading import init_order
    from migrator.hazards.loading.cuda_at_load import touches_at_load
    from migrator.hazards.loading.custom_classes import operators_apart
    from migrator.hazards.loading.dynamic_global import exposed
    from migrator.hazards.loading.exit_order import late_releases
    from migrator.hazards.loading.program import Program

    program = Program(project, binary)
    races = init_order.races(program)
    return [
        *(init_order.reported(program, race) for race in races),
        *operators_apart(program),
        *exposed(program, {race.target for race in races}),
        *touches_at_load(program),
        *late_releases(program),
    ]


def _without_torch(project: Project, unit: Unit) -> list[Binary]:
    """Where no file at all uses PyTorch, the user means the files as they are."""
    if project.remember("any torch", lambda: any(map(project.uses_torch, project.units.values()))):
        return []
    files = project.neighbours(unit)
    roots = (other for other in files if is_compiled(other) and not project.includers(other))
    return [Binary(tuple(roots), tuple(files))]
