"""`lazyInitCUDA()`, which warns on every call."""

from migrator.core.fixes import Match
from migrator.program.cxx.statements import whole_statement
from migrator.rule.cuda_init import INITIALISER
from migrator.rule.editing import replace
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype


def lazy_init(site: Site) -> Match | None:
    """A `lazyInitCUDA()` whose result is not used."""
    name = site.name
    if not name.arguments or not whole_statement(name):
        return None
    if site.types.of_receiver(name) != ctype.CONTEXT:
        return None
    return site.fixed([replace(site.unit, name.whole, INITIALISER), *site.needs("ATen/ATen.h")])
