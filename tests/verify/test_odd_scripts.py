"""Scripts that a plain `pip install` does not serve. Few import PyTorch, which saves seconds."""

import shutil
import subprocess

import pytest

from migrator import migrate
from tests.support import toolchain
from tests.support.migration import write_files
from tests.verify.projects import environment_in, module, plain_script, python_says, setup_script

pytestmark = pytest.mark.build

PACKAGE = """\
from setuptools import setup
from setuptools.command.install import install
class own_install(install):
    def run(self):
        open('kit/version.py', 'w').write('number = 7')
        install.run(self)
setup(name='kit', packages=['kit'], cmdclass={'install': own_install})
"""
FALLBACK = """\
import importlib.util
if importlib.util.find_spec('far') is None:
    from torch.utils.cpp_extension import load
    source = 'op.cpp'
    far = load('far', [source])
else:
    import far
"""
FIRST_CALL = """\
setup(name='own', script_args=['build_ext', '--inplace'],
      ext_modules=[CppExtension('twice._C', ['op.cpp'])])
"""
PROJECT = {
    ".git/HEAD": "",
    "setup.py": PACKAGE,
    "kit/__init__.py": "from .version import number\n",
    "kit/flags.py": "NAME = 'far'\n",
    "kit/ops/setup.py": plain_script(
        "far", "[CppExtension(NAME, ['op.cpp'])]", "from flags import NAME"
    ),
    "kit/ops/op.cpp": module("far"),
    "kit/ops/fallback.py": FALLBACK,
    "kit/ops/user.py": "from . import fallback\n",
    "dots/setup.py": plain_script("dots", "[CppExtension('..dotted', ['op.cpp'])]"),
    "dots/op.cpp": module("dotted"),
    "both/setup.py": plain_script("twice", "[]", FIRST_CALL).replace("=[],", "=['twice'],"),
    "both/twice/__init__.py": "",
    "both/op.cpp": module("_C"),
}
CMAKE_SETUP = """\
import os, subprocess
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
class Build(build_ext):
    def build_extensions(self):
        out = os.path.abspath(self.build_lib)
        subprocess.check_call(['cmake', '-B', self.build_temp, f'-DOUT={out}/kit'])
        subprocess.check_call(['cmake', '--build', self.build_temp])
modules = [Extension('kit.other_framework', []), Extension('kit.ops', [])]
setup(name='kit', packages=['kit'], ext_modules=modules, cmdclass={'build_ext': Build})
"""
LISTS = """\
cmake_minimum_required(VERSION 3.15)
project(kit CXX)
if(WITH_TORCH)
  find_package(Torch REQUIRED)
endif()
execute_process(COMMAND python -c "import sysconfig as s; print(s.get_path('include'), end='')"
                OUTPUT_VARIABLE HEADERS)
include_directories(${HEADERS})
add_library(ops MODULE op.cpp)
set_target_properties(ops PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${OUT})
"""


def test_each_is_installed_as_the_project_meant(tmp_path):
    toolchain.require_compiler()
    environment = environment_in(tmp_path / "env")
    write_files(project := tmp_path / "project", PROJECT)

    result = migrate(project, apply=True, install=True, python=environment.python)

    rows = [(row.outcome, row.binaries) for row in result.installation.scripts]
    assert rows == [("installed", names) for names in (("twice._C",), ("dotted",), ("far",), ())]
    assert python_says(environment, "import far, kit, twice._C; print(kit.number)") == "7"
    python_says(environment, "import dotted", cwd=project / "dots")


def test_a_script_that_exits_is_reported_with_its_reason(tmp_path):
    toolchain.require_compiler()
    script = plain_script(
        "a", "[CppExtension('a', ['op.cpp'])]", "print('hm'); sys.exit('no Eigen')"
    )
    write_files(tmp_path, {"make_ops.py": script, "op.cpp": ""})
    [finding] = migrate(tmp_path, verify=True).remaining
    assert finding.message == "the build script failed: no Eigen (exit status 1)"


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize("body", ["", "int size = undeclared;"])
def test_what_cmake_builds_is_imported_and_its_errors_are_placed(tmp_path, body):
    toolchain.require_compiler()
    files = {"setup.py": CMAKE_SETUP, "CMakeLists.txt": LISTS, "op.cpp": module("ops", body)}
    write_files(tmp_path, {**files, "kit/__init__.py": "", "left_out.cu": ""})

    result = migrate(tmp_path, verify=True)

    errors = [finding.line for finding in result.remaining if finding.rule == "verify-compile"]
    built = [build.name for build in result.verification.builds]
    expected = (False, [2], []) if body else (True, [], ["kit.ops"])
    assert (result.verification.passed, errors, built) == expected
    skipped = [f.path for f in result.remaining if f.rule == "verify-cuda-skipped"]
    assert len(skipped) == (0 if body else 1)


def test_an_install_without_a_wheel_does_not_write_into_pytorch(tmp_path):
    toolchain.require_compiler()
    environment = environment_in(tmp_path / "env")
    script = plain_script("a", "[CppExtension('a.b', ['op.cpp'])], py_modules=['torch.extra']")
    files = {"make_ops.py": script, "op.cpp": module("b"), "torch/extra.py": ""}
    write_files(project := tmp_path / "project", files)

    result = migrate(project, apply=True, install=True, python=environment.python)

    [row] = result.installation.scripts
    assert (row.outcome, row.reason) == ("failed", "it would replace files of PyTorch")
    assert not (environment.packages / "torch").exists()


@pytest.mark.parametrize(
    ("library", "flag", "unseen"), [("libkernels.a", "--lib", 0), ("libkernels.so", "--shared", 1)]
)
def test_kernels_may_come_from_a_library_that_make_built(tmp_path, library, flag, unseen):
    toolchain.require_nvcc()
    links = f"libraries=['kernels'], library_dirs=['.'], runtime_library_dirs=[{str(tmp_path)!r}]"
    files = {
        "setup.py": setup_script([f"CUDAExtension('ops', ['op.cpp'], {links})"]),
        "Makefile": f"{library}: fill.cu\n\t$(NVCC) {flag} -Xcompiler -fPIC fill.cu -o $@\n",
        "fill.cu": "__global__ void fill() {}\nvoid launch() { fill<<<1, 1>>>(); }\n",
        "op.cpp": module("ops", "void launch();\nvoid (*entry)() = launch;"),
    }
    write_files(tmp_path, files)
    environment = toolchain.build_environment()
    nvcc = f"NVCC={environment['CUDA_HOME']}/bin/nvcc"
    subprocess.run(["make", nvcc], cwd=tmp_path, env=environment, check=True)

    verification = migrate(tmp_path, verify=True).verification

    assert [build.passed for build in verification.builds] == [True]
    assert len(verification.cuda_not_built) == unseen
