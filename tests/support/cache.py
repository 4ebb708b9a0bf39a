"""Runs real compilers through the build cache, and notes which files reached them."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from migrator.verify.cache import with_cache
from tests.support.toolchain import require_compiler


class Bench:
    """A project in `folder`, with a cache of its own."""

    def __init__(self, folder):
        require_compiler()
        self.folder = folder
        self.project = folder / "my project"
        self.objects = folder / "cache/migrate-thc/objects"
        self.variables = {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        self._log = folder / "compiled"
        self._log.touch()
        for name in ("c++", "g++", "gcc"):
            self.watch(folder / "bin" / name, shutil.which(name))

    def watch(self, wrapper, compiler, extra=""):
        wrapper.parent.mkdir(parents=True, exist_ok=True)
        note = f'printf "%s\\n" "$@" >> {shlex.quote(str(self._log))}'
        wrapper.write_text(
            f'#!/bin/sh\ncase " $* " in *" -c "*) {note};; esac\nexec {compiler} {extra} "$@"\n'
        )
        wrapper.chmod(0o755)

    def write(self, files):
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)

    def start(self, *, in_copy=True, **variables):
        """A new run of the tool: where it builds, and the variables that it builds with."""
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        place = self.project
        if in_copy:
            place = shutil.copytree(place, scratch / "tree" / place.relative_to("/"), symlinks=True)
        environment = os.environ | self.variables | variables
        return place, with_cache(environment, scratch=scratch, copy_root=scratch / "tree")

    def run(self, command, **options):
        place, environment = self.start(**options)
        return shell(command, place, environment)

    def compiled(self):
        """The sources that a compiler was given since the last call."""
        words = self._log.read_text().splitlines()
        self._log.write_text("")
        sources = (Path(word).name for word in words if word.endswith((".c", ".cpp", ".cu")))
        return sorted(name for name in sources if not name.startswith("tmpxft"))


def shell(command, place, environment):
    environment = environment | {"PWD": str(place)}
    done = subprocess.run(
        command, shell=True, cwd=place, env=environment, capture_output=True, text=True, check=False
    )
    done.place = place
    return done
