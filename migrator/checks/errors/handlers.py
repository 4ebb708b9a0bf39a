"""Handlers that caught TH's std::runtime_error, and would let c10::Error through."""

from migrator.core.fixes import Span, Unfixable
from migrator.core.memo import remembered
from migrator.program.cxx.scopes import innermost
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.site import Site
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import Kind, declared_among
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_Region = tuple[Unit, Span]


def require_no_lost_handler(site: Site) -> None:
    project = site.project
    guarded = _guarded_regions(project, project.extension(site.unit))
    for (unit, span), handler in guarded.items():
        if unit is site.unit and span.contains(site.name.offset):
            raise Unfixable(
                f"{handler.unit.path.name} catches this as std::runtime_error, but the new check "
                "throws c10::Error. Catch that there too, and run again."
            )


@remembered
def _guarded_regions(project: Project, extension: Extension) -> dict[_Region, Name]:
    """The `try` blocks of such handlers, and the functions and macros that they name."""
    units = project.linked_in(extension)
    pending = [
        ((use.unit, block), use)
        for use in project.uses(units, "runtime_error")
        if (block := _try_block(use))
    ]
    guarded: dict[_Region, Name] = {}
    followed: set[str] = set()
    while pending:
        (unit, span), handler = pending.pop()
        guarded[unit, span] = handler
        words = set(WORD.findall(unit.code, *span)) - followed
        followed |= words
        pending += [(body, handler) for word in sorted(words) for body in _bodies(units, word)]
    return guarded


def _try_block(caught: Name) -> Span | None:
    unit = caught.unit
    parameters = innermost(unit, caught.offset, "parameter_list")
    clause = parameters and parameters.parent
    if clause is None or clause.type != "catch_clause" or clause.parent is None:
        return None
    types = " ".join(
        unit.text_of(other.child_by_field_name("parameters")) for other in clause.parent.children
    )
    body = clause.parent.child_by_field_name("body")
    return span_of(body) if body and "Error" not in WORD.findall(types) else None


def _bodies(units: list[Unit], word: str) -> list[_Region]:
    units = [unit for unit in units if word in unit.words]
    declared = declared_among(units, word, Kind.FUNCTION)
    functions = [(found.unit, span_of(found.body)) for found in declared if found.body]
    return functions + [(u, m.body) for u in units for m in u.directives.macros if m.name == word]
