"""The releases that a rule concerns, derived from the index when they are shown."""

import re
from collections.abc import Iterator
from fnmatch import translate

from migrator.catalogue.entries import Rule, Scope
from migrator.catalogue.history import TITLES, exactly, number
from migrator.catalogue.index import Kind, Library, names
from migrator.catalogue.patterns import parse_pattern
from migrator.core.grouping import group_by
from migrator.core.target import Release

_RECEIVERS = {"tensor": "at::Tensor", "context": "at::Context", "storage": "at::Storage"}
_TOOLKIT_SCOPES = "(?:cub|thrust|cudaDeviceProp|cudaPointerAttributes)"


def versions_of(rule: Rule) -> str:
    return rule.versions or derived_versions(rule)


def derived_versions(rule: Rule) -> str:
    """Empty if the index knows of no change to the rule's names."""
    found = [each for name in sorted(set(_subjects(rule))) for each in exactly(name)]
    if gone := [(each.library, each.went_in) for each in found if each.went_in]:
        return f"Removed in {_listed(gone)}"
    changed = [(each.library, when) for each in found if (when := each.lost_forms_in)]
    return f"Changed in {_listed(changed)}" if changed else ""


def _listed(events: list[tuple[Library, Release]]) -> str:
    def span(releases: list[Release]) -> str:
        texts = [number(release) for release in sorted(set(releases))]
        return " and ".join(texts) if len(texts) < 3 else f"{texts[0]} to {texts[-1]}"

    by_library = group_by(events, lambda event: event[0]).items()
    return "; ".join(f"{TITLES[lib]} {span([r for _, r in each])}" for lib, each in by_library)


def _subjects(rule: Rule) -> Iterator[str]:
    if rule.about:
        for written in rule.about:
            is_plain = re.fullmatch(r"[\w:./]+", written)
            yield from [written] if is_plain else _matching(written, Kind.MACRO, Kind.CXX)
        return
    for rewrite in rule.rewrites:
        old = parse_pattern(rewrite.old)
        scopes = [_RECEIVERS.get(old.receiver, old.receiver)] if old.receiver else old.scopes
        yield "::".join([*scopes, old.word])
    yield from (call.old.partition("(")[0] for call in rule.calls if not call.since)
    for move in rule.headers:
        for header in move.old:
            yield from _matching(translate(header), Kind.HEADER) if "*" in header else [header]
    patterns = [f"{r.scope}::(?:{r.pattern})" if r.scope else r.pattern for r in rule.removed]
    patterns += rule.together
    if rule.scope is Scope.NAME:
        patterns += rule.names
    elif rule.scope is Scope.TOOLKIT_NAME:
        patterns += (f"(?:{_TOOLKIT_SCOPES}::)?(?:{name})" for name in rule.names)
    for pattern in patterns:
        yield from _matching(pattern, Kind.MACRO, Kind.CXX)


def _matching(pattern: str, *kinds: Kind) -> Iterator[str]:
    for library in Library:
        for kind in kinds:
            yield from filter(re.compile(pattern).fullmatch, names(library, kind))
