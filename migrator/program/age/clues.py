"""What dates a piece of code: names and forms that only some releases of PyTorch accept."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.catalogue import index
from migrator.catalogue.index import Library
from migrator.core.regex import lazy_regex
from migrator.core.target import Release, dotted
from migrator.program.age.verdict import Clue
from migrator.program.builds.mentions import build_strings
from migrator.program.cxx.losses.reduction import MOVED_IN, old_constant
from migrator.program.cxx.losses.uses import lost_uses
from migrator.program.dtypes import TO_SCALAR_TYPE_ONLY
from migrator.program.project import Project
from migrator.syntax.cxx.calls import names
from migrator.syntax.cxx.conditions import ANY_TOOLKIT, value_of
from migrator.syntax.cxx.unit import Unit

_LAST_BEFORE_INDEX = (0, 4)
# The index holds names from 1.0 on, and no types of arguments.
_FORMS = (
    (lazy_regex(r"AT_DISPATCH_\w+\([^;{}\"]*?\.type\(\)\s*,"), "dispatch on `.type()`", (2, 6)),
    (lazy_regex(r"\.type\(\)\s*\.(?:tensor|zeros|ones)\("), "a factory of `.type()`", (1, 0)),
    (lazy_regex(r"\.toType\([^();]*\.type\(\)\)"), "`toType` of a `.type()`", TO_SCALAR_TYPE_ONLY),
    (lazy_regex(r"\.toC(?:Float|Double|Int|Long)\(\)"), "`toCFloat` and related functions", (1, 0)),
)
_HINTS_AT_IDIOM = lazy_regex(r"\.(?:[gl][te]|eq|ne)\(|\b1 *- *(?:\(\w+ *[<>=!]|\w*mask\b)")
_SWITCH = lazy_regex(r"defined *\( *(\w+) *\)|\b[A-Za-z_]\w*")
_PREDEFINED = lazy_regex(r"__(?!APPLE|HIP)|CUDA")
_ASKS_VERSION = lazy_regex(r"TORCH|VERSION|__has_include")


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
    found = (clue for unit in units for clue in _legacy(project, unit))
    ranked = sorted(found, key=lambda clue: (not clue.is_firm, clue))
    return next((c for c in ranked if may_be_built(project, project.units[c.path])), None)


def _legacy(project: Project, unit: Unit) -> Iterator[Clue]:
    if not project.uses_torch(unit) or project.is_unused_header(unit):
        return
    for offset, release, text in _rejected(project, unit):
        if unit.is_for_target(offset) and not is_guarded(unit, offset):
            is_firm = not _is_optional(project, unit, offset)
            yield clue_at(unit, offset, release, text)._replace(is_firm=is_firm)


def _rejected(project: Project, unit: Unit) -> Iterator[tuple[int, Release, str]]:
    for span, loss in lost_uses(project, unit):
        if loss.library is Library.TORCH:
            yield span.start, loss.release, loss.message
    for pattern, what, release in _FORMS:
        for found in pattern.finditer(unit.code):
            yield found.start(), release, f"{what} went in {dotted(release)}"
    for name in names(unit, "Reduction"):
        if old_constant(project, name):
            yield name.offset, MOVED_IN, f"`Reduction` moved in {dotted(MOVED_IN)}"


def lone_idiom(project: Project, units: Sequence[Unit]) -> Clue | None:
    """With no legacy name beside it, it may as well be a slip in new code."""
    worth_parsing = (unit for unit in units if _HINTS_AT_IDIOM.search(unit.code))
    found = min((c for unit in worth_parsing for c in idiom_clues(project, unit)), default=None)
    return found and found._replace(is_firm=False)


def with_idioms(project: Project, units: Sequence[Unit], legacy: Clue, oldest: Release) -> Clue:
    """An idiom that went earlier dates the code more closely, unless newer names rule that out."""
    from migrator.program.cxx.old_idioms import ENDED_IN

    if not any(oldest < release <= legacy.release for release in ENDED_IN):
        return legacy
    idioms = (clue for unit in units for clue in idiom_clues(project, unit))
    return min([legacy, *(clue for clue in idioms if clue.release > oldest)])


def idiom_clues(project: Project, unit: Unit) -> Iterator[Clue]:
    """Code that still compiles, and can have given a right result only on old releases."""
    from migrator.program.cxx.old_idioms import old_idioms

    for span, release in old_idioms(project, unit):
        if unit.is_for_target(span.start) and may_be_built(project, unit):
            text = f"`{unit.spelling(span)}` worked until {dotted(previous(release))}"
            yield clue_at(unit, span.start, release, text)


def may_be_built(project: Project, unit: Unit) -> bool:
    """The build model is slow to import, and code without a clue does not need it."""
    from migrator.program.builds.built import is_built

    return is_built(project, unit) is not False


def is_guarded(unit: Unit, offset: int) -> bool:
    """A side of a version test says nothing about the release that was used."""
    return any(map(_ASKS_VERSION.search, unit.directives.conditions_at(offset)))


def _is_optional(project: Project, unit: Unit, offset: int) -> bool:
    """Behind a switch that the build leaves off, as in `#ifdef DEBUG`, code can rot unseen."""

    def is_set(word: str) -> bool:
        flags = build_strings(project, project.extension(unit))
        is_passed = re.search(rf"(?:\b|-D){word}\b", flags)
        return bool(_PREDEFINED.match(word) or is_passed or project.macros(unit, word))

    def holds(test: str) -> bool:
        decided = _SWITCH.sub(lambda found: str(int(is_set(found[1] or found[0]))), test)
        return value_of(f"1 && ({decided})", ANY_TOOLKIT) != 0

    return not all(map(holds, unit.conditions_at(offset)))


def clue_at(unit: Unit, offset: int, release: Release, text: str) -> Clue:
    return Clue(release, text, unit.path, unit.source.position(offset)[0])
