import pytest

from tests.support.migration import migrated
from tests.support.toolchain import build_in_place, require_nvcc, run_python

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

CUDA_HOME = False
ops = CUDAExtension("ops", ["ops.cpp"])
setup(name="ops", cmdclass={"build_ext": BuildExtension}, ext_modules=[ops])
"""
SOURCE = """\
#include <thrust/host_vector.h>
extern "C" int last(int n) { return thrust::host_vector<int>(n, 7).back() + n; }
extern "C" void* PyInit_ops() { return nullptr; }
"""


@pytest.mark.build
def test_the_host_compiler_finds_thrust(tmp_path):
    require_nvcc()
    assert migrated(tmp_path, {"setup.py": SETUP, "ops.cpp": SOURCE}).rules == {"cccl-include-path"}
    build_in_place(tmp_path)
    call = "import ctypes, glob, torch; print(ctypes.CDLL(glob.glob('./ops*.so')[0]).last(3))"
    assert run_python(tmp_path, call) == "10\n"


def test_cuda_12_needs_nothing(tmp_path):
    files = {"setup.py": SETUP, "ops.cpp": SOURCE}
    assert migrated(tmp_path, files, target_cuda="12.8").rules == set()


def test_a_thrust_header_has_to_come_before_the_use(tmp_path):
    files = {
        "map.cuh": "#include <thrust/pair.h>\ninline auto policy() { return thrust::device; }\n",
        "ops.cu": '#include "map.cuh"\n#include <thrust/execution_policy.h>\n',
        "setup.py": SETUP.replace("ops.cpp", "ops.cu"),
    }
    assert "#include <thrust/execution_policy.h>" in migrated(tmp_path, files).text
