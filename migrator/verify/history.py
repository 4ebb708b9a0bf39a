"""Gives the copy the history of the project, which many a setup.py asks for its version."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from migrator.core.paths import real_path

_FILES = ("HEAD", "index", "packed-refs", "shallow", "refs", "reftable")
# Each could lead git from the copy to the user's files, or have it run a program.
_LEADS_AWAY = re.compile(rb"(?im)^[ \t]*(worktree|hookspath|fsmonitor)[ \t]*=.*$")


def copy_history(mark: Path, copy: Path) -> None:
    """`mark` is the .git of a checkout, a submodule or a worktree.

    The copy is a repository of its own. It reads the user's objects, and writes its own apart.
    """
    with suppress(OSError):
        own = mark if mark.is_dir() else _named_in(mark, "gitdir:")
        common = _named_in(own / "commondir") if (own / "commondir").exists() else own
        settings = _LEADS_AWAY.sub(b"", (common / "config").read_bytes())
        (copy / "objects/info").mkdir(parents=True)
        (copy / "objects/info/alternates").write_bytes(os.fsencode(common / "objects"))
        # The main repository of a worktree may be bare.
        (copy / "config").write_bytes(settings + b"\n[core]\n\tbare = false\n")
        for folder in dict.fromkeys((common, own)):
            for path in [*(folder / name for name in _FILES), *folder.glob("sharedindex.*")]:
                if path.is_dir():
                    shutil.copytree(path, copy / path.name, dirs_exist_ok=True)
                elif path.is_file():
                    shutil.copyfile(path, copy / path.name)


def _named_in(file: Path, label: str = "") -> Path:
    return real_path(file.parent / os.fsdecode(file.read_bytes()).removeprefix(label).strip())
