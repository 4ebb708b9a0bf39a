"""Getting releases from the package index with pip, and keeping the files that declare names."""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from packaging.version import Version

from migrator.catalogue.index import Library
from migrator.catalogue.index.stored import release_of

OLDEST = {
    Library.TORCH: (1, 0),
    Library.TORCHVISION: (0, 3),
    Library.NUMPY: (1, 15),
    Library.CUDA: (11, 8),
}
# No one Python has wheels of every release.
PYTHONS = ("3.11", "3.7", "3.9", "3.14")
PLATFORMS = ("1", "2010", "2014", *(f"_2_{glibc}" for glibc in range(5, 40)))
# NumPy is read by importing it. Before PyTorch 1.2 only a library holds the operators' schemas.
KEPT = re.compile(r"^numpy|/include/|\.dist-info/|\.(h|hpp|cuh|py|pyi|yaml)$|/libtorch\.so\.1$")


def versions(library: Library) -> list[str]:
    """The last patch of each minor release, the oldest first."""
    listings = "".join(_pip(p, "index", "versions", _project(library)).stdout for p in PYTHONS)
    found = ", ".join(re.findall(r"Available versions: (.*)", listings))
    if not found:
        raise SystemExit(f"pip finds no release of {_project(library)}")
    # A local version, such as +cpu, is another build with other headers.
    last = {release_of(v): v for v in sorted(found.split(", "), key=Version) if "+" not in v}
    return [version for release, version in last.items() if release >= OLDEST[library]]


def unpack(library: Library, version: str, cache: Path) -> Path:
    """The folder stands for site-packages. It appears only when it is complete."""
    folder = cache / library / version
    if folder.exists():
        return folder
    print(f"{library} {version}: downloading", flush=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        _download(_requirement(library, version), scratch)
        for path in sorted(Path(scratch).glob("*.whl")):
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(Path(scratch, "files"), filter(KEPT.search, wheel.namelist()))
        Path(scratch, "files").rename(folder)
    return folder


def _download(wanted: list[str], folder: str) -> None:
    errors = ""
    for python in PYTHONS:
        done = _pip(python, "download", "--quiet", "--no-cache-dir", f"--dest={folder}", *wanted)
        if done.returncode == 0:
            return
        errors += done.stderr
    raise SystemExit(errors)


def _project(library: Library) -> str:
    return "cuda-toolkit" if library is Library.CUDA else library


def _requirement(library: Library, version: str) -> list[str]:
    if library is not Library.CUDA:
        return ["--no-deps", f"{library}==={version}"]
    compiler_headers = "crt" if release_of(version) >= (13, 0) else "nvcc"
    return [f"{_project(library)}[cudart,cccl,nvtx,{compiler_headers}]=={version}"]


def _pip(python: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    tags = [f"--platform=manylinux{platform}_x86_64" for platform in PLATFORMS]
    tags += [f"--python-version={python}", "--only-binary=:all:"]
    command = [sys.executable, "-m", "pip", *arguments, *tags]
    return subprocess.run(command, capture_output=True, text=True, check=False)
