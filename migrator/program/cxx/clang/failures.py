"""How a rule says that libclang gave up on a file."""

from typing import TYPE_CHECKING

from migrator.core.fixes import Match, Span
from migrator.core.memo import remembered
from migrator.program.cxx.clang.worker import ClangFailure
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from migrator.program.project import Project


def analysis_failed(project: "Project", unit: Unit, failure: ClangFailure) -> list[Match]:
    """For the file being examined: one finding, however many rules meet the failure."""
    reported: set[Unit] = _reported(project)
    if unit in reported:
        return []
    reported.add(unit)
    message = f"{failure}, so this file was not searched for every hazard"
    return [Match(unit.path, Span(0, 0), message, rule="analysis-failed")]


@remembered
def _reported(project: "Project") -> set[Unit]:
    return set()
