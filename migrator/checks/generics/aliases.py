"""Macros that only give one of TH's names another, as `#define Indices THCudaIntTensor` does."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Edit, Fix, Match, Span
from migrator.core.paths import shown
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.rule.editing import delete_line, replace
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit

_TH_NAME = lazy_regex(
    r"TH(C|Cuda)?(Float|Double|Half|Byte|Char|Short|Int|Long|Bool)?(Tensor|Storage)(_\w*)?"
    r"|THCudaBlas_\w+"
)


def aliases(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    for macro in unit.directives.macros:
        meant = unit.spelling(macro.body)
        if macro.parameters is not None or not _TH_NAME.fullmatch(meant):
            continue
        if _TH_NAME.fullmatch(macro.name) or project.own_definitions(unit, meant):
            continue
        if edits := _spelled_out(project, unit, macro, meant):
            message = f"`{macro.name}` stands for `{meant}`, which was removed"
            yield Match(unit.path, macro.name_span, message, Fix(tuple(edits)))
            yield from _other_meanings(project, unit, macro, meant)


def _spelled_out(project: Project, unit: Unit, alias: Macro, meant: str) -> list[Edit]:
    """Nothing unless it has uses, and this one meaning at each of them."""
    visible = project.visible(unit)
    joins = re.compile(rf"(?:TH_CONCAT|PASTE)_3\( ?{alias.name} ?, ?_ ?, ?(\w+) ?\)")
    macros = [(unit, alias)] + [
        (other, macro)
        for other in visible
        for macro in (other.directives.macros if alias.name in other.words else ())
        if (found := joins.fullmatch(other.spelling(macro.body)))
        if macro.parameters == (found[1],)
    ]
    tested = WORD.findall(" ".join(b.test for seen in visible for b in seen.directives.branches))
    removals, edits = [], []
    for other, macro in macros:
        if other.conditions_at(macro.line.start) or macro.name in tested:
            return []
        undoings = [(seen, line) for seen in visible for line in _undefs(seen, macro.name)]
        removals += [delete_line(*place) for place in [(other, macro.line), *undoings]]
        end = min((line.start for seen, line in undoings if seen is other), default=len(other.text))
        for use in project.uses(visible, macro.name):
            around = use.unit.macro_at(use.offset)
            if (use.unit, around) in macros or (use.unit, use.span) == (other, macro.name_span):
                continue
            is_outside = use.unit is other and not macro.line.start < use.offset < end
            is_same = project.macros(use.unit, macro.name) == [(other, macro)]
            edit = _at_use(use, macro, meant)
            if (is_outside and not around) or not is_same or not edit:
                return []
            edits.append(edit)
    return edits and edits + removals


def _undefs(unit: Unit, name: str) -> list[Span]:
    undef = re.compile(rf"\s*#\s*undef\s+{name}\b")
    return [line for line in unit.directives.lines if undef.match(unit.slice(line))]


def _at_use(use: Name, macro: Macro, meant: str) -> Edit | None:
    unit = use.unit
    is_in_directive = not unit.is_code(use.offset) and not unit.macro_at(use.offset)
    if use.is_pasted or use.is_macro_parameter or is_in_directive:
        return None
    if macro.parameters is None:
        return replace(unit, use.span, meant)
    match list(map(unit.spelling, use.argument_spans)):
        case [function] if function.isidentifier():
            around = unit.macro_at(use.offset)
            if not (around and function in (around.parameters or ())):
                return replace(unit, Span(use.offset, use.whole.end), f"{meant}_{function}")
    return None


def _other_meanings(project: Project, unit: Unit, alias: Macro, meant: str) -> Iterator[Match]:
    """A header that could be swapped in for this one no longer changes the type."""
    for other in project.units_with(alias.name):
        for macro in other.directives.macros if other.path.parent == unit.path.parent else ():
            if macro.name == alias.name and other.spelling(macro.body) != meant:
                message = (
                    f"this `{alias.name}` no longer has an effect: "
                    f"its uses now have the meaning that {shown(unit.path)} gave it"
                )
                yield Match(other.path, macro.name_span, message, kept=True)
