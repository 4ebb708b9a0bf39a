"""The constants of the loss functions, whose namespace was once a global one."""

import re

from migrator.core.fixes import Match, Span
from migrator.program.cxx.scopes import lookup
from migrator.rule.editing import replace
from migrator.rule.site import Site
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import TYPES
from migrator.syntax.cxx.lexical import token_after

_MEMBERS = ("None", "Mean", "Sum", "END", "Reduction", "ElementwiseMean")
_OWN_NAMESPACE = re.compile(r"\bnamespace\s+(?:\w+::)*(Reduction)\s*[{=]")


def reduction(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if not name.is_unqualified or name.after != "::" or site.is_in() or _is_projects(site):
        return None
    member = Name.starting_at(unit, token_after(name.code, name.span.end)[1].end, name.offset)
    if member is None or member.word not in _MEMBERS:
        return None
    new = f"at::Reduction::{member.word.removeprefix('Elementwise')}"
    return site.fixed([replace(unit, Span(name.whole.start, member.span.end), new)])


def _is_projects(site: Site) -> bool:
    return bool(lookup(site.project, site.name, TYPES)) or any(
        unit.findall(_OWN_NAMESPACE, "Reduction") for unit in site.project.visible(site.unit)
    )
