import pytest

from migrator.syntax.cxx.conditions import ANY_TOOLKIT, value_of
from tests.support.migration import migrated


@pytest.mark.parametrize(
    "condition",
    [
        "LATENT_VERSION < 2",
        "TORCHVISION_VERSION < 2",
        "TORCH_CUDA_VERSION < 9000",
        "TORCH_VERSION_MAJOR < 2 || defined(WITH_OLD)",
        "TORCH_VERSION_MAJOR > 1",
        "__has_include(<THC/THCAtomics.cuh>)",
    ],
)
def test_may_be_compiled(condition):
    assert value_of(condition, ANY_TOOLKIT) != 0


@pytest.mark.parametrize(
    "condition",
    [
        "TORCH_VERSION_MAJOR == 1 && TORCH_VERSION_MINOR < 5",
        "TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR < 111",
        "TORCH_VERSION < 1005000000",
        "PYTORCH_MAJOR_VERSION < 1",
        "MY_TORCH_VER < 104",
        "!defined(TORCH_CHECK)",
        "!defined(VERSION_GE_1_5)",
        "__has_include(<THC/THC.h>)",
    ],
)
def test_is_only_for_old_releases(condition):
    assert value_of(condition, ANY_TOOLKIT) == 0


UNPORTABLE = "void f(THFloatTensor* t) { TH_TENSOR_APPLY_CONTIG(float, t, *t_data = 0;); }\n"


def blockers_under(tmp_path, directives, header="cuda.h", name="a.cu"):
    text = f"#include <ATen/ATen.h>\n#include <{header}>\n{directives}\n{UNPORTABLE}#endif\n"
    return migrated(tmp_path, {name: text}).blockers


@pytest.mark.parametrize(
    "directives",
    [
        "#if CUDA_VERSION < 9000",
        "#if CUDART_VERSION >= 11000\n#else",
        "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600",
        "#ifdef __HIP_PLATFORM_HCC__",
        "#if __cplusplus < 201103L",
        "#if 1\n#else",
        "#if false",
        "#if 0 && defined(FAST)",
    ],
)
def test_what_the_target_cannot_compile_blocks_nothing(tmp_path, directives):
    assert blockers_under(tmp_path, directives) == []


@pytest.mark.parametrize(
    ("directives", "header"),
    [
        ("#if CUDA_VERSION >= 9000", "cuda.h"),
        ("#if CUDA_VERSION < 9000 || defined(FAST)", "cuda.h"),
        ("#if __CUDA_ARCH__ < 600", "cuda.h"),
        ("#if CUDA_VERSION < 9000", "cuda_runtime.h"),
    ],
)
def test_what_it_may_compile_is_a_blocker(tmp_path, directives, header):
    assert blockers_under(tmp_path, directives, header, "a.cpp")


def test_a_branch_for_another_toolkit_is_still_ported(tmp_path):
    body = "#if CUDA_VERSION < 12000\nvoid f() { THCudaCheck(cudaGetLastError()); }\n#endif\n"
    assert "C10_CUDA_CHECK" in migrated(tmp_path, {"a.cu": "#include <THC/THC.h>\n" + body}).text
