"""C++'s qualified name lookup, in one release: `torch::kFloat` is declared in `c10`."""

from functools import cache

from migrator.catalogue.index.entries import stored_details
from migrator.catalogue.index.stored import ALSO, Kind, Library
from migrator.core.target import Release


@cache
def declarations(library: Library, name: str, release: Release) -> tuple[str, ...]:
    """The stored names that this spelling finds."""
    scope, _, member = name.rpartition("::")
    pending = list(declarations(library, scope, release)) if scope else [""]
    found = []
    for each in pending:
        prefix = f"{each}::" if each else ""
        if release in stored_details(library, Kind.CXX, prefix + member):
            found.append(prefix + member)
        else:
            others = stored_details(library, Kind.CXX, prefix + ALSO).get(release, ())
            pending += [other for other in others if other not in pending]
    return tuple(found)
