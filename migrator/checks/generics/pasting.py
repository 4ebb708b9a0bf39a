"""`TH_CONCAT_*`, which builds the name of each type's function."""

from collections.abc import Iterator

from migrator.core.fixes import Fix, Match, NeedsHelper
from migrator.rule.editing import replace
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name

_HELPERS = {
    f"TH_CONCAT_{kind}{count}": f"PASTE_{kind}{count}"
    for kind in ("", "STRING_")
    for count in (2, 3, 4)
}


def concatenations(file: File) -> Iterator[Match]:
    """By file, not by name: `int TH_CONCAT_2(a, b)() {}` would pass for the name's definition."""
    project, unit = file.project, file.unit
    for word, helper in _HELPERS.items():
        if word in unit.words and not project.macros(unit, word):
            for name in project.uses([unit], word):
                yield replaced_by_helper(file, name, helper)


def replaced_by_helper(file: File, name: Name, helper: str) -> Match:
    """A macro of the helper header takes over, unless the project has one of that name."""
    unit, message = file.unit, f"`{name.word}` was removed"
    if any(other.path.name != HEADER_NAME for other, _ in file.project.macros(unit, helper)):
        advice = f"The project has its own `{helper}`. Rename that and run again."
        return Match(unit.path, name.span, message, help=advice)
    need = NeedsHelper(unit.path, name.offset, helper)
    return Match(unit.path, name.span, message, Fix((replace(unit, name.span, helper), need)))
