"""Says what this interpreter has for a build, without importing PyTorch. Runs on Python 3.6."""

import json
import runpy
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
    description = {
        "executable": sys.executable,
        "torch": torch.get("__version__"),
        "cuda": torch.get("cuda"),
        "has_setuptools": bool(_folders("setuptools")),
        "has_headers": Path(sysconfig.get_path("include"), "Python.h").is_file(),
        "nvidia": [str(path) for root in _folders("nvidia") for path in sorted(root.iterdir())],
    }
    print(json.dumps(description))


if __name__ == "__main__":
    main()
