"""The entry for one command: the names that it looks for, and an object for what it found."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .command import Command
from .compiler import Compiler
from .dependencies import write_dependencies
from .headers import Search
from .settings import Settings
from .store import Store, key_of

_FORMAT = 1


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str
    read: Sequence[str] = ()

    def show(self) -> None:
        for stream, text in ((sys.stdout, self.output), (sys.stderr, self.errors)):
            stream.buffer.write(os.fsencode(text))
            stream.flush()


class Entry:
    def __init__(self, command: Command, compiler: Compiler, settings: Settings) -> None:
        self._command = command
        self._store = Store(settings)
        self._search = Search(command, compiler, settings)
        source = Path(command.source)
        place = settings.lasting(command.source), settings.lasting(str(source.absolute()))
        self._key = key_of(_FORMAT, compiler.identity, place, source.read_bytes())

    def restore(self) -> Outcome | None:
        """Writes the object, if the cache has it."""
        names = self._store.get(self._key)
        found = names and self._search.find(json.loads(names))
        stored = found and self._store.get(key_of(self._key, names, found.digest))
        if not found or not stored:
            return None
        head, _, code = stored.partition(b"\n")
        places, *said = json.loads(head)
        output = Path(self._command.output)
        output.unlink(missing_ok=True)
        output.write_bytes(code)
        if file := self._command.dependency_file:
            write_dependencies(Path(file), self._command.output, found.files)
        now = self._search.places
        moves = {old: now[name] for name, old in places.items() if name in now}
        return Outcome(0, _moved(said[0], moves), _moved(said[1], moves))

    def keep(self, outcome: Outcome, started: int) -> None:
        is_listed = any(Path(file) == Path(self._command.source) for file in outcome.read)
        names = self._search.names_in(outcome.read) if is_listed else None
        found = names and self._search.find(names)
        # The object may not show an edit that was made while the compiler ran.
        if not found or found.last_change >= started:
            return
        listed = json.dumps(names).encode()
        head = json.dumps([self._search.places, outcome.output, outcome.errors]).encode()
        code = Path(self._command.output).read_bytes()
        self._store.put(key_of(self._key, listed, found.digest), head + b"\n" + code)
        self._store.put(self._key, listed)


def _moved(text: str, moves: Mapping[str, str]) -> str:
    """Warnings name this run's files, and not those of the run that compiled them."""
    folders = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./-])(?:{folders})", lambda m: moves[m[0]], text) if moves else text
