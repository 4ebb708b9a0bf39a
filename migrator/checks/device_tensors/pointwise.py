"""THC_pointwiseApply1 to 3, and the launch sizes that came with them."""

from migrator.checks.device_tensors.elements import element_type, family_given
from migrator.checks.device_tensors.rewriting import is_thcs, require_nvcc, without_state
from migrator.core.fixes import Edit, Match, Span, Unfixable
from migrator.rule.editing import insert, replace
from migrator.rule.site import Site
from migrator.rule.successors import ported, renamed
from migrator.syntax.cxx.calls import callee_around
from migrator.syntax.cxx.lexical import CONTROL_KEYWORDS

_APPLY = "migrate_thc::apply_elements"
_IS_WRITTEN = {"ReadWrite": "true", "ReadOnly": "false"}


def pointwise_apply(site: Site) -> Match | None:
    name = site.name
    if site.word.startswith("THC_pointwiseApply"):
        return _applied(site, int(site.word[-1])) if name.is_unqualified else None
    if site.word in site.rule.forms:
        return renamed(site, site.rule.forms[site.word]) if name.is_unqualified else None
    if not is_thcs(site, "cuda"):
        return None
    if site.word == "getApplyBlock":
        site.arguments(0)
        return ported(site, [replace(site.unit, name.whole, "dim3(512)")])
    if site.word == "getApplyGrid":
        site.arguments(3, 4)
        require_nvcc(site)
        head = replace(site.unit, name.qualified_span, "migrate_thc::apply_grid")
        return ported(site, [head, *without_state(site)])
    raise Unfixable("Call THC_pointwiseApply itself, with ReadWrite or ReadOnly, and run again.")


def _applied(site: Site, count: int) -> Match:
    name, unit = site.name, site.unit
    require_nvcc(site)
    items = site.arguments(at_least=count + 2)
    edits = [*without_state(site), *_roles(site, items, count)]
    if len(name.template_spans) == count:
        return ported(site, [replace(unit, name.qualified_span, _APPLY), *edits])
    advice = f"Give `{site.word}` one for each tensor as template arguments, and run again."
    if name.template_spans:
        raise Unfixable(f"These are not just element types. {advice}")
    types = [element_type(site, family_given(site, t), advice) for t in items[1 : count + 1]]
    head = f"{_APPLY}<{', '.join(types)}>"
    around = callee_around(unit, name.offset)
    if count > 1 and around is not None and around.word not in CONTROL_KEYWORDS:
        # A macro would split its argument at the new comma.
        head, edits = f"({head}", [*edits, insert(unit, name.whole.end, ")")]
    return ported(site, [replace(unit, name.qualified_span, head), *edits])


def _roles(site: Site, items: list[Span], count: int) -> list[Edit]:
    """The arguments after the functor, whose own template arguments may hold commas."""
    unit, rest = site.unit, items[count + 2 :]
    roles = [span for span in rest if unit.spelling(span) in _IS_WRITTEN]
    others = [unit.spelling(span) for span in rest if span not in roles]
    if others and ">" not in others[-1]:
        raise Unfixable(f"Write ReadWrite or ReadOnly for `{others[-1]}`, and run again.")
    return [replace(unit, span, _IS_WRITTEN[unit.spelling(span)]) for span in roles]
