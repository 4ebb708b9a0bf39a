"""What the evaluations of shell and make share: unknown values, and the commands that they find.

A value is a string. One private character in it stands for each piece that cannot be told.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from migrator.core.fixes import Span
from migrator.core.paths import real_path
from migrator.program.builds.evaluation.files import Files, SeenFiles
from migrator.program.extensions import is_shared
from migrator.syntax.scripts import Script

UNKNOWN = re.compile("[\U00100000-\U0010ffff]")
BREAK = "\ufdd0"
"""Parts the words of a value, and the items of an array."""
_FIRST_UNKNOWN = 0x100000
_MAX_STEPS, _MAX_LENGTH, _MAX_VARIANTS = 50_000, 100_000, 256


class TooLong(Exception):
    """The script takes more steps than any build does."""


class Cause(NamedTuple):
    script: Script
    span: Span
    text: str = ""
    """How the script spells it."""
    options: tuple[str, ...] = ()
    """If a condition chooses it: the values to choose from."""


class Word(NamedTuple):
    text: str
    span: Span
    """Several words share the span of the variable that holds them."""


@dataclass(frozen=True, eq=False)
class Command:
    evaluation: "Evaluation"
    script: Script
    span: Span
    words: Sequence[Word]
    """A make rule counts as the command `:`, with its prerequisites."""
    folder: str
    is_certain: bool
    target: Word | None = None
    """In a recipe: what its rule makes, with the span of the rule's first line."""
    is_captured: bool = False
    """It stands in `$(...)`, and has the span of the whole statement."""

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2]

    def path(self, word: str) -> Path:
        return Path(os.path.normpath(Path("" if UNKNOWN.match(word) else self.folder, word)))

    def variants(self) -> Iterator[tuple[list[str], Cause | None]]:
        """The words for each outcome of the conditions, with the last one that was varied."""
        pending: list[tuple[str, Cause | None]] = [(BREAK.join(w.text for w in self.words), None)]
        for count in range(_MAX_VARIANTS * _MAX_VARIANTS):
            if not pending:
                return
            text, varied = pending.pop()
            marks = (m for m in UNKNOWN.findall(text) if self.evaluation.unknowns[m].options)
            if count < _MAX_VARIANTS and (mark := next(marks, None)):
                choice = self.evaluation.unknowns[mark]
                for index, option in reversed(list(enumerate(choice.options))):
                    chosen = text.replace(mark, re.sub(r"\s", BREAK, option))
                    pending.append((chosen, choice if index else varied))
            else:
                yield list(filter(None, text.split(BREAK))), varied


class Evaluation:
    """One run of a script, from its own folder and with no variable set for it."""

    def __init__(self, files: Files, script: Script) -> None:
        self.script = script
        self.commands: list[Command] = []
        self.unknowns: dict[str, Cause] = defaultdict(lambda: self.place)
        self.included: set[Path] = set()
        self.place: Cause = Cause(script, Span(0, 0))
        """The statement that is being evaluated."""
        self.doubts = 0
        """How many undecided conditions it is under."""
        self.gap: Cause | None = None
        """A statement that could not be followed, and may have changed anything."""
        self.seen = SeenFiles(files)
        """It holds for as long as the files that it includes stay as they were."""
        self._steps = 0

    def step(self, value: str = "") -> str:
        self._steps += 1
        if self._steps > _MAX_STEPS or len(value) > _MAX_LENGTH:
            raise TooLong
        return value

    def unknown(self, text: str = "", place: Cause | None = None) -> str:
        mark = self.step(chr(_FIRST_UNKNOWN + len(self.unknowns)))
        self.unknowns[mark] = (place or self.place)._replace(text=text)
        return mark

    def either(self, values: Sequence[str], condition: Cause) -> str:
        if len(set(values)) == 1:
            return values[0]
        shared = os.path.commonprefix(values)  # noqa: RUF071
        rests = tuple(dict.fromkeys(value.removeprefix(shared) for value in values))
        # No shell would take the quotes out of an option.
        options = () if re.search(r"""["'\\$`]""", "".join(rests)) else rests
        return shared + self.unknown(place=condition._replace(options=options))

    def files(self, folder: str, pattern: str) -> list[str] | None:
        """None outside the project, where each machine has other files."""
        path = os.path.normpath(Path(folder, pattern))
        if UNKNOWN.search(path) or "\0" in path:
            return None
        shared = [above for above in self.script.path.parents if Path(path).is_relative_to(above)]
        if not shared or (is_shared(shared[0]) and shared[0] != self.script.path.parent):
            return None
        return sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207

    def include(self, folder: str, name: str) -> Script | None:
        if not self.files(folder, name):
            return None
        self.included.add(path := real_path(Path(folder, name)))
        return self.seen.read(path)
