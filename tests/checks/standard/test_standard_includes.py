"""A standard name gets its header only where nothing is sure to bring it."""

import re

import pytest

from tests.support import toolchain
from tests.support.migration import TORCH, migrated

SELECT = ["standard-include", "array-include"]
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(ext_modules=[CUDAExtension("ops", %r)], cmdclass={"build_ext": BuildExtension})
"""
COUNT = "uint32_t count;\n"


def added(folder, files):
    """The includes that each file gains."""
    sources = ["ops.cpp", *(name for name in files if name.endswith((".c", ".cpp", ".cu")))]
    around = {"ops.cpp": TORCH, "setup.py": SETUP % sources}
    outcome = migrated(folder, around | files, select=SELECT)
    assert not outcome.blockers
    gained = {
        name: set(outcome.files[name].splitlines()) - set(text.splitlines())
        for name, text in files.items()
    }
    return {
        name: sorted(re.findall("<(.*)>", "\n".join(new))) for name, new in gained.items() if new
    }


@pytest.mark.parametrize(
    ("name", "text", "headers"),
    [
        ("a.cpp", "#include <string>\n" + COUNT, ["cstdint"]),
        ("a.cpp", "#include <stdint.h>\nstd::uintptr_t address;\n", ["cstdint"]),
        ("a.cpp", COUNT + TORCH, ["cstdint"]),
        ("a.cpp", "#include <nvtx3/nvToolsExt.h>\nfloat x = FLT_MAX;\n", ["cfloat"]),
        ("a.cpp", "#if HAVE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n" + COUNT, ["cstdint"]),
        (
            "a.cu",
            "#include <cub/cub.cuh>\n#include <thrust/sequence.h>\nfloat x = FLT_MAX;\n",
            ["cfloat"],
        ),
        ("a.cpp", "#include <vector>\nint x = std::numeric_limits<int>::max();\n", ["limits"]),
        ("a.cpp", "#include <vector>\nusing namespace std;\nfunction<int()> f;\n", ["functional"]),
        (
            "a.cpp",
            "#include <functional>\nvoid f(int* p) { std::sort(p, p + 2); }\n",
            ["algorithm"],
        ),
        (
            "a.cpp",
            "#include <map>\nstd::array<int, 2> x;\nint y = INT_MAX;\n",
            ["array", "climits"],
        ),
        ("a.cpp", "#define BIG FLT_MAX\nfloat x = BIG;\n", ["cfloat"]),
        ("a.cpp", "#ifdef WITH_CUDA\nfloat x = FLT_MAX;\n#endif\n", ["cfloat"]),
        ("a.cpp", "float root(float x) { return sqrt(x); }\n", ["math.h"]),
    ],
)
def test_a_missing_header_is_added(name, text, headers, tmp_path):
    assert added(tmp_path, {name: text}) == {name: headers}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", TORCH + COUNT + "std::function<int()> f;\nstd::array<int, 2> x;\n"),
        ("a.cpp", "#include <stdint.h>\n" + COUNT),
        ("a.cpp", "#include <iostream>\nstd::string s;\nint x = std::max(1, 2);\n"),
        ("a.cu", '__global__ void setOne(float* x) { printf("%f", sqrt(*x) + INT_MAX); }\n'),
        ("a.cpp", "#include <Eigen/Core>\n" + COUNT),
        ("a.cpp", "#define TYPES <cstdint>\n#include TYPES\n" + COUNT),
        ("a.cpp", "typedef unsigned uint32_t;\n" + COUNT),
        ("a.cpp", "#ifndef FLT_MAX\n#define FLT_MAX 3e38f\n#endif\nfloat x = FLT_MAX;\n"),
        ("a.cpp", "#define BIG FLT_MAX\n"),
        ("a.cpp", "#define BIG FLT_MAX\n#include <cfloat>\nfloat x = BIG;\n"),
        ("a.cpp", "#ifdef VERBOSE\nfloat x = FLT_MAX;\n#endif\n"),
        ("a.cpp", "#include <vector>\nusing namespace std;\nint f(int set) { return set < 2; }\n"),
        ("a.cpp", "// uint32_t\nstruct A { int sort(); };\nint f(A a) { return a.sort(); }\n"),
    ],
)
def test_nothing_is_added_that_the_file_cannot_need(name, text, tmp_path):
    assert added(tmp_path, {name: text}) == {}


def test_a_header_is_served_by_what_each_includer_read_before_it(tmp_path):
    files = {"a.h": "#pragma once\n" + COUNT, "a.cpp": TORCH + '#include "a.h"\n'}
    assert added(tmp_path / "served", files) == {}
    files["b.cpp"] = '#include "a.h"\nuint64_t more;\n'
    assert added(tmp_path / "not", files) == {"a.h": ["cstdint"]}


def test_a_header_that_c_includes_too_gets_the_c_header(tmp_path):
    files = {"a.h": COUNT, "a.cpp": '#include "a.h"\n', "b.c": '#include "a.h"\n'}
    assert added(tmp_path, files) == {"a.h": ["stdint.h"]}


def test_a_header_does_not_lean_on_an_include_that_another_fix_adds(tmp_path):
    kernel = '#include "a.h"\n__global__ void setOne(float* x) { *x = 1; }\n'
    kernel += "void launch_one(float* x) { setOne<<<1, 1>>>(x); }\n"
    binding = f"{TORCH}void launch_one(float* x);\n"
    binding += "void run(at::Tensor x) { launch_one(x.data_ptr<float>()); }\n"
    binding += 'PYBIND11_MODULE(ops, m) { m.def("run", &run); }\n'
    files = {"a.h": "struct Bins { uint32_t* sizes; };\n", "a.cu": kernel, "ops.cpp": binding}
    outcome = migrated(tmp_path, files | {"setup.py": SETUP % ["ops.cpp", "a.cu"]})
    assert "CUDAStream.h" in outcome.files["a.cu"]
    assert "<cstdint>" in outcome.text


def test_each_rule_can_be_ignored_by_itself(tmp_path):
    files = {"a.cpp": "std::array<uint32_t, 2> x;\n", "ops.cpp": TORCH}
    text = migrated(tmp_path, files, ignore=["array-include"]).text
    assert "<cstdint>" in text and "<array>" not in text


@pytest.mark.build
def test_a_newer_compiler_accepts_the_result_and_not_the_original(tmp_path):
    compiler = toolchain.require_newer_compiler()
    code = """#include <iostream>
#include <vector>
uint32_t low(const void* p) { return reinterpret_cast<std::uintptr_t>(p) % INT_MAX; }
float sum(std::array<float, 2> x) {
  std::sort(x.begin(), x.end());
  return std::accumulate(x.begin(), x.end(), FLT_MIN);
}
std::function<std::shared_ptr<int>()> make;
"""
    source = tmp_path / "a.cpp"
    source.write_text(code)
    before = toolchain.check_syntax(compiler, source)
    assert "uint32_t" in before.stderr and before.returncode
    headers = added(tmp_path, {"a.cpp": code})["a.cpp"]
    assert headers == [
        "algorithm",
        "array",
        "cfloat",
        "climits",
        "cstdint",
        "functional",
        "memory",
        "numeric",
    ]
    after = toolchain.check_syntax(compiler, source)
    assert after.returncode == 0, after.stderr
