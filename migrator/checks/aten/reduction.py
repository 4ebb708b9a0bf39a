"""The constants of the loss functions, whose namespace was once a global one."""

from migrator.core.fixes import Match, Span
from migrator.program.cxx.losses.reduction import old_constant
from migrator.rule.editing import replace
from migrator.rule.site import Site


def reduction(site: Site) -> Match | None:
    last = old_constant(site.project, site.name)
    if last is None:
        return None
    member = "" if last is site.name else f"::{last.word.removeprefix('Elementwise')}"
    span = Span(site.name.whole.start, last.span.end)
    return site.fixed([replace(site.unit, span, f"at::Reduction{member}")])
