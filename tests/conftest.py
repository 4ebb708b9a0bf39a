import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[1] / "sample_repos"


@pytest.fixture(scope="session", autouse=True)
def _no_real_state(tmp_path_factory):
    """For the fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        # One build cache for the session.
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Where --apply keeps the old bytes, in this process and in those that it starts."""
    home = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(home))
    return home / "migrate-thc"


@pytest.fixture(scope="session")
def copy_sample(tmp_path_factory):
    """A function from a sample's name to a fresh copy of it."""

    def copy(name):
        # Left-overs of a manual build would let a test pass without compiling anything.
        built = shutil.ignore_patterns("build", "*.so", "*.egg-info", "__pycache__")
        return shutil.copytree(SAMPLES / name, tmp_path_factory.mktemp(name) / name, ignore=built)

    return copy
