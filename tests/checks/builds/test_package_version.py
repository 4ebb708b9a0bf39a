"""setuptools itself says which versions are right."""

import subprocess
import sys
from importlib.metadata import PathDistribution

import pytest

from tests.support.migration import migrated

HEAD = "import os, re, subprocess\nfrom setuptools import setup\n# Uses cpp_extension.\n"
HASH = "subprocess.check_output(['git', 'rev-parse', '--short', 'HEAD']).decode().strip()"
MODULE = {"about.py": '__version__ = "1.0_final"\n'}


def project(folder, code, files):
    argument = ", version=v" if code else ""
    script = f"{HEAD}{code}\nsetup(name='ops', py_modules=[]{argument})\n"
    git = ["git", "-C", str(folder), "-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    return migrated(folder, {"setup.py": script, **files})


def version_of(folder):
    command = [sys.executable, "setup.py", "egg_info"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if "InvalidVersion" in run.stderr:
        return ""
    return PathDistribution(folder / "ops.egg-info").version


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1.2.3-my_fork", "1.2.3+my.fork"),
        ("0.1rc1.gpu", "0.1rc1+gpu"),
        ("0.4.x", "0.4+x"),
        ("1.0alpha-cuda", "1.0a0+cuda"),
        ("1.0+cu90+th", "1.0+cu90.th"),
        ("latest", "0+latest"),
    ],
)
def test_a_literal_keeps_its_release_and_gains_a_label(tmp_path, old, new):
    assert not project(tmp_path, f"v = {old!r}", {}).blockers
    assert version_of(tmp_path) == new


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("v = '1.0-x'\nurl = 'https://example.org/' + v", {}),
        ("v = '%d.%d-%s' % (1, 2, 'git')", {}),
        ("v = '.'.join(map(str, (1, 2, 'x')))", {}),
        ("v = f'{os.getpid()}.0-git'", {}),
        ("v = os.environ.get('OPS_VERSION', 'master')", {}),
        (f"v = '1.0.0-g{{}}'.format({HASH})", {}),
        (f"v = '1.0'\ntry:\n    v += '.' + {HASH}\nexcept OSError:\n    pass", {}),
        ("from about import __version__ as v", MODULE),
        ("a = {}\nexec(open('about.py').read(), a)\nv = a['__version__']", MODULE),
        (
            """v = re.search('^__v.* "(.*)"', open('about.py').read(), re.M)[1]""",
            MODULE,
        ),
        (
            "def read():\n    for line in open('about.py'):\n"
            "        if line.startswith('__v'):\n"
            "            return line.split('\"')[1]\nv = read()",
            MODULE,
        ),
        ("with open('VERSION') as f:\n    v = f.read().strip()", {"VERSION": "1.0-SNAPSHOT\n"}),
        ("", {"setup.cfg": "[metadata]\nauthor = me\nversion = 1.0-x\n"}),
        ("", {"setup.cfg": "[metadata]\nversion = file: VERSION\n", "VERSION": "1.0-x\n"}),
    ],
)
def test_a_computed_version_is_reported(tmp_path, monkeypatch, code, files):
    # This makes the commit's hash the same on each run, and one with a letter.
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2020-01-01T00:00:00Z")
    outcome = project(tmp_path, code, files)
    assert [finding.rule for finding in outcome.blockers] == ["invalid-version"]
    assert version_of(tmp_path) == ""


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("v = 'v1.0-1'", {}),
        ("v = 1.5", {}),
        (f"v = '1.0+' + {HASH}", {}),
        ("v = '1.0.dev%s' % os.getpid()", {}),
        ("v = '1.0' + os.environ.get('OPS_SUFFIX', '')", {}),
        ("v = '1.0'\nif os.getenv('OPS_NIGHTLY'):\n    v += '-nightly'", {}),
        ("try:\n    v = str(os.getpid())\nexcept OSError:\n    v = 'unknown'", {}),
        ("v = open('VERSION').read()", {"VERSION": "1.0\n"}),
        ("v = '1.0'", {"setup.cfg": "[metadata]\nversion = 1.0-x\n"}),
        ("", {"setup.cfg": "[metadata]\nauthor = me\n[tool]\nversion = any\n"}),
    ],
)
def test_a_version_that_setuptools_takes_is_left(tmp_path, code, files):
    assert project(tmp_path, code, files).result.findings == ()
    assert version_of(tmp_path)
