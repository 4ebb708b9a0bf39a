"""The classes of autograd whose names went to others."""

from migrator.core.fixes import Match
from migrator.rule.site import Site


def node(site: Site) -> Match | None:
    """Only as a base class or a template's argument, where the bare template cannot stand."""
    name = site.name
    is_base = name.before in ("public", ":") and name.after in ("{", ",")
    is_held = name.before == "<" and name.after == ">" and name.scopes[-1:] == ("autograd",)
    return site.reported() if (is_base or is_held) and site.is_in("autograd") else None
