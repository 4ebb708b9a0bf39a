"""Which extension a file belongs to, and how that extension is built. Scripts are only read."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.memo import Remembering, remembered
from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation.files import Files
from migrator.sources.ignores import repository_root
from migrator.syntax.python.build_calls import (
    ffi_call,
    is_build_script,
    is_ffi_script,
    uses_build_api,
)
from migrator.syntax.scripts import python_code

if TYPE_CHECKING:
    from migrator.program.builds.binary import Binary

_CFFI_WRAPPER = lazy_regex(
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
    scripts: tuple[Path, ...] = field(default=(), compare=False)
    """The build scripts in `root`, to give to `builds_of`."""

    @property
    def uses_ffi(self) -> bool:
        return self.ffi_line > 0

    @property
    def has_ffi_script(self) -> bool:
        """Also beside a script that uses `cpp_extension`."""
        return is_ffi_script(self.script_text)


class Extensions(Remembering):
    """An extension is the nearest folder with a Python build script."""

    def __init__(self, files: Files, ceiling: Path | None = None) -> None:
        """No script above `ceiling` counts."""
        super().__init__()
        self.files = files
        self._ceiling = ceiling

    @remembered
    def around(self, folder: Path) -> Extension | None:
        """The extension that holds `folder`, without leaving its repository."""
        top = repository_root(folder)
        for candidate in (folder, *folder.parents):
            # Outside a repository nothing says where the project ends, and a home or temporary
            # folder may hold any script.
            if top is None and candidate != folder and is_shared(candidate):
                break
            if found := self._at(candidate):
                return found
            if candidate in (top, self._ceiling):
                break
        return None

    @remembered
    def _at(self, folder: Path) -> Extension | None:
        scripts = {path: self.files.read(path) for path in folder.glob("*.py")}
        return described(folder, {path: s.text if s else "" for path, s in scripts.items()})


def binaries_of(files: Files, scripts: Iterable[Path]) -> list["Binary"]:
    """What they may build for the target. Some runs never ask, and the model is large."""
    from migrator.program.builds.model import builds_of

    return [binary for build in builds_of(files, scripts) for binary in build.binaries]


def is_cffi_wrapper(text: str) -> bool:
    """Whether this is the `__init__.py` that `create_extension` wrote, with no code added."""
    code = "\n".join(line for line in text.splitlines() if line.strip() and line[0] not in " \t#")
    return bool(_CFFI_WRAPPER.fullmatch(code))


def is_shared(folder: Path) -> bool:
    return len(folder.parts) <= 2 or folder == Path(os.path.expanduser("~"))  # noqa: PTH111


def described(folder: Path, python_files: Mapping[Path, str]) -> Extension | None:
    """The extension that the Python files of `folder` build, if they build one."""
    related = {
        path: python_files[path]
        for path in sorted(python_files, key=lambda path: (path.name != "setup.py", path))
        if path.name == "setup.py" or uses_build_api(python_files[path])
    }
    scripts = [p for p, text in related.items() if p.name == "setup.py" or is_build_script(text)]
    if not scripts:
        return None
    joined = "\n".join(related.values())
    if not any("cpp_extension" in python_code(related[script]) for script in scripts):
        for script in scripts:
            if call := ffi_call(related[script]):
                line = related[script].count("\n", 0, call.start(1)) + 1
                return Extension(folder, script, line, joined, tuple(scripts))
    return Extension(folder, scripts[0], 0, joined, tuple(scripts))
