"""A throwaway environment that sees the packages of the user's, and takes what is installed."""

import json
import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from migrator.verify.distributions import earlier_install
from migrator.verify.toolchain import CHILDREN

# The name under which a build imports child/, which must not clash with a project's modules.
PACKAGE = "_migrate_thc"


class Layer:
    def __init__(
        self, folder: Path, interpreter: Mapping[str, Any], copies: Mapping[Path, Path]
    ) -> None:
        """`copies` replace the folders of the project, where the user's path leads into them."""
        self.folder = folder
        self.python = str(folder / "bin/python")
        self._interpreter = interpreter
        self._copies = {str(original): str(copy) for original, copy in copies.items()}
        self.packages = folder / interpreter["packages_folder"]
        self.packages.mkdir(parents=True)
        (folder / "lib64").symlink_to("lib")
        if interpreter["is_virtual"]:
            (folder / "include").symlink_to(Path(interpreter["prefix"], "include"))
        self._add_programs()
        (self.packages / PACKAGE).symlink_to(CHILDREN)
        # Last of the .pth files, so that what is installed here comes first.
        start = f"import {PACKAGE}.layer; {PACKAGE}.layer.start()\n"
        (self.packages / "~below.pth").write_text(start)
        self._show_all_but(())

    def hide_earlier_installs(self) -> None:
        """Of what is installed here. In the user's environment pip would have removed them."""
        names = [found.name for found in Distribution.discover(path=[str(self.packages)])]
        sites = list(map(Path, self._interpreter["sites"]))
        self._show_all_but([path for name in names for path in earlier_install(name, sites)])

    def _show_all_but(self, hidden: Collection[Path]) -> None:
        below = {"sites": self._interpreter["sites"], "hidden": list(map(str, hidden))}
        (self.folder / "below.json").write_text(json.dumps(below | {"copies": self._copies}))

    def _add_programs(self) -> None:
        programs, version = self.folder / "bin", self._interpreter["version"]
        programs.mkdir()
        base = Path(self._interpreter["base_executable"]).resolve()
        settings = f"home = {base.parent}\ninclude-system-site-packages = false\n"
        (self.folder / "pyvenv.cfg").write_text(f"{settings}version = {version}\n")
        for name in ("python", "python3", f"python{version.rpartition('.')[0]}"):
            (programs / name).symlink_to(base)
        # pytest and pip name the user's interpreter in their first lines.
        for script in _scripts_beside(Path(self._interpreter["executable"])):
            if not (shim := programs / script.name).exists():
                shim.write_text(f'#!/bin/sh\nexec {shlex.join([self.python, str(script)])} "$@"\n')
                shim.chmod(0o755)


def _scripts_beside(python: Path) -> Iterator[Path]:
    mark = os.fsencode(python.parent / "python")
    for path in python.parent.iterdir():
        if os.access(path, os.R_OK | os.X_OK) and path.is_file():
            with path.open("rb") as stream:
                first, _, rest = stream.read(len(mark) + 64).partition(b"\n")
            # pip hides a long path, or one with a space, in a second line for the shell.
            is_wrapped = rest.startswith(b"'''exec'") and mark in rest
            if first.startswith(b"#!") and (mark in first or is_wrapped):
                yield path
