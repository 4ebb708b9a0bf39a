"""What a script could once delete as a product of the build, and is now a source."""

import ast
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from pathlib import Path

from migrator.core.paths import shown
from migrator.program.builds.model import build_of
from migrator.program.builds.native.evaluation import UNKNOWN, Command, Word
from migrator.program.builds.native_text import line_at
from migrator.program.builds.origins import texts_of
from migrator.program.ffi.obstacle import Obstacle
from migrator.program.project import Project
from migrator.syntax.python.tree import find, last_name
from migrator.syntax.scripts import Language, Script

MAY_DELETE = "this may delete the ported package or its sources", "Leave them out, and run again."


class Sources:
    def __init__(self, project: Project, root: Path, kept: Sequence[Path]) -> None:
        self._project, self._root = project, root
        self._files = [path if path.suffix else path / "__init__.py" for path in kept]

    def lie_in(self, pattern: Path) -> bool:
        """Not if the whole extension does, which the script then means to delete."""
        return any(covers(pattern, f) for f in self._files) and not covers(pattern, self._root)

    def is_package(self, pattern: Path) -> bool:
        """Or a part of one. These did not exist before the old build had run."""
        files = (file for file in self._files if file.suffix == ".py")
        return self.lie_in(pattern) and any(covers(pattern, file) for file in files)

    def may_go_with(self, command: Command, word: Word) -> bool:
        """Also where the folder is unknown, or the script may be run from the extension's."""
        path, script = command.path(word.text), command.script
        if command.program == "find":
            return word is command.words[-1] and self._are_found(command)
        if command.program != "rm" or self.lie_in(path):
            return command.program == "rm"
        tail = UNKNOWN.split(str(path))[-1].lstrip("/")
        if script.language is Language.SHELL and command.folder == str(script.path.parent):
            tail = tail if UNKNOWN.search(word.text) else word.text
        is_own = script.path in self._project.scripts
        is_own = is_own and self._project.extension(script).root == self._root
        return is_own and tail.lstrip("./")[:1] != "*" and self.is_package(self._root / tail)

    def refuse_removal_in(self, script: Script) -> None:
        may_remove = re.search(r"rmtree|\brm\b", script.text)
        if may_remove and (build := build_of(self._project.files, script)):
            for call in find(ast.Call, build.tree.root):
                words = " ".join(texts_of(build, call.args[0]) if call.args else ()).split()
                if last_name(call.func) == "rmtree" or "rm" in words:
                    if any(self.is_package(script.path.parent / word) for word in words):
                        raise Obstacle.at((build.tree, call), *MAY_DELETE)

    def _are_found(self, command: Command) -> bool:
        given, top = [word.text for word in command.words[1:]], self._root
        starts = list(takewhile(lambda word: word[:1] not in "-(!", given)) or ["."]
        names = [name for test, name in pairwise(given) if test in ("-name", "-iname", "-path")]
        below = (f for f in self._files if any(covers(command.path(s), f) for s in starts))
        parts = [p for f in below for p in (*shown(f, top).split("/"), f"./{shown(f, top)}")]
        is_found = any(fnmatchcase(part, name) for part in parts for name in names or "*")
        line = line_at(command.script.text, command.span.end)
        return is_found and "-empty" not in given and bool(re.search(r"-delete|\brm\b", line))


def covers(pattern: Path, path: Path) -> bool:
    parts = pattern.parts
    return len(parts) <= len(path.parts) and all(map(fnmatchcase, path.parts, parts))
