"""The temporary copy. Every file keeps its absolute path, below one root."""

import os
import re
import shlex
import shutil
import stat
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from migrator.core.findings import FileChange
from migrator.core.paths import real_path, shown
from migrator.core.wording import first_few
from migrator.program.discovery import SOURCE_SUFFIXES
from migrator.sources.walk import is_installed
from migrator.syntax.scripts import language_of
from migrator.verify.history import copy_history

_UNWANTED_FOLDER = re.compile(r"\.\w+_cache|(temp|lib|bdist)\.(linux|macosx|win).*")
# A library such as libwarpctc.so may be an input of the build, and stays.
_STALE = re.compile(r".*\.(o|pyc|pyd|egg)|(?!lib).*\.so|.*\.(cpython-[^.]*|abi3)\.so|\.ninja_\w+")
_DATA = re.compile(
    r".*\.(jpe?g|png|gif|bmp|tiff?|mp4|avi|wav|flac|pth?|ckpt|safetensors|np[yz]|h5|mat|ply|obj)",
    re.IGNORECASE,
)
_LIBRARY = re.compile(r"lib.*\.(a|dylib|so[.\d]*)")
_MAX_OTHER_BYTES = 64 << 20
_SMALL_BYTES = 256 << 10
_LINK_VARIABLE = "MIGRATE_THC_LINK_DATA"
_MAX_COPIED_DATA_BYTES = 1 << 30
_MAX_LINKED_ENTRIES = 50_000


class Mirror:
    def __init__(self, scratch: Path, tops: Iterable[Path], *, with_data: bool = False) -> None:
        """A build needs no data, and a test or a demo does."""
        self._with_data = with_data
        self._scratch = scratch
        self.root = scratch / "tree"
        self.tops = sorted(set(tops))
        self._copied: set[Path] = set()
        self._linked: list[Path] = []
        self._data: dict[Path, int] = {}
        self._too_much_data: list[Path] = []
        self.note = ""
        """Says what data a command will miss, if any."""

    def copy_of(self, original: Path) -> Path:
        return self.root / original.relative_to(original.anchor)

    def original_of(self, copy: Path) -> Path | None:
        real = real_path(copy)
        return "/" / real.relative_to(self.root) if real.is_relative_to(self.root) else None

    def redirected(self, command: str) -> str:
        """A script of the project that is named by its full path would run unported.

        Other paths are left, since they may be data that is not here, or output to keep.
        """

        def in_copy(path: re.Match[str]) -> str:
            copy = self.copy_of(Path(path[0]))
            is_script = copy.suffix in (".py", ".sh") and copy.is_file()
            return f"{self.root}{path[0]}" if is_script or any(copy.glob("*.py")) else path[0]

        tops = "|".join(re.escape(str(top)) for top in self.tops)
        if not tops or shlex.quote(str(self.root)) != str(self.root):
            return command
        return re.sub(
            rf"(?<![\w./}}-])(?:{tops})(?:/[\w.+-]{{0,255}})*(?![\w.+-])", in_copy, command
        )

    def fill(self, changes: Sequence[FileChange]) -> None:
        for top in self.tops:
            self._copy_folder(top, is_linked=False)
        while self._linked:
            target = self._linked.pop()
            if os.path.isdir(target):  # noqa: PTH112 - False, not an error, for a loop
                if not any(top.is_relative_to(target) for top in self.tops):
                    self._copy_folder(target, is_linked=True)
            elif not os.path.lexists(self.copy_of(target)):
                self._copy_file(target)
        self._copy_data()
        for change in changes:
            copy = self.copy_of(change.location)
            if change.after is None:
                copy.unlink(missing_ok=True)
            else:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(change.after)
        # Last, so that nothing above is written through a link.
        if self._with_data:
            self._offer_the_rest()

    def _copy_data(self) -> None:
        """The folders with the least come first, so that a data set leaves room for weights."""
        totals: Counter[Path] = Counter()
        for path, size in self._data.items():
            totals[path.parent] += size
        room = _MAX_COPIED_DATA_BYTES
        for path in sorted(self._data, key=lambda p: (totals[p.parent], self._data[p], p)):
            if self._data[path] > room:
                self._too_much_data.append(path)
            else:
                room -= self._data[path]
                self._write(path)

    def _offer_the_rest(self) -> None:
        """A demo that saves a checkpoint would overwrite the user's through a link."""
        missing = [p for p in self._too_much_data if not os.path.lexists(self.copy_of(p))]
        if os.environ.get(_LINK_VARIABLE) == "1":
            for path in missing:
                self.copy_of(path).parent.mkdir(parents=True, exist_ok=True)
                self.copy_of(path).symlink_to(path)
        elif missing:
            self.note = (
                f"the copy has no room for {first_few(list(map(shown, missing)), 2)}; "
                f"if the command only reads that data, set {_LINK_VARIABLE}=1 to link it"
            )

    def _copy_folder(self, top: Path, *, is_linked: bool) -> None:
        """A link out of the project often leads to a data set, so only code is taken from there."""
        pending, seen = [top], 0
        while pending and not (is_linked and seen > _MAX_LINKED_ENTRIES):
            folder = pending.pop()
            if folder in self._copied or folder == self._scratch:
                continue
            self._copied.add(folder)
            self.copy_of(folder).mkdir(parents=True, exist_ok=True)
            for path in _entries(folder):
                seen += 1
                if path.name == ".git":
                    copy_history(path, self.copy_of(path))
                elif path.is_symlink():
                    self._copy_link(path)
                elif path.is_dir():
                    if not is_installed(path) and not _UNWANTED_FOLDER.fullmatch(path.name):
                        pending.append(path)
                else:
                    self._copy_file(path, only_code=is_linked)
        self._too_much_data += pending

    def _copy_link(self, link: Path) -> None:
        """It leads to the copy of its target, so that nothing is written through it."""
        if not _STALE.fullmatch(link.name):
            target = real_path(link)
            self.copy_of(link).symlink_to(self.copy_of(target))
            self._linked.append(target)

    def _copy_file(self, path: Path, *, only_code: bool = False) -> None:
        if _STALE.fullmatch(path.name) or not os.access(path, os.R_OK):
            return
        if not stat.S_ISREG((status := path.stat()).st_mode):
            return
        is_large = status.st_size > _MAX_OTHER_BYTES
        if _is_code(path, is_large=is_large):
            self._write(path)
        elif only_code or is_large or _DATA.fullmatch(path.name):
            if self._with_data:
                self._data[path] = status.st_size
        elif status.st_size > _SMALL_BYTES:
            # A build may need it, or it may be one of many thousand point clouds.
            self._data[path] = status.st_size
        else:
            self._write(path)

    def _write(self, path: Path) -> None:
        copy = self.copy_of(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        copy.chmod(path.stat().st_mode & 0o777 | 0o600)


def _entries(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else []


def _is_code(path: Path, *, is_large: bool) -> bool:
    # Eigen's headers, like the standard library's, have no suffix.
    is_source = path.suffix.lower() in SOURCE_SUFFIXES or not (path.suffix or is_large)
    return is_source or language_of(path) is not None or bool(_LIBRARY.fullmatch(path.name))
