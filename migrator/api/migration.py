"""The one entry point, shared by the command line and by Python callers."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrator.api.combinations import check_combination
from migrator.core.errors import MigrateError, did_you_mean
from migrator.core.findings import Severity
from migrator.core.target import dotted
from migrator.engine.result import Result

if TYPE_CHECKING:
    from migrator.adoption.baseline import Baseline
    from migrator.catalogue.entries import Catalogue

PathLike = str | os.PathLike[str]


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
    """
    check_combination(locals())
    # Imported here so that `--help` and `--version` stay quick.
    from migrator.engine.undo import recover, take_back, write_with_record

    named = _paths(paths)
    on_note = on_note or (lambda _: None)
    if undo:
        return take_back(named, on_note)

    from migrator.adoption.choice import chosen_rules, known_rules
    from migrator.adoption.versions import Versions, chosen_target
    from migrator.api.parts import Task, run_in_parts
    from migrator.catalogue.target import aiming_at
    from migrator.config import load_settings
    from migrator.program.discovery import discover

    if jobs is not None and jobs < 1:
        raise MigrateError("jobs must be 1 or more")
    recover(named, on_note)
    settings = load_settings(named, config, isolated=isolated)
    rule_folders = _paths(rules)
    threshold = settings.fail_on if fail_on is None else _severity(fail_on)
    catalogue = known_rules(settings, rule_folders)
    chosen = chosen_rules(catalogue, settings, *map(_listed, (select, extend_select, ignore)))
    # Then `python` is the old interpreter, and no target.
    only_records = record is not None and not verify
    # A flag overrules the interpreter, which overrules the settings.
    interpreter = None if python is None or only_records else _described(python)
    installed = Versions(interpreter["torch"], interpreter["cuda"]) if interpreter else Versions()
    given_versions = Versions(
        _first(target_torch, None if installed.torch else settings.target_torch),
        _first(target_cuda, None if installed.cuda else settings.target_cuda),
        _first(from_torch, settings.from_torch),
    )
    aim = chosen_target(given_versions, installed, on_note)
    chosen = tuple(rule for rule in chosen if not rule.since or aim.has_reached(rule.since))
    known = _baseline(
        catalogue, settings.baseline if baseline is None else baseline, write_baseline
    )
    for flag, output in (("--write-baseline", write_baseline), ("--record", record)):
        if output is not None:
            from migrator.adoption.inputs import refuse_input

            given = [*filter(None, [settings.path]), *settings.rules, *rule_folders]
            refuse_input(flag, Path(output), named, given)
    with aiming_at(aim):
        found = discover(
            named,
            _listed(exclude) if exclude else settings.exclude,
            force_exclude=settings.force_exclude if force_exclude is None else force_exclude,
            exclude_from=settings.path.parent if settings.path and not exclude else None,
        )
    branch = None
    if changed_since is not None:
        from migrator.adoption.branch import GitBranch

        branch = GitBranch(named, changed_since)
        branch.narrow(found)

    if verify or install or only_records:
        from migrator.verify.request import Request

        # --select chooses what to migrate, and must not hide why a build failed.
        reported = chosen_rules(catalogue, replace(settings, select=()), ignore=_listed(ignore))
        request = Request(
            tuple(named),
            found.folders,
            {rule.name for rule in reported},
            None if python is None else os.fspath(python),
            jobs,
            progress or (lambda _: None),
            run,
            None if against is None else os.fspath(against),
            None if record is None else Path(record),
            is_excluded=found.is_excluded,
        )
    saved = None if record is None else os.fspath(record)
    if only_records:
        from migrator.verify.calls.reference import record_only

        with aiming_at(aim):
            record_only(request, found)
        return Result((), (), (), applied=False, files_checked=0, recording=saved)

    unsafe = settings.unsafe_fixes if unsafe_fixes is None else unsafe_fixes
    task = Task(
        catalogue,
        chosen,
        aim,
        known,
        branch,
        unsafe,
        applied=apply,
        keep_workspace=verify or install,
        python=None if python is None else os.fspath(python),
    )
    with aiming_at(aim):
        result, _, workspace = run_in_parts(task, found, jobs, on_file or (lambda *_: None))
    result = replace(
        result,
        rules={rule.name: rule for rule in catalogue.rules},
        fail_on=threshold,
        recording=saved,
        target_torch=dotted(aim.torch[:2]),
        target_cuda=dotted(aim.cuda),
    )
    if verify or install:
        from migrator.verify.preparing import prepare

        assert workspace is not None
        interpreter = interpreter or _described(sys.executable)
        with aiming_at(aim):
            prepared = prepare(
                workspace, request, interpreter, "--verify" if verify else "--install"
            )
    if verify:
        from migrator.verify.run import verified

        assert workspace is not None
        with aiming_at(aim):
            result = verified(result, workspace, request, prepared)
    if apply:
        write_with_record(result, on_note)
    if install:
        from migrator.verify import installing

        assert workspace is not None
        with aiming_at(aim):
            result = installing.install(result, workspace, request, prepared)
    if known and write_baseline is not None and not result.errors:
        known.write()
    return result


def _described(python: PathLike) -> dict[str, Any]:
    from migrator.verify.toolchain import describe

    return describe(os.fspath(python))


def _first(*versions: str | None) -> str | None:
    return next((version for version in versions if version is not None), None)


def _baseline(
    catalogue: "Catalogue", to_read: PathLike | None, to_write: PathLike | None
) -> "Baseline | None":
    if (path := to_read if to_write is None else to_write) is None:
        return None
    from migrator.adoption.baseline import Baseline

    if to_write is not None:
        return Baseline.to_write(Path(path))
    return Baseline.read(Path(path), {rule.name for rule in catalogue.rules})


def _severity(name: str) -> Severity:
    if name not in list(Severity):
        raise MigrateError(f"unknown severity '{name}'.{did_you_mean(name, map(str, Severity))}")
    return Severity(name)


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values
