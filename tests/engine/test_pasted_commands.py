"""The printed command is given to a shell, and the binary is then imported from elsewhere."""

import os
import subprocess
import sys

import pytest

from migrator import migrate
from tests.support.migration import write_files
from tests.support.toolchain import require_compiler

SOURCE = """\
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", "built", -1};
PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&module); }
"""
SETUP = """\
import os, sys
from setuptools import Extension, setup
if os.getenv("ONLY_TO_SAVE_TIME"):
    import torch
modules = [Extension("pkg._C", ["c.c"])]
{}
setup(name="pkg", ext_modules=modules, **more)
"""
OPTION = """\
more = {"package_dir": {"": "src"}, "packages": ["pkg"]}
if "--with_ops" in sys.argv:
    sys.argv.remove("--with_ops")
else:
    modules = []
"""


@pytest.mark.build
@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("more = {}", "pkg/notes.txt"),
        ("more = {}\nmodules = modules if os.getenv('WITH_OPS') else []", "pkg/__init__.py"),
        (OPTION, "src/pkg/__init__.py"),
    ],
    ids=["no package", "a variable and an unlisted package", "an option and package_dir"],
)
def test_the_printed_command_works(tmp_path, code, file):
    require_compiler()
    project, prefix = tmp_path / "my project", tmp_path / "prefix"
    write_files(project, {"setup.py": SETUP.format(code), "c.c": SOURCE, file: ""})
    [command] = migrate(project, python=sys.executable).build_commands
    variables = os.environ | {"PIP_PREFIX": str(prefix), "PIP_NO_INDEX": "1"}
    subprocess.run(["sh", "-c", command], env=variables, check=True)
    [site] = prefix.rglob("site-packages")
    script = f"import site; site.addsitedir({str(site)!r}); import pkg._C; print(pkg._C.__doc__)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"built\n"
