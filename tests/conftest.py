import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[1] / "sample_repos"


@pytest.fixture(scope="session")
def copy_sample(tmp_path_factory):
    """A function from a sample's name to a fresh copy of it."""

    def copy(name):
        # Left-overs of a manual build would let a test pass without compiling anything.
        built = shutil.ignore_patterns("build", "*.so", "*.egg-info", "__pycache__")
        return shutil.copytree(SAMPLES / name, tmp_path_factory.mktemp(name) / name, ignore=built)

    return copy
