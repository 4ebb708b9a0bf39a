"""The one entry point, shared by the command line and by Python callers."""

from collections.abc import Callable, Iterable, Sequence

from migrator.api.options import Options, PathLike, as_paths, check_combination
from migrator.engine.result import Result


def migrate(
    paths: PathLike | Iterable[PathLike] = ".",
    *,
    apply: bool = False,
    undo: bool = False,
    unsafe_fixes: bool | None = None,
    select: Sequence[str] = (),
    extend_select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    exclude: Sequence[str] = (),
    force_exclude: bool | None = None,
    fail_on: str | None = None,
    baseline: PathLike | None = None,
    write_baseline: PathLike | None = None,
    changed_since: str | None = None,
    rules: PathLike | Iterable[PathLike] = (),
    config: PathLike | None = None,
    isolated: bool = False,
    from_torch: str | None = None,
    target_torch: str | None = None,
    target_cuda: str | None = None,
    verify: bool = False,
    run: str | None = None,
    against: PathLike | None = None,
    record: PathLike | None = None,
    install: bool = False,
    python: PathLike | None = None,
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    on_file: Callable[[str, int, int], None] | None = None,
    on_note: Callable[[str], None] | None = None,
) -> Result:
    """Plan the migration of `paths`, and write it if `apply` is set.

    The options mean what the command's flags mean, and the settings file fills in those that are
    left out. Paths in the result are relative to the working folder. Raises `MigrateError` for a
    missing path, an unknown rule, a broken settings, baseline or rule file, or a failed write.
    `on_file` is told the stage, how many of its files are done, and how many it has. `on_note` is
    told what the command prints as a note, such as that a killed run was rolled back.

    `undo` takes back the last `apply` under `paths`, and the result's `changes` say how. It raises
    `MigrateError` if there is none, or if a file was edited since.

    `verify` runs the project's own build scripts, in a temporary copy, and tells `progress` what it
    is doing. If it lacks PyTorch or a compiler it raises `MigrateError`, and nothing is written.
    `run`, `against` and `record` run that code too, and `install` changes `python`'s environment.
    """
    given = locals()
    options = Options(**{name: given[name] for name in Options.__annotations__})
    check_combination(options)
    on_note = on_note or _ignore
    # Imported here so that `--help` and `--version` stay quick.
    if undo:
        from migrator.engine.undo import take_back

        return take_back(as_paths(paths), on_note)

    from migrator.api.job import Job

    return Job(options, on_note).result(progress or _ignore, on_file or _ignore)


def _ignore(*_: object) -> None:
    pass
