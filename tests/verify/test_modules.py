"""The project's own modules, imported after the build. One build serves every case."""

import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from migrator import migrate
from migrator.verify.modules import importing
from migrator.verify.modules.pins import pin_advice
from tests.support.migration import write_files
from tests.verify.projects import module, setup_script

USES = "import fastops\n"
PROJECT = {
    "setup.py": setup_script(["CppExtension('fastops', ['fastops.cpp'])"]),
    "fastops.cpp": module("fastops"),
    "kit/__init__.py": "",
    "kit/sound.py": USES + "from . import helper\nassert __name__ == 'kit.sound'\n",
    "kit/helper.py": "",
    "kit/unrelated.py": "raise ValueError('it does not reach the extension')\n",
    "kit/broken.py": USES + "\nsize = undefined_name\n",
    "kit/first_user.py": "from . import broken\n",
    "kit/second_user.py": "from kit.broken import size\n",
    "kit/hidden.py": USES
    + "try:\n    1 / 0\nexcept Exception:\n    raise ImportError('compile')\n",
    "kit/misnamed.py": "from kit import fastops\n",
    "kit/misplaced.py": "import kit.native.fastops\n",
    "kit/implicit.py": USES + "import helper\n",
    "kit/lost_torch.py": USES + "import importlib\nimportlib.import_module('torch._' + 'six')\n",
    "kit/lost_python.py": USES + "import urllib2\n",
    "kit/lost_member.py": USES + "from fractions import gcd\n",
    "kit/crashes.py": USES + "import os\nos.abort()\n",
    "kit/absent.py": USES + "import a_package_that_is_absent\n",
    "kit/absent_too.py": USES + "from a_package_that_is_absent import more\n",
    "kit/moved_name.py": USES + "from picture import resize\n",
    "kit/moved_module.py": USES + "import picture.misc\n",
    "kit/moved_parameter.py": USES + "import picture\npicture.read('a', flat=True)\n",
    "kit/stale_package.py": USES + "import stale\n",
    "kit/cython.py": USES + "from .boxes import overlap\n",
    "kit/cython_member.py": USES + "from . import boxes\n",
    "kit/boxes.pyx": "",
    "kit/cython_renamed.py": USES + "from . import fast_boxes\n",
    "setup_cython.py": "setup(ext_modules=[Extension('kit.fast_boxes', ['kit/boxes.pyx'])])\n",
    "setup_other.py": "setup(ext_modules=[Extension('elsewhere.fastops', ['other.pyx'])])\n",
    "kit/plain/setup.py": "ffi.set_source('fastops', '')\n",
    "kit/plain/namesake.py": USES + "from .fastops import lib\n",
    "kit/on_gpu.py": USES + "import torch\nones = torch.ones(1).cuda()\n",
    "kit/with_data.py": USES + "names = open('data/names.txt').read()\n",
    "kit/asks.py": USES + "answer = input('go on?')\n",
    "kit/hangs.py": USES + "import time\ntime.sleep(600)\n",
    "kit/renamed.py": "from . import _C\n",
    "kit/stale_wrapper.py": "from ._ext import pool\n",
    "kit/_ext/pool/__init__.py": "1 / 0\n",
    "kit/excluded.py": USES + "1 / 0\n",
    "lib/model/__init__.py": "",
    "lib/model/net.py": USES + "from model import sizes\nassert __name__ == 'model.net'\n",
    "lib/model/sizes.py": "",
    "train.py": "from model import net\nfor step in range(9):\n    net.loss.backward()\n",
    "options.py": USES + "import argparse\nargparse.ArgumentParser().parse_args()\n",
    "tests/helpers.py": USES + "1 / 0\n",
    "test_ops.py": USES + "1 / 0\n",
}
PACKAGES = {
    "picture/__init__.py": "def read(path): pass\n",
    "Picture_Tools-9.1.dist-info/METADATA": "Name: Picture-Tools\nVersion: 9.1\n",
    "Picture_Tools-9.1.dist-info/RECORD": "picture/__init__.py,,\n",
    "stale.py": "from torch._six import inf\n",
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    top, packages = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("packages")
    write_files(top, PROJECT)
    write_files(packages, PACKAGES)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(top)
        patch.setenv("PYTHONPATH", str(packages), prepend=os.pathsep)
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("GIT_COMMITTER_DATE", "2019-03-04T12:00:00+00:00")
        patch.setattr(importing, "SECONDS_EACH", 8)
        git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True)
        return migrate(".", verify=True, exclude=["kit/excluded.py"])


def outcomes(result):
    return {module.name: module for module in result.verification.modules}


def findings(result, rule):
    return {(Path(f.path).stem, f.line): f for f in result.findings if f.rule == rule}


