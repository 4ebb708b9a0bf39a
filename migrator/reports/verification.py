"""What `--verify`, `--run`, `--against` and `--install` did, stage by stage."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrator.core.grouping import group_by
from migrator.core.verification import (
    Build,
    CommandRun,
    Comparison,
    FunctionCheck,
    FunctionComparison,
    Installation,
    ModuleImport,
    ScriptInstall,
    Verification,
)
from migrator.core.wording import counted, first_few
from migrator.engine.result import Result
from migrator.reports.style import Colour, Style

_MAX_NAMED = 5
_COPY_REMOVED = "The builds ran in a temporary copy, now removed."
_NUMBERS_UNCHECKED = "No numbers were checked: only a run can show that results are right."
_NO_GPU = "There is no GPU here, so nothing was tried on a side stream or on CUDA."


class Stage(NamedTuple):
    """Its text is escaped."""

    name: str
    passed: bool
    heading: str
    rows: list[str]


def stages(result: Result, style: Style) -> Iterator[Stage]:
    def stage(name: str, passed: bool, heading: str, rows: Iterator[str]) -> Stage:
        return Stage(name, passed, style(heading, "bold", _colour(passed)), list(rows))

    if done := result.verification:
        yield stage("verification", done.passed, _heading(done), _build_rows(done, style))
        if run := done.run:
            yield stage("run", run.passed, _run_heading(run), _run_rows(run, style))
        if old := done.comparison:
            rows = _comparison_rows(old, done.run, style)
            yield stage("comparison", old.passed, _comparison_heading(old), rows)
    if put := result.installation:
        heading = f"Installation into {put.python} (PyTorch {put.torch})"
        yield stage("installation", put.passed, heading, _installation_rows(put, style))


def failure(done: Verification) -> str:
    """The first thing that went wrong."""
    if done.failed_scripts or not all(build.compiled for build in done.builds):
        return "the code does not build"
    if any(build.cuda_missing for build in done.builds):
        return "the build left out CUDA sources"
    if not all(build.imported for build in done.builds):
        return "the code builds, but does not import"
    return _later_failure(done)


def _later_failure(done: Verification) -> str:
    if failed := sum(module.outcome == "failed" for module in done.modules):
        return f"{failed} of the project's modules did not import"
    if done.run and done.run.status:
        return f"the command {_ending(done.run)}"
    faults = []
    if done.run and not done.run.functions:
        faults.append("the command called nothing in the extension")
    if done.run and (failed := sum(bool(function.failed) for function in done.run.functions)):
        faults.append(f"{counted(failed, 'function')} failed a probe")
    if done.comparison and not done.comparison.passed:
        differing = sum(function.differing for function in done.comparison.functions)
        lost = sum(function.is_lost for function in done.comparison.functions)
        if differing:
            faults.append(
                f"{counted(differing, 'call')} gave other results than the untouched code"
            )
        if lost:
            faults.append(f"the port lacks {counted(lost, 'function')}")
        if not differing and not lost:
            faults.append("no call could be compared")
    return ", and ".join(faults)


def _heading(done: Verification) -> str:
    builds = done.builds
    good = sum(build.passed for build in builds)
    outcome = f"{good} of {counted(len(builds), 'extension')} built whole and imported"
    if failed := len(done.failed_scripts):
        outcome = f"{outcome}, and " if builds else ""
        outcome += f"{counted(failed, 'build script')} failed"
    elif good == len(builds) and not done.passed:
        outcome += f", but {failure(done)}"
    cuda = f", CUDA {done.cuda}" if done.cuda else ""
    verdict = "passed" if done.passed else "failed"
    return f"Verification {verdict}: {outcome} (PyTorch {done.torch}{cuda})"


def _build_rows(done: Verification, style: Style) -> Iterator[str]:
    for build in done.builds:
        steps = style(", ".join(_steps(build)), _colour(build.passed))
        yield f"{style(build.script)}: {style(build.name, 'bold')}: {steps}"
    for script in done.failed_scripts:
        yield f"{style(script)}: {style('the script failed, or built nothing', 'red')}"
    if unbuilt := len(done.cuda_not_built):
        yield style(f"No script compiled {unbuilt} of the .cu files.", "yellow")
    yield from _module_rows(done.modules, style)
    yield style(_COPY_REMOVED, "dim")
    if not (done.run or done.comparison):
        yield style(_NUMBERS_UNCHECKED, "dim")


def _steps(build: Build) -> Iterator[str]:
    yield "compiled" if build.compiled else "did not build"
    if total := len(build.cuda_compiled) + len(build.cuda_missing):
        yield f"{len(build.cuda_compiled)} of {counted(total, '.cu file')} compiled"
    if build.compiled:
        yield "imported" if build.imported else "did not import"


def _module_rows(modules: Sequence[ModuleImport], style: Style) -> Iterator[str]:
    if modules:
        good = sum(module.outcome == "imported" for module in modules)
        yield f"The project's modules that reach an extension: {good} of {len(modules)} imported"
    others = (module for module in modules if module.outcome != "imported")
    for (outcome, reason), alike in group_by(others, lambda m: (m.outcome, m.reason)).items():
        names = first_few([module.name for module in alike], _MAX_NAMED)
        words = _because("Did not import" if outcome == "failed" else "Not checked", reason)
        yield style(f"{words}: {names}", "red" if outcome == "failed" else "yellow")


def _ending(run: CommandRun) -> str:
    if run.status < 0:
        return f"was stopped by signal {-run.status}"
    return f"exited with status {run.status}" if run.status else "succeeded"


def _run_heading(run: CommandRun) -> str:
    calls = counted(sum(function.calls for function in run.functions), "call")
    made = f"{calls} to {counted(len(run.functions), 'function')}" if run.functions else "no call"
    return f"The command {_ending(run)}, and made {made} of the extension"


def _run_rows(run: CommandRun, style: Style) -> Iterator[str]:
    yield f"Command: {style(run.command)}"
    yield from (_probed_row(function, style) for function in run.functions)
    yield from _idle_row(run.never_called, style)
    if run.functions and not run.has_gpu:
        yield style(_NO_GPU, "dim")


def _idle_row(names: Sequence[str], style: Style) -> Iterator[str]:
    if names:
        yield style(f"Never called, so not checked: {', '.join(names)}", "yellow")


def _probed_row(function: FunctionCheck, style: Style) -> str:
    facts = [counted(function.calls, "call")]
    if function.replayed:
        facts.append(_because(f"{function.replayed} replayed", function.reason))
    else:
        facts.append(_because("not probed", function.reason))
    if function.failed:
        facts.append(f"failed: {', '.join(function.failed)}")
    if passed := [probe for probe in function.probes if probe not in function.failed]:
        facts.append(f"passed: {', '.join(passed)}")
    colour: Colour = "red" if function.failed else "green" if function.replayed else "yellow"
    return f"{_name(function, style)}: {style('; '.join(facts), colour)}"


def _comparison_heading(done: Comparison) -> str:
    same = sum(max(function.compared - function.differing, 0) for function in done.functions)
    outcome = f"{same} of {counted(done.compared, 'call')} gave the same results"
    outcome = outcome if done.compared else "no call could be compared"
    return f"Against the untouched code: {outcome} (PyTorch {done.torch}, {done.against})"


def _comparison_rows(done: Comparison, run: CommandRun | None, style: Style) -> Iterator[str]:
    yield from (_compared_row(function, style) for function in done.functions)
    if not run or run.never_called != done.never_called:
        yield from _idle_row(done.never_called, style)
    if done.note:
        yield style(done.note)


def _compared_row(function: FunctionComparison, style: Style) -> str:
    if function.is_lost:
        return f"{_name(function, style)}: {style('missing from the port', _colour(False))}"
    if not function.compared:
        words = _because("not compared", function.reason)
        return f"{_name(function, style)}: {style(words, 'yellow')}"
    calls = counted(function.compared, "call")
    words = f"{function.differing} of {calls} differed" if function.differing else f"{calls} agreed"
    if function.largest_error:
        words += f", largest error {function.largest_error:.3g}"
    if function.reason:
        words += f"; {_because('others not compared', function.reason)}"
    return f"{_name(function, style)}: {style(words, _colour(not function.differing))}"


def _installation_rows(done: Installation, style: Style) -> Iterator[str]:
    for script in done.scripts:
        words = style(_installed_words(script), _colour(script.outcome == "installed"))
        yield f"{style(script.script)}: {words}"
    if missing := ", ".join(done.missing_requirements):
        yield style(f"The project asks for these too, and they are missing: {missing}", "yellow")
    yield from map(style, done.notes)


def _installed_words(script: ScriptInstall) -> str:
    words = _because("built in place" if script.in_place else script.outcome, script.reason)
    return f"{words}; imported {', '.join(script.binaries)}" if script.binaries else words


def _name(function: FunctionCheck | FunctionComparison, style: Style) -> str:
    return f"{style(function.binary)}: {style(function.name, 'bold')}"


def _because(words: str, reason: str) -> str:
    return f"{words} ({reason})" if reason else words


def _colour(passed: bool) -> Colour:
    return "green" if passed else "red"
