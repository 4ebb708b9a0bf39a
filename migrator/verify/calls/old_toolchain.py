"""The interpreter that has the old PyTorch, and the environment in which it builds and runs."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.program.builds.machine import home_of
from migrator.verify.toolchain import describe, output_of

# The headers of PyTorch 1.x count on what an older standard library brought with it.
_PRELUDE = "#ifdef __cplusplus\n#include <limits>\n#include <stdexcept>\n#endif\n"
_TOOLKIT_NAMES = ("CUDA_HOME", "CUDA_PATH")
# They are set for the new interpreter and its toolkit.
_FOREIGN = ("PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV", *_TOOLKIT_NAMES)


@dataclass(frozen=True)
class OldToolchain:
    python: str
    torch: str
    cuda: str
    """The release that this PyTorch was built with, such as `9.0`. Empty for the CPU alone."""
    toolkit: Path | None

    @property
    def lack_of_cuda(self) -> str:
        if not self.cuda:
            return f"PyTorch {self.torch} was built without CUDA"
        return f"PyTorch {self.torch} needs a CUDA {self.cuda} toolkit, and none was found"

    def environment(self, scratch: Path, *, hides_gpu: bool) -> dict[str, str]:
        """Also creates, in `scratch`, what the variables point to."""
        tools, temporary, prelude = scratch / "bin", scratch / "tmp", scratch / "prelude.h"
        tools.mkdir()
        temporary.mkdir()
        prelude.write_text(_PRELUDE)
        folders = [Path(self.python).parent, *([self.toolkit / "bin"] if self.toolkit else [])]
        path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])
        lenient = ["-fpermissive", "-include", str(prelude)]
        compiler, *options = shlex.split(os.environ.get("CXX", "")) or ["c++"]
        if not (found := shutil.which(compiler, path=path)):
            raise MigrateError(
                f"the C++ compiler `{compiler}` was not found; install one or set CXX"
            )
        # `load` reads no flags from the environment, and wants a compiler of such a name.
        _write_launcher(tools / "old-g++", found, *options, *lenient)
        for name in ("python", "python3"):
            _write_launcher(tools / name, self.python)
        if ninja := shutil.which("ninja", path=f"{path}{os.pathsep}{Path(sys.executable).parent}"):
            (tools / "ninja").symlink_to(Path(ninja).absolute())
        variables = {name: value for name, value in os.environ.items() if name not in _FOREIGN} | {
            "PATH": f"{tools}{os.pathsep}{path}",
            "CXX": str(tools / "old-g++"),
            "CFLAGS": f"{os.environ.get('CFLAGS', '')} {shlex.join(lenient)}",
            "TMPDIR": str(temporary),
            "TORCH_EXTENSIONS_DIR": str(scratch / "torch_extensions"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
            "LANGUAGE": "en",
        }
        # Python 3.6 takes the C locale for ASCII, and a setup.py often reads its README.
        if not any(variables.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG")):
            variables["LC_CTYPE"] = "C.UTF-8"
        if self.toolkit:
            variables["CUDA_HOME"] = str(self.toolkit)
        if hides_gpu:
            variables.pop("FORCE_CUDA", None)
            variables["CUDA_VISIBLE_DEVICES"] = ""
        return variables


def find_old_toolchain(python: str, flag: str) -> OldToolchain:
    """`flag` is the option that named the interpreter."""
    found = describe(python, flag)
    python = found["executable"]
    if not found["has_setuptools"]:
        raise MigrateError(f"{python} has no setuptools, which PyTorch needs to build extensions")
    if not found["has_headers"]:
        raise MigrateError(f"{python} has no Python.h; install its development package")
    cuda = ".".join((found["cuda"] or "").split(".")[:2])
    wanted = f"release {cuda.partition('.')[0]}."
    homes = _toolkits(python, cuda) if cuda else ()
    toolkit = next((h for h in homes if wanted in output_of(h / "bin/nvcc", "--version")), None)
    return OldToolchain(python, found["torch"], cuda, toolkit)


def _toolkits(python: str, cuda: str) -> Iterator[Path]:
    yield Path(python).parents[1]
    yield from (Path(os.environ[n]).absolute() for n in _TOOLKIT_NAMES if os.environ.get(n))
    yield Path(f"/usr/local/cuda-{cuda}")
    if nvcc := shutil.which("nvcc"):
        yield home_of(nvcc)
    yield from sorted(Path("/usr/local").glob("cuda*"))


def _write_launcher(path: Path, *command: str) -> None:
    """A link would lead a virtual environment's python away from its packages."""
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)
