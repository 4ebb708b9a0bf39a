"""Filling in a template that nobody has vetted, with care for precedence and side effects."""

import re

from migrator.catalogue.entries import Rewrite
from migrator.catalogue.patterns import parse_pattern
from migrator.core.fixes import Edit, Span, Unfixable
from migrator.rule.editing import grouped, replace, splice
from migrator.rule.site import Site
from migrator.rule.templates import filled

_INNERMOST = re.compile(r'"(?:\\.|[^"\\])*"|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|(?<=\w)<[^<>()]*>')
_POSTFIX = re.compile(r"(?:[\w:.$]|->)*")


def edits_for(site: Site, rewrite: Rewrite, bound: dict[str, Span]) -> list[Edit]:
    unit, name, pattern = site.unit, site.name, parse_pattern(rewrite.old)
    new, start = rewrite.new, name.whole.start
    prefix = f"${pattern.receiver}." if pattern.receiver else "::".join((*pattern.scopes, ""))
    is_compound = not _is_postfix(new)
    rest = new.removeprefix(prefix)
    if (
        (name.scopes or name.receiver)
        and rest != new
        and not re.match(r"\w+::", rest)
        and not is_compound
        and f"${pattern.receiver}" not in rest
    ):
        new, start = rest, name.offset  # the user's own receiver or qualifier stays
    elif pattern.receiver and name.receiver:
        if name.through_pointer:
            raise Unfixable("The new form takes the object, and this is a pointer to it.")
        bound = bound | {pattern.receiver: name.receiver}
    if pattern.arguments is None:
        # A type such as `unsigned int` takes no parentheses, and a value such as `1 << 4` must.
        is_value = is_compound and bool(re.search(r"[-+/%|^?!=~]|<<|[*&<>]\s*[\w(]", _flat(new)))
        span = Span(start, name.span.end)
        return [replace(unit, span, grouped(unit, span, new) if is_value else new)]
    parts = filled(site, new, bound, pattern.types)
    is_statement = name.before in (";", "{", "}") and name.after == ";"
    if is_compound and not is_statement and grouped(unit, name.whole, ""):
        parts = ["(", *parts, ")"]
    return splice(unit, Span(start, name.whole.end), parts)


def _is_postfix(template: str) -> bool:
    """Whether no operator beside it can split it."""
    return bool(_POSTFIX.fullmatch(_flat(template))) and not re.match(r"\([^()]*\)[\w$(]", template)


def _flat(template: str) -> str:
    while (flat := _INNERMOST.sub("", template)) != template:
        template = flat
    return template
