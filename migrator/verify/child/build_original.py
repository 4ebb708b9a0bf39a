"""Runs a build script of the untouched project, installs nothing, and lists the binaries.

It runs on Python 3.6 with PyTorch 1.0 and the setuptools of that time.
"""

import json
import os
import runpy
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any


def _follow_builds(binaries: "list[dict[str, Any]]") -> None:
    build_ext = import_module("distutils.command.build_ext").build_ext
    build_extension = build_ext.build_extension

    def build_and_list(command: Any, extension: Any) -> None:
        build_extension(command, extension)
        built = Path(command.get_ext_fullpath(extension.name)).absolute()
        was_in_place, command.inplace = command.inplace, True
        in_place = Path(command.get_ext_fullpath(extension.name)).absolute()
        command.inplace = was_in_place
        # A command that runs in the project finds the package's sources before its installed copy.
        if in_place != built and in_place.parent.is_dir():
            shutil.copy(built, in_place)
        sources = [os.path.realpath(source) for source in extension.sources]
        name = command.get_ext_fullname(extension.name)
        binaries.append({"name": name, "path": str(built), "sources": sources})

    build_ext.build_extension = build_and_list


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    sys.path[:1] = [str(Path(job["script"]).parent), *job["search_path"]]
    os.environ.update(job["variables"])
    setuptools: Any = import_module("setuptools")
    # It would download them.
    setuptools._install_setup_requires = lambda _: None
    if job["hides_toolkit"]:
        cpp_extension: Any = import_module("torch.utils.cpp_extension")
        cpp_extension.CUDA_HOME = None
    binaries: list[dict[str, Any]] = []
    _follow_builds(binaries)
    sys.argv = [Path(job["script"]).name, *job["arguments"]]
    try:
        runpy.run_path(job["script"], run_name="__main__")
    finally:
        Path(job["outcome"]).write_text(json.dumps(binaries), encoding="utf-8")


if __name__ == "__main__":
    main()
