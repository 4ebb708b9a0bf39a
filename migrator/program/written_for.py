"""Which releases of PyTorch the code may have been written for.

It is judged on the files as the run first read them, since the port removes the evidence.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.catalogue.target import target
from migrator.core.memo import remembered
from migrator.core.paths import is_under
from migrator.core.target import Release
from migrator.program.age.clues import legacy_clue, lone_idiom, previous, with_idioms
from migrator.program.age.pins import Pin, pins_for
from migrator.program.age.verdict import FIRST, Clue, WrittenFor, strongest
from migrator.program.cxx.linking import binaries
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.program.surroundings import is_vendored
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script

if TYPE_CHECKING:
    from migrator.program.python.repository import Repository


def written_for(project: Project, document: Unit | Script) -> WrittenFor:
    if isinstance(document, Script) and not target().from_torch:
        return _of_script(project, document)
    whole = extension_written_for(project, project.extension(document))
    source = project.original(document.path)
    unit = project.as_read.units.get(source.path) if source else None
    if unit is None or whole.newest is None or target().from_torch:
        return whole
    if whole.is_certain and not _is_built_apart(project.as_read, unit):
        return whole
    whole = whole._replace(is_certain=False)
    # New files may have joined old ones, so each speaks for itself.
    from migrator.program.age.modern import modern_clues

    own = _latest(modern_clues(project.as_read, unit))
    return whole._replace(oldest=max(whole.oldest, own.release)) if own else whole


def extension_written_for(project: Project, extension: Extension) -> WrittenFor:
    if given := target().from_torch:
        return WrittenFor(given, given)
    return _of_extension(project.as_read, extension)


@remembered
def _of_extension(project: Project, extension: Extension) -> WrittenFor:
    """A run on C++ files alone reads no more Python for this."""
    own = (s for s in project.scripts.values() if project.extension(s).root == extension.root)
    modules = (s for s in own if s.language is Language.PYTHON and s.path not in extension.scripts)
    if (module := next(modules, None)) is None:
        return _inferred(project, extension.root, None)
    from migrator.program.age import legacy_python, python
    from migrator.program.python.repository import Repository

    repository = Repository.around(project, module)
    clue = legacy_python.clue_for_extension(project, repository, extension.root)
    whole = _inferred(project, extension.root, clue)
    return python.narrowed(whole, repository, None) if clue in whole.clues else whole


@remembered
def _of_script(project: Project, script: Script) -> WrittenFor:
    from migrator.program.age import legacy_python, python
    from migrator.program.python.repository import Repository

    first = project.as_read
    source = project.original(script.path)
    as_read = first.scripts.get(source.path) if source else None
    if as_read is None:
        # This run wrote it.
        return WrittenFor()
    repository, root = Repository.around(first, as_read), first.extension(as_read).root
    clue = legacy_python.clue_for_script(first, repository, as_read)
    whole = python.of_all(
        _inferred(first, other, clue) for other in _roots(first, repository, root)
    )
    if whole.newest is None:
        return whole
    if whole.is_certain and not (clue and clue.path == as_read.path):
        whole = _for_newcomer(first, whole, as_read, clue)
    return python.narrowed(whole, repository, as_read)


def _for_newcomer(
    project: Project, whole: WrittenFor, script: Script, of_python: Clue | None
) -> WrittenFor:
    """Legacy names date their own files. One that has none may have been written since."""
    newest, extension = whole.newest or FIRST, project.extension(script)
    pins = [pin for pin in _pins(project, extension.root) if not pin.is_aside]
    legacy = [clue for clue in (*whole.clues, of_python) if clue and clue.release > newest]
    legacy = [clue for clue in legacy if clue.is_firm]
    if extension.script and any(is_under(clue.path, extension.root) for clue in legacy):
        # What the project around an old extension asks for says nothing of its wrappers.
        pins = [pin for pin in pins if is_under(pin.path, extension.root)]
    if later := next((pin for pin in pins if (pin.oldest or FIRST) > newest), None):
        return whole._replace(is_certain=False, clues=(*whole.clues, _named(later, newest)))
    is_copy = all(_is_vendored(project, clue.path, script.path.parent) for clue in legacy)
    is_confirmed = any(pin.newest and pin.newest <= newest for pin in pins)
    return whole._replace(is_certain=is_confirmed or not is_copy)


@remembered
def _is_vendored(project: Project, path: Path, users: Path) -> bool:
    return is_vendored(path, users)


@remembered
def _pins(project: Project, folder: Path) -> list[Pin]:
    return list(pins_for(folder))


def _named(pin: Pin, release: Release) -> Clue:
    return Clue(release, f"PyTorch {pin.text} is named", pin.path, pin.line)


@remembered
def _roots(project: Project, repository: "Repository", root: Path) -> list[Path]:
    """The extensions that date the Python files of `root`: itself, or else the repository's."""
    roots = {project.extension(u).root for u in project.units.values() if project.uses_torch(u)}
    roots |= {e.root for e in map(project.extension, project.scripts.values()) if e.uses_ffi}
    built = {e.root for e in map(project.extension, project.scripts.values()) if e.script}
    if root in roots & built:
        return [root]
    top = Path(os.path.commonpath([script.path.parent for script in repository.scripts]))
    inside = {other for other in roots if is_under(other, top)}
    return sorted(inside & built or inside) or [root]


