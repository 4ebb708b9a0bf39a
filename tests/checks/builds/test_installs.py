"""Install commands in a project's own scripts."""

import os
import subprocess
import sys

import pytest

from migrator import migrate
from tests.support.migration import write_files
from tests.support.toolchain import require_compiler

RULES = ["setup-py-develop", "setup-py-install", "isolated-pip-install"]
FLAGS = "--no-build-isolation --use-pep517"
PIP = f"-m pip install {FLAGS}"
SETUP = """\
import sys
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
if "--fast" in sys.argv:
    sys.argv.remove("--fast")
setup(name="ops", ext_modules=[CppExtension("ops", ["ops.cpp"])])
"""


def mended(folder, name, text, beside=None):
    files = {"setup.py": SETUP, "lib/setup.py": SETUP, "tools/setup.py": "import setuptools"}
    write_files(folder, {**files, **(beside or {}), name: f"{text}\n"})
    result = migrate(folder, apply=True, select=RULES)
    assert not migrate(folder, select=RULES).changes
    left = [finding.rule for finding in result.findings if not finding.applied]
    return (folder / name).read_text().rstrip("\n"), left


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("sudo python3 setup.py build develop", f"sudo python3 {PIP} -e ."),
        ("cd lib && $PYTHON setup.py install --user", f"cd lib && $PYTHON {PIP} --user ."),
        ("python lib/setup.py install > log", f"python {PIP} lib/ > log"),
        ("./setup.py develop --prefix $HOME/x", f"python {PIP} --prefix $HOME/x -e ."),
        (
            "A=1 python setup.py install \\\n  --fast",
            f"A=1 python {PIP} --config-settings=--global-option=--fast .",
        ),
        (
            'for d in "$@"; do (cd $d; python setup.py install); done',
            f'for d in "$@"; do (cd $d; python {PIP} .); done',
        ),
        ("pip3 install -v -e .[all]", f"pip3 install {FLAGS} -v -e .[all]"),
        ("uv pip install -e lib", "uv pip install --no-build-isolation -e lib"),
        (
            'pip install --global-option="--fast" .',
            'pip install --no-build-isolation --config-settings=--global-option="--fast" .',
        ),
    ],
)
def test_a_shell_script_is_mended(tmp_path, before, after):
    assert mended(tmp_path, "make.sh", before) == (after, [])


def test_a_makefile_is_mended(tmp_path):
    text = "PY ?= python3\nall:\n\tcd lib && $(PY) {}"
    after = text.format(f"{PIP} -e .")
    assert mended(tmp_path, "Makefile", text.format("setup.py develop")) == (after, [])


def test_a_script_that_is_run_from_the_top_is_mended(tmp_path):
    assert mended(tmp_path, "scripts/a.sh", "python setup.py develop") == (f"python {PIP} -e .", [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "os.system('cd lib && python setup.py develop')",
            f"os.system('cd lib && python {PIP} -e .')",
        ),
        (
            'os.system(f"{sys.executable} setup.py install")',
            f'os.system(f"{{sys.executable}} {PIP} .")',
        ),
        ('c = "%s setup.py install" % py; os.system(c)', f'c = "%s {PIP} ." % py; os.system(c)'),
        (
            "subprocess.run([sys.executable, 'setup.py', 'develop'], cwd='lib')",
            f"subprocess.run([sys.executable, {str(f'{PIP} -e .'.split())[1:]}, cwd='lib')",
        ),
        ("print('python setup.py develop')", "print('python setup.py develop')"),
    ],
)
def test_a_command_that_python_runs_is_mended(tmp_path, before, after):
    head = "import os, subprocess, sys\n"
    assert mended(tmp_path, "scripts/a.py", head + before, {"scripts/lib/setup.py": SETUP}) == (
        head + after,
        [],
    )


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("cd tools; python setup.py develop; pip install .", []),
        ("git clone $URL apex; cd apex; python setup.py develop", []),
        ("echo python setup.py develop  # python setup.py develop", []),
        ("python setup.py develop --uninstall", []),
        ("pip install --no-build-isolation .; pip install -r ./needs.txt", []),
        ("python setup.py build_ext -j4 develop", ["setup-py-develop"]),
        ("python setup.py install --record files.txt", ["setup-py-install"]),
        ("pip install -r needs.txt -e .", ["isolated-pip-install"]),
    ],
)
def test_what_is_left(tmp_path, text, left):
    assert mended(tmp_path, "make.sh", text) == (text, left)


@pytest.mark.parametrize(("verb", "left"), [("install", []), ("develop", ["setup-py-develop"])])
def test_a_script_with_two_distributions_is_not_given_to_pip(tmp_path, verb, left):
    text, beside = f"python setup.py {verb}", {"setup.py": f"{SETUP}setup(name='more')\n"}
    assert mended(tmp_path, "make.sh", text, beside) == (text, left)


def test_a_build_that_fetches_its_own_pytorch_may_stay_isolated(tmp_path):
    beside = {"pyproject.toml": "[build-system]\nrequires = ['setuptools', 'torch>=2']"}
    assert mended(tmp_path, "make.sh", "pip install .", beside) == ("pip install .", [])


@pytest.mark.build
def test_a_mended_script_installs_all_that_develop_did(tmp_path):
    require_compiler()
    project, prefix = tmp_path / "project", tmp_path / "prefix"
    beside = {
        "setup.py": """\
import sys
from setuptools import Extension, setup
import torch
fast = "--fast" in sys.argv
if fast:
    sys.argv.remove("--fast")
setup(name="ops", ext_modules=[Extension("ops", ["ops.c"])] * fast)
""",
        "ops.c": """\
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops", "built", -1};
PyMODINIT_FUNC PyInit_ops(void) { return PyModule_Create(&module); }
""",
        "wrapper.py": "from ops import __doc__\n",
    }
    mended(project, "make.sh", '"$PY" setup.py develop --fast --prefix "$TO"', beside)
    variables = os.environ | {"PY": sys.executable, "TO": str(prefix), "PIP_NO_INDEX": "1"}
    subprocess.run(["sh", "make.sh"], cwd=project, env=variables, check=True)
    [site] = prefix.rglob("site-packages")
    script = f"import site; site.addsitedir({str(site)!r}); import wrapper; print(wrapper.__doc__)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"built\n"
