"""TH's type for half precision."""

from migrator.core.fixes import Match, Unfixable
from migrator.core.regex import lazy_regex
from migrator.rule.site import Site
from migrator.rule.successors import renamed

_BRACED = lazy_regex(r"\s*(\)\s*|\w+\s*(\[[^\]]*\]\s*)*=?\s*)?\{(?![\s{}0]*\})[^;]*?\}")


def half_type(site: Site) -> Match | None:
    name = site.name
    if not name.is_unqualified:
        return None
    if _BRACED.match(name.code, name.span.end):
        raise Unfixable(
            "Up to PyTorch 0.4, braces gave the bits and not the value. "
            "Write at::Half(bits, at::Half::from_bits()), or at::Half(value)."
        )
    return renamed(site, "at::Half", "c10/util/Half.h")
