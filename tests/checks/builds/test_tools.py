import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.migration import migrated

BUILD = "\n# Uses cpp_extension, and calls setup().\n"


def migrated_setup(folder, text):
    return migrated(folder, {"setup.py": dedent(text) + BUILD})


def output_of(script):
    command = [sys.executable, str(script)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_a_lookup_by_name_still_tells_what_is_installed(tmp_path):
    outcome = migrated_setup(
        tmp_path,
        """
        import re
        from pkg_resources import DistributionNotFound, get_distribution, parse_version

        def has(requirement):
            project = re.split("[<=>!]", requirement)[0]
            try:
                get_distribution(project)
            except DistributionNotFound:
                return False
            return True

        print(has("PyTest[dev] >= 999"), has("no-such-project>1"))
        print(parse_version(get_distribution("pytest").version) > parse_version("1.0"))
        """,
    )
    assert not outcome.blockers
    assert output_of(tmp_path / "setup.py") == ["True", "False", "True"]


def test_uses_through_the_module_are_renamed(tmp_path):
    outcome = migrated_setup(
        tmp_path,
        """
        import os, pkg_resources

        try:
            found = pkg_resources.get_distribution("pytest")
            print(pkg_resources.parse_version(found.version), os.sep)
        except (KeyError, pkg_resources.DistributionNotFound):
            pass
        """,
    )
    assert "pkg_resources" not in outcome.text
    assert output_of(tmp_path / "setup.py") == [pytest.__version__, "/"]


@pytest.mark.parametrize(
    "use",
    [
        "pkg_resources.get_distribution('numpy>=1')",
        "def has(requirement): pkg_resources.get_distribution(requirement)",
        "pkg_resources.get_distribution('numpy').location",
        "found = pkg_resources.get_distribution('numpy'); print(found)",
        "try: pkg_resources.get_distribution('numpy')\nexcept ImportError: pass",
        "raise pkg_resources.DistributionNotFound('numpy', None)",
        "pkg_resources.parse_version('1'); pkg_resources.require('numpy')",
        "packaging = pkg_resources.parse_version('1')",
    ],
)
def test_a_use_that_would_change_keeps_the_import(tmp_path, use):
    outcome = migrated_setup(tmp_path, f"import pkg_resources\n{use}\n")
    assert [finding.line for finding in outcome.blockers] == [1]
    assert outcome.result.changes == ()


def test_only_modules_that_a_wrapper_loads_are_mended(tmp_path):
    text = "from pkg_resources import get_distribution\nv = get_distribution('blur').version\n"
    files = {"blur/__init__.py": text, "blur/ops.py": "import blur_cuda\n", "plot.py": text}
    outcome = migrated(tmp_path, files)
    assert outcome.text.startswith("from importlib.metadata import distribution as get_")
    assert outcome.files["plot.py"] == text


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("def f():\n    from pip._internal.utils.misc import get_installed_distributions", 1),
        ("import pip\npip.get_installed_distributions()", 1),
        ("from pip.req import parse_requirements, InstallRequirement", 1),
        ("import imp\nimp.load_source('a', 'b')", 1),
        ("import importlib, pip\nprint(pip.__version__)", 0),
        ("try:\n    from pip import req\nexcept ImportError:\n    pass", 0),
    ],
)
def test_what_pip_and_python_dropped_is_reported(tmp_path, text, count):
    assert len(migrated_setup(tmp_path, text).blockers) == count


@pytest.mark.parametrize("code", ["'release = 3'", "('release = 3'),"])
def test_exec_and_its_reader_share_a_dictionary(tmp_path, code):
    outcome = migrated_setup(
        tmp_path,
        f"""
        def read():
            if True:
                exec({code})
            return locals()["release"]

        print(read())
        """,
    )
    assert 'return namespace["release"]' in outcome.text
    assert output_of(tmp_path / "setup.py") == ["3"]
