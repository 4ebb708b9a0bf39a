"""The one entry point, shared by the command line and by Python callers."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from migrator.errors import MigrateError
from migrator.model import Result

PathLike = str | os.PathLike[str]


def migrate(
    paths: PathLike | Iterable[PathLike] = ".",
    *,
    apply: bool = False,
    unsafe_fixes: bool = False,
    select: Sequence[str] = (),
    extend_select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    exclude: Sequence[str] = (),
    force_exclude: bool = False,
    verify: bool = False,
    python: PathLike | None = None,
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Plan the migration of `paths`, and write it if `apply` is set.

    The options mean what the command's flags mean. Paths in the result are relative to the working
    folder. Raises `MigrateError` for a missing path, an unknown rule or a failed write.

    `verify` runs the project's own build scripts, in a temporary copy, and tells `progress` what it
    is doing. If it lacks PyTorch or a compiler it raises `MigrateError`, and nothing is written.
    """
    # Imported here so that `--help` and `--version` stay quick.
    from migrator.engine.catalogue import load_catalogue
    from migrator.engine.planner import plan
    from migrator.engine.results import build_result
    from migrator.sources.discovery import discover

    if jobs is not None and jobs < 1:
        raise MigrateError("jobs must be 1 or more")
    catalogue = load_catalogue()
    rules = catalogue.selected(*map(_listed, (select, extend_select, ignore)))
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = discover([Path(path) for path in named], _listed(exclude), force_exclude=force_exclude)
    with _rare_collections():
        planned = plan(found, catalogue, rules, unsafe_fixes=unsafe_fixes)
    result = build_result(planned, found, rules, applied=apply)
    if verify:
        from migrator.verify.run import verified

        result = verified(
            result,
            planned.workspace,
            folders=found.folders,
            # --select chooses what to migrate, and must not hide why a build failed.
            reported={rule.name for rule in catalogue.selected(ignore=_listed(ignore))},
            python=None if python is None else os.fspath(python),
            jobs=jobs,
            progress=progress or (lambda _: None),
        )
    if apply:
        from migrator.engine.writer import write

        write(result.changes)
    return result


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Nearly all that planning makes stays in use, so looking for garbage often is wasted time."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 5, 5)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values
