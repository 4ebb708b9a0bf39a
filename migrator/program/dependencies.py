"""The files on disk that a file brings into a build: what it includes, compiles or imports."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from migrator.core.grouping import group_by
from migrator.core.memo import Remembering, remembered
from migrator.core.paths import is_under, real_path
from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation.files import Files
from migrator.program.cxx.headers import INSTALLED_HEADER, TORCH_HEADER
from migrator.program.extensions import Extension, binaries_of, is_shared
from migrator.program.surroundings import sources_around
from migrator.sources.ignores import repository_root
from migrator.sources.source import Source, text_of
from migrator.syntax.scripts import Language, Script, language_of

_OTHER = lazy_regex(r"\.(pyx|i|f\d*|s|asm|rc|o|obj|a|so)$", re.IGNORECASE)
_GAP = r"(?:[ \t]|\\\n|/\*.*?\*/)*+"
_INCLUDE = lazy_regex(rf'\n{_GAP}#{_GAP}(?:include\w*|define[ \t]+(\w+)){_GAP}([<"])([^>"\n]+)')


class Names:
    """Files by the end of their paths, as an include names them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name = group_by(paths, lambda path: path.name)

    def matching(self, header: str) -> list[Path]:
        tail = "/" + re.sub(r"^(\.\.?/)+", "", header)
        namesakes = self._by_name.get(header.rpartition("/")[2], ())
        return [path for path in namesakes if path.as_posix().endswith(tail)]


class Dependencies(Remembering):
    def __init__(self, files: Files, known: Collection[Path], *, is_thorough: bool) -> None:
        """Unless `is_thorough`, only a header that is missing has a script evaluated for it."""
        super().__init__()
        self._known = Names(known)
        self._is_thorough = is_thorough
        self._files = files

    def of(self, file: Path, extension: Extension, guesses: Names) -> Iterator[Path]:
        """`guesses` serve where no include folder that a Python script names has the header."""
        if file in extension.scripts:
            for binary in binaries_of(self._files, [file]):
                paths = (s.real_path for s in binary.sources if not _OTHER.search(s.text))
                yield from filter(os.path.isfile, filter(None, paths))
                yield from self._included(binary.preamble, file, extension, guesses)
        elif not language_of(file):
            yield from self._included(text_of(file), file, extension, guesses)
        elif self._is_thorough and language_of(file) is not Language.PYTHON:
            if (script := self._files.read(file)) and ".c" in script.text:
                from migrator.program.builds.native.commands import named_sources

                yield from (p.resolve() for p in filter(os.path.isfile, named_sources(script)))

    def _included(self, text: str, file: Path, home: Extension, guesses: Names) -> Iterator[Path]:
        for macro, bracket, header in _INCLUDE.findall("\n" + text):
            if not macro or "GENERIC" in macro or re.search(rf"include\s+{macro}\b", text):
                header = header.strip().replace("\\", "/")
                beside = _first_file(header, [file.parent] if bracket == '"' else [])
                yield from beside or self._search(home, header, bracket == '"', guesses)

    @remembered
    def _search(self, home: Extension, header: str, is_quoted: bool, guesses: Names) -> list[Path]:
        is_known = any(home.root in path.parents for path in self._known.matching(header))
        is_installed = INSTALLED_HEADER.fullmatch(header)
        is_own = not is_installed or (is_quoted and not TORCH_HEADER.fullmatch(header))
        if self._is_thorough or (is_own and not is_known):
            if found := _first_file(header, self._include_folders(home)):
                return found
        if is_known or not (is_quoted or "." in header):
            return []
        if (found := guesses.matching(header)) or is_installed or not self._is_thorough:
            return found
        # The include folder may be one that make, CMake or a computed path gives.
        top = repository_root(home.root) or home.root
        found = self._around(top, Path(header).suffix).matching(header)
        return [] if found[1:] else found

    @remembered
    def _around(self, top: Path, suffix: str) -> Names:
        files, is_one_project = sources_around(top, lambda path: path.suffix == suffix)
        return Names(files if is_one_project else ())

    @remembered
    def _include_folders(self, extension: Extension) -> Iterator[Path]:
        """Without those of the system."""
        binaries = binaries_of(self._files, extension.scripts)
        folders = (entry.real_path for binary in binaries for entry in binary.include_folders)
        for folder in filter(None, dict.fromkeys(folders)):
            common = next(p for p in (folder, *folder.parents) if is_under(extension.root, p))
            if common == extension.root or not is_shared(common):
                yield folder


def imported(hidden: Collection[Path], seen: Collection[Path], files: Files) -> list[Path]:
    """Those of the `hidden` Python files that the `seen` ones load, at any remove."""
    if not hidden:
        return []
    from migrator.program.python.repository import Repository, imports_of, module_path

    scripts = {p: files.read(p) or Script(Source(p, text_of(p))) for p in (*seen, *hidden)}
    names = {module_path(path).name for path in hidden}
    repository = Repository(list(scripts.values()))
    pending, found = list(seen), set[Path]()
    for path in pending:
        # What a file loads is named by a part of an import, or is a package above it.
        if names.isdisjoint([*path.parts, *".".join(imports_of(scripts[path])).split(".")]):
            continue
        for choices in repository.loaded_by(scripts[path]):
            paths = {script.path for script in choices}
            if paths.issubset(hidden):
                pending += paths - found
                found |= paths
    return sorted(found)


def _first_file(header: str, folders: Iterable[Path]) -> list[Path]:
    paths = filter(os.path.isfile, (folder / header for folder in folders))
    return [real_path(path) for path in paths][:1]
