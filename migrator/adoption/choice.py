"""Which rules a run knows and which it uses, given the settings and the flags."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from migrator.adoption.data_files import label
from migrator.catalogue.entries import Catalogue, Rule, load_catalogue
from migrator.config import Settings
from migrator.core.errors import MigrateError


def known_rules(settings: Settings, folders: Iterable[Path] = ()) -> Catalogue:
    built_in = load_catalogue()
    if not (listed := [*settings.rules, *folders]):
        return built_in
    from migrator.adoption.own_rules import load_own_rules

    return Catalogue((*built_in.rules, *load_own_rules(listed, built_in)))


def chosen_rules(
    catalogue: Catalogue,
    settings: Settings,
    select: Sequence[str] = (),
    extend_select: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> tuple[Rule, ...]:
    """`select` starts afresh. The other two overrule the settings for the rules that they name."""
    configured = (settings.select, settings.extend_select, settings.ignore)
    if settings.path is None or not any(configured):
        return catalogue.selected(select, extend_select, ignore)
    try:
        base = catalogue.selected(*configured)
    except MigrateError as error:
        raise MigrateError(f"{label(settings.path)}: {error}") from error
    if select:
        return catalogue.selected(select, extend_select, ignore)
    named = catalogue.selected([*extend_select, *ignore]) if extend_select or ignore else ()
    added = catalogue.selected(extend_select, ignore=ignore) if extend_select else ()
    on = _names(base) - _names(named) | _names(added)
    return tuple(rule for rule in catalogue.rules if rule.name in on)


def _names(rules: Iterable[Rule]) -> set[str]:
    return {rule.name for rule in rules}
