"""One run from start to end. What builds is imported late, so that a hook starts quickly."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrator.adoption.choice import chosen_rules, known_rules
from migrator.adoption.versions import Versions, chosen_target
from migrator.api.options import Options, PathLike, as_paths
from migrator.api.parts import OnFile, Task, run_in_parts
from migrator.catalogue.entries import Catalogue
from migrator.catalogue.target import aiming_at
from migrator.config import load_settings
from migrator.core.errors import MigrateError, did_you_mean
from migrator.core.findings import Severity
from migrator.core.target import Target, dotted
from migrator.engine.result import Result
from migrator.engine.undo import recover, write_with_record
from migrator.engine.workspace import Workspace
from migrator.program.discovery import Discovery, discover

if TYPE_CHECKING:
    from migrator.adoption.baseline import Baseline
    from migrator.adoption.branch import GitBranch
    from migrator.verify.request import Request


class Job:
    def __init__(self, options: Options, on_note: Callable[[str], None]) -> None:
        """Fills in the settings, and raises `MigrateError` for what is wrong with either."""
        self._options, self._on_note = options, on_note
        self._named, rule_folders = as_paths(options.paths), as_paths(options.rules)
        recover(self._named, on_note)
        settings = load_settings(self._named, options.config, isolated=options.isolated)
        self._settings = settings
        self._fail_on = settings.fail_on if options.fail_on is None else _severity(options.fail_on)
        self._catalogue = known_rules(settings, rule_folders)
        choices = map(_listed, (options.select, options.extend_select, options.ignore))
        self._chosen = chosen_rules(self._catalogue, settings, *choices)
        self._python = _text(options.python)
        # The port must work where it is installed.
        python = _first(self._python, sys.executable if options.install else None)
        self._interpreter = None if python is None or options.only_records else _described(python)
        self._target = self._chosen_target()
        to_read = settings.baseline if options.baseline is None else options.baseline
        self._baseline = _baseline(self._catalogue, to_read, options.write_baseline)
        outputs = {"--write-baseline": options.write_baseline, "--record": options.record}
        for flag, output in outputs.items():
            if output is not None:
                from migrator.adoption.inputs import refuse_input

                given = [*filter(None, [settings.path]), *settings.rules, *rule_folders]
                refuse_input(flag, Path(output), self._named, given)

    def result(self, progress: Callable[[str], None], on_file: OnFile) -> Result:
        options = self._options
        with aiming_at(self._target):
            found, branch = self._discover()
            if options.only_records:
                from migrator.verify.calls.reference import record_only

                record_only(self._request(found, progress), found)
                return Result((), (), (), False, files_checked=0, recording=_text(options.record))
            result, workspace = self._plan(found, branch, on_file)
            if workspace is not None:
                return self._build_and_write(result, workspace, self._request(found, progress))
        if options.apply:
            write_with_record(result, self._on_note)
        if self._baseline and options.write_baseline is not None and not result.errors:
            self._baseline.write()
        return result

    def _chosen_target(self) -> Target:
        """A flag overrules the interpreter, which overrules the settings."""
        options, settings, found = self._options, self._settings, self._interpreter
        installed = Versions(found["torch"], found["cuda"]) if found else Versions()
        given = Versions(
            _first(options.target_torch, None if installed.torch else settings.target_torch),
            _first(options.target_cuda, None if installed.cuda else settings.target_cuda),
            _first(options.from_torch, settings.from_torch),
        )
        return chosen_target(given, installed, self._on_note)

    def _discover(self) -> tuple[Discovery, "GitBranch | None"]:
        options, settings = self._options, self._settings
        is_forced = options.force_exclude
        found = discover(
            self._named,
            _listed(options.exclude) if options.exclude else settings.exclude,
            force_exclude=settings.force_exclude if is_forced is None else is_forced,
            exclude_from=settings.path.parent if settings.path and not options.exclude else None,
        )
        if options.changed_since is None:
            return found, None
        from migrator.adoption.branch import GitBranch

        branch = GitBranch(self._named, options.changed_since)
        branch.narrow(found)
        return found, branch

    def _plan(
        self, found: Discovery, branch: "GitBranch | None", on_file: OnFile
    ) -> tuple[Result, Workspace | None]:
        """The workspace is kept only for a build."""
        options, target = self._options, self._target
        task = Task(
            self._catalogue,
            tuple(r for r in self._chosen if not r.since or target.has_reached(r.since)),
            target,
            self._baseline,
            branch,
            self._settings.unsafe_fixes if options.unsafe_fixes is None else options.unsafe_fixes,
            applied=options.apply,
            keep_workspace=options.builds,
            python=self._python,
        )
        result, _, workspace = run_in_parts(task, found, options.jobs, on_file)
        result = replace(
            result,
            rules={rule.name: rule for rule in self._catalogue.rules},
            fail_on=self._fail_on,
            recording=_text(options.record),
            target_torch=dotted(target.torch[:2]),
            target_cuda=dotted(target.cuda),
        )
        return result, workspace

    def _request(self, found: Discovery, progress: Callable[[str], None]) -> "Request":
        from migrator.verify.request import Request

        options = self._options
        # --select chooses what to migrate, and must not hide why a build failed.
        settings = self._settings._replace(select=())
        reported = chosen_rules(self._catalogue, settings, ignore=_listed(options.ignore))
        return Request(
            tuple(self._named),
            found.folders,
            {rule.name for rule in reported},
            self._python,
            options.jobs,
            progress,
            options.run,
            _text(options.against),
            None if options.record is None else Path(options.record),
            is_excluded=found.is_excluded,
        )

    def _build_and_write(self, result: Result, workspace: Workspace, request: "Request") -> Result:
        from migrator.verify import installing
        from migrator.verify.preparing import prepare
        from migrator.verify.run import verified

        options = self._options
        interpreter = self._interpreter or _described(sys.executable)
        flag = "--verify" if options.verify else "--install"
        prepared = prepare(workspace, request, interpreter, flag)
        if options.verify:
            result = verified(result, workspace, request, prepared)
        if options.apply:
            write_with_record(result, self._on_note)
        if options.install:
            if result.verification and result.verification.passed:
                request.progress("the copy passed verification; now building in your files")
            result = installing.install(result, workspace, request, prepared)
        return result


def _described(python: str) -> dict[str, Any]:
    from migrator.verify.toolchain import describe

    return describe(python)


def _text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def _first(*versions: str | None) -> str | None:
    return next((version for version in versions if version is not None), None)


def _baseline(
    catalogue: Catalogue, to_read: PathLike | None, to_write: PathLike | None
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


def _listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values
