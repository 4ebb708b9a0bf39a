"""`--diff`: a patch that turns each file into exactly the bytes that `--apply` writes.

Files are compared as bytes, whatever their encoding. `git apply` and `patch` both carry NUL bytes
through a text hunk, so UTF-16 needs no binary patch, which `patch` could not read.
"""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path

from migrator.core.findings import FileChange
from migrator.core.hunks import hunks
from migrator.sources.ignores import repository_root

_NEEDS_QUOTES = re.compile(rb'[^!-~]|["\\]')
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_ESCAPES = {b'"': b'\\"', b"\\": b"\\\\", b"\t": b"\\t", b"\n": b"\\n"}


def patch(changes: Sequence[FileChange]) -> bytes:
    return b"".join(line for change in changes for line in _file_patch(change))


def caveat(changes: Sequence[FileChange], folder: Path) -> str:
    """Why plain `git apply` in `folder` would reject the patch, if it would."""
    paths = [Path(change.path) for change in changes]
    if any(path.is_absolute() or ".." in path.parts for path in paths):
        return (
            "git apply and patch refuse paths that lead out of the working folder; "
            "run --diff from a folder that holds all the files"
        )
    # In repo/ext, git takes a/ext/x.cpp for a path from the top of the repository.
    root = repository_root(folder) or folder
    if root != folder and any(path.is_relative_to(folder.relative_to(root)) for path in paths):
        return "apply this patch with `git apply -p1`; here git would guess the paths wrongly"
    if root != folder and any(map(_special_mode, changes)):
        return "run --diff at the top of the repository to carry empty files and file modes too"
    return ""


def _file_patch(change: FileChange) -> Iterator[bytes]:
    # Not splitlines(): to git, a lone CR is part of a line.
    old, new = (BytesIO(data or b"").readlines() for data in (change.before, change.after))
    if mode := _git_mode(change, Path.cwd()):
        yield b"diff --git %s %s\n" % (_name(f"a/{change.path}"), _name(f"b/{change.path}"))
        yield mode
    if old == new:
        return
    # Otherwise no `diff --git` line: with one, git run in a subfolder silently skips the file.
    yield b"--- %s\n" % (b"/dev/null" if change.before is None else _name(f"a/{change.path}"))
    yield b"+++ %s\n" % (b"/dev/null" if change.after is None else _name(f"b/{change.path}"))
    for hunk in hunks(old, new):
        yield hunk.header.encode() + b"\n"
        for sign, line in hunk.lines:
            yield sign.encode() + line
            if not line.endswith(b"\n"):
                yield b"\n\\ No newline at end of file\n"


def _special_mode(change: FileChange) -> bytes:
    """The header for what a plain patch cannot say: a new executable, or an empty file."""
    if change.before is None:
        origin = change.moved_from
        places = [origin.location, change.location] if origin else []
        if any(place.exists() and place.stat().st_mode & stat.S_IXUSR for place in places):
            return b"new file mode 100755\n"
        return b"" if change.after else b"new file mode 100644\n"
    return b"deleted file mode 100644\n" if change.after is None and not change.before else b""


def _git_mode(change: FileChange, folder: Path) -> bytes:
    mode = _special_mode(change)
    return mode if mode and repository_root(folder) in (None, folder) else b""


def _name(path: str) -> bytes:
    name = os.fsencode(path.replace(os.sep, "/"))
    if not _NEEDS_QUOTES.search(name):
        return name
    escaped = _NEEDS_ESCAPE.sub(lambda m: _ESCAPES.get(m[0], b"\\%03o" % m[0][0]), name)
    return b'"%s"' % escaped
