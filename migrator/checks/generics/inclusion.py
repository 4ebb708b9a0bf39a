"""Spells out the inclusions that `THGenerate*.h` made, and frees the included file of its guard."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.generics.element_types import generated_by
from migrator.checks.generics.own_functions import renamings
from migrator.core.fixes import Change, Edit, Fix, Match, NeedsInclude, Span, Unfixable
from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.rule.editing import delete_line, replace
from migrator.rule.site import File
from migrator.syntax.cxx.calls import names
from migrator.syntax.cxx.per_type import GENERIC_FILE, NAME_MACROS, SUCCESSORS, is_generic
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

_SWITCH = re.compile(r"\bTHC?_(REAL_IS_[A-Z]+)\b")
_PER_TYPE = {
    "THInf": "std::numeric_limits<real>::max()",
    "TH_CONVERT_REAL_TO_ACCREAL": "static_cast<accreal>",
    "TH_CONVERT_ACCREAL_TO_REAL": "static_cast<real>",
}
_SUMS = ("dot", "sumall", "prodall", "meanall")
"""TH's functions that gave an `accreal`, which their ported calls spell out."""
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
    for inclusion in _inclusions(project, unit):
        span = inclusion.generator.name_span
        message = file.rule.message.replace("{name}", inclusion.generator.header)
        try:
            yield Match(unit.path, span, message, _fix(project, inclusion.generic))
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
def _fix(project: Project, generic: Unit) -> Fix:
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
    changes: list[Change] = [*_without_guard(generic)]
    for unit in project.closure(generic):
        changes += _without_th_names(project, unit)
    for inclusion in inclusions:
        changes += _spelled_out(project, inclusion)
    return Fix(tuple(changes))


def _without_th_names(project: Project, unit: Unit) -> Iterator[Change]:
    """The other macros that TH defined for each type."""
    yield from (replace(unit, Span(*m.span()), m[1]) for m in _SWITCH.finditer(unit.code))
    for word, text in _PER_TYPE.items():
        for name in [] if project.macros(unit, word) else names(unit, word):
            yield replace(unit, name.span, text)
            if "numeric_limits" in text:
                yield NeedsInclude(unit.path, name.offset, "limits")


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


def _spelled_out(project: Project, inclusion: _Inclusion) -> Iterator[Change]:
    unit, generator = inclusion.unit, inclusion.generator
    words = _words_reached(project, inclusion)
    blocks = []
    for element in generated_by(generator.header):
        macros = element.macros(words)
        lines = [f"#define {name} {text}".rstrip() for name, text in macros.items()]
        lines.append(f'#include "{inclusion.naming.header}"')
        blocks.append("\n".join(lines + [f"#undef {name}" for name in macros]))
        if element.header:
            yield NeedsInclude(unit.path, inclusion.naming.span.start, element.header)
    yield delete_line(unit, inclusion.naming.span)
    yield replace(unit, generator.span, "\n\n".join(blocks))


def _words_reached(project: Project, inclusion: _Inclusion) -> set[str]:
    """The words of the generic file, and of every macro that it may expand."""
    closure = project.closure(inclusion.generic)
    words = {word for unit in closure for word in re.findall(r"\w+", unit.code)}
    bodies = defaultdict(list, {word: [text] for word, text in _PER_TYPE.items()})
    bodies.update((word, list(NAME_MACROS[word])) for word in NAME_MACROS.keys() - SUCCESSORS)
    bodies.update((word, ["accreal"]) for word in _SUMS)
    for unit in project.visible(inclusion.unit):
        for name, successor in renamings(project, unit):
            bodies[name.word].append(successor)
        for macro in unit.directives.macros:
            bodies[macro.name].append(unit.spelling(macro.body))
    return set(reachable(words, lambda word: re.findall(r"\w+", " ".join(bodies[word]))))
