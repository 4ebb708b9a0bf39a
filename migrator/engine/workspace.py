"""The files of a run, in memory: as they were read, as they are now, and the steps between."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from migrator.core.edits import OffsetMap, tidied
from migrator.core.errors import UnreadableSource
from migrator.core.fixes import Create, Delete, Edit, FileOperation, Move
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.paths import is_under
from migrator.program.builds.evaluation.files import Files
from migrator.program.discovery import Discovery, looks_legacy, python_files_under
from migrator.program.extensions import Extension, described, is_cffi_wrapper
from migrator.sources.ignores import repository_root
from migrator.sources.limits import check_cxx, check_script
from migrator.sources.source import Source, text_of
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Language, Script, language_of

Document = Unit | Script
Trial = tuple[Document, OffsetMap]


class Place(NamedTuple):
    path: Path
    offset: int


@lazy_dataclass
class _Step:
    offsets: dict[Path, OffsetMap]
    """By the path that the file had before the step."""
    moves: dict[Path, Path] = field(default_factory=dict)


class Workspace:
    def __init__(self, found: Discovery, taken: Collection[Path] = ()) -> None:
        """`taken` holds the `clashes` of earlier attempts at a plan."""
        self._taken = taken
        self._disk = found.disk
        needed = {file for user, file in found.needs if user in found.selected}
        self._needed = set(filterfalse(found.is_excluded, needed))
        self.documents: dict[Path, Document] = {}
        self.originals: dict[Path, Source] = {}
        self.extensions = dict(found.files)
        self.selected = set(found.selected)
        self.unreadable = dict(found.unreadable)
        self.skipped = dict(found.skipped)
        self.links = found.links
        self._aside: set[Path] = set()
        self._texts: list[Path] = []
        self._steps: list[_Step] = []
        self._python_folders: set[Path] = set()
        for path in sorted(found.files):
            self._read(path)
        with_ffi = [e for e in set(found.files.values()) if e.has_ffi_script]
        for extension in (e for e in with_ffi if e.script in self.selected):
            self._read_cffi_wrappers(extension)
        if with_ffi:
            self._read_texts(found.others)

    @property
    def version(self) -> int:
        return len(self._steps)

    @property
    def units(self) -> dict[Path, Unit]:
        documents = self.documents.items()
        return {p: doc for p, doc in documents if isinstance(doc, Unit) and p not in self._aside}

    @property
    def scripts(self) -> dict[Path, Script]:
        return {p: d for p, d in self.documents.items() if isinstance(d, Script) and d.language}

    @property
    def texts(self) -> dict[Path, Script]:
        return {p: d for p in self._texts if isinstance(d := self.documents[p], Script)}

    def python_around(self, path: Path) -> list[Script]:
        """The Python files of the whole repository, read on first use: callers may be anywhere."""
        repository = repository_root(path.parent)
        top = repository or self.extensions[path].root
        while not repository and top.name and (top.parent / "__init__.py").exists():
            top = top.parent
        if top not in self._python_folders:
            self._python_folders.add(top)
            for other in python_files_under(top):
                if other not in self.extensions:
                    self.extensions[other] = Extension(top)
                    self._read(other)
        scripts = (s for s in self.scripts.values() if s.language is Language.PYTHON)
        return [script for script in scripts if not repository or is_under(script.path, top)]

    def is_free(self, path: Path) -> bool:
        """Whether a file may be planned there.

        An ignored file may be what an earlier run made, which `git clean` leaves. Only the
        finished plan can tell, so it counts as absent until it has proved to be one of `clashes`.
        """
        if path in self.extensions or path in self._taken:
            return False
        return not os.path.lexists(path) or (path.is_file() and not path.is_symlink())

    def clashes(self) -> set[Path]:
        """The new files that would overwrite something else."""
        new = self.documents.keys() - self.originals.keys()
        return {path for path in new if os.path.lexists(path) and not self.is_on_disk(path)}

    def is_on_disk(self, path: Path) -> bool:
        with suppress(UnreadableSource):
            return Source.read(path).data == self.documents[path].source.data
        return False

    def create(self, path: Path, text: str, extension: Extension) -> None:
        self.documents[path] = _document(Source(path, text))
        self.extensions[path] = extension
        self.selected.add(path)

    def absorb(self, other: "Workspace") -> None:
        """Take over the files of another part as they are now, without their history."""
        self.documents |= other.documents
        self.extensions |= other.extensions
        self.selected |= other.selected
        self._aside |= other._aside

    def forget(self) -> None:
        for document in self.documents.values():
            document.forget()

    def set_aside(self, path: Path, reason: str) -> None:
        """From now on no rule sees the file. The report gives `reason`, if there is one."""
        if reason and path in self.selected:
            self.skipped[path] = reason
        self._aside.add(path)
        self.selected.discard(path)

    def trial(self, path: Path, edits: Sequence[Edit]) -> Trial:
        document = self.documents[path]
        final = tidied(document.text, edits)
        return type(document)(document.source.edited(final)), OffsetMap(final)

    def commit(self, trials: Mapping[Path, Trial], operations: Sequence[FileOperation]) -> None:
        for path, (document, _) in trials.items():
            # The age of the code is still to be judged on the files as they were read.
            if self.documents[path].source is not self.originals.get(path):
                self.documents[path].forget()
            self.documents[path] = document
        self._steps.append(_Step({path: offsets for path, (_, offsets) in trials.items()}))
        for operation in operations:
            self._perform(operation)
        for path in [*trials, *(operation.path for operation in operations)]:
            if language_of(path) is Language.PYTHON:
                self._describe_again(self.extensions[path])

    def to_current(self, place: Place, version: int, *, is_end: bool = False) -> Place:
        path, offset = place
        for step in self._steps[version:]:
            if path in step.offsets:
                offset = step.offsets[path].forward(offset, is_end=is_end)
            path = step.moves.get(path, path)
        return Place(path, offset)

    def to_original(self, place: Place, version: int, *, is_end: bool = False) -> Place:
        path, offset = place
        for step in reversed(self._steps[:version]):
            path = next((old for old, new in step.moves.items() if new == path), path)
            if path in step.offsets:
                offset = step.offsets[path].backward(offset, is_end=is_end)
        return Place(path, offset)

    def original(self, path: Path) -> Source | None:
        return self.originals.get(self.to_original(Place(path, 0), self.version).path)

    def _read(self, path: Path) -> None:
        document = None
        try:
            script = self._disk.read(path) if self._disk and language_of(path) else None
            document = script or _document(Source.read(path))
            if isinstance(document, Unit):
                check_cxx(document.code)
            else:
                check_script(document.source)
        except UnreadableSource as reason:
            if path in self.selected or (path in self._needed and looks_legacy(path)):
                # A shell file may well be an installer with an archive inside.
                is_harmless = language_of(path) is Language.SHELL or _is_unrelated(document)
                (self.skipped if is_harmless else self.unreadable)[path] = str(reason)
        else:
            self.documents[path], self.originals[path] = document, document.source

    def _read_cffi_wrappers(self, extension: Extension) -> None:
        """An earlier build may have left them in a folder that git ignores."""
        from migrator.program.builds.model import builds_of

        builds = builds_of(self._disk or Files(), extension.scripts)
        built = (b for build in builds for b in build.all_binaries)
        for name in (n for binary in built for n in binary.names if re.fullmatch(r"[\w.]+", n)):
            path = extension.root.joinpath(*name.split("."), "__init__.py")
            if path not in self.documents and os.path.realpath(path) == str(path):
                if is_cffi_wrapper(text_of(path)):
                    self.extensions[path] = extension
                    self.selected.add(path)
                    self._read(path)

    def _read_texts(self, paths: Collection[Path]) -> None:
        """Those that an ffi port may have to change. No rule examines them."""
        names = ["*.c", *(path.name for path in self.documents if path.suffix == ".c")]
        mention = re.compile(rf"(?:{'|'.join(map(re.escape, names))}|\b_\w+\.so|nvcc|\brm)\b")
        for path in paths:
            with suppress(UnreadableSource):
                if path not in self.documents and mention.search((text := Source.read(path)).text):
                    self.documents[path], self.originals[path] = Script(text), text
                    self._texts.append(path)
                    self.extensions[path] = Extension(path.parent)
                    self.selected.add(path)

    def _perform(self, operation: FileOperation) -> None:
        extension = self.extensions[getattr(operation, "beside", operation.path)]
        match operation:
            case Create(path, text, _):
                self.create(path, text, extension)
            case Move(path, target):
                source = replace(self.documents.pop(path).source, path=target)
                self.documents[target], self.extensions[target] = _document(source), extension
                self.selected.add(target)
                self._steps[-1].moves[path] = target
            case Delete(path):
                del self.documents[path]

    def _describe_again(self, old: Extension) -> None:
        scripts = {
            path: script.text
            for path, script in self.scripts.items()
            if path.parent == old.root and script.language is Language.PYTHON
        }
        if old.script in scripts and (new := described(old.root, scripts)):
            self.extensions = {p: new if e == old else e for p, e in self.extensions.items()}


def _is_unrelated(document: Document | None) -> bool:
    """Such as a generated table in Python, which no rule would have looked at."""
    return isinstance(document, Script) and not re.search(
        r"(?i)torch|nvcc|cuda|setup\(", document.text
    )


def _document(source: Source) -> Document:
    return Script(source) if language_of(source.path) else Unit(source)
