"""What dates a piece of code: names and forms that only some releases of PyTorch accept."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.catalogue import index
from migrator.catalogue.index import Kind, Library
from migrator.core.memo import remembered
from migrator.core.target import Release, dotted
from migrator.program.age.verdict import FIRST, Clue
from migrator.program.builds.built import is_built
from migrator.program.cxx.losses.uses import lost_uses
from migrator.program.cxx.old_idioms import old_idioms
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit

_LAST_BEFORE_INDEX = (0, 4)
# The index holds names from 1.0 on, and no types of arguments.
_FORMS = (
    (re.compile(r"AT_DISPATCH_\w+\([^;{}\"]*?\.type\(\)\s*,"), "dispatch on `.type()`", (2, 6)),
    (re.compile(r"\.type\(\)\s*\.(?:tensor|zeros|ones)\("), "a factory of `.type()`", (1, 0)),
    (re.compile(r"\.toC(?:Float|Double|Int|Long)\(\)"), "`toCFloat` and its kin", (1, 0)),
)
_MACRO = re.compile(r"(?:TORCH|C10|AT)_[A-Z_]+")
_QUALIFIED = re.compile(r"\b(?:at|torch|c10)(?:::\w+)+")
_ASKS_VERSION = re.compile(r"TORCH|VERSION|__has_include")


def previous(release: Release) -> Release:
    earlier = (known for known in index.releases(Library.TORCH) if known < release)
    return max(earlier, default=_LAST_BEFORE_INDEX)


def legacy_clue(project: Project, root: Path, units: Sequence[Unit]) -> Clue | None:
    """The one that went first, of all that is built in the extension at `root`."""
    for script in project.scripts.values():
        extension = project.extension(script)
        if extension.root == root and extension.uses_ffi and extension.script:
            text = "`torch.utils.ffi` went in 1.0"
            return Clue((1, 0), text, extension.script, extension.ffi_line)
    found = sorted(clue for unit in units for clue in _legacy(project, unit))
    return next((c for c in found if is_built(project, project.units[c.path]) is not False), None)


def _legacy(project: Project, unit: Unit) -> Iterator[Clue]:
    if not project.uses_torch(unit) or project.is_unused_header(unit):
        return
    for span, loss in lost_uses(project, unit):
        if loss.library is Library.TORCH and not _is_guarded(unit, span.start):
            yield _clue(unit, span.start, loss.release, loss.message)
    for pattern, what, release in _FORMS:
        for found in pattern.finditer(unit.code):
            if unit.is_for_target(found.start()) and not _is_guarded(unit, found.start()):
                yield _clue(unit, found.start(), release, f"{what} went in {dotted(release)}")


def idiom_clues(project: Project, unit: Unit) -> Iterator[Clue]:
    """Code that still compiles, and can have given a right result only on old releases."""
    for span, release in old_idioms(project, unit):
        if unit.is_for_target(span.start) and is_built(project, unit) is not False:
            text = f"`{unit.spelling(span)}` worked until {dotted(previous(release))}"
            yield _clue(unit, span.start, release, text)


@remembered
def modern_clues(project: Project, unit: Unit) -> Iterator[Clue]:
    if not project.uses_torch(unit):
        return
    qualified = {found[0]: found.start() for found in _QUALIFIED.finditer(unit.code)}
    uses = [(Kind.CXX, name, offset) for name, offset in qualified.items()]
    for word in sorted(filter(_MACRO.fullmatch, unit.words)):
        uses += [(Kind.MACRO, word, offset) for offset in unit.occurrences(word)[:1]]
    for kind, name, offset in uses:
        entry = index.entry(Library.TORCH, kind, name)
        came = entry.releases[0] if entry else FIRST
        if came > index.releases(Library.TORCH)[0] and _is_needed(project, unit, name, offset):
            yield _clue(unit, offset, came, f"`{name}` came in {dotted(came)}")


def _is_needed(project: Project, unit: Unit, name: str, offset: int) -> bool:
    """Not where the project makes up for the name on older releases."""
    visible = project.visible(unit)
    return (
        not unit.is_disabled(offset)
        and not _is_guarded(unit, offset)
        and not any(macro.name == name for other in visible for macro in other.directives.macros)
        and not project.own_definitions(unit, name.rpartition("::")[2])
        and is_built(project, unit) is not False
    )


def _is_guarded(unit: Unit, offset: int) -> bool:
    """A side of a version test says nothing about the release that was used."""
    return any(map(_ASKS_VERSION.search, unit.directives.conditions_at(offset)))


def _clue(unit: Unit, offset: int, release: Release, text: str) -> Clue:
    return Clue(release, text, unit.path, unit.source.position(offset)[0])
