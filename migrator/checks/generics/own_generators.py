"""A project's own generator that hands on to TH's, with whichever file its includer has named."""

from collections.abc import Collection, Iterator

from migrator.catalogue.entries import Rule
from migrator.checks.generics.element_types import generated_by
from migrator.checks.generics.halves import with_aten_halves
from migrator.checks.generics.type_macros import (
    spelled_out,
    type_headers,
    without_th_names,
    words_reached,
)
from migrator.core.fixes import Change, Fix, Match
from migrator.core.memo import remembered
from migrator.program.project import Project
from migrator.rule.editing import replace
from migrator.rule.site import File
from migrator.syntax.cxx.per_type import GENERIC_FILE, is_generic
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit


def in_own_generator(file: File, tensors: Rule, direct: Collection[Include]) -> Iterator[Match]:
    project, unit = file.project, file.unit
    if direct or not _generators(project, unit) or not _served(project, unit):
        return
    for generator in _generators(project, unit):
        message = file.rule.message.replace("{name}", generator.header)
        yield Match(unit.path, generator.name_span, message, _fix(project, unit, tensors))


def _generators(project: Project, unit: Unit) -> list[Include]:
    return [i for i, own in project.includes(unit) if own is None and generated_by(i.header)]


@remembered
def _served(project: Project, unit: Unit) -> list[Unit]:
    """The generic files that were named last, at each place where the generator is included."""
    found, pending = [], [] if is_generic(unit) else [unit]
    for header in pending:
        for includer, include in project.includers(header):
            start = include.span.start
            earlier = (own for i, own in project.includes(includer) if i.span.start < start)
            if named := [own for own in earlier if own is not None and is_generic(own)]:
                found.append(named[-1])
            elif not project.includers(includer):
                return []
            elif includer not in pending:
                pending.append(includer)
    return list(dict.fromkeys(found))


@remembered
def _fix(project: Project, unit: Unit, tensors: Rule) -> Fix:
    generics = _served(project, unit)
    words = words_reached(project, unit, generics, tensors)
    changes: list[Change] = [c for generic in generics for c in without_th_names(project, generic)]
    for generator in _generators(project, unit):
        macro = GENERIC_FILE[generated_by(generator.header)[0].on_cuda]
        text = spelled_out(project, unit, generator, f"#include {macro}", words)
        forgetting = f"#undef {macro}"
        for keeper in _keepers(generator):
            if project.macros(unit, keeper):
                forgetting = f"#ifndef {keeper}\n{forgetting}\n#endif"
        changes += type_headers(unit, generator, generator.span.start)
        changes += with_aten_halves(project, unit, generator, words)
        changes.append(replace(unit, generator.span, f"{text}\n{forgetting}"))
    return Fix(tuple(dict.fromkeys(changes)))


def _keepers(generator: Include) -> tuple[str, ...]:
    """The macros under which TH left the file named, for the next generator."""
    first, *others = generated_by(generator.header)
    if not first.on_cuda:
        return ("THGenerateManyTypes",)
    return () if others else ("THCGenerateAllTypes", "THCGenerateFloatTypes")