@pytest.mark.build
class TestAfterOneBuild:
    def test_modules_are_imported_under_the_names_that_users_give_them(self, result):
        imported = {name for name, m in outcomes(result).items() if m.outcome == "imported"}
        assert imported == {"kit.sound", "model.net"}

    def test_tests_build_scripts_and_unrelated_files_are_not_chosen(self, result):
        stems = {Path(module.path).stem for module in result.verification.modules}
        assert stems.isdisjoint({"setup", "test_ops", "helpers", "unrelated", "excluded"})

    def test_each_failure_is_reported_once_at_its_line(self, result):
        failures = findings(result, "verify-module")
        assert set(failures) == {
            ("broken", 3),
            ("hidden", 3),
            ("misnamed", 1),
            ("misplaced", 1),
            ("renamed", 1),
            ("implicit", 2),
            ("lost_torch", 3),
            ("lost_python", 2),
            ("lost_member", 2),
            ("crashes", 3),
        }
        assert sum(f.rule == "verify-module" for f in result.findings) == len(failures)
        assert failures["broken", 3].message == (
            "`kit.broken`, `kit.first_user`, `kit.second_user` do not import: "
            "NameError: name 'undefined_name' is not defined"
        )
        assert "SIGABRT" in failures["crashes", 3].message
        assert "migrate-thc-" not in failures["misnamed", 1].message
        assert not result.verification.passed

    def test_what_the_platform_lost_is_explained(self, result):
        failures = findings(result, "verify-module")
        assert "`torch._six` was removed in PyTorch 2.0." in failures["lost_torch", 3].help
        assert "`urllib2` was removed in Python 3.0." in failures["lost_python", 2].help

    def test_a_missing_package_is_named_once_and_fails_nothing(self, result):
        [finding] = findings(result, "verify-missing-package").values()
        assert finding.severity == "hazard"
        assert "`a_package_that_is_absent` is not installed" in finding.message
        assert {outcomes(result)[f"kit.{n}"].outcome for n in ("absent", "absent_too")} == {
            "unchecked"
        }

    def test_a_package_that_moved_on_gets_a_pin_by_its_distribution(self, result):
        changed = findings(result, "verify-changed-package")
        assert "--exclude-newer" not in changed.pop(("stale_package", 2)).help
        assert set(changed) == {("moved_name", 2), ("moved_module", 2), ("moved_parameter", 3)}
        for finding in changed.values():
            assert "`Picture-Tools` 9.1" in finding.message
            assert "--reinstall --no-deps --exclude-newer 2019-03-04 Picture-Tools" in finding.help

    @pytest.mark.parametrize(
        ("name", "reason"),
        [
            ("kit.on_gpu", "needs a GPU"),
            ("kit.with_data", "data/names.txt"),
            ("kit.asks", "EOFError"),
            ("kit.hangs", "still loading"),
            ("kit.cython", "`kit.boxes`, which was not built"),
            ("kit.cython_member", "`boxes`, which was not built"),
            ("kit.cython_renamed", "`fast_boxes`, which was not built"),
            ("kit.plain.namesake", "`kit.plain.fastops`, which was not built"),
            ("train", "trains"),
            ("options", "parses arguments"),
        ],
    )
    def test_what_is_left_unchecked_says_why(self, result, name, reason):
        assert outcomes(result)[name].outcome == "unchecked"
        assert reason in outcomes(result)[name].reason


@pytest.mark.build
def test_an_installed_package_is_imported_as_installed_and_within_the_bound(tmp_path, monkeypatch):
    script = setup_script(
        ["CppExtension('tiny._C', ['ext.cpp'])"], more="package_dir={'tiny': 'py'},"
    )
    files = {
        "setup.py": script.replace("packages=[]", "packages=['tiny']"),
        "ext.cpp": module("_C"),
        "py/__init__.py": "",
        "py/a.py": "from . import _C\nimport tiny.b\n",
        "py/b.py": "from . import _C\n",
        "py/c.py": "from . import _C\n\nimport a_package_that_is_absent\n",
        "py/d.py": "from . import _C\n",
    }
    write_files(tmp_path, files)
    monkeypatch.setattr(importing, "MOST_PROCESSES", 2)
    result = migrate(tmp_path, verify=True)
    assert [(m.name, m.outcome) for m in result.verification.modules] == [
        ("tiny.a", "imported"),
        ("tiny.b", "imported"),
        ("tiny.c", "unchecked"),
        ("tiny.d", "unchecked"),
    ]
    assert "only the 2 nearest" in outcomes(result)["tiny.d"].reason
    assert set(findings(result, "verify-missing-package")) == {("c", 3)}
    assert result.verification.passed


def test_without_git_the_files_date_the_project_unless_they_were_just_copied(tmp_path):
    file = tmp_path / "net.py"
    file.touch()
    assert pin_advice("scipy", "1.15", tmp_path, [file])[0].endswith("--no-deps 'scipy<1.15'")
    then = datetime(2018, 7, 9, 12).timestamp()
    os.utime(file, (then, then))
    assert pin_advice("scipy", "1.15", tmp_path, [file])[-1].endswith("2018-07-09 scipy")
