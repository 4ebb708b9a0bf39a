"""Reads the Python names and signatures of a release."""

import json
import re
import subprocess
from pathlib import Path

from migrator.catalogue.index import Kind, Library
from migrator.catalogue.index.python import NEEDS_TORCH
from migrator.catalogue.index.stored import release_of
from scripts.index.python.sources import add_recorded_names, read_package

PROBE = Path(__file__).with_name("probe.py")


def read(library: Library, folder: Path) -> dict[Kind, dict[str, list[str]]]:
    if library is Library.NUMPY:
        return {Kind.PYTHON: _imported(library, folder)}
    package = read_package(folder, library.value)
    if library is Library.TORCH:
        add_recorded_names(package, release_of(folder.name))
    names = package.names()
    if library is Library.TORCHVISION:
        needed = re.search(
            r"^Requires-Dist: torch\b\D*(\d+\.\d+)", _about(folder, "METADATA"), re.M
        )
        names[library] += [NEEDS_TORCH + needed[1]] if needed else []
    return {Kind.PYTHON: names}


def _imported(library: Library, folder: Path) -> dict[str, list[str]]:
    """NumPy makes half of its names at run time, and needs nothing but an interpreter."""
    minor = re.findall(r"^Tag: cp3(\d+)", _about(folder, "WHEEL"), re.M)[0]
    prefix = folder.parents[1] / f"python-3.{minor}"
    if not prefix.exists():
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", str(prefix)]
        subprocess.run([*create, f"python=3.{minor}"], check=True)
    command = [prefix / "bin/python", "-B", PROBE, library]
    listing = subprocess.check_output(command, env={"PYTHONPATH": str(folder)})
    return dict(json.loads(listing))


def _about(folder: Path, file: str) -> str:
    return next(folder.glob(f"*.dist-info/{file}")).read_text("utf-8")
