"""Screens out the names that no rule may touch, such as the project's own."""

from collections.abc import Callable, Iterable
from typing import Any

from migrator.catalogue.entries import Removed, Scope
from migrator.catalogue.index import Kind, Library
from migrator.core.fixes import Match, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import lookup
from migrator.rule.liveness import OLD_SIDE
from migrator.rule.site import Site
from migrator.syntax.cxx.declarations import declaration_at

Handler = Callable[[Any], Match | Iterable[Match] | None]
# Of the names that have a rule, these need no PyTorch include to vouch for them.
ONLY_TORCH = lazy_regex(r"TH(C?[A-Z]?[a-z]|C?U?NN_|C_[a-z]|_TENSOR_|_INDEX_|C?_API$)\w*|AT_CHECK")


def judged(site: Site, handler: Handler) -> Match | Iterable[Match] | None:
    is_toolkits = site.rule.scope is Scope.TOOLKIT_NAME
    try:
        found = handler(site) if is_toolkits else _screened(site, handler)
    except Unfixable as reason:
        found = site.reported(help=str(reason))
    if is_toolkits and isinstance(found, Match):
        from migrator.rule.toolkit import within_reach

        return within_reach(site, found)
    return found


def _screened(site: Site, handler: Handler) -> Match | Iterable[Match] | None:
    name = site.name
    is_telling = bool(ONLY_TORCH.fullmatch(name.word)) and name.access is None
    if site.unit.is_for_old_torch(name.offset):
        return site.kept(OLD_SIDE) if is_telling else None
    if name.access is None and not name.scopes and _is_local_name(site):
        return None
    from migrator.rule.ownership import Owner, owner_of

    owner = owner_of(site.project, name)
    if owner is Owner.PROJECT:
        return site.kept(f"`{name.word}` is the project's own") if is_telling else None
    found = handler(site)
    matches = [found] if isinstance(found, Match) else list(found or ())
    if not matches:
        return None
    if owner is Owner.VARIES:
        raise Unfixable(
            f"The project defines its own `{name.word}`, but not for every build of this file. "
            "Make that definition unconditional, or delete it and run again."
        )
    if name.is_pasted:
        raise Unfixable(f"The name is put together by a macro. {site.rule.help}")
    return matches


def _is_local_name(site: Site) -> bool:
    """A variable, parameter or member that happens to share the name."""
    declaration = declaration_at(site.name)
    if declaration is not None and declaration.scope is not None:
        return declaration.type_node is not None and not site.word.isupper()
    return any(found.scope is not None for found in lookup(site.project, site.name))


def is_gone(word: str) -> bool:
    from migrator.program.cxx.losses.loss import loss_of

    return any(loss_of(Library.TORCH, kind, [word]) for kind in (Kind.MACRO, Kind.CXX))


def reporter(removed: Removed) -> Handler:
    from migrator.program.cxx.losses.loss import exists, loss_of

    def report(site: Site) -> Match | None:
        message = f"`{site.word}` was removed"
        if not removed.scope:
            return site.reported(message, removed.help) if site.name.is_unqualified else None
        name = f"{removed.scope}::{site.word}"
        if not site.is_in(*removed.scope.split("::")[1:]):
            return None
        if exists(Library.TORCH, Kind.CXX, name):
            return None
        loss = loss_of(Library.TORCH, Kind.CXX, [name])
        return site.reported(loss.message if loss else message, removed.help)

    return report
