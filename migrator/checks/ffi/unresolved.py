"""Which `.cu` file defines the functions that the rest of a module leaves to a prebuilt object."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx.functions import functions_in, prototypes_in
from migrator.syntax.cxx.unit import Unit


def only_definer(
    project: Project, root: Path, sources: Sequence[Unit], headers: Sequence[Unit]
) -> Unit | None:
    """It defines all of them and nothing twice, and no other file under `root` defines any."""
    linked = {unit for source in sources for unit in project.closure(source)}
    called = {call.word for unit in linked for f in functions_in(unit) for call in f.calls}
    defined = _defined(linked)
    # cffi called every function of the listed headers.
    unresolved = ((_declared(linked) & called) | _declared(headers)) - defined
    offers = {
        unit: _defined(set(project.closure(unit)) - linked)
        for unit in project.units.values()
        if is_compiled(unit) and unit.path.is_relative_to(root)
    }
    match [unit for unit, names in offers.items() if names & unresolved]:
        case [unit] if unit.path.suffix == ".cu":
            is_exact = unresolved <= offers[unit] and offers[unit].isdisjoint(defined)
            return unit if is_exact else None
    return None


def _declared(units: Iterable[Unit]) -> set[str]:
    prototypes = (p for unit in units for p in prototypes_in(unit))
    return {p.name.word for p in prototypes if not (p.is_definition or p.has_specifier("static"))}


def _defined(units: Iterable[Unit]) -> set[str]:
    functions = (p for unit in units for p in prototypes_in(unit) if p.is_definition)
    return {f.name.word for f in functions if not f.has_specifier("static")}