@remembered
def _inferred(project: Project, root: Path, of_python: Clue | None) -> WrittenFor:
    units = [unit for unit in project.units.values() if project.extension(unit).root == root]
    native = legacy_clue(project, root, units) or lone_idiom(project, units)
    legacy = strongest([native, of_python])
    pins = _pins(project, root)
    if legacy is None and not any(pin.newest for pin in pins):
        return WrittenFor()
    from migrator.program.age.modern import modern_clues

    modern = _latest(clue for unit in units for clue in modern_clues(project, unit))
    if native and of_python and modern and modern.release >= of_python.release:
        legacy = native
    if legacy and modern and modern.release >= legacy.release:
        return WrittenFor(FIRST, previous(legacy.release), False, (legacy, modern))
    oldest = modern.release if modern else FIRST
    if legacy and legacy.is_firm:
        legacy = with_idioms(project, units, legacy, oldest)
    newest = previous(legacy.release) if legacy else target().torch[:2]
    clues = [clue for clue in (modern, legacy) if clue]
    # A README may speak of other branches too, and a pin may be stale, or raised for the port.
    pins = [p for p in pins if (p.oldest or FIRST) <= newest and (p.newest or newest) >= oldest]
    if not any(pin.newest and not pin.is_aside for pin in pins):
        pins = [pin for pin in pins if not pin.is_aside]
    low = min(pins, key=lambda pin: pin.oldest or FIRST, default=None)
    high = max(pins, key=lambda p: (p.newest or p.oldest or FIRST, bool(p.newest)), default=None)
    if low and high and any(pin.newest for pin in pins):
        oldest = max(oldest, low.oldest or FIRST)
        # "1.1, or 1.5 and later" has no upper end.
        newest = min(newest, high.newest or newest)
    elif legacy is None:
        return WrittenFor()
    elif low:
        oldest = max(oldest, low.oldest or FIRST)
    named = dict.fromkeys(pin for pin in (low, high) if pin)
    clues += [_named(pin, oldest) for pin in named]
    return WrittenFor(oldest, newest, bool(legacy and legacy.is_firm), tuple(clues))


@remembered
def _is_built_apart(project: Project, unit: Unit) -> bool:
    """What a script of its own builds need never have met the PyTorch of the legacy code."""
    extension = project.extension(unit)
    if len({binary.script.path for binary in project.binaries(extension)}) < 2:
        return False
    linked = [file for binary in binaries(project, unit) for file in binary.files]
    return bool(linked) and legacy_clue(project, extension.root, linked) is None


def _latest(clues: Iterable[Clue]) -> Clue | None:
    return max(clues, key=lambda clue: clue.release, default=None)
