"""How far `--verify` got with each extension."""

from collections.abc import Iterator

from migrator.core.verification import Build, Verification
from migrator.core.wording import counted
from migrator.reports.style import Colour, Style

NUMBERS_UNCHECKED = "No numbers were checked: only your own tests can show that results are right."
COPY_REMOVED = "The builds ran in a temporary copy, now removed."


def heading(verification: Verification, style: Style) -> str:
    builds = verification.builds
    good = sum(build.passed for build in builds)
    outcome = f"{good} of {counted(len(builds), 'extension')} built whole and imported"
    if failed := len(verification.failed_scripts):
        outcome = f"{outcome}, and " if builds else ""
        outcome += f"{counted(failed, 'build script')} failed"
    cuda = f", CUDA {verification.cuda}" if verification.cuda else ""
    verdict = "passed" if verification.passed else "failed"
    text = f"Verification {verdict}: {outcome} (PyTorch {verification.torch}{cuda})"
    return style(text, "bold", _colour(verification.passed))


def rows(verification: Verification, style: Style) -> Iterator[str]:
    for build in verification.builds:
        stages = style(", ".join(_stages(build)), _colour(build.passed))
        yield f"{style(build.script)}: {style(build.name, 'bold')}: {stages}"
    for script in verification.failed_scripts:
        yield f"{style(script)}: {style('the script failed, or built nothing', 'red')}"
    if unbuilt := len(verification.cuda_not_built):
        yield style(f"No script compiled {unbuilt} of the .cu files.", "yellow")


def _stages(build: Build) -> Iterator[str]:
    yield "compiled" if build.compiled else "did not build"
    if total := len(build.cuda_compiled) + len(build.cuda_missing):
        yield f"{len(build.cuda_compiled)} of {counted(total, '.cu file')} compiled"
    if build.compiled:
        yield "imported" if build.imported else "did not import"


def _colour(passed: bool) -> Colour:
    return "green" if passed else "red"
