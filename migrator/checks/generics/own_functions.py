"""Functions that a project added to TH's names, as with `void THTensor_(blur)(...) { }`."""

from collections.abc import Iterator

from migrator.core.fixes import Fix, Match, NeedsHelper
from migrator.program.cxx.pasted_names import PastedNames
from migrator.program.project import Project
from migrator.rule.editing import replace
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.per_type import SUCCESSORS
from migrator.syntax.cxx.unit import Unit


def own_functions(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    for name, successor in renamings(project, unit):
        message = f"`{name.word}` was removed"
        definitions = project.macros(unit, successor)
        if any(other.path.name != HEADER_NAME for other, _ in definitions):
            advice = f"The project has its own `{successor}`. Rename that and run again."
            yield Match(unit.path, name.span, message, help=advice)
        else:
            need = NeedsHelper(unit.path, name.offset, successor)
            fix = Fix((replace(unit, name.span, successor), need))
            yield Match(unit.path, name.span, message, fix)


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
