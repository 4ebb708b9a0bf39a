"""What a file uses that the first releases of PyTorch did not have."""

from collections.abc import Iterator
from functools import cache

from migrator.catalogue import index
from migrator.catalogue.index import Kind, Library
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.core.target import Release, dotted
from migrator.core.wording import counted
from migrator.program.age.clues import clue_at, is_guarded, may_be_built
from migrator.program.age.verdict import FIRST, Clue
from migrator.program.cxx.losses.meanings import argument_count, is_operator, takes_tensor
from migrator.program.cxx.types import Types
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import TENSOR
from migrator.syntax.cxx.functions import calls_in
from migrator.syntax.cxx.unit import Unit

_MACRO = lazy_regex(r"(?:TORCH|C10|AT)_[A-Z_]+")
_QUALIFIED = lazy_regex(r"\b(?:at|torch|c10)(?:::\w+)+")


@remembered
def modern_clues(project: Project, unit: Unit) -> Iterator[Clue]:
    if not project.uses_torch(unit):
        return
    qualified = {found[0]: found.start() for found in _QUALIFIED.finditer(unit.code)}
    uses = [(Kind.CXX, name, offset) for name, offset in qualified.items()]
    uses += [(Kind.HEADER, i.header, i.span.start) for i, own in project.includes(unit) if not own]
    for word in sorted(filter(_MACRO.fullmatch, unit.words)):
        uses += [(Kind.MACRO, word, offset) for offset in unit.occurrences(word)[:1]]
    for kind, name, offset in uses:
        if (came := _came(kind, name)) and _is_needed(project, unit, name, offset):
            yield clue_at(unit, offset, came, f"`{name}` came in {dotted(came)}")
    for call in calls_in(unit, Span(0, len(unit.code)), _names_operator):
        if clue := _of_call(project, call):
            yield clue


@cache
def _names_operator(word: str) -> bool:
    return is_operator(word.removesuffix("_"))


def _of_call(project: Project, call: Name) -> Clue | None:
    """An operator in any spelling, and with its number of arguments: `x.div(2, "floor")`."""
    unit, count = call.unit, argument_count(project, call)
    name = f"{TENSOR.name if call.access else 'at'}::{call.word}"
    came = _came(Kind.CXX, name, count)
    if (
        not came
        or not _is_torchs(project, call)
        or not _is_needed(project, unit, name, call.offset)
    ):
        return None
    form = "" if came == _came(Kind.CXX, name) else f" with {counted(count or 0, 'argument')}"
    return clue_at(unit, call.offset, came, f"`{name}`{form} came in {dotted(came)}")


def _is_torchs(project: Project, call: Name) -> bool:
    if call.access:
        return Types.of_project(project).of_receiver(call) == TENSOR
    return call.scopes in (("at",), ("torch",)) or (not call.scopes and takes_tensor(project, call))


def _came(kind: Kind, name: str, count: int | None = None) -> Release | None:
    """None if the first release in the index had it, or none did."""
    entry = index.entry(Library.TORCH, kind, name)
    if entry is None:
        return None
    took = (r for r in entry.releases if count is None or count in (entry.counts(r) or {count}))
    came = next(took, FIRST)
    return came if came > index.releases(Library.TORCH)[0] else None


def _is_needed(project: Project, unit: Unit, name: str, offset: int) -> bool:
    """Not where the project makes up for the name on older releases."""
    visible = project.visible(unit)
    return (
        not unit.is_disabled(offset)
        and not is_guarded(unit, offset)
        and not any(macro.name == name for other in visible for macro in other.directives.macros)
        and not project.own_definitions(unit, name.rpartition("::")[2])
        and may_be_built(project, unit)
    )
