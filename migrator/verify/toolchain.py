"""Finds the interpreter and the compilers, and makes the environment that builds run in."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from migrator.core.child import cores
from migrator.core.errors import MigrateError
from migrator.program.builds.machine import find_toolkit, lacks_libraries

CHILDREN = Path(__file__).with_name("child")
_BYTES_PER_COMPILER = 3 << 30


@dataclass(frozen=True)
class Toolchain:
    interpreter: Mapping[str, Any]
    """What `describe` says of it."""
    installer: str | None
    """The word pip, or the path of uv."""
    search_path: str
    ninja: str | None
    toolkit: Path | None = None
    cuda: str | None = None
    borrowed: tuple[Path, ...] = ()
    """PyTorch's own copies of NVIDIA's libraries, where the toolkit has none."""

    @property
    def python(self) -> str:
        return str(self.interpreter["executable"])

    @property
    def torch(self) -> str:
        return str(self.interpreter["torch"])

    def environment(self, scratch: Path, programs: Path) -> dict[str, str]:
        """Also creates, in `scratch`, what the variables point to."""
        tools, libraries, temporary = (scratch / name for name in ("bin", "lib", "tmp"))
        for folder in (tools, libraries, temporary):
            folder.mkdir()
        if self.ninja:
            # PyTorch has no way to tell ninja to keep going after an error.
            (tools / "ninja").write_text(f'#!/bin/sh\nexec {shlex.quote(self.ninja)} -k 0 "$@"\n')
            (tools / "ninja").chmod(0o755)
        variables = os.environ | {
            "PATH": os.pathsep.join([str(tools), str(programs), self.search_path]),
            "TMPDIR": str(temporary),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
            "LANGUAGE": "en",
        }
        if self.toolkit:
            variables["CUDA_HOME"] = str(self.toolkit)
        if self.borrowed:
            for library in (file for root in self.borrowed for file in root.glob("lib/*.so.*")):
                link = libraries / f"{library.name.partition('.so')[0]}.so"
                if not link.is_symlink():
                    link.symlink_to(library)
            headers = [root / "include" for root in self.borrowed]
            # The binary has to find them once the links are gone. A linker that is given an
            # -rpath, as by many a Python, disregards LD_RUN_PATH, and `load` disregards LDFLAGS.
            homes = [root / "lib" for root in self.borrowed]
            flags = shlex.join(f"-Wl,-rpath,{home}" for home in homes)
            variables["LDFLAGS"] = f"{variables.get('LDFLAGS', '')} {flags}".strip()
            paths = {"CPATH": headers, "LIBRARY_PATH": [libraries], "LD_RUN_PATH": homes}
            for name, folders in paths.items():
                entries = filter(None, [variables.get(name), *map(str, folders)])
                variables[name] = os.pathsep.join(entries)
        return variables


def find_toolchain(
    found: Mapping[str, Any], *, needs_cuda: bool, needs_ninja: bool, needs_installer: bool
) -> Toolchain:
    """Raises `MigrateError`, with one sentence, for the first thing that is missing."""
    if os.name != "posix":
        raise MigrateError("--verify and --install do not run on Windows; use WSL")
    python = found["executable"]
    if not found["has_setuptools"]:
        raise MigrateError(f"{python} has no setuptools, which PyTorch needs to build extensions")
    if not found["has_headers"]:
        raise MigrateError(f"{python} has no Python.h; install its development package")
    # Not resolved: a virtual environment's python is a link that leads away from its ninja.
    path = os.pathsep.join([str(Path(python).parent), os.environ.get("PATH", os.defpath)])
    compiler = next(iter(os.environ.get("CXX", "").split()), "c++")
    if not shutil.which(compiler, path=path):
        raise MigrateError(f"the C++ compiler `{compiler}` was not found; install one or set CXX")
    ninja = shutil.which("ninja", path=path)
    if needs_ninja and not ninja:
        raise MigrateError("ninja, which `cpp_extension.load` needs, was not found; install it")
    plain = Toolchain(found, _installer(found, path) if needs_installer else None, path, ninja)
    try:
        toolkit, cuda = _toolkit(found, path)
    except MigrateError:
        if needs_cuda:
            raise
        return plain
    copies = [Path(folder) for folder in found["nvidia"] if Path(folder, "include").is_dir()]
    # Whoever has put their headers on the path still lacks the libraries.
    is_begun = any(str(folder) in os.environ.get("CPATH", "") for folder in copies)
    borrowed = copies if is_begun or lacks_libraries(toolkit) else []
    return replace(plain, toolkit=toolkit, cuda=cuda, borrowed=tuple(borrowed))


def default_jobs() -> int:
    if (given := os.environ.get("MAX_JOBS", "")).isdecimal() and int(given):
        return int(given)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(cores(), memory // _BYTES_PER_COMPILER))


def output_of(*command: str | Path) -> str:
    """Both streams of a helper program; empty if it cannot be started."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError:
        return ""
    return (done.stdout + b"\n" + done.stderr).decode(errors="replace")


def describe(python: str, flag: str = "--python") -> dict[str, Any]:
    executable = shutil.which(python)
    if executable is None:
        is_folder = os.path.isdir(python)  # noqa: PTH112 - Path.is_dir raises on some bad names
        cause = "that is a folder; name its python" if is_folder else "no such program"
        raise MigrateError(f"{flag} {python}: {cause}")
    said = output_of(Path(executable).absolute(), "-B", CHILDREN / "describe_python.py")
    if not (answer := re.search(r'^\{"executable".*', said, re.MULTILINE)):
        raise MigrateError(f"{flag} {python}: not a working Python 3 interpreter")
    description: dict[str, Any] = json.loads(answer[0])
    if not description["torch"]:
        python = description["executable"]
        raise MigrateError(f"{python} has no PyTorch; name an interpreter that has with {flag}")
    return description


def _installer(found: Mapping[str, Any], path: str) -> str:
    python = found["executable"]
    setuptools, wheel = (_release(name, found["path"]) for name in ("setuptools", "wheel"))
    if setuptools and setuptools < ((64,) if wheel else (70, 1)):
        raise MigrateError(f"the setuptools of {python} is too old to build wheels; upgrade it")
    if found["has_pip"]:
        return "pip"
    uv = shutil.which("uv", path=os.pathsep.join([path, str(Path(sys.executable).parent)]))
    if uv is None:
        raise MigrateError(f"{python} has no pip, and uv was not found; install one of them")
    return str(Path(uv).absolute())


def _release(name: str, path: list[str]) -> tuple[int, ...]:
    found = next(iter(Distribution.discover(name=name, path=path)), None)
    return tuple(map(int, re.findall(r"\d+", found.version)[:2])) if found else ()


def _toolkit(found: Mapping[str, Any], path: str) -> tuple[Path, str]:
    wanted = found["cuda"]
    if not wanted:
        raise MigrateError(f"the extension uses CUDA, which PyTorch {found['torch']} lacks")
    home = find_toolkit(path)
    said = output_of(home / "bin/nvcc", "--version") if home else ""
    release = re.search(r"release (\d+\.\d+)", said)
    if not home or not release:
        searched = f"in {home}" if home else "on PATH"
        raise MigrateError(
            f"the extension uses CUDA, and there is no nvcc {searched}; "
            f"set CUDA_HOME to a CUDA {wanted} toolkit"
        )
    if release[1].partition(".")[0] != wanted.partition(".")[0]:
        raise MigrateError(
            f"{home} holds CUDA {release[1]}, and PyTorch needs {wanted}; set CUDA_HOME to match"
        )
    return home, release[1]
