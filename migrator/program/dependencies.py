"""The files on disk that a file brings into a build: what it includes, compiles or imports."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.memo import Remembering, remembered
from migrator.program.builds.evaluation.files import Files
from migrator.program.cxx.headers import TORCH_HEADER
from migrator.program.extensions import Extension, is_shared
from migrator.sources.source import Source, text_of
from migrator.syntax.scripts import Language, Script, language_of

if TYPE_CHECKING:
    from migrator.program.builds.binary import Binary

_OTHER = re.compile(r"\.(pyx|i|f\d*|s|asm|rc|o|obj|a|so)$", re.IGNORECASE)
_INCLUDE = re.compile(r'\n[ \t]*#[ \t]*(?:include|define[ \t]+(\w+))[ \t]*([<"])([^>"\n]+)')


class Names:
    """Files by the end of their paths, as an include names them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[path.name].append(path)

    def matching(self, header: str) -> list[Path]:
        tail = "/" + re.sub(r"^(\.\.?/)+", "", header)
        namesakes = self._by_name.get(header.rpartition("/")[2], ())
        return [path for path in namesakes if path.as_posix().endswith(tail)]


class Dependencies(Remembering):
    def __init__(self, files: Files, known: Collection[Path] = (), *, is_thorough: bool) -> None:
        """Unless `is_thorough`, only a missing header in quotes has a script evaluated for it."""
        super().__init__()
        self._known = Names(known)
        self._is_thorough = is_thorough
        self._files = files

    def of(self, file: Path, extension: Extension, guesses: Names) -> Iterator[Path]:
        """`guesses` serve where no include folder that a Python script names has the header."""
        if file in extension.scripts:
            sources = (s for binary in self._binaries((file,)) for s in binary.sources)
            paths = (s.real_path for s in sources if s.real_path and not _OTHER.search(s.text))
            yield from filter(os.path.isfile, paths)
        elif not language_of(file):
            text = "\n" + text_of(file)
            for macro, bracket, header in _INCLUDE.findall(text):
                if not macro or "GENERIC" in macro or re.search(rf"include\s+{macro}\b", text):
                    header = header.strip().replace("\\", "/")
                    yield from self._resolve(file, extension, header, bracket == '"', guesses)
        elif self._is_thorough and language_of(file) is not Language.PYTHON:
            if (script := self._files.read(file)) and ".c" in script.text:
                from migrator.program.builds.native.commands import named_sources

                yield from (p.resolve() for p in filter(os.path.isfile, named_sources(script)))

    def leads_into(self, extension: Extension, folder: Path) -> bool:
        steps = f"/{folder.relative_to(extension.root).as_posix()}/"
        return any(
            entry.path.is_relative_to(folder) if entry.path else steps in entry.text
            for binary in self._binaries(extension.scripts)
            for entry in (*binary.sources, *binary.include_folders)
        )

    def _resolve(
        self, file: Path, extension: Extension, header: str, is_quoted: bool, guesses: Names
    ) -> list[Path]:
        if is_quoted and (beside := _first_file(header, [file.parent])):
            return beside
        if any(extension.root in path.parents for path in self._known.matching(header)):
            return []
        if (is_quoted or self._is_thorough) and not TORCH_HEADER.fullmatch(header):
            if found := _first_file(header, self._include_folders(extension)):
                return found
        return guesses.matching(header) if is_quoted or "." in header else []

    @remembered
    def _include_folders(self, extension: Extension) -> Iterator[Path]:
        """Without those of the system."""
        for entry in (e for b in self._binaries(extension.scripts) for e in b.include_folders):
            if (folder := entry.real_path) is not None:
                common = next(
                    p for p in (folder, *folder.parents) if extension.root.is_relative_to(p)
                )
                if common == extension.root or not is_shared(common):
                    yield folder

    def _binaries(self, scripts: tuple[Path, ...]) -> list["Binary"]:
        from migrator.program.builds.model import builds_of

        return [binary for build in builds_of(self._files, scripts) for binary in build.binaries]


def imported(hidden: Collection[Path], seen: Collection[Path]) -> list[Path]:
    """Those of the `hidden` Python files that the `seen` ones load, at any remove."""
    if not hidden:
        return []
    from migrator.program.python.repository import Repository

    scripts = {path: Script(Source(path, text_of(path))) for path in (*seen, *hidden)}
    repository = Repository(list(scripts.values()))
    pending, found = list(seen), set[Path]()
    for path in pending:
        for choices in repository.loaded_by(scripts[path]):
            paths = {script.path for script in choices}
            if paths.issubset(hidden):
                pending += paths - found
                found |= paths
    return sorted(found)


def _first_file(header: str, folders: Iterable[Path]) -> list[Path]:
    paths = filter(os.path.isfile, (folder / header for folder in folders))
    return [Path(os.path.realpath(path)) for path in paths][:1]
