"""A bound function that waits for another thread, and holds the GIL while it does."""

import re

from migrator.core.fixes import Match
from migrator.rule.site import Site
from migrator.syntax.cxx.functions import function_at

_RELEASES = frozenset({"gil_scoped_release", "AutoNoGIL", "Py_BEGIN_ALLOW_THREADS"})
_ASKS_GPU = re.compile(r"\bcu(?:da)?(?:Event|Stream)Query\b|(?:\.|->)query\(\)")


def waits_with_gil(site: Site) -> Match | None:
    unit, name = site.unit, site.name
    if name.scopes[-1:] != ("this_thread",) or not _RELEASES.isdisjoint(unit.words):
        return None
    function = function_at(unit, name.offset)
    if function is None or "Tensor" not in unit.words or not function.uses("while"):
        return None
    if _ASKS_GPU.search(unit.code, *function.body):
        return None
    bound = rf"\.def\s*\([^,;]*,\s*&?\s*(?:\w+::)*{re.escape(function.name.word)}\s*[,)]"
    return site.reported() if re.search(bound, unit.code) else None
