"""Puts a launcher in front of each compiler, wherever a build may look for one."""

import json
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from os import defpath, pathsep
from pathlib import Path

import platformdirs

from migrator.core.errors import MigrateError
from migrator.verify.toolchain import CHILDREN

_BOUND_VARIABLE = "MIGRATE_THC_CACHE_MB"
_DEFAULT_MEGABYTES = 2048
_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "nvcc")
# Debian's Python names these.
_NATIVE_COMPILERS = tuple(f"{platform.machine()}-linux-gnu-{name}" for name in ("gcc", "g++"))
# They would write a launcher's path into the user's tree, so they are started without any.
_CONFIGURERS = ("cmake", "meson")
_PROGRAM = (
    "import sys; sys.path.append(sys.argv.pop(1)); "
    "from compiler_cache.launcher import main; sys.exit(main(sys.argv[1], sys.argv[2:]))"
)


def with_cache(
    environment: Mapping[str, str], *, scratch: Path, copy_root: Path | None
) -> dict[str, str]:
    """`environment`, changed so that builds go through the cache for as long as `scratch` lasts.

    A file below `copy_root` counts as the one with the same path below `/`.
    """
    home = Path(tempfile.mkdtemp(prefix="launchers-", dir=scratch))
    settings = home / "settings.json"
    path = environment.get("PATH", defpath)

    def launcher(name: str, *command: str) -> str:
        words = (sys.executable, "-I", "-S", "-B", "-c", _PROGRAM, CHILDREN, settings, *command)
        (file := home / name).parent.mkdir(exist_ok=True)
        file.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        file.chmod(0o755)
        return str(file)

    for name in (*_COMPILERS, *_NATIVE_COMPILERS, *_CONFIGURERS):
        if shutil.which(name, path=path):
            launcher(f"bin/{name}", name)
    # PyTorch puts this name before each compiler: the only way to nvcc in a build without ninja.
    prefix = launcher("bin/ccache")
    changes = {"PATH": f"{home / 'bin'}{pathsep}{path}"}
    stand_ins = {}
    for variable in ("CC", "CXX"):
        compiler, _, flags = environment.get(variable, "").partition(" ")
        if compiler and compiler not in _COMPILERS and shutil.which(compiler, path=path):
            stand_in = launcher(f"{variable}/{Path(compiler).name}", compiler)
            if shlex.quote(stand_in) == stand_in:
                stand_ins[stand_in] = compiler
                changes[variable] = f"{stand_in} {flags}".strip()
    if nvcc := _nvcc(environment):
        changes["PYTORCH_NVCC"] = f"{Path(prefix).name} {nvcc}"
    data = {
        "launchers": str(home / "bin"),
        "stand_ins": stand_ins,
        "variables": {name: environment.get(name) for name in changes if name != "PATH"},
        "scratch": str(scratch),
        "copy_root": str(copy_root or ""),
        "folder": str(_cache_folder() or ""),
        "bound": _megabytes(environment) << 20,
    }
    settings.write_text(json.dumps(data))
    return {**environment, **changes}


def _nvcc(environment: Mapping[str, str]) -> str | None:
    toolkit = environment.get("CUDA_HOME")
    return environment.get("PYTORCH_NVCC") or (toolkit and shlex.quote(f"{toolkit}/bin/nvcc"))


def _cache_folder() -> Path | None:
    """None for a user without a home."""
    with suppress(RuntimeError):
        if (folder := platformdirs.user_cache_path("migrate-thc", appauthor=False)).is_absolute():
            return folder / "objects"
    return None


def _megabytes(environment: Mapping[str, str]) -> int:
    given = environment.get(_BOUND_VARIABLE) or str(_DEFAULT_MEGABYTES)
    if not given.isdecimal():
        raise MigrateError(f"{_BOUND_VARIABLE} must be a whole number of megabytes, not `{given}`")
    return int(given)
