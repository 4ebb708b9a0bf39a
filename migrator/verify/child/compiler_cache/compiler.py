"""Asks the compiler what it is and where it looks, so that no variable or wrapper is missed."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .command import Command, for_host, is_nvcc, names_path
from .settings import Settings

_SEARCH = re.compile(
    r'^#include "\.\.\." search starts here:\n(.*?)'
    r"^#include <\.\.\.> search starts here:\n(.*?)^End of search list",
    re.MULTILINE | re.DOTALL,
)
_FRONT_END = re.compile(r'^ "?(/.*?/cc1(?:plus)?|/.*?(?="? -cc1 ))"? (.*)', re.MULTILINE)
_VERSION = re.compile(r"^(?:Target:|.*\b(?:gcc|clang) version) .*", re.MULTILINE)
_TOOLKIT = re.compile(r"^#\$ (?:_HERE_|CICC_PATH|NVVMIR_LIBRARY_DIR)=(.+)", re.MULTILINE)
_STEERING = re.compile(
    r"(NVCC|CUDAFE|PTXAS|CICC|NVVM|OCG|GCC|CCC)_.*|(C|CPLUS)_INCLUDE_PATH|COMPILER_PATH"
    r"|SOURCE_DATE_EPOCH|SDKROOT|MACOSX_DEPLOYMENT_TARGET"
)


class Compiler(NamedTuple):
    identity: Sequence[object]
    """With the flags, but for `-I`: a folder counts only by the headers that it supplies."""
    quote_folders: Sequence[str]
    angle_folders: Sequence[str]
    is_gcc: bool


def renaming_flags(compiler: str, settings: Settings) -> list[str]:
    """They make `__FILE__` in the copy what it is in the user's tree."""
    flags = (f"-ffile-prefix-map={old}={new}" for old, new in settings.renamed_folders())
    # nvcc hands them to a shell.
    return for_host(compiler, *(map(shlex.quote, flags) if is_nvcc(compiler) else flags))


def accepts(compiler: str, flags: Sequence[str]) -> bool:
    words = [compiler, *flags, "-E", "-x", "c++", os.devnull]
    return subprocess.run(words, capture_output=True, check=False).returncode == 0


def ask_compiler(command: Command, settings: Settings) -> Compiler | None:
    """None if its answer is not understood."""
    verbose = ["-v", "-Xcompiler=-v"] if is_nvcc(command.compiler) else ["-v"]
    words = [
        command.compiler,
        *renaming_flags(command.compiler, settings),
        *command.flags,
        *verbose,
    ]
    done = subprocess.run(
        [*words, "-E", "-x", command.language, os.devnull],
        env=os.environ | {"LC_ALL": "C"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=False,
    )
    said = os.fsdecode(done.stderr)
    search, front_end = _SEARCH.search(said), _FRONT_END.search(said)
    if done.returncode or not search or not front_end:
        return None
    programs = [front_end[1], *filter(None, map(shutil.which, (command.compiler, "as")))]
    for folder in _TOOLKIT.findall(said):
        names = ("nvcc", "nvcc.profile", "cudafe++", "cicc", "ptxas", "libdevice.10.bc")
        programs += [f"{folder}/{name}" for name in names if Path(folder, name).exists()]
    # What the driver makes of the flags: -march=native, and whatever a wrapper adds.
    expanded = re.sub(r' -I ?("[^"]*"|\S+)', "", front_end[2]).split()
    identity = [
        Path(command.compiler).name,
        _VERSION.findall(said),
        [_stamp(Path(program)) for program in programs],
        [word for word in expanded if "/" not in word or word.startswith("-D")],
        sorted(item for item in os.environ.items() if _STEERING.fullmatch(item[0])),
        [
            settings.lasting(flag) if names_path(before) else flag
            for before, flag in command.flags_after()
            if not flag.startswith("-I") or before.startswith(("-X", "--compiler-options"))
        ],
    ]
    quote, angle = ([line[1:] for line in part.splitlines()] for part in search.groups())
    return Compiler(identity, quote, angle, Path(front_end[1]).name.startswith("cc1"))


def _stamp(program: Path) -> tuple[str, int, int]:
    status = program.stat()
    return str(program.resolve()), status.st_size, status.st_mtime_ns
