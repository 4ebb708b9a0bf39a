import re
import subprocess
import sys
from textwrap import dedent

import numpy
import pytest

from tests.support.migration import migrated

BUILD = "\nimport setuptools\n# Uses cpp_extension, and calls setup().\n"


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


def test_a_wrapper_gains_no_need_for_packaging(tmp_path):
    text = "import blur_cuda\nimport pkg_resources\npkg_resources.parse_version('1').major\n"
    [finding] = migrated(tmp_path, {"op.py": text}).blockers
    assert "needs `packaging`" in finding.help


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
        "def find(name): return pkg_resources.get_distribution(name)\nfind('numpy').location",
        "names = [r.project_name for r in pkg_resources.parse_requirements('numpy')]",
        "get_distribution = pkg_resources.get_distribution('numpy>=1').version",
        "print([found.key for found in pkg_resources.working_set])",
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


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (
            """
            import pkg_resources
            from pkg_resources import DistributionNotFound

            def state(requirement):
                try:
                    pkg_resources.get_distribution(requirement)
                except DistributionNotFound:
                    return "absent"
                except pkg_resources.VersionConflict:
                    return "other"
                return "fits"

            print(*map(state, ["pytest", "pytest >= 1", "pytest<1", "no-such-project"]))
            """,
            "fits fits other absent",
        ),
        (
            """
            from pkg_resources import DistributionNotFound, get_distribution as lookup

            def find(name):
                try:
                    return lookup(name)
                except DistributionNotFound:
                    return None

            print(find("no-such-project") is None, "yes" if find("pytest") else "no")
            """,
            "True yes",
        ),
        (
            """
            def needs(lines):
                import pkg_resources
                return [str(line) for line in pkg_resources.parse_requirements(lines)]

            print(*needs(["# all\\n", "six >= 1  # old\\n", "\\n"]), *needs("a \\\\\\n  <2\\nb"))
            """,
            "six>=1 a<2 b",
        ),
        (
            """
            import json, pkg_resources as resources

            print(resources.resource_filename("json", "__init__.py") == json.__file__)
            print(f"{resources.packaging.version.parse('1.0-1')}")
            """,
            "True 1.0.post1",
        ),
        ("from pkg_resources import packaging\nprint(packaging.version.Version('1.2').minor)", "2"),
        ("import pkg_resources\nprint('unused')", "unused"),
        (
            """
            try:
                import pkg_resources
                pkg_resources.get_distribution("no-such-project")
            except pkg_resources.DistributionNotFound:
                print("absent")
            """,
            "absent",
        ),
    ],
)
def test_what_replaces_pkg_resources_gives_the_same_answers(tmp_path, text, printed):
    assert not migrated_setup(tmp_path, text).blockers
    assert output_of(tmp_path / "setup.py") == printed.split()


@pytest.mark.parametrize(
    ("imports", "module"),
    [
        ("from numpy.distutils import misc_util", "misc_util"),
        ("import numpy.distutils.misc_util as util", "util"),
        ("import numpy as np, numpy.distutils.misc_util", "np.distutils.misc_util"),
    ],
)
def test_numpy_still_gives_its_include_folder(tmp_path, imports, module):
    outcome = migrated_setup(tmp_path, f"{imports}\nprint(*{module}.get_numpy_include_dirs())")
    assert "distutils" not in outcome.text
    assert output_of(tmp_path / "setup.py") == [numpy.get_include()]


def test_only_modules_that_a_wrapper_loads_are_mended(tmp_path):
    text = "from pkg_resources import get_distribution\nv = get_distribution('blur').version\n"
    files = {"blur/__init__.py": text, "blur/ops.py": "import blur_cuda\n", "plot.py": text}
    outcome = migrated(tmp_path, files)
    assert outcome.text.startswith("from importlib.metadata import distribution as get_")
    assert outcome.files["plot.py"] == text


@pytest.mark.parametrize(
    ("line", "left"), [("import imp\n", ""), ("import imp, os\n", "import os\n")]
)
def test_an_unused_imp_is_dropped(tmp_path, line, left):
    outcome = migrated(tmp_path, {"plot.py": f"{line}size = 1\n", "ops.py": "import blur_cuda\n"})
    assert outcome.files["plot.py"] == f"{left}size = 1\n"


def test_imp_is_replaced_in_any_module(tmp_path):
    text = "import os, imp\nprint(imp.load_source('recipe', __file__ + '.txt').steps)\n"
    files = {"tools/choose.py": text, "tools/choose.py.txt": "steps = 7\n"}
    outcome = migrated(tmp_path, files | {"blur/ops.py": "import blur_cuda\n"})
    assert "imp" not in re.findall(r"\w+", outcome.files["tools/choose.py"])
    assert output_of(tmp_path / "tools/choose.py") == ["7"]


@pytest.mark.parametrize(
    ("first_line", "others", "count"),
    [("", {}, 1), ("import tensorflow", {}, 0), ("", {"tools/imp.py": ""}, 0)],
    ids=["ours", "another framework's", "a namesake"],
)
def test_imp_without_a_successor_is_a_blocker_in_our_modules(tmp_path, first_line, others, count):
    files = {"tools/find.py": f"{first_line}\nimport imp\nfound = imp.find_module('kernels')\n"}
    outcome = migrated(tmp_path, files | others | {"blur/ops.py": "import blur_cuda\n"})
    assert len(outcome.blockers) == count


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("def f():\n    from pip._internal.utils.misc import get_installed_distributions", 1),
        ("import pip\npip.get_installed_distributions()", 1),
        ("from pip.req import parse_requirements, InstallRequirement", 1),
        ("import imp\nimp.get_suffixes()", 1),
        ("from setuptools.dep_util import newer", 1),
        ("__import__('pkg_resources').require('numpy')", 1),
        ("from numpy.distutils.core import setup\nsetup()", 1),
        ("from numpy import distutils\ndistutils.system_info.get_info('blas')", 1),
        ("try:\n    import numpy.distutils.core\nexcept ImportError:\n    pass", 0),
        ("try:\n    from pip import req\nexcept ImportError:\n    raise", 1),
        ("try:\n    from pip import req\nexcept ImportError:\n    pass\nreq.parse('a')", 1),
        (
            "try:\n    from pip._internal import req\nexcept ImportError:\n    from pip import req",
            0,
        ),
        ("import distutils.sysconfig, numpy", 0),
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
