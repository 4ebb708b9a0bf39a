"""Rule names for the shell's completion."""

from pathlib import Path

from migrator.adoption.choice import known_rules
from migrator.catalogue.entries import load_catalogue
from migrator.config import load_settings
from migrator.core.errors import MigrateError
from migrator.core.findings import Severity


def completions(typed: str, folders: tuple[str, ...], *, is_list: bool) -> list[str]:
    """A list also takes families and severities, and only its last word is completed."""
    try:
        rules = known_rules(load_settings([Path()]), map(Path, folders)).rules
    except MigrateError:
        rules = load_catalogue().rules
    words = {rule.name for rule in rules}
    if is_list:
        words |= {"all", *map(str, Severity), *(rule.family for rule in rules)}
    done, comma, last = typed.rpartition(",") if is_list else ("", "", typed)
    # The shell reads one word a line, and a family is named after a file.
    return [done + comma + w for w in sorted(words) if w.startswith(last) and w.isprintable()]
