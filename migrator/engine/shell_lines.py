"""A recipe as lines to paste into a shell, on this machine and in this folder."""

import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from migrator.core.paths import shown
from migrator.program.builds import machine
from migrator.program.builds.installing import How, Recipe

_PROGRAM = "migrate-thc"


class Terminal:
    def __init__(self, python: str | None, folders: Sequence[Path]) -> None:
        self._given = python
        self._folders = folders
        self._python = python or _usual_python()
        torch = machine.package_of(self._python, "torch")
        self._is_cpu_only = bool(torch and not any(torch.glob("lib/*torch_cuda*")))
        self._toolkit = None if self._is_cpu_only else machine.find_toolkit()

    def lines(self, recipe: Recipe) -> Iterator[str]:
        script = shlex.quote(shown(recipe.script))
        settings = machine.variables_for(recipe, self._toolkit)
        variables = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
        if recipe.how is How.AT_FIRST_USE:
            needs = f", and needs {' '.join(variables)}" if variables else ""
            yield _comment(f"{script} builds it when it is first used{needs}")
            return
        for path in recipe.first:
            yield _comment(f"first build the library of {shlex.quote(shown(path))}")
        if recipe.uses_cuda and self._is_cpu_only:
            yield _comment(f"the kernels of {script} need a PyTorch with CUDA")
        elif recipe.uses_cuda and not self._toolkit:
            yield _comment(f"the kernels of {script} need the CUDA toolkit, and nvcc was not found")
        yield (
            self._own_command(recipe)
            if self._needs_help(recipe)
            else self._plain(recipe, variables)
        )

    def _needs_help(self, recipe: Recipe) -> bool:
        """Of a kind that no variable gives."""
        if not recipe.uses_cuda or self._toolkit is None:
            return False
        is_blind = recipe.asks_for_gpu and not machine.has_gpu()
        return is_blind or machine.lacks_libraries(self._toolkit)

    def _own_command(self, recipe: Recipe) -> str:
        beside = Path(sys.executable).with_name(_PROGRAM)
        program = _PROGRAM if shutil.which(_PROGRAM) or not beside.exists() else _path(beside)
        folder = next(filter(recipe.script.is_relative_to, self._folders), recipe.folder)
        python = ["--python", self._python] if self._given or self._python != sys.executable else []
        return shlex.join([program, _path(folder), "--apply", "--install", *python])

    def _plain(self, recipe: Recipe, variables: list[str]) -> str:
        python, folder, before = self._python, _path(recipe.folder), ""
        if recipe.how is How.PIP:
            has_pip = machine.has_pip(python)
            installer = "uv" if not has_pip and shutil.which("uv") else "pip"
            if not has_pip and installer == "pip":
                before = f"{shlex.quote(python)} -m ensurepip && "
            words = recipe.command(python, installer, folder)
        elif folder == "." or recipe.runs_anywhere:
            words = recipe.command(python)
            words[1] = shown(recipe.script)
        else:
            words = recipe.command(str(Path(python).absolute()) if "/" in python else python)
            return f"(cd {shlex.quote(folder)} && {' '.join([*variables, shlex.join(words)])})"
        return before + " ".join([*variables, shlex.join(words)])


def _usual_python() -> str:
    """The shell's own, unless only the one that runs this is seen to have PyTorch."""
    name = next(filter(shutil.which, ("python", "python3")), None)
    if name and machine.package_of(name, "torch"):
        return name
    return sys.executable if machine.package_of(sys.executable, "torch") else name or "python"


def _path(path: Path) -> str:
    """pip takes a bare name for a package on PyPI, and a shell for a program on PATH."""
    text = shown(path)
    return text if text.partition("/")[0] in (".", "..", "") else f"./{text}"


def _comment(text: str) -> str:
    return "# " + " ".join(text.splitlines())
