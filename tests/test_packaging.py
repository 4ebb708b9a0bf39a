"""What a user installs is the wheel, not the checkout that the other tests import."""

import json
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
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
# The wheel is built once.
pytestmark = pytest.mark.xdist_group("packaging")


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


def output_of(*command, cwd=None, statuses=(0,), **variables):
    # The second run of each interpreter is to find the bytecode of the first.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", **variables}
    run = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert run.returncode in statuses, run.stdout + run.stderr
    return run.stdout


def interpreter(version, folder):
    """The one on PATH, or else a new one from conda-forge."""
    if on_path := shutil.which(f"python{version}"):
        # A shim of pyenv has to be told the version, and fails if that is not installed.
        ask = (on_path, "-c", "import sys; print(sys.executable)")
        if found := output_of(*ask, statuses=(0, 1, 127), PYENV_VERSION=version).strip():
            return found
    if shutil.which("micromamba") is None:
        pytest.skip(f"neither python{version} nor micromamba is on PATH")
    output_of("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", f"python={version}")
    return folder / "bin" / "python"


def dry_run(*tool, samples):
    """The report and the patch. The commands that install name the interpreter, so they go."""
    report, patch = (
        output_of(*tool, *options, cwd=samples, statuses=(1,))
        for options in (["--output-format", "json"], ["--diff"])
    )
    return json.loads(report) | {"build_commands": None}, patch


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return shutil.copytree(ROOT / "sample_repos", tmp_path_factory.mktemp("samples") / "all")


@pytest.fixture(scope="module")
def in_checkout(samples):
    report, patch = dry_run(sys.executable, "-m", "migrator", samples=samples)
    assert report["findings"] and patch
    return report, patch


@pytest.mark.build
@pytest.mark.parametrize("version", PYTHONS)
def test_each_python_installs_the_wheel_and_ports_the_samples_alike(
    version, wheel, samples, in_checkout, tmp_path
):
    uv, installed = (sys.executable, "-m", "uv", "--quiet"), tmp_path / "venv"
    output_of(*uv, "venv", "--python", interpreter(version, tmp_path / "conda"), installed)
    output_of(*uv, "pip", "install", "--python", installed, wheel.filename, cwd=tmp_path)
    assert output_of(installed / "bin" / "python", "-V").startswith(f"Python {version}.")
    assert dry_run(installed / "bin" / "migrate-thc", samples=samples) == in_checkout
