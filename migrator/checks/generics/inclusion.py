"""Spells out the inclusions that `THGenerate*.h` made, and frees the included file of its guard."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.catalogue.entries import Rule
from migrator.checks.generics.element_types import generated_by
from migrator.checks.generics.halves import with_aten_halves
from migrator.checks.generics.own_generators import in_own_generator
from migrator.checks.generics.type_macros import (
    spelled_out,
    type_headers,
    without_th_names,
    words_reached,
)
from migrator.core.fixes import Change, Edit, Fix, Match, Span, Unfixable
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.rule.editing import delete_line, replace
from migrator.rule.site import File
from migrator.syntax.cxx.per_type import GENERIC_FILE, is_generic
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)


@dataclass(frozen=True)
class _Inclusion:
    unit: Unit
    naming: Include
    """The `#include` of the generic file, or the `#define` that names it."""
    generator: Include
    generic: Unit


def generic_files(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    tensors = file.catalogue.named("th-tensor")
    direct = {inclusion.generator for inclusion in _inclusions(project, unit)}
    yield from in_own_generator(file, tensors, direct)
    for inclusion in _inclusions(project, unit):
        span = inclusion.generator.name_span
        message = file.rule.message.replace("{name}", inclusion.generator.header)
        try:
            yield Match(unit.path, span, message, _fix(project, inclusion.generic, tensors))
        except Unfixable as reason:
            yield Match(unit.path, span, message, help=str(reason))


@remembered
def _inclusions(project: Project, unit: Unit) -> Iterator[_Inclusion]:
    includes = project.includes(unit)
    generators = [i for i, own in includes if own is None and generated_by(i.header)]
    if not generators or is_generic(unit):
        return
    namings = [(i, own) for i, own in includes if own is not None and is_generic(own)]
    namings += _defined_names(project, unit)
    start = 0
    for generator in generators:
        between = [pair for pair in namings if start <= pair[0].span.start < generator.span.start]
        start = generator.span.end
        if len(between) == 1:
            naming, generic = between[0]
            if unit.conditions_at(naming.span.start) == unit.conditions_at(start):
                yield _Inclusion(unit, naming, generator, generic)


def _defined_names(project: Project, unit: Unit) -> Iterator[tuple[Include, Unit]]:
    for macro in unit.directives.macros:
        if macro.name in GENERIC_FILE:
            name = Span(macro.body.start + 1, macro.body.end - 1)
            line = Span(unit.code.index("#", macro.line.start), macro.body.end)
            naming = Include(unit.slice(name), True, line, name)
            if generic := project.resolve(unit, naming):
                yield naming, generic


@remembered
def _fix(project: Project, generic: Unit, tensors: Rule) -> Fix:
    """One for all inclusions of a file, since none of the old ones works without the guard."""

    inclusions = [
        inclusion
        for unit in project.units.values()
        if generic.path.name in unit.text
        for inclusion in _inclusions(project, unit)
        if inclusion.generic is generic
    ]
    paired = {(inclusion.unit, inclusion.naming) for inclusion in inclusions}
    if not paired.issuperset(project.includers(generic)):
        raise Unfixable(
            f"{generic.path.name} is also included with no `Generate` header of TH after it. "
            "Turn it into a template."
        )
    changes: list[Change] = [*_without_guard(generic), *without_th_names(project, generic)]
    for each in inclusions:
        words = words_reached(project, each.unit, [generic], tensors)
        line = f'#include "{each.naming.header}"'
        changes += type_headers(each.unit, each.generator, each.naming.span.start)
        changes += with_aten_halves(project, each.unit, each.generator, words)
        changes.append(delete_line(each.unit, each.naming.span))
        text = spelled_out(project, each.unit, each.generator, line, words)
        changes.append(replace(each.unit, each.generator.span, text))
    return Fix(tuple(dict.fromkeys(changes)))


def _without_guard(generic: Unit) -> list[Edit]:
    if not is_generic(generic):
        return []
    code = generic.code
    first, *others = generic.directives.branches[0].siblings
    head = _DIRECTIVE.findall(code, 0, first.end)
    naming = generic.directives.macros[0] if generic.directives.macros else None
    is_plain = (
        [branch.test for branch in others] == [""]
        and len(head) == 2
        and naming is not None
        and first.test == f"!defined({naming.name})"
        and generic.slice(naming.body).strip('"').rpartition("/")[2] == generic.path.name
        and not _DIRECTIVE.sub("", code[: first.end]).strip()
        and code[others[0].end :].split() in (["#endif"], ["#", "endif"])
    )
    if not is_plain:
        raise Unfixable(
            f"{generic.path.name} has more than its own name outside the `#else` branch of its "
            "guard. Move that to the including file and run again."
        )
    top = Span(code.index("#"), min(others[0].start + 1, others[0].end))
    bottom = Span(others[0].end, code.find("\n", others[0].end) % (len(code) + 1) + 1)
    bottom = Span(bottom.start, min(bottom.end, len(code)))
    if not generic.text[bottom.end :].strip():
        bottom = Span(max(top.end, len(generic.text[: bottom.start].rstrip()) + 1), len(code))
    return [replace(generic, top, ""), replace(generic, bottom, "")]
