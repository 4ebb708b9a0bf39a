"""Where things stand, and how far that was checked. Every format leads with this."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from migrator.core.findings import Finding, Severity
from migrator.core.reach import Reach
from migrator.core.wording import counted, first_few
from migrator.engine.result import Result
from migrator.reports.style import Colour, Style

if TYPE_CHECKING:
    from migrator.core.verification import Installation, Verification

Tone = Literal["good", "hazard", "blocker"]
_COLOURS: dict[Tone, Colour] = {"good": "green", "hazard": "yellow", "blocker": "red"}
_MAX_NAMED = 3


class Check(NamedTuple):
    """What would take the checks one step further."""

    purpose: str
    options: tuple[str, ...]


class Verdict(NamedTuple):
    """The sentences are not escaped, and may quote the user's paths."""

    summary: str
    extent: str
    """How far the checks reach, and whether it was installed."""
    further: Check | None
    tone: Tone

    @property
    def hint(self) -> str:
        """For the formats that do not repeat the user's command."""
        if not self.further:
            return ""
        return f"To {self.further.purpose}, use `{' '.join(self.further.options)}`."

    @property
    def sentences(self) -> list[str]:
        return list(filter(None, (self.summary, self.extent, self.hint)))

    def styled(self, style: Style) -> list[str]:
        return [style(self.summary, "bold", _COLOURS[self.tone]), *map(style, self.sentences[1:])]


def verdict_of(result: Result) -> Verdict:
    blockers, hazards, _ = tally(result.findings)
    failures = list(_failures(result))
    tone: Tone = "hazard" if hazards or not (result.files_checked or result.recording) else "good"
    if failures or blockers or result.errors:
        tone = "blocker"
    if not is_idle(result):
        port = _port(result)
    elif failures:
        port = "There was nothing to fix automatically."
    else:
        port = _nothing_to_do(result)
    saved = f"Saved the old code's calls in {result.recording}." if result.recording else ""
    if saved and not (result.files_checked or result.verification):
        return Verdict(saved, "The port was not built, run or compared.", _further(result), tone)
    summary = " ".join(filter(None, [*failures, port, saved]))
    return Verdict(summary, _extent(result), _further(result), tone)


def verdict_data(result: Result) -> dict[str, object]:
    """For programs."""
    verdict = verdict_of(result)
    blockers, hazards, others = tally(result.findings)
    return {
        "summary": verdict.summary,
        "extent": verdict.extent,
        "next": verdict.hint or None,
        "reach": result.reach.value,
        "installed": is_installed(result),
        "fixes": sum(finding.planned for finding in result.findings),
        "blockers": blockers,
        "hazards": hazards,
        "others": others,
    }


def is_idle(result: Result) -> bool:
    return not result.findings and not result.changes


def is_only_read(result: Result) -> bool:
    return not (result.verification or result.installation or result.recording)


def is_silent(result: Result) -> bool:
    """A list of findings then stays empty, which is how its readers know a clean run."""
    return is_idle(result) and is_only_read(result) and not result.errors


def is_installed(result: Result) -> bool:
    done = result.installation
    return done is not None and bool(done.scripts) and done.passed


def tally(findings: Iterable[Finding]) -> tuple[int, int, int]:
    """How many blockers, hazards and others no planned fix mends."""
    left = Counter(finding.severity for finding in findings if not finding.planned)
    blockers, hazards = left[Severity.BLOCKER], left[Severity.HAZARD]
    return blockers, hazards, left.total() - blockers - hazards


def _failures(result: Result) -> Iterator[str]:
    if (done := result.verification) and not done.passed:
        from migrator.reports import verification

        yield f"Verification failed: {verification.failure(done)}."
    if result.installation and any(s.outcome == "failed" for s in result.installation.scripts):
        yield "Installation failed."
    elif result.installation and not result.installation.passed:
        yield "Installation was withheld."


def _port(result: Result) -> str:
    fixes = counted(sum(finding.planned for finding in result.findings), "fix", "fixes")
    files = counted(len(result.files_changed), "file")
    if not result.changes:
        done = "Nothing to fix automatically, which leaves"
    elif result.applied:
        done = f"Made {fixes} in {files}, which leaves"
    else:
        done = f"Dry run: would make {fixes} in {files}, leaving"

    blockers, hazards, others = tally(result.findings)
    left = [counted(n, noun) for n, noun in ((hazards, "hazard"), (others, "other finding")) if n]
    left.insert(0, counted(blockers, "blocker") if blockers else "no known blockers")
    unchecked = f"; {_unchecked(result)}" if result.errors else ""
    return f"{done} {_listed(left, 'and')}{unchecked}."


