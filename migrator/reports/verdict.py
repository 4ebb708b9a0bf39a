"""How the full report ends: where things stand, and what to do next."""

from collections import Counter
from collections.abc import Iterable, Iterator

from migrator.core.findings import Finding, Severity
from migrator.core.wording import counted, first_few
from migrator.engine.result import Result
from migrator.reports import View, verification
from migrator.reports.style import Colour, Style

NOTHING_BUILT = "Nothing was built or run: only a build and your own tests can confirm the port."
_PYTHON_SCOPE = (
    "Python was checked for PyTorch, torchvision and NumPy only. "
    "For Python 2 use fissix, and for other old idioms pyupgrade."
)
_MAX_NAMED = 3


def is_idle(result: Result) -> bool:
    return not result.findings and not result.changes


def tally(findings: Iterable[Finding]) -> tuple[int, int, int]:
    """How many blockers, hazards and others no planned fix mends."""
    left = Counter(finding.severity for finding in findings if not finding.planned)
    blockers, hazards = left[Severity.BLOCKER], left[Severity.HAZARD]
    return blockers, hazards, left.total() - blockers - hazards


def nothing_to_do(result: Result, style: Style) -> str:
    """One line, which still owns up to whatever was not looked at."""
    checked = counted(result.files_checked, "file")
    if result.errors:
        line = style(f"Incomplete: {_failures(result)}; nothing to do in the rest.", "bold", "red")
    elif result.files_checked:
        line = style(f"Nothing to do: checked {checked}.", "bold", "green")
    else:
        line = style("Nothing to do: found no sources to check.", "bold", "yellow")
    if result.accepted:
        line += style(f" Comments or the baseline accept {counted(result.accepted, 'finding')}.")
    if skipped := [entry.path for entry in result.left_alone if not entry.line]:
        line += style(f" Skipped {first_few(skipped, _MAX_NAMED)}; --output-format json says why.")
    return line


def conclusion(result: Result, view: View) -> Iterator[list[str]]:
    if done := result.verification:
        rows = (f"  {row}" for row in verification.rows(done, view.style))
        yield [verification.heading(done, view.style), *rows]
    if not is_idle(result):
        undo = " --undo takes this back." if result.applied and result.changes else ""
        yield [verdict(result, view.style) + undo]
    elif done is None or done.passed:
        yield [nothing_to_do(result, view.style)]
    steps = list(next_steps(result, view))
    lines = [view.style("Next:", "bold")] if steps else []
    for number, (advice, *commands) in enumerate(steps, 1):
        lines.append(f"  {number}. {advice}")
        lines += [f"       {view.style(command, 'cyan')}" for command in commands]
    yield lines
    yield [verification.COPY_REMOVED, verification.NUMBERS_UNCHECKED] if done else [NOTHING_BUILT]


def verdict(result: Result, style: Style) -> str:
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
    if len(left) > 1:
        left[-2:] = [" and ".join(left[-2:])]
    failures = f"; {_failures(result)}" if result.errors else ""
    colour: Colour = "red" if blockers or result.errors else "yellow" if hazards else "green"
    return style(f"{done} {', '.join(left)}{failures}.", "bold", colour)


def _failures(result: Result) -> str:
    return f"{counted(len(result.errors), 'internal error')} left code unchecked"


def next_steps(result: Result, view: View) -> Iterator[tuple[str, ...]]:
    """Each step is a sentence and the commands that carry it out."""
    if result.changes and not result.applied:
        yield "Write the changes:", _command(view, "--apply")
    if unsafe := sum(finding.fix == "unsafe" for finding in result.remaining):
        fixes = counted(unsafe, "fix that changes", "fixes that change")
        yield (f"Add --unsafe-fixes to include {fixes} behaviour on purpose.",)
    blockers, hazards, _ = tally(result.findings)
    if blockers:
        yield (f"Deal with the {counted(blockers, 'blocker')} above; `help:` says how.",)
    if hazards:
        risk = "such code builds, but may crash or give wrong numbers"
        yield (f"Review the {counted(hazards, 'hazard')} above: {risk}.",)
    yield from ((advice,) for advice in result.advice)
    if any(not finding.in_extension for finding in result.findings):
        yield (_PYTHON_SCOPE,)
    if result.build_commands:
        yield "Build against your PyTorch:", *result.build_commands


def _command(view: View, flag: str) -> str:
    words = list(view.arguments)
    # After `--`, the flag would be taken for a path.
    words.insert(words.index("--") if "--" in words else len(words), flag)
    return view.style.command([*view.program, *words])
