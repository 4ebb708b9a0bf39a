"""Compile the rewritten forms against the headers of older PyTorch releases.

`make matrix` runs it. Each release's wheel, of up to 1 GB, is downloaded once for its headers.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

RELEASES = ("1.11.0", "1.13.1", "2.5.1")
HEADERS = Path(sys.prefix) / "torch-headers"
TEST = "tests/rules/test_examples_compile.py::test_rewritten_forms_compile"
WHEEL_TAGS = ("--python-version=3.10", "--platform=manylinux1_x86_64", "--only-binary=:all:")


def headers_of(release: str) -> Path:
    folder = HEADERS / release
    if not folder.exists():
        HEADERS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=HEADERS) as scratch:
            download = ["pip", "download", "--quiet", "--no-deps", f"--dest={scratch}", *WHEEL_TAGS]
            subprocess.run([sys.executable, "-m", *download, f"torch=={release}"], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                names = [name for name in wheel.namelist() if name.startswith("torch/include/")]
                wheel.extractall(Path(scratch, "unpacked"), names)
            Path(scratch, "unpacked").rename(folder)
    return folder / "torch/include"


def passes(release: str) -> bool:
    print(f"PyTorch {release}", flush=True)
    if release == "1.11.0":
        # Its own pybind11 does not compile against Python 3.11.
        newer = headers_of("1.13.1") / "pybind11"
        shutil.copytree(newer, headers_of(release) / "pybind11", dirs_exist_ok=True)
    chosen = {
        "MIGRATE_THC_TORCH_INCLUDE": str(headers_of(release)),
        # The oldest standard that CUDA 13's own headers accept.
        "MIGRATE_THC_CXX_STANDARD": "17",
    }
    command = [sys.executable, "-m", "pytest", "--quiet", "--numprocesses=2", TEST]
    return subprocess.run(command, env=os.environ | chosen, check=False).returncode == 0


if __name__ == "__main__":
    failed = [release for release in sys.argv[1:] or RELEASES if not passes(release)]
    sys.exit(f"failed with PyTorch {', '.join(failed)}" if failed else 0)
