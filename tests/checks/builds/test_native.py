import pytest

from tests.support.migration import migrated

SETUP = "from torch.utils.cpp_extension import CUDAExtension\n"
FFI = "from torch.utils.ffi import create_extension\nffi = create_extension('a')\n"
NVCC = "nvcc -c a.cu -std=c++11 -arch=sm_52\n"


def run(folder, files):
    return migrated(folder, files, select=["builds"])


@pytest.mark.parametrize(
    "files",
    [
        {"make.sh": NVCC},
        {".github/make.sh": 'export TORCH_CUDA_ARCH_LIST="6.0"\n', "setup.py": SETUP},
        {"cu102-make.sh": 'export TORCH_CUDA_ARCH_LIST="6.0"\n', "setup.py": SETUP},
        {"make.sh": NVCC + "python -c 'import torch'\n", "build.py": FFI},
        {"make.sh": f"# {NVCC}echo {NVCC}python train.py --arch resnet\n", "setup.py": SETUP},
        {"make.sh": "g++ -std=c++11 tool.cc\nnvcc -arch=sm_80 a.cu\n", "setup.py": SETUP},
    ],
)
def test_left_alone(files, tmp_path):
    assert not [f for f in run(tmp_path, files).result.findings if f.path.endswith("make.sh")]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "Makefile",
            "FLAGS = -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -I$(TORCH)/include/TH -ltorch\n",
            "FLAGS = -std=c++20 -ltorch\n",
        ),
        (
            "Makefile",
            "LIBS := c10 caffe2 torch caffe2_gpu\nLINK := -ltorch -lcaffe2\n",
            "LIBS := c10 torch_cpu torch torch_cuda c10_cuda\nLINK := -ltorch -ltorch_cpu -lc10\n",
        ),
        ("make.sh", NVCC * 2, NVCC.replace("sm_52", "sm_75") * 2),
        (
            "make.sh",
            'TORCH_CUDA_ARCH_LIST="6.0 8.0" python setup.py build\n',
            'TORCH_CUDA_ARCH_LIST="8.0+PTX" python setup.py build\n',
        ),
    ],
)
def test_fixed(name, before, after, tmp_path):
    outcome = run(tmp_path, {name: before, "setup.py": SETUP})
    assert outcome.text == after
    assert not outcome.blockers


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("find_package(Torch)\ncmake_policy(VERSION 2.6)\nget_property(A LOCATION)\n", "old-cmake"),
        ("install(DIRECTORY build/lib.linux-x86_64-3.6)\n", "pinned-build-folder"),
    ],
)
def test_reported(text, rule, tmp_path):
    outcome = run(tmp_path, {"CMakeLists.txt": text, "binding/setup.py": SETUP})
    assert outcome.text == text
    assert [finding.rule for finding in outcome.blockers] == [rule]


@pytest.mark.parametrize(("header", "standard"), [("thrust/sort.h", 17), ("cuda_fp16.h", 11)])
def test_a_library_gets_the_standard_that_thrust_needs(header, standard, tmp_path):
    text = "set(CUDA_NVCC_FLAGS --std=c++11)\ncuda_add_library(loss loss.cu)\n"
    files = {"CMakeLists.txt": text, "loss.cu": f"#include <{header}>\n", "py/setup.py": SETUP}
    assert run(tmp_path, files).text == text.replace("11", str(standard))


@pytest.mark.parametrize(("linked", "version"), [("loss", "2.8...3.5"), ("other", "2.8")])
def test_cmake_4_matters_for_a_library_that_the_extension_links(linked, version, tmp_path):
    text = "cmake_minimum_required(VERSION 2.8)\nadd_library(loss loss.cpp)\n"
    setup = f"{SETUP}CUDAExtension('a', ['a.cpp'], libraries=['{linked}'])\n"
    outcome = run(tmp_path, {"CMakeLists.txt": text, "py/setup.py": setup})
    assert outcome.text == text.replace("2.8", version)


