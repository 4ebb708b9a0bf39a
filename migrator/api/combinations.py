"""Which options of a run go together."""

from collections.abc import Mapping

from migrator.core.errors import MigrateError

_EXCLUDED = {
    # An undo is whole, so it cannot honour what would narrow it.
    "undo": (
        *("apply", "verify", "install", "run", "against", "record", "write_baseline"),
        *("select", "extend_select", "ignore", "exclude", "changed_since"),
    ),
    "write_baseline": ("apply", "verify", "changed_since", "record"),
}


def check_combination(options: Mapping[str, object]) -> None:
    """Raises `MigrateError` for the first that does not. The keys are `migrate`'s keywords."""
    given = {name for name, value in options.items() if value not in (None, False, (), [])}
    for name, others in _EXCLUDED.items():
        if name in given and (other := next((o for o in others if o in given), None)):
            hint = "; run them in turn" if name == "write_baseline" else ""
            raise MigrateError(f"{_flag(name)} cannot be combined with {_flag(other)}{hint}")
    for name in ("run", "against", "record"):
        if name in given and not str(options[name]).strip():
            raise MigrateError(f"{_flag(name)} is empty")
    if "install" in given and "apply" not in given:
        raise MigrateError("--install needs --apply: it installs the files as they are on disk")
    if "record" in given:
        _check_recording(given)
    elif "verify" not in given and (lone := given & {"run", "against"}):
        raise MigrateError(f"{_flag(max(lone))} needs --verify")


def _check_recording(given: set[str]) -> None:
    if "run" not in given:
        raise MigrateError("--record needs --run, whose calls it saves")
    if "verify" in given and "against" not in given:
        raise MigrateError("--record with --verify needs --against OLD_PYTHON")
    if "verify" not in given and "apply" in given:
        raise MigrateError("--record with --apply needs --verify; alone, it only records")
    if not given & {"against", "python"}:
        raise MigrateError("--record needs the old interpreter: name it with --against")


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")
