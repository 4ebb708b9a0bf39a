"""`TH_CONCAT_*`, which builds the name of each type's function."""

from collections.abc import Iterator

from migrator.core.fixes import Fix, Match, NeedsHelper
from migrator.rule.editing import replace
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.site import File

_HELPERS = {
    f"TH_CONCAT_{kind}{count}": f"PASTE_{kind}{count}"
    for kind in ("", "STRING_")
    for count in (2, 3, 4)
}


def concatenations(file: File) -> Iterator[Match]:
    """By file, not by name: `int TH_CONCAT_2(a, b)() {}` would pass for the name's definition."""
    project, unit = file.project, file.unit
    for word, helper in _HELPERS.items():
        if word not in unit.words or project.macros(unit, word):
            continue
        is_taken = any(other.path.name != HEADER_NAME for other, _ in project.macros(unit, helper))
        for name in project.uses([unit], word):
            message = f"`{word}` was removed"
            if is_taken:
                advice = f"The project has its own `{helper}`. Rename that and run again."
                yield Match(unit.path, name.span, message, help=advice)
            else:
                need = NeedsHelper(unit.path, name.offset, helper)
                fix = Fix((replace(unit, name.span, helper), need))
                yield Match(unit.path, name.span, message, fix)
