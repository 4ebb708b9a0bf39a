"""The one function behind the loading rules, which share their analysis of a binary."""

from collections.abc import Iterator
from functools import partial

from migrator.checks.loading.candidates import candidate_roots, failures
from migrator.core.fixes import Match
from migrator.program.cxx.clang.failures import analysis_failed
from migrator.program.cxx.linking import Binary, binaries
from migrator.program.project import Project, is_compiled
from migrator.rule.site import File
from migrator.syntax.cxx.unit import Unit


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
    from migrator.checks.loading import init_order
    from migrator.checks.loading.cuda_at_load import touches_at_load
    from migrator.checks.loading.custom_classes import operators_apart
    from migrator.checks.loading.dynamic_global import exposed
    from migrator.checks.loading.exit_order import late_releases
    from migrator.checks.loading.program import Program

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
