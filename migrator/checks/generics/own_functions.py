"""Functions that a project added to TH's names, as with `void THTensor_(blur)(...) { }`."""

from collections.abc import Iterator

from migrator.checks.generics.pasting import replaced_by_helper
from migrator.core.fixes import Match
from migrator.program.cxx.pasted_names import PastedNames
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.per_type import SUCCESSORS
from migrator.syntax.cxx.unit import Unit


def own_functions(file: File) -> Iterator[Match]:
    for name, successor in renamings(file.project, file.unit):
        yield replaced_by_helper(file, name, successor)


def renamings(project: Project, unit: Unit) -> Iterator[tuple[Name, str]]:
    """Each of TH's macros that names one of the project's functions, with its successor."""
    for word in sorted(unit.words.intersection(SUCCESSORS)):
        for name in [] if project.macros(unit, word) else project.uses([unit], word):
            if PastedNames.around(project, unit).is_own(name):
                choices = SUCCESSORS[word]
                yield name, choices[-1] if _is_for_cuda(project, unit) else choices[0]


def _is_for_cuda(project: Project, unit: Unit) -> bool:
    """THNN and THCUNN each had a `THNN_`. The generic file's own inclusion tells which it meant."""
    return not unit.words.isdisjoint(("THC_GENERIC_FILE", "THCTensor", "THCState")) or any(
        "CReal" in other.words or "THCGenerate" in other.text
        for other, _ in project.includers(unit)
    )
