"""The options of a run, and which of them go together."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from migrator.core.errors import MigrateError

PathLike = str | os.PathLike[str]
_EXCLUDED = {
    # An undo is whole, so it cannot honour what would narrow it.
    "undo": (
        *("apply", "verify", "install", "run", "against", "record", "write_baseline"),
        *("select", "extend_select", "ignore", "exclude", "changed_since"),
    ),
    "write_baseline": ("apply", "verify", "changed_since", "record"),
}


class Options:
    """`migrate`'s keywords, which are the command's flags."""

    paths: PathLike | Iterable[PathLike]
    apply: bool
    undo: bool
    unsafe_fixes: bool | None
    select: Sequence[str]
    extend_select: Sequence[str]
    ignore: Sequence[str]
    exclude: Sequence[str]
    force_exclude: bool | None
    fail_on: str | None
    baseline: PathLike | None
    write_baseline: PathLike | None
    changed_since: str | None
    rules: PathLike | Iterable[PathLike]
    config: PathLike | None
    isolated: bool
    from_torch: str | None
    target_torch: str | None
    target_cuda: str | None
    verify: bool
    run: str | None
    against: PathLike | None
    record: PathLike | None
    install: bool
    python: PathLike | None
    jobs: int | None

    def __init__(self, **given: object) -> None:
        vars(self).update(given)

    @property
    def builds(self) -> bool:
        return self.verify or self.install

    @property
    def only_records(self) -> bool:
        """Then `python` is the old interpreter, and no target."""
        return self.record is not None and not self.verify


def check_combination(options: Options) -> None:
    """Raises `MigrateError` for the first that does not go with another."""
    if options.jobs is not None and options.jobs < 1:
        raise MigrateError("jobs must be 1 or more")
    given = {name for name, value in vars(options).items() if value not in (None, False, (), [])}
    for name, others in _EXCLUDED.items():
        if name in given and (other := next((o for o in others if o in given), None)):
            hint = "; run them in turn" if name == "write_baseline" else ""
            raise MigrateError(f"{_flag(name)} cannot be combined with {_flag(other)}{hint}")
    for name in ("run", "against", "record"):
        if name in given and not str(getattr(options, name)).strip():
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


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))
