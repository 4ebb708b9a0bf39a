import pytest

from tests.support.migration import migrated
from tests.support.toolchain import build_in_place, require_nvcc, run_python

HEAD = "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension, load\n"
TORCH = "#include <c10/macros/Macros.h>\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "CppExtension('a', ['a.cpp'], extra_compile_args=['-std=gnu++11'])",
            "CppExtension('a', ['a.cpp'], extra_compile_args=['-std=gnu++20'])",
        ),
        (
            "S = '-std=gnu++17'\nload('a', ['a.cpp'], [S], ['-std=gnu++17', '-g'])",
            "S = '-std=gnu++20'\nload('a', ['a.cpp'], [S], ['-g'])",
        ),
        (
            "f = ['-g', '-std=gnu++14']\n"
            "CUDAExtension('a', ['a.cpp', 'b.cu'], extra_compile_args=f)",
            "f = ['-g']\nCUDAExtension('a', ['a.cpp', 'b.cu'], "
            "extra_compile_args={'cxx': [*f, '-std=gnu++20'], 'nvcc': f})",
        ),
        (
            "k = {'extra_compile_args': {'cxx': ['-std=gnu++14'], 'nvcc': ['-std=gnu++14']}}\n"
            "CUDAExtension('a', ['a.cpp', 'b.cu'], **k)",
            "k = {'extra_compile_args': {'cxx': ['-std=gnu++20'], 'nvcc': []}}\n"
            "CUDAExtension('a', ['a.cpp', 'b.cu'], **k)",
        ),
    ],
)
def test_only_the_host_compiler_gets_the_dialect(before, after, tmp_path):
    files = {"setup.py": f"{HEAD}{before}\n", "a.cpp": TORCH, "b.cu": TORCH}
    outcome = migrated(tmp_path, files, select=["builds"])
    assert (outcome.text, outcome.blockers) == (f"{HEAD}{after}\n", [])


def test_nvcc_gets_the_standard_of_its_host_compiler(tmp_path):
    text = "g++ -std=gnu++{0} a.cpp -ltorch\nnvcc {1}-Xcompiler -fPIC,-std=gnu++{0} b.cu\n"
    outcome = migrated(tmp_path, {"make.sh": text.format(14, "")}, select=["builds"])
    assert outcome.text == text.format(20, "-std=c++20 ")


@pytest.mark.build
def test_the_dialect_reaches_both_compilers(tmp_path):
    require_nvcc()
    source = (
        TORCH + "#ifdef __STRICT_ANSI__\n#error not the GNU dialect\n#endif\n"
        'extern "C" long {}() {{ typeof(__cplusplus) year = __cplusplus / 100; return year; }}\n'
    )
    setup = f"""{HEAD}from setuptools import setup
flags = {{'cxx': ['-std=gnu++14'], 'nvcc': ['-Xcompiler', '-std=gnu++14', '-arch=sm_52']}}
ops = CUDAExtension('ops', ['a.cpp', 'b.cu'], extra_compile_args=flags)
setup(name='ops', ext_modules=[ops], cmdclass={{'build_ext': BuildExtension}})
"""
    files = {"setup.py": setup, "a.cpp": source.format("host"), "b.cu": source.format("device")}
    assert migrated(tmp_path, files).blockers == []
    build_in_place(tmp_path)
    script = """
        import ctypes, glob, torch
        ops = ctypes.CDLL(glob.glob("./ops*.so")[0])
        print(ops.host(), ops.device())
    """
    assert run_python(tmp_path, script) == "2020 2020\n"
