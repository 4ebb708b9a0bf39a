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

from .command import Command, read_command
from .compiler import Compiler, ask_compiler, renaming_flags
from .dependencies import read_dependencies
from .entry import Entry, Outcome
from .settings import Settings

_NOT_FOUND = 127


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
    outcome = None
    # Whatever goes wrong in the cache, the compiler still gives its own answer.
    with suppress(OSError):
        if (command := read_command(words)) and (compiler := ask_compiler(command, settings)):
            outcome = _through_cache(command, compiler, settings)
    if outcome:
        outcome.show()
        return outcome.status
    try:
        os.execvp(words[0], words)
    except OSError as error:
        print(f"{words[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND


def _through_cache(command: Command, compiler: Compiler, settings: Settings) -> Outcome:
    started = time.time_ns()
    entry = Entry(command, compiler, settings)
    if outcome := entry.restore():
        return outcome
    outcome = _compile(command, compiler, settings)
    with suppress(OSError):
        entry.keep(outcome, started)
    return outcome


def _compile(command: Command, compiler: Compiler, settings: Settings) -> Outcome:
    words = [command.compiler, *renaming_flags(command, settings), *command.flags]
    if command.is_nvcc:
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
