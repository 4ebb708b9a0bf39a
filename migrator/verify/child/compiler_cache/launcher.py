"""Stands in for a compiler: answers from the cache, or compiles and keeps the object."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .command import Command, compiles, for_host, is_nvcc, read_command
from .compiler import Compiler, accepts, ask_compiler, renaming_flags
from .dependencies import read_dependencies
from .entry import Entry, Outcome
from .settings import Settings

_NOT_FOUND = 127
# gcc then collects its garbage at 1.5 GB, and not from 256 MB on. The code is the same.
_FEWER_COLLECTIONS = "--param=ggc-min-heapsize=786432"


def main(settings_file: str, words: Sequence[str]) -> int:
    settings = Settings(**json.loads(Path(settings_file).read_bytes()))
    settings.leave_launchers()
    # A ccache behind the launcher misses a header that newly shadows another, unless told this.
    os.environ["CCACHE_NODIRECT"] = "1"
    words = [settings.stand_ins.get(word, word) for word in words]
    while len(words) > 1 and Path(words[0]).name == "ccache":
        words = words[1:]
    if not words or words[0].startswith("-"):
        words = ["ccache", *words]
    if compiles(words):
        if outcome := _through_cache(_with_line_tables_only(words), settings):
            outcome.show()
            return outcome.status
        with suppress(OSError):
            if accepts(words[0], flags := renaming_flags(words[0], settings)):
                words = [words[0], *flags, *words[1:]]
    try:
        os.execvp(words[0], words)
    except OSError as error:
        print(f"{words[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND


def _with_line_tables_only(words: Sequence[str]) -> list[str]:
    """Python's own flags ask for all debug information, a quarter of pybind11's compile time.

    A `-g` from the project or the user comes later, and so still counts.
    """
    pairs = zip(["", *words], words, strict=False)
    return ["-g1" if pair == ("-DNDEBUG", "-g") else pair[1] for pair in pairs]


def _through_cache(words: Sequence[str], settings: Settings) -> Outcome | None:
    """None where the cache cannot serve, for whatever reason: the compiler then speaks itself."""
    started, outcome = time.time_ns(), None
    with suppress(OSError):
        if (command := read_command(words)) and (compiler := ask_compiler(command, settings)):
            entry = Entry(command, compiler, settings)
            if not (outcome := entry.restore()):
                outcome = _compile(command, compiler, settings)
                entry.keep(outcome, started)
    return outcome


def _compile(command: Command, compiler: Compiler, settings: Settings) -> Outcome:
    tuning = for_host(command.compiler, _FEWER_COLLECTIONS) if compiler.is_gcc else []
    words = [command.compiler, *renaming_flags(command.compiler, settings), *tuning, *command.flags]
    if is_nvcc(command.compiler):
        # It preprocesses for the device only, and so misses an edit to the host's code.
        os.environ["CCACHE_DISABLE"] = "1"
    elif not Path(command.source).absolute().is_relative_to(settings.scratch):
        # In the copy it could never hit, as the paths are new each time.
        words = ["ccache", *words] if shutil.which("ccache") else words
    with tempfile.TemporaryDirectory(dir=settings.scratch) as folder:
        listing = Path(command.dependency_file or f"{folder}/object.d")
        words += ["-MD", "-MF", str(listing), "-c", command.source, "-o", command.output]
        done = subprocess.run(words, capture_output=True, check=False)
        read = [] if done.returncode else read_dependencies(listing)
    status = done.returncode if done.returncode >= 0 else 128 - done.returncode
    return Outcome(status, os.fsdecode(done.stdout), os.fsdecode(done.stderr), read)
