import pytest

from tests.checks.toolkit.kernels import migrated_kernel, remaining
from tests.support.migration import migrated

OLD = "void wait() { cudaThreadSynchronize(); }\n"


@pytest.mark.parametrize(
    "other",
    [
        f'#include "tensorflow/core/framework/op.h"\n{OLD}',
        f'#include "caffe/layer.hpp"\n{OLD}',
        f"{OLD}int main() {{}}\n",
    ],
)
def test_code_that_is_not_in_the_extension_stays(other, tmp_path):
    outcome = migrated_kernel(tmp_path, "", {"other.cu": other})
    assert (outcome.files["other.cu"], remaining(outcome)) == (other, [])


def test_a_project_without_pytorch_stays(tmp_path):
    outcome = migrated(tmp_path, {"kernel.cu": OLD})
    assert (outcome.text, outcome.rules) == (OLD, set())


def test_a_vendored_library_is_reported_and_not_edited(tmp_path):
    outcome = migrated_kernel(tmp_path, '#include "Eigen/gpu.h"\n', {"Eigen/gpu.h": OLD})
    assert outcome.files["Eigen/gpu.h"] == OLD
    assert [finding.help for finding in outcome.blockers] == ["Update this copy of Eigen."]


def test_a_header_of_a_kernel_without_pytorch_is_ported(tmp_path):
    outcome = migrated_kernel(tmp_path, '#include "wait.h"\n', {"wait.h": OLD})
    assert "cudaDeviceSynchronize" in outcome.files["wait.h"]


def test_kernels_of_an_ffi_extension_count(tmp_path):
    script = "from torch.utils.ffi import create_extension\ncreate_extension('ops')\n"
    outcome = migrated(tmp_path, {"src/kernel.cu": OLD, "build.py": script}, select=["toolkit"])
    assert "cuda-thread-function" in outcome.rules


@pytest.mark.parametrize(("linked", "is_ported"), [("loss", True), ("other", False)])
def test_a_library_that_the_extension_links_counts(linked, is_ported, tmp_path):
    files = {
        "src/loss.cu": f'#include "moderngpu/scan.h"\n{OLD}',
        "src/moderngpu/scan.h": "#if __CUDA_ARCH__ >= 300\nint up() { return __any(1); }\n#endif\n"
        "template <int N> int unused() { return __all(N); }\n",
        "CMakeLists.txt": "cuda_add_library(loss SHARED ${PROJECT_SOURCE_DIR}/src/loss.cu)\n",
        "py/setup.py": "from torch.utils.cpp_extension import CUDAExtension\n"
        f"CUDAExtension('a', ['a.cpp'], libraries=['{linked}'])\n",
    }
    outcome = migrated(tmp_path, files, select=["toolkit"])
    assert ("cudaDeviceSynchronize" in outcome.text) == is_ported
    assert [f.help for f in outcome.blockers] == ["Update this copy of moderngpu."] * is_ported
