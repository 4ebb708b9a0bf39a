"""Applies the catalogue's renames and call templates; patterns.py has their notation."""

import re

from migrator.catalogue.entries import Rewrite
from migrator.catalogue.patterns import VARIABLE, Pattern, parse_pattern
from migrator.core.fixes import Change, Edit, Match, NeedsHelper, Span
from migrator.rule.cuda_init import initialise_before
from migrator.rule.editing import Part, replace, require_droppable, splice
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Arguments

RECEIVERS = {"tensor": ctype.TENSOR, "event": ctype.EVENT, "context": ctype.CONTEXT}


def apply_templates(site: Site) -> Match | None:
    misfit = False
    for rewrite in site.rule.rewrites:
        pattern = parse_pattern(rewrite.old)
        if pattern.word != site.word:
            continue
        bound = bind(site, pattern)
        if pattern.receiver and bound is None:
            continue
        if not _names_old_api(site, pattern):
            continue
        if bound is not None:
            return site.fixed(_changes(site, rewrite, pattern, bound))
        misfit = True
    return site.reported(help=f"No known form fits here. {site.rule.help}") if misfit else None


def _names_old_api(site: Site, pattern: Pattern) -> bool:
    if pattern.receiver == "context":
        return site.types.of_receiver(site.name) == ctype.CONTEXT
    if pattern.receiver:
        return site.is_member_of(RECEIVERS[pattern.receiver])
    if pattern.scopes:
        return site.is_in(*pattern.scopes[1:])
    return site.name.access is None and not site.name.scopes


def bind(site: Site, pattern: Pattern) -> dict[str, Span] | None:
    types = _bind_list(pattern.types, site.name.template_arguments)
    arguments = _bind_list(pattern.arguments, site.name.arguments)
    if pattern.arguments is not None and pattern.types is None and site.name.template_arguments:
        return None
    return None if types is None or arguments is None else types | arguments


def _bind_list(
    variables: tuple[str, ...] | None, given: Arguments | None
) -> dict[str, Span] | None:
    if variables is None:
        return {}
    if given is None:
        return None
    items = given.items
    last = len(variables) - 1
    if variables and variables[last].endswith("...") and len(items) > last:
        items = [*items[:last], Span(items[last].start, items[-1].end)]
    return dict(zip(variables, items, strict=True)) if len(items) == len(variables) else None


def _changes(
    site: Site, rewrite: Rewrite, pattern: Pattern, bound: dict[str, Span]
) -> list[Change]:
    changes = [*_edits(site, rewrite.new, pattern, bound), *site.needs(*rewrite.includes)]
    if rewrite.helper:
        changes.append(NeedsHelper(site.unit.path, site.name.offset, rewrite.helper))
    return initialise_before(site.project, site.name, changes) if rewrite.needs_cuda else changes


def _edits(site: Site, new: str, pattern: Pattern, bound: dict[str, Span]) -> list[Edit]:
    name = site.name
    start = name.whole.start
    own_prefix = f"${pattern.receiver}." if pattern.receiver else "::".join((*pattern.scopes, ""))
    head = new.removeprefix(own_prefix)
    if own_prefix and head != new and not re.match(r"\w+::", head):
        new, start = head, name.offset  # the user's own receiver or qualifier stays
    elif pattern.receiver and name.receiver:
        bound = bound | {pattern.receiver: name.receiver}
    if pattern.arguments is None:
        return [replace(site.unit, Span(start, name.span.end), new)]
    pieces = VARIABLE.split(new)
    for variable, span in bound.items():
        if variable not in pieces[1::2]:
            require_droppable(site.unit, span)
    parts: list[Part] = [bound[piece] if i % 2 else piece for i, piece in enumerate(pieces)]
    return splice(site.unit, Span(start, name.whole.end), parts)