@pytest.mark.parametrize(
    ("source", "folders", "builder"),
    [
        ("a.cpp", "[]", "CUDAExtension"),
        ("a.cpp", "['/usr/local/cuda/include']", "CppExtension"),
        ("a.cu", "[]", "CppExtension"),
    ],
)
def test_cuda_headers_need_the_toolkit(source, folders, builder, tmp_path):
    script = (
        "from torch.utils import cpp_extension\n"
        f"cpp_extension.CppExtension('a', ['{source}'], include_dirs={folders})\n"
    )
    files = {"setup.py": script, source: "#include <ATen/cuda/CUDAContext.h>\n"}
    assert run(tmp_path, files).text == script.replace("CppExtension", builder)


@pytest.mark.parametrize(("include", "is_needed"), [('"../a.h"', False), ('"a.h"', True)])
def test_an_include_folder_is_mended_only_if_a_header_depends_on_it(tmp_path, include, is_needed):
    script = (
        "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
        "CppExtension('a', ['src/cpu/a.cpp'], include_dirs=['src'])\n"
    )
    files = {"setup.py": script, "src/a.h": "", "src/cpu/a.cpp": f"#include {include}\n"}
    assert ("abspath" in run(tmp_path, files).text) == is_needed


OPS = f"{SETUP}CUDAExtension('ops', ['ops.cpp'])\n"
OLD_FLAGS = "-arch=sm_35 -std=c++11"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", f"OLD = {OLD_FLAGS}\nFLAGS = $(OLD)\nall:\n\tnvcc -ltorch {{}} a.cu\n"),
        ("make.sh", f'OLD="{OLD_FLAGS}"\nFLAGS=$OLD\nnvcc -ltorch {{}} a.cu\n'),
    ],
)
@pytest.mark.parametrize("use", ["", "${FLAGS}"])
def test_only_a_variable_that_is_used_counts(name, text, use, tmp_path):
    outcome = run(tmp_path, {name: text.format(use), "setup.py": OPS})
    assert outcome.rules == ({"pinned-arch", "pinned-std"} if use else set())


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "export OLD = -arch=sm_35\nall:\n\tpython setup.py build\n"},
        {"Makefile": "OLD_A = -arch=sm_35\nall:\n\tnvcc $(OLD_$(GPU)) a.cu\n"},
        {"Makefile": "OLD = -arch=sm_35\nall:\n\tls\ninclude more\n", "more": "a:\n\tnvcc $(OLD)"},
        {"env.sh": "OLD=-arch=sm_35\nls\n", "make.sh": ". env.sh\nnvcc $OLD a.cu\n"},
    ],
)
def test_a_variable_that_something_else_may_read_counts(files, tmp_path):
    assert run(tmp_path, files | {"setup.py": OPS}).rules == {"pinned-arch"}


def test_a_branch_for_an_old_toolkit_pins_no_standard(tmp_path):
    text = "ifeq ($(CUDA_MAJOR),9)\nF = -std=c++11\nendif\nall:\n\tnvcc $(F) -ltorch a.cu\n"
    assert run(tmp_path, {"Makefile": text, "setup.py": OPS}).result.findings == ()


@pytest.mark.parametrize(
    ("beside", "is_used"),
    [
        ({}, False),
        ({"build.sh": "cmake . && make\n"}, True),
        ({"use.py": "import torch\ntorch.ops.load_library('build/libops.so')\n"}, True),
        ({"setup.py": OPS.replace("])", "], libraries=['ops'])")}, True),
    ],
)
def test_cmake_counts_only_if_the_build_may_use_it(beside, is_used, tmp_path):
    text = (
        "cmake_minimum_required(VERSION 2.8)\nfind_package(Torch)\nset(CMAKE_CXX_STANDARD 14)\n"
        "include_directories(${TORCH}/lib/include)\nadd_library(ops SHARED ops.cpp)\n"
    )
    outcome = run(tmp_path, {"CMakeLists.txt": text, "setup.py": OPS, "ops.cpp": ""} | beside)
    assert (bool(outcome.blockers), outcome.text != text) == (is_used, is_used)
    assert ("never uses" in str(outcome.result.left_alone)) != is_used
