"""Which files a ported extension compiles. This is read from its scripts, in later runs too."""

from pathlib import Path
from typing import NamedTuple

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.binary import Api
from migrator.program.builds.compiled import possible_sources_of, sources_of
from migrator.program.builds.native.commands import RUNNABLE, named_sources
from migrator.program.extensions import Extension
from migrator.program.ffi.generated import is_bindings
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.python.build_calls import uses_builder

_OPENS_TO_WRITE = lazy_regex(r"""\bopen\(\s*["'][^"'\n]+["'],\s*(?:mode=)?["']w[bt]?["']""")


class Reach(NamedTuple):
    compiled: frozenset[Path]
    unbuilt: frozenset[Path]
    """The extension's files that nothing compiles, includes or names."""


def reach_of(project: Project, extension: Extension) -> Reach:
    own = [unit for unit in project.units.values() if project.extension(unit) == extension]
    scripts = [s for s in project.scripts.values() if project.extension(s) == extension]
    binaries = project.binaries(extension)
    ported = [b for b in binaries if any(map(is_bindings, sources_of(project, b)))]
    if not ported or not all(source.path for binary in ported for source in binary.sources):
        return Reach(frozenset(unit.path for unit in own), frozenset())
    compiled = _with_includes(project, [u for b in ported for u in sources_of(project, b)], own)
    # A script that writes a file does not thereby build it.
    texts = [_OPENS_TO_WRITE.sub("", script.text) for script in scripts]
    named = [u for u in own if u not in compiled and any(u.path.name in text for text in texts)]
    named += [unit for binary in binaries for unit in possible_sources_of(project, binary)]
    used = compiled | _with_includes(project, named, own)
    unbuilt = (u for u in own if u not in used and set(project.roots(u)) <= set(own))
    return Reach(frozenset(u.path for u in compiled), frozenset(u.path for u in unbuilt))


@remembered
def only_in_ffi(project: Project, extensions: frozenset[Extension]) -> set[Unit]:
    """The files that wait for the port of one of these, wherever they lie."""
    waiting: list[Unit] = []
    for binary in (binary for extension in extensions for binary in project.binaries(extension)):
        if binary.kind is Api.FFI and not uses_builder(binary.script.text):
            paths = [each.real_path for each in (*binary.sources, *binary.paths("headers"))]
            steps = (
                s for s in project.scripts.values() if s.path.parent == binary.script.path.parent
            )
            paths += [p for s in steps if s.language in RUNNABLE for p in named_sources(s)]
            waiting += [project.units[path] for path in paths if path and path in project.units]
    around = extensions.union(map(project.extension, waiting))
    binaries = (binary for extension in around for binary in project.binaries(extension))
    modern = (b for b in binaries if uses_builder(b.script.text) or b.kind is not Api.FFI)
    others = {u for b in modern for top in sources_of(project, b) for u in project.closure(top)}
    return {unit for top in waiting for unit in project.closure(top)} - others


def _with_includes(project: Project, roots: list[Unit], own: list[Unit]) -> set[Unit]:
    """A file counts as included once it is named, since a macro may do the including."""
    found: set[Unit] = set()
    while roots:
        new = {unit for root in roots for unit in project.closure(root)} - found
        found |= new
        text = "\n".join(u.slice(m.body) for u in new for m in u.directives.macros)
        roots = [unit for unit in own if unit not in found and unit.path.name in text]
        # Of two files with one name, the include path decides which is meant.
        names = {Path(i.header).name for unit in new for i in unit.directives.includes}
        roots += [
            u for u in own if u not in found and u.path.name in names and u.path.suffix == ".h"
        ]
    return found
