"""Migrated scripts are run against stand-ins for PyTorch's builders."""

import os
import sys
import types

import pytest

from tests.support.migration import migrated

HEAD = "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension, load\n"
BLAS = "void f() { cublasSscal(handle, 1, by, x, 1); }\n"
LAMBDA = "void f() { each([=] __host__ __device__ (int i) {}); }\n"


@pytest.fixture
def built(tmp_path, monkeypatch):
    def run(script, files, **variables):
        calls = []
        api = types.ModuleType("torch.utils.cpp_extension")
        for name in ("BuildExtension", "CppExtension", "CUDAExtension", "load"):
            setattr(api, name, lambda _, sources, **rest: calls.append({"sources": sources} | rest))
        outcome = migrated(tmp_path, {"setup.py": HEAD + script, **files}, select=["builds"])
        assert not outcome.blockers
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, api.__name__, api)
            patch.chdir(tmp_path)
            exec(outcome.text, variables)
        return calls

    return run


@pytest.mark.parametrize(
    "script",
    [
        "CUDAExtension('a', ['a.cpp'], include_dirs=['/usr/include', numpy.get_include()])",
        "CUDAExtension('a', ['a.cpp'], include_dirs=[os.path.dirname(__file__) + '/inc'])",
        "CUDAExtension('a', ['a.cpp'], include_dirs=[os.path.join(os.environ['SDK'], 'inc')])",
        "CUDAExtension('a', ['a.cu' if GPU else 'a.cpp'])",
        "CUDAExtension('a', ['a.cpp'])\nCUDAExtension('b', ['a.cu'])",
    ],
)
def test_left_alone(script, tmp_path):
    files = {"setup.py": f"import os\n{HEAD}{script}\n", "a.cpp": "", "a.cu": "", "b.cu": BLAS}
    assert not migrated(tmp_path, files, select=["builds"]).result.findings


@pytest.mark.parametrize("gpu", [False, True])
def test_cublas_is_linked_only_with_cuda(gpu, built):
    script = (
        "kind = CppExtension\nsources = ['a.cpp']\n"
        "if GPU:\n    kind = CUDAExtension\n    sources += ['b.cu']\n"
        "kind('a', sources, libraries=['m'])\nload('a', sources)\n"
    )
    setup, jit = built(script, {"a.cpp": "", "b.cu": BLAS}, GPU=gpu)
    assert setup["libraries"] == ["m", "cublas"][: 1 + gpu]
    assert jit["extra_ldflags"] == ["-lcublas"][:gpu]


def test_cublas_follows_the_port_of_blas_calls(tmp_path):
    code = "#include <THC/THC.h>\nvoid f(float* x) { THCudaBlas_Sdot(state, 4, x, 1, x, 1); }\n"
    script = HEAD + "CUDAExtension('a', ['a.cu'])\nCUDAExtension('b', ['b.cu'])\n"
    files = {"setup.py": script, "a.cu": code, "b.cu": '#include "migrate_thc_helpers.h"\n'}
    outcome = migrated(tmp_path, files)
    assert outcome.text == script.replace("['a.cu']", "['a.cu'], libraries=['cublas']")


@pytest.mark.parametrize("flags", ["['-g']", "{'cxx': ['-g'], 'nvcc': ['-g']}"])
@pytest.mark.parametrize("form", ["{}", "flags"])
def test_only_nvcc_gets_extended_lambdas(flags, form, built):
    script = (
        f"flags = {flags}\nCUDAExtension('a', ['a.cu'], extra_compile_args={form.format(flags)})"
    )
    (call,) = built(script, {"a.cu": LAMBDA})
    assert call["extra_compile_args"] == {"cxx": ["-g"], "nvcc": ["-g", "--extended-lambda"]}


def test_relative_folders(built, tmp_path):
    script = (
        "top = 'src'\nfolders = [top]\nfolders.append(f'{top}/inc')\n"
        "CppExtension('a', ['a.cpp'], include_dirs=folders + ['/opt'],\n"
        "    extra_compile_args=['-Iinc', '-I', top, '-I' + top, '-I{}'.format(top)])\n"
    )
    (call,) = built(script, {})
    top = os.path.realpath(tmp_path)
    assert call["include_dirs"] == [f"{top}/src", f"{top}/src/inc", "/opt"]
    assert call["extra_compile_args"] == [f"-I{top}/inc", "-I", f"{top}/src", *[f"-I{top}/src"] * 2]


@pytest.mark.parametrize(
    ("script", "names", "after"),
    [
        ("CUDAExtension('a', ['a.cpp', 'a.cu'])", ["a.cpp", "a.cu"], ["a.cpp", "a_cuda.cu"]),
        (
            "from glob import glob\nCUDAExtension('a', glob('*.cpp') + glob('*.cu'))",
            ["a.cpp", "a.cu"],
            ["a.cpp", "a_cuda.cu"],
        ),
        ("load('a', ['x/a.cpp', 'y/a.cpp'])", ["x/a.cpp", "y/a.cpp"], ["x/a.cpp", "y/a_y.cpp"]),
    ],
)
def test_clashing_objects(script, names, after, built, tmp_path):
    (tmp_path / "x").mkdir()
    (tmp_path / "y").mkdir()
    for number, name in enumerate(names):
        (tmp_path / name).write_text(f"int f{number}();\n")
    (call,) = built(script, {})
    assert call["sources"] == after
    assert (tmp_path / after[1]).read_text() == "int f1();\n"
