"""Global variables: C merges tentative definitions and exports constants, and C++ does neither."""

from collections.abc import Iterator

from migrator.checks.c_language.sites import mended, nodes
from migrator.core.fixes import Match
from migrator.core.memo import remembered
from migrator.program.cxx.former_c import was_c
from migrator.program.project import Project, is_compiled
from migrator.rule.editing import insert
from migrator.rule.site import File
from migrator.syntax.cxx.declarations import Declaration, Kind, all_declared_by
from migrator.syntax.cxx.unit import Unit


def global_variables(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    for variable in _variables(unit):
        if variable.has_specifier("extern", "inline"):
            continue
        namesakes = _namesakes(project, variable)
        specifier, message = _lacking_specifier(project, variable, namesakes)
        if not message:
            continue
        if specifier and len(variable.node.children_by_field_name("declarator")) == 1:
            edit = insert(unit, variable.span.start, f"{specifier} ")
            yield mended(unit, variable.name.span, message, [edit])
        else:
            advice = "Define it once, and declare it `extern` everywhere else."
            yield Match(unit.path, variable.name.span, message, help=advice)


def _lacking_specifier(
    project: Project, variable: Declaration, namesakes: list[Declaration]
) -> tuple[str, str]:
    unit, word = variable.unit, variable.name.word
    is_static = variable.has_specifier("static")
    if variable.has_specifier("const") and not variable.decorations and variable.value:
        declared = [other.unit for other in namesakes if other.has_specifier("extern")]
        is_hidden = declared and set(declared).isdisjoint(project.closure(unit))
        if is_hidden and is_compiled(unit) and not is_static:
            return "extern", f"C++ does not export the constant `{word}`"
        return "", ""
    if variable.value is not None:
        return "", ""
    message = f"`{word}` is defined more than once, which only C allows"
    definitions = [other for other in namesakes if not other.has_specifier("extern")]
    keeper = max(definitions, key=lambda other: (other.value is not None, is_compiled(other.unit)))
    if keeper is not variable:
        return "" if is_static else "extern", message
    if not is_static and len(project.roots(unit)) > 1:
        return "inline", message
    return "", ""


@remembered
def _variables(unit: Unit) -> Iterator[Declaration]:
    for node in nodes(unit, "declaration"):
        is_global = node.parent is not None and node.parent.type == "translation_unit"
        if is_global and not unit.text_of(node.child_by_field_name("type")).startswith("TH"):
            yield from (d for d in all_declared_by(unit, node) if d.kind is Kind.VARIABLE)


def _namesakes(project: Project, variable: Declaration) -> list[Declaration]:
    """The declarations of the same object, itself among them."""
    unit, word = variable.unit, variable.name.word
    is_static = variable.has_specifier("static")
    return [
        other
        for holder in ([unit] if is_static else project.neighbours(unit))
        if word in holder.words and was_c(project, holder)
        for other in _variables(holder)
        if other.name.word == word and other.has_specifier("static") == is_static
        if holder is not unit
        or not unit.directives.are_exclusive(other.name.offset, variable.name.offset)
    ]
