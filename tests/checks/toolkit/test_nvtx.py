"""NVTX's old headers and library, and early copies of its C++ header."""

import pytest

from tests.checks.toolkit.kernels import SETUP, migrated_kernel, remaining
from tests.support import toolchain

RULES = {"select": ["nvtx-header", "nvtx-library", "nvtx-copy"]}
OLD = '#include <nvToolsExt.h>\n#include "nvToolsExtCudaRt.h"\nvoid f() { nvtxRangePop(); }\n'
LINKED = SETUP.replace("])", '], libraries=["nvToolsExt"])')
COPY = "#pragma once\nnamespace nvtx3 {\nclass color {};\ninline color red() { return {}; }\n}\n"
WITH_CUB = '#include <cub/device/device_copy.cuh>\n#include "early.hpp"\nnvtx3::color shade;\n'
CMAKE = "find_package(Torch)\nadd_library(ops kernel.cu)\n"
RUNS_CMAKE = {"setup.py": SETUP + "import subprocess\nsubprocess.check_call(['cmake', '.'])\n"}
MAKE = "ops.so: kernel.cu\n\tnvcc kernel.cu -ltorch $(LIBS) -o ops.so\n"


def test_the_headers_move_and_the_library_goes(tmp_path):
    outcome = migrated_kernel(tmp_path, OLD, {"setup.py": LINKED}, **RULES)
    assert outcome.text == OLD.replace("nvToolsExt", "nvtx3/nvToolsExt")
    assert "nvToolsExt" not in outcome.files["setup.py"]
    assert remaining(outcome) == []


@pytest.mark.parametrize(
    ("name", "head", "before", "after"),
    [
        (
            "setup.py",
            SETUP[:-2],
            ", extra_link_args=['-lm -lnvToolsExt'])",
            ", extra_link_args=['-lm'])",
        ),
        (
            "CMakeLists.txt",
            CMAKE,
            "target_link_libraries(ops nvToolsExt m)",
            "target_link_libraries(ops m)",
        ),
        (
            "CMakeLists.txt",
            CMAKE,
            "link_libraries(CUDA::nvToolsExt)",
            "link_libraries(CUDA::nvtx3)",
        ),
        ("CMakeLists.txt", CMAKE, 'set(L m\n  "${CUDA_nvToolsExt_LIBRARY}"\n)', "set(L m\n)"),
        ("CMakeLists.txt", CMAKE, "list(APPEND L ${C}/lib64/libnvToolsExt.so)", "list(APPEND L)"),
        ("Makefile", MAKE, "LIBS = -lm \\\n  -lnvToolsExt", "LIBS = -lm"),
        ("Makefile", MAKE, "LIBS = -lm $(CUDA)/lib64/libnvToolsExt.so.1", "LIBS = -lm"),
        ("build.sh", "", 'nvcc kernel.cu -ltorch "-lnvToolsExt" -lm', "nvcc kernel.cu -ltorch -lm"),
    ],
)
def test_the_library_goes_from_any_build(name, head, before, after, tmp_path):
    outcome = migrated_kernel(tmp_path, OLD, {**RUNS_CMAKE, name: f"{head}{before}\n"}, **RULES)
    assert (outcome.files[name], remaining(outcome)) == (f"{head}{after}\n", [])


@pytest.mark.parametrize(
    ("lines", "rules"),
    [
        ("find_library(NVTX nvToolsExt)\nlink_libraries(${NVTX})", ["nvtx-library"]),
        ("find_library(NVTX nvToolsExt)\nif(NVTX)\nlink_libraries(${NVTX})\nendif()", []),
        ("if(TARGET CUDA::nvToolsExt)\nlink_libraries(CUDA::nvToolsExt)\nendif()", []),
    ],
)
def test_a_search_blocks_only_if_it_must_succeed(lines, rules, tmp_path):
    beside = {**RUNS_CMAKE, "CMakeLists.txt": f"{CMAKE}{lines}\n"}
    outcome = migrated_kernel(tmp_path, OLD, beside, **RULES)
    assert (outcome.files["CMakeLists.txt"], remaining(outcome)) == (f"{CMAKE}{lines}\n", rules)


def test_the_projects_own_old_header_keeps_the_library(tmp_path):
    beside = {"setup.py": LINKED, "nvToolsExt.h": 'extern "C" int nvtxRangePop();\n'}
    outcome = migrated_kernel(tmp_path, '#include "nvToolsExt.h"\n', beside, **RULES)
    assert (outcome.files["setup.py"], remaining(outcome)) == (LINKED, ["nvtx-library"])


def test_rocm_keeps_the_name_that_hipify_knows(tmp_path):
    beside = {"setup.py": LINKED + "is_rocm = torch.version.hip\n"}
    outcome = migrated_kernel(tmp_path, "#include <nvToolsExt.h>\n", beside, **RULES)
    lines = ["#ifdef USE_ROCM", "#include <nvToolsExt.h>", "#else", "#include <nvtx3/nvToolsExt.h>"]
    assert (outcome.text.splitlines(), remaining(outcome)) == ([*lines, "#endif"], [])


def test_an_older_toolkit_keeps_both(tmp_path):
    outcome = migrated_kernel(tmp_path, OLD, {"setup.py": LINKED}, target_cuda="12.4", **RULES)
    assert (outcome.text, outcome.files["setup.py"]) == (OLD, LINKED)


@pytest.mark.parametrize(
    ("code", "copy"),
    [
        (WITH_CUB.replace("device/device_copy", "block/block_scan"), COPY),
        ("#define NVTX_DISABLE\n" + WITH_CUB, COPY),
        (WITH_CUB, "namespace nvtx3 {\ninline namespace v1 { class color {}; }\n}\n"),
    ],
)
def test_a_copy_that_clashes_with_nothing_is_left(code, copy, tmp_path):
    outcome = migrated_kernel(tmp_path, code, {"early.hpp": copy}, **RULES)
    assert (outcome.text, remaining(outcome)) == (code, [])


@pytest.mark.build
def test_the_result_links_without_the_library(tmp_path):
    toolchain.require_nvcc()
    code = WITH_CUB + OLD + "int main() { f(); }\n"
    assert remaining(migrated_kernel(tmp_path, code, {"early.hpp": COPY}, **RULES)) == []
    assert toolchain.build_cuda_program(tmp_path / "kernel.cu").exists()
