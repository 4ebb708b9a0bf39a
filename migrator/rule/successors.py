"""Telling THC's names that have no prefix, and putting a successor in a name's place."""

import re

from migrator.core.fixes import Edit, Match, NeedsHelper, Span
from migrator.program.cxx.headers import without_installation
from migrator.program.cxx.instantiation import instances, template_parameters
from migrator.program.cxx.scopes import enclosing_class
from migrator.rule.editing import replace
from migrator.rule.helpers import helpers_in
from migrator.rule.site import Site
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.unit import Unit

RAW_HALF = ("half", "__half")


def comes_from(site: Site, headers: re.Pattern[str]) -> bool:
    included = map(without_installation, site.project.external_headers(site.unit))
    return site.name.is_unqualified and any(map(headers.fullmatch, included))


def renamed(site: Site, new: str, *headers: str) -> Match:
    return ported(site, [replace(site.unit, site.name.qualified_span, new)], *headers)


def ported(site: Site, edits: list[Edit], *headers: str) -> Match:
    """With the helpers that the new text names."""
    helpers = helpers_in(" ".join(edit.text for edit in edits))
    needs = (NeedsHelper(site.unit.path, site.name.offset, helper) for helper in helpers)
    return site.fixed([*edits, *site.needs(*headers), *needs])


def may_be_raw_half(site: Site, written: Span) -> bool:
    """For a type, or a parameter of a template that the project uses with CUDA's `half`."""
    project, unit = site.project, site.unit
    if _is_raw_half(site, unit, written):
        return True
    found = site.types.spelled(unit, written)
    roots = project.roots(unit)
    files = {file: None for root in roots for file in project.closure(root)}
    if (found and not found.is_opaque) or all(f.words.isdisjoint(RAW_HALF) for f in files):
        return False
    word, function = unit.spelling(written), function_at(unit, written.start)
    if function and word in template_parameters(function):
        made = (each for root in roots for each in instances(project, root, function))
        return any(each.arguments[word] in RAW_HALF for each in made)
    owner = enclosing_class(unit, written.start)
    uses = project.uses(list(files), owner) if owner else []
    given = [(use, span) for use in uses for span in use.template_spans]
    halves = [use for use, span in given if _is_raw_half(site, use.unit, span)]
    # A specialisation takes the place of the template.
    return bool(halves) and not any(use.before in ("struct", "class") for use in halves)


def _is_raw_half(site: Site, unit: Unit, written: Span) -> bool:
    return site.types.spelled(unit, written) in [CType(name) for name in RAW_HALF]
