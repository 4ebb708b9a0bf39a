"""What a user installs is the wheel, not the checkout that the other tests import."""

import os
import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

from migrator import migrate

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {"migrator": "migrator", "rules": "migrator/rules"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # From a copy, since a stale build/ or egg-info can supply files that the settings leave out.
    folder = tmp_path_factory.mktemp("wheel")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("dist/*.whl"))) as archive:
        yield archive


def metadata(wheel, name):
    return wheel.read(next(n for n in wheel.namelist() if n.endswith(f".dist-info/{name}")))


def test_the_wheel_holds_every_module_rule_file_and_header(wheel):
    expected = {
        f"{installed}/{path.relative_to(ROOT / source).as_posix()}"
        for source, installed in PACKAGES.items()
        for path in (ROOT / source).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_command_is_installed_and_needs_no_pytorch(wheel):
    assert b"migrate-thc = migrator.cli:main" in metadata(wheel, "entry_points.txt")
    requirements = message_from_bytes(metadata(wheel, "METADATA")).get_all("Requires-Dist")
    assert [r for r in requirements if "torch" in r and "extra ==" not in r] == []


def test_the_wheel_migrates_as_the_checkout_does(wheel, tmp_path, copy_sample):
    wheel.extractall(tmp_path)
    sample = copy_sample("segment_pool")
    changes = migrate(sample).changes
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "import migrator.cli, migrator.rules\n"
        f"assert migrator.rules.__file__.startswith({str(tmp_path)!r})\n"
        "migrator.cli.main()"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", script, "--apply"]
    subprocess.run(command, cwd=sample, env=environment, check=True)
    assert changes
    assert [change.location.read_bytes() for change in changes] == [c.after for c in changes]
