"""Which extension a file belongs to, and how that extension is built. Scripts are only read."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from migrator.sources.ignores import repository_root
from migrator.sources.limits import MAX_SCRIPT_SIZE

FFI_CALL = re.compile(r"^(?!\s*def\b)[^#\n]*\b(create_extension)\s*\(", re.MULTILINE)
_FFI_IMPORT = re.compile(r"torch\.utils(\.| import )ffi\b")
_CFFI_WRAPPER = re.compile(
    r"from torch\.utils\.ffi import _wrap_function\n(import imp\n|\w+ = imp\.load_dynamic\(.*\n)*"
    r"from \S+ import lib as _lib, ffi as _ffi\n"
    r"__all__ = \[\]\ndef _import_symbols\(locals\):\n_import_symbols\(locals\(\)\)"
)


@dataclass(frozen=True)
class Extension:
    root: Path
    script: Path | None = None
    ffi_line: int = 0
    """Where the script calls `torch.utils.ffi.create_extension`, if it does."""
    script_text: str = field(default="", compare=False, repr=False)
    """All build scripts in `root`, to search for the names of sources."""

    @property
    def uses_ffi(self) -> bool:
        return self.ffi_line > 0


class Extensions:
    """An extension is the nearest folder with a Python build script."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, Extension | None] = {}
        self._around: dict[Path, Extension | None] = {}

    def around(self, folder: Path) -> Extension | None:
        """The extension that holds `folder`, without leaving its repository."""
        if folder not in self._around:
            self._around[folder] = self._nearest(folder)
        return self._around[folder]

    def _nearest(self, folder: Path) -> Extension | None:
        top = repository_root(folder)
        for candidate in (folder, *folder.parents):
            # Outside a repository nothing says where the project ends, and a home or temporary
            # folder may hold any script.
            if top is None and candidate != folder and is_shared(candidate):
                break
            if found := self._at(candidate):
                return found
            if candidate == top:
                break
        return None

    def _at(self, folder: Path) -> Extension | None:
        if folder not in self._by_folder:
            self._by_folder[folder] = _read_extension(folder)
        return self._by_folder[folder]


def is_ffi_script(text: str) -> bool:
    return "create_extension" in text and bool(_FFI_IMPORT.search(text) and FFI_CALL.search(text))


def is_cffi_wrapper(text: str) -> bool:
    """Whether this is the `__init__.py` that `create_extension` wrote, with no code added."""
    code = "\n".join(line for line in text.splitlines() if line.strip() and line[0] not in " \t#")
    return bool(_CFFI_WRAPPER.fullmatch(code))


def _builds(text: str) -> bool:
    return "cpp_extension" in text or is_ffi_script(text)


def is_shared(folder: Path) -> bool:
    return len(folder.parts) <= 2 or folder == Path(os.path.expanduser("~"))  # noqa: PTH111


def _read_extension(folder: Path) -> Extension | None:
    texts = {}
    for script in folder.glob("[!.]*.py"):
        try:
            is_read = script.is_file() and script.stat().st_size <= MAX_SCRIPT_SIZE
            texts[script] = script.read_bytes().decode("latin-1") if is_read else ""
        except OSError:
            continue
    return described(folder, texts)


def described(folder: Path, python_files: Mapping[Path, str]) -> Extension | None:
    """The extension that the Python files of `folder` build, if they build one."""
    scripts = {
        path: python_files[path]
        for path in sorted(python_files, key=lambda path: (path.name != "setup.py", path))
        if path.name == "setup.py" or _builds(python_files[path])
    }
    if not scripts:
        return None
    joined = "\n".join(scripts.values())
    if "cpp_extension" not in joined:
        for script, text in scripts.items():
            if is_ffi_script(text) and (call := FFI_CALL.search(text)):
                return Extension(folder, script, text.count("\n", 0, call.start()) + 1, joined)
    return Extension(folder, next(iter(scripts)), script_text=joined)