def _nothing_to_do(result: Result) -> str:
    """It still owns up to whatever was not looked at."""
    if result.errors:
        line = f"Incomplete: {_unchecked(result)}; nothing to do in the rest."
    elif result.files_checked:
        verb = "do" if is_only_read(result) else "fix"
        line = f"Nothing to {verb}: checked {counted(result.files_checked, 'file')}."
    else:
        line = "Nothing to do: found no sources to check."
    if result.accepted:
        line += f" Comments or the baseline accept {counted(result.accepted, 'finding')}."
    if skipped := [entry.path for entry in result.left_alone if not entry.line]:
        line += f" Skipped {first_few(skipped, _MAX_NAMED)}; --output-format json says why."
    return line


def _unchecked(result: Result) -> str:
    return f"{counted(len(result.errors), 'internal error')} left code unchecked"


def _extent(result: Result) -> str:
    done, steps = result.verification, [step.value for step in Reach]
    if not (result.files_checked or done or result.installation):
        return ""
    count = steps.index(result.reach) + 1
    reached, rest = _listed(steps[:count], "and"), _listed(steps[count:], "or")
    # A failed install may have built, and even installed, a part.
    scripts = result.installation.scripts if result.installation else ()
    is_attempted = any(script.outcome != "withheld" for script in scripts)
    if done and done.comparison and not rest:
        calls = counted(done.comparison.compared, "call")
        text = (
            f"The code was {reached}: {calls} gave the same results "
            f"as the untouched code on PyTorch {done.comparison.torch}."
        )
    elif done and not done.passed:
        text = f"The code was {reached}, and got no further."
    elif count == 1 and is_attempted:
        text = "The code was not run or compared."
    elif count == 1:
        text = f"The code was only read: it was not {rest}."
    else:
        text = f"The code was {reached}, but not {rest}."
    if done and (unchecked := sum(module.outcome == "unchecked" for module in done.modules)):
        text += f" {unchecked} of the project's modules could not be checked."
    if done:
        text = " ".join([text, *_gaps(done)])
    if result.installation:
        return f"{text} {_installed(result.installation)}"
    return f"{text} Nothing was installed." if done else text


def _gaps(done: "Verification") -> Iterator[str]:
    """The functions that went unchecked."""
    stages = [stage for stage in (done.run, done.comparison) if stage]
    if idle := len({name for stage in stages for name in stage.never_called}):
        yield f"The command never called {counted(idle, 'function')}."
    if done.comparison:
        if left := sum(not (f.compared or f.is_lost) for f in done.comparison.functions):
            yield f"{counted(left, 'function')} could not be compared."
    elif done.run and (left := sum(not f.replayed for f in done.run.functions)):
        yield f"{counted(left, 'function')} could not be probed."


def _installed(done: "Installation") -> str:
    good = [script for script in done.scripts if script.outcome == "installed"]
    if not good:
        return "Nothing was installed."
    how = "built in place for" if all(script.in_place for script in good) else "installed into"
    return f"{'It' if done.passed else 'Only a part'} was {how} {done.python}."


def _further(result: Result) -> Check | None:
    done = result.verification
    run = ("--run", "YOUR_TEST_COMMAND")
    if result.recording and not (done and done.comparison):
        options = ("--verify", *run, "--against", result.recording)
        return Check("compare the port with that recording", options)
    if not all(stage.passed for stage in (done, result.installation) if stage):
        return None
    if result.reach is Reach.READ:
        # Without a script there is nothing that --verify could build.
        can_build = result.build_commands or any(each.script for each in result.extensions)
        purpose = "build it and import it in a throwaway copy"
        return Check(purpose, ("--verify",)) if can_build else None
    if result.reach is Reach.IMPORTED:
        what = "a command that calls the extension" if done and done.run else "your test or demo"
        return Check(f"run {what}, and probe each call", ("--verify", *run))
    if result.reach is Reach.RUN:
        purpose = "compare each call with the untouched code on its old PyTorch"
        return Check(purpose, ("--against", "OLD_PYTHON"))
    return None


def _listed(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
