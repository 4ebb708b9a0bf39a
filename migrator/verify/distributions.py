"""What a wheel holds and needs, and what an environment has installed. Nothing is run."""

import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

KERNEL_SECTION = b".nv_fatbin"
"""Where nvcc puts the kernels of a binary."""


def name_of(wheel: Path) -> str:
    return canonicalize_name(wheel.name.partition("-")[0])


def replaces_torch(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        return name_of(wheel) == "torch" or any(n.startswith("torch/") for n in archive.namelist())


def holds_kernels(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        return any(KERNEL_SECTION in archive.read(n) for n in archive.namelist() if ".so" in n)


def missing_requirements(wheels: Iterable[Path], interpreter: Mapping[str, Any]) -> list[str]:
    """Each as the project spells it, with the version that is there instead."""
    python = interpreter["version"]
    markers = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    missing = []
    for wanted in (requirement for wheel in wheels for requirement in _requirements(wheel)):
        if wanted.marker and not wanted.marker.evaluate(markers | {"extra": ""}):
            continue
        wanted.marker = None
        found = next(iter(Distribution.discover(name=wanted.name, path=interpreter["path"])), None)
        if found is None:
            missing.append(str(wanted))
        elif not wanted.specifier.contains(found.version, prereleases=True):
            missing.append(f"{wanted} (found {found.version})")
    return sorted(set(missing))


def earlier_install(name: str, sites: Sequence[Path]) -> Iterator[Path]:
    """The modules, packages, .pth files and entries of the path that belong to it."""
    for site in sites:
        for found in Distribution.discover(name=name, path=[str(site)]):
            files = {site / file for file in found.files or ()}
            tops = {site / file.parts[0] for file in found.files or () if file.parts[0] != ".."}
            yield from (top for top in tops if _is_owned(top, files))
        for path in eggs_of(name, site):
            if path.suffix == ".egg-link":
                yield site / path.read_text().partition("\n")[0]
            elif path.suffix == ".egg":
                yield path


def eggs_of(name: str, site: Path) -> Iterator[Path]:
    """What `setup.py install` and `setup.py develop` used to leave."""
    for path in site.glob("*.egg*"):
        own = canonicalize_name(path.stem) if path.suffix == ".egg-link" else name_of(path)
        if own == canonicalize_name(name):
            yield path


def _is_owned(top: Path, files: set[Path]) -> bool:
    """Several distributions may share a namespace package."""
    if top in files or top / "__init__.py" in files:
        return True
    return all(p in files or p.is_dir() or p.suffix == ".pyc" for p in top.rglob("*"))


def _requirements(wheel: Path) -> Iterator[Requirement]:
    with zipfile.ZipFile(wheel) as archive:
        folder = next(p for p in zipfile.Path(archive).iterdir() if p.name.endswith(".dist-info"))
        lines = PathDistribution(folder).requires or []
    for line in lines:
        try:
            yield Requirement(line)
        except InvalidRequirement:
            continue
