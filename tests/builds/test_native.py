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
            "GPUS := -gencode arch=compute_52,code=sm_52 \\\n"
            "\t-gencode=arch=compute_80,code=sm_80\n",
            "GPUS := -arch=native\n",
        ),
        (
            "Makefile",
            "FLAGS = -std=c++11 -D_GLIBCXX_USE_CXX11_ABI=0 -I$(TORCH)/include/TH -ltorch\n",
            "FLAGS = -std=c++20 -ltorch\n",
        ),
        ("make.sh", NVCC * 2, NVCC.replace("sm_52", "native") * 2),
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
    "text",
    [
        "set(CMAKE_CUDA_ARCHITECTURES 60 80)\n",
        'set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} -gencode arch=compute_30,code=sm_30")\n' * 2,
    ],
)
def test_reported(text, tmp_path):
    outcome = run(tmp_path, {"CMakeLists.txt": text, "binding/setup.py": SETUP})
    assert outcome.text == text
    assert [finding.rule for finding in outcome.blockers] == ["pinned-arch"]


@pytest.mark.parametrize(("include", "is_needed"), [('"../a.h"', False), ('"a.h"', True)])
def test_an_include_folder_is_mended_only_if_a_header_depends_on_it(tmp_path, include, is_needed):
    script = (
        "from torch.utils.cpp_extension import BuildExtension, CppExtension\n"
        "CppExtension('a', ['src/cpu/a.cpp'], include_dirs=['src'])\n"
    )
    files = {"setup.py": script, "src/a.h": "", "src/cpu/a.cpp": f"#include {include}\n"}
    assert ("abspath" in run(tmp_path, files).text) == is_needed
