"""`TH_CONCAT_*`, which builds the name of each type's function."""

from migrator.cxx.editing import replace
from migrator.engine.helpers import HEADER_NAME
from migrator.engine.site import Site
from migrator.fixes import Match, NeedsHelper, Unfixable


def concatenation(site: Site) -> Match:
    unit, helper = site.unit, site.word.replace("TH_CONCAT", "PASTE")
    if any(other.path.name != HEADER_NAME for other, _ in site.project.macros(unit, helper)):
        raise Unfixable(f"The project has its own `{helper}`. Rename that and run again.")
    need = NeedsHelper(unit.path, site.name.offset, helper)
    return site.fixed([replace(unit, site.name.span, helper), need])
