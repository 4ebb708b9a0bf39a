"""Says what this interpreter has for a build, without importing PyTorch. Runs on Python 3.6."""

import json
import platform
import runpy
import site
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path


def _folders(package: str) -> "list[Path]":
    spec = find_spec(package)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []


def main() -> None:
    versions = [folder / "version.py" for folder in _folders("torch")]
    torch = next((runpy.run_path(str(file)) for file in versions if file.is_file()), {})
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    sites = {*site.getsitepackages(), *user}
    description = {
        "executable": sys.executable,
        "torch": torch.get("__version__"),
        "cuda": torch.get("cuda"),
        "version": platform.python_version(),
        "base_executable": getattr(sys, "_base_executable", sys.executable),
        "prefix": sys.prefix,
        "is_virtual": sys.prefix != sys.base_prefix,
        "path": sys.path[1:],
        "sites": [entry for entry in sys.path if entry in sites],
        "packages_folder": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
        "has_pip": bool(_folders("pip")),
        "has_setuptools": bool(_folders("setuptools")),
        "has_headers": Path(sysconfig.get_path("include"), "Python.h").is_file(),
        "nvidia": [str(path) for root in _folders("nvidia") for path in sorted(root.iterdir())],
    }
    print(json.dumps(description))


if __name__ == "__main__":
    main()
