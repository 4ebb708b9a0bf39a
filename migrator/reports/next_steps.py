"""What to do after a run, with commands that can be pasted."""

from collections.abc import Collection, Iterator, Sequence

from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports import View
from migrator.reports.verdict import is_installed, tally, verdict_of

_PYTHON_SCOPE = (
    "Python was checked for PyTorch, torchvision, NumPy and removed standard names only. "
    "For Python 2 use fissix, and for other old idioms pyupgrade."
)
_WRITING = ("--apply", "--fix", "--install")
_WITH_VALUE = ("--run", "--against", "--record", "--write-baseline")


def next_steps(result: Result, view: View) -> Iterator[tuple[str, ...]]:
    """Each step is a sentence and the commands that carry it out."""
    if result.changes and not result.applied:
        yield "Write the changes:", _command(view, ["--apply"], without=["--record"])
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
    checks = list(_further_check(result, view))
    yield from checks
    if commands := build_commands(result):
        yield "Build against your PyTorch:", *commands
        if not result.installation and not any("--install" in line for line in commands):
            install = _command(view, ["--apply", "--install"], without=[*_WITH_VALUE, "--verify"])
            hint = "" if checks else _interpreter(view)
            yield f"Or have it built, installed and imported{hint}:", install


def build_commands(result: Result) -> tuple[str, ...]:
    return () if is_installed(result) else result.build_commands


def _further_check(result: Result, view: View) -> Iterator[tuple[str, ...]]:
    if not (check := verdict_of(result).further):
        return
    options = list(check.options)
    if result.recording and _is_given(view, "--run"):
        at = options.index("--run")
        del options[at : at + 2]
    command = _command(view, options, without=[*_WRITING, "--record"])
    yield f"To {check.purpose}{_interpreter(view)}:", command


def _interpreter(view: View) -> str:
    return "" if _is_given(view, "--python") else " (--python EXE says whose PyTorch to use)"


def _is_given(view: View, option: str) -> bool:
    return any(word.partition("=")[0] == option for word in view.arguments)


def _command(view: View, options: Sequence[str], without: Collection[str] = ()) -> str:
    """The user's own command, with `options` in place of any that it had of those names."""
    given = view.arguments
    # After `--`, an option would be taken for a path.
    end = given.index("--") if "--" in given else len(given)
    dropped = {*without, "--write-baseline", *(word for word in options if word.startswith("--"))}
    kept, words = [], iter(given[:end])
    for word in words:
        if word.partition("=")[0] not in dropped:
            kept.append(word)
        elif word in _WITH_VALUE:
            next(words, None)
    return view.style.command([*view.program, *kept, *options, *given[end:]])
