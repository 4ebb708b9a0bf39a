"""C had one linkage. Once the files are C++, all declarations of a function must agree on one."""

import re
from collections.abc import Collection, Iterator, Sequence

from migrator.cxx.project import Project
from migrator.cxx.unit import Unit
from migrator.ffi.prototypes import prototypes_in
from migrator.fixes import Edit

_EXTERN = re.compile(r"extern\s+|")


def agreeing_linkage(
    project: Project, compiled: Sequence[Unit], headers: Sequence[Unit], foreign: Collection[str]
) -> Iterator[Edit]:
    """`foreign` names the functions that a C library defines."""
    declared = {
        root: [p for unit in _in_order(project, root, set()) for p in prototypes_in(unit)]
        for root in (*compiled, *headers)
    }
    in_c = {p.name for found in declared.values() for p in found if p.has_c_linkage}
    for root, found in declared.items():
        if root.path.suffix != ".c" and root not in headers:
            continue
        settled = set()
        for prototype in found:
            # Later declarations take the linkage of the first.
            is_first = prototype.name not in settled
            settled.add(prototype.name)
            is_c = prototype.name in in_c or prototype.name in foreign
            if is_c and is_first and not prototype.has_c_linkage and not prototype.is_static:
                extern = _EXTERN.match(prototype.unit.text, prototype.start)
                end = extern.end() if extern else prototype.start
                yield Edit(prototype.unit.path, prototype.start, end, 'extern "C" ')


def _in_order(project: Project, unit: Unit, seen: set[Unit]) -> Iterator[Unit]:
    """Each file after those that it includes."""
    seen.add(unit)
    for _, included in project.includes(unit):
        if included is not None and included not in seen:
            yield from _in_order(project, included, seen)
    yield unit
