"""A fix must not bring a name or a header that the target lacks."""

from migrator.catalogue import index
from migrator.catalogue.index import Kind, Library
from migrator.catalogue.target import target
from migrator.core.fixes import Edit, Fix, NeedsHelper, NeedsInclude, Objection, Withheld
from migrator.core.regex import lazy_regex
from migrator.core.target import dotted
from migrator.rule import helpers

_NAMES = (
    (Kind.CXX, lazy_regex(r"\b(?:at|torch|c10|c10d)(?:::\w+)+")),
    (Kind.MACRO, lazy_regex(r"\b(?:TORCH|C10|AT)_[A-Z_]+\b")),
    (Kind.HEADER, lazy_regex(r"\b(?:ATen|torch|c10)/[\w/]+\.\w+")),
)


def against_target(fix: Fix) -> Objection | None:
    release = target().torch[:2]
    if release == index.releases(Library.TORCH)[-1]:
        return None
    text = "\n".join(map(_brought, fix.changes))
    for kind, pattern in _NAMES:
        for name in dict.fromkeys(pattern.findall(text)):
            entry = index.entry(Library.TORCH, kind, name)
            if entry and (came := entry.releases[0]) > release:
                help = f"The fix uses `{name}`, which came in PyTorch {dotted(came)}."
                return Objection(Withheld.TOO_NEW, f"{help} Port it by hand, or raise the target.")
    return None


def _brought(change: object) -> str:
    match change:
        case Edit(text=text) | NeedsInclude(header=text):
            return text
        case NeedsHelper(helper=helper):
            return helpers.missing_text("", [helper])
    return ""
