import pytest

from migrator.syntax.cxx.guards import is_false_on_current_torch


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
    assert not is_false_on_current_torch(condition)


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
    assert is_false_on_current_torch(condition)
