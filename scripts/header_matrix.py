"""Compile the rewritten forms and the ported samples against other PyTorch releases.

`make matrix` runs it. Each release's wheel, of up to 1 GB, is downloaded once for its headers.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from migrator.catalogue.index import Library
from migrator.catalogue.index.stored import release_of, releases_file
from scripts.index.wheels import unpack

NEWEST = releases_file(Library.TORCH).read_text().split()[-1]
RELEASES = ("1.11.0", "1.13.1", "2.5.1", NEWEST)
CACHE = Path(sys.prefix, "torch-headers")
FORMS = "tests/rules/test_examples_compile.py::test_rewritten_forms_compile"
SAMPLES = "tests/test_samples.py::test_the_ported_sources_compile_with_other_headers"


def headers_of(release: str) -> Path:
    return unpack(Library.TORCH, release, CACHE) / "torch/include"


def passes(release: str) -> bool:
    print(f"PyTorch {release}", flush=True)
    if release == "1.11.0":
        # Its own pybind11 does not compile against Python 3.11.
        newer = headers_of("1.13.1") / "pybind11"
        shutil.copytree(newer, headers_of(release) / "pybind11", dirs_exist_ok=True)
    chosen = {
        "MIGRATE_THC_TORCH_INCLUDE": str(headers_of(release)),
        # 17 is the oldest standard that CUDA 13's own headers accept.
        "MIGRATE_THC_CXX_STANDARD": "20" if release_of(release) >= (2, 10) else "17",
    }
    command = [sys.executable, "-m", "pytest", "--quiet", "--numprocesses=2", FORMS]
    command += [SAMPLES] if release == NEWEST else []
    return subprocess.run(command, env=os.environ | chosen, check=False).returncode == 0


if __name__ == "__main__":
    failed = [release for release in sys.argv[1:] or RELEASES if not passes(release)]
    sys.exit(f"failed with PyTorch {', '.join(failed)}" if failed else 0)
