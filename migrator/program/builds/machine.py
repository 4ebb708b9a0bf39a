"""What this machine has for a build, as far as its files tell. Nothing is run."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from migrator.core.regex import lazy_regex
from migrator.program.builds.installing import Recipe
from migrator.program.builds.switches import ARCHITECTURES

DEFAULT_TOOLKIT = Path("/usr/local/cuda")
DEVICES = Path("/dev")
# PyTorch's CUDA headers include these, and a small toolkit lacks them.
_LIBRARY_HEADERS = ("cublas_v2.h", "cusparse.h", "cusolverDn.h")
_WRAPPED = lazy_regex(rb"\A#!.*?(?<![\w}])(/[^\s\"']+/bin/nvcc)\b", re.DOTALL)


def find_toolkit(search_path: str | None = None) -> Path | None:
    """The one that a variable names, whatever it holds; else that of nvcc, or the usual one."""
    if named := _named_toolkit():
        return Path(named).absolute()
    if not (found := shutil.which("nvcc", path=search_path)):
        return DEFAULT_TOOLKIT if (DEFAULT_TOOLKIT / "bin/nvcc").exists() else None
    return home_of(found)


def home_of(program: str) -> Path:
    """The toolkit of this nvcc, which may be a link or a wrapper script."""
    nvcc = Path(program).resolve()
    # Debian spreads the toolkit over /usr, where the plain guess is right.
    if not (nvcc.parent.parent / "include/cuda.h").exists():
        with suppress(OSError), nvcc.open("rb") as file:
            if wrapped := _WRAPPED.match(file.read(4096)):
                nvcc = Path(os.fsdecode(wrapped[1]))
    return nvcc.parent.parent


def lacks_libraries(toolkit: Path) -> bool:
    folders = [toolkit / "include", *toolkit.glob("targets/*/include")]
    folders += map(Path, filter(None, os.environ.get("CPATH", "").split(os.pathsep)))
    return not all(any((f / name).exists() for f in folders) for name in _LIBRARY_HEADERS)


def has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    # Windows has no such files, and WSL has dxg.
    return os.name == "nt" or any(DEVICES.glob("nvidia[0-9]*")) or (DEVICES / "dxg").exists()


def variables_for(recipe: Recipe, toolkit: Path | None) -> dict[str, str]:
    """What must be set for the recipe here, beside what is set already."""
    variables = dict(recipe.variables)
    if recipe.search_path:
        entries = [*map(str, recipe.search_path), os.environ.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, entries))
    if not recipe.uses_cuda or toolkit is None:
        return variables
    if not has_gpu():
        variables |= {n: v for n, v in recipe.without_gpu if os.environ.get(n, "0") in ("", "0")}
        if os.environ.get("TORCH_CUDA_ARCH_LIST", "") in ("", "native"):
            variables["TORCH_CUDA_ARCH_LIST"] = ARCHITECTURES
    # PyTorch takes the folder above nvcc for the toolkit, even if that is a wrapper or a link.
    nvcc = shutil.which("nvcc")
    guess = _named_toolkit() or (Path(nvcc).parent.parent if nvcc else DEFAULT_TOOLKIT)
    if "CUDA_HOME" in variables or Path(guess).resolve() != toolkit.resolve():
        variables["CUDA_HOME"] = str(toolkit)
    return variables


def has_pip(python: str) -> bool:
    """Only a virtual environment is seen to lack it."""
    return bool(package_of(python, "pip")) or not (_prefix(python) / "pyvenv.cfg").exists()


def package_of(python: str, name: str) -> Path | None:
    """The folder of a package that the interpreter is seen to have."""
    folders = (folder / name for folder in _search_path(_prefix(python)))
    return next(filter(os.path.isdir, folders), None)


def _named_toolkit() -> str | None:
    return os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")


def _prefix(python: str) -> Path:
    # Not resolved: a virtual environment's python is a link that leads out of it.
    return Path(shutil.which(python) or python).absolute().parent.parent


def _search_path(prefix: Path) -> Iterator[Path]:
    sites = [*prefix.glob("lib/python3*/*-packages"), *prefix.glob("Lib/site-packages")]
    yield from sites
    for file in (file for site in sites for file in site.glob("*.pth")):
        # A line is a folder, or code that may add one.
        named = re.findall(r"""(?m)^(?!import\b|#)(.+)$|addsitedir\(['"](.+?)['"]""", _text(file))
        yield from (file.parent / (line or added) for line, added in named)
    settings = _text(prefix / "pyvenv.cfg")
    if re.search(r"(?im)^include-system-site-packages *= *true", settings):
        for home in re.findall(r"(?m)^home *= *(.+)", settings):
            yield from Path(home).parent.glob("lib/python3*/*-packages")


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(errors="replace")
    return ""
