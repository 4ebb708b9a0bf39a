"""The one function behind the loading rules, which share their analysis of a binary."""

from collections.abc import Iterator

from migrator.checks.loading.candidates import candidate_roots, failures, may_run_at_load_or_exit
from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.program.cxx.clang.failures import analysis_failed
from migrator.program.cxx.linking import Linked
from migrator.program.project import Project
from migrator.rule.site import File


def may_find(file: File) -> bool:
    """Which files form a binary need not be worked out unless one of them is a candidate."""
    return _has_candidate(file.project)


@remembered
def _has_candidate(project: Project) -> bool:
    return any(map(may_run_at_load_or_exit, project.units.values()))


def examine(project: Project, binary: Linked) -> Iterator[Match]:
    if not candidate_roots(project, binary):
        return
    from migrator.checks.loading import init_order
    from migrator.checks.loading.cuda_at_load import touches_at_load
    from migrator.checks.loading.custom_classes import operators_apart
    from migrator.checks.loading.dynamic_global import exposed
    from migrator.checks.loading.exit_order import late_releases
    from migrator.checks.loading.holdings import holdings
    from migrator.checks.loading.program import Program

    program = Program(project, binary)
    # The rules ask this of every object. Now the worker still has each translation unit parsed.
    for root in program.roots:
        for found in program.objects_in(root):
            holdings(program, root, found)
    races = init_order.races(program)
    yield from (init_order.reported(program, race) for race in races)
    yield from operators_apart(program)
    yield from exposed(program, {race.target for race in races})
    yield from touches_at_load(program)
    yield from late_releases(program)
    for root in filter(failures(project).__contains__, binary.roots):
        yield from analysis_failed(project, root, failures(project)[root])
