"""The check of a launch, as nvcc compiles it, against a stand-in for the runtime's last error."""

import subprocess

import pytest

from tests.support import toolchain
from tests.support.launches import fixed, split_extension

pytestmark = pytest.mark.build

LAUNCHER = "k<<<int(p[0]), int(p[1])>>>(p[2] ? throw 1 : p);"
PROGRAM = r"""
#include <cstdlib>
#include "raw.cu"

static cudaError_t pending;

extern "C" {
cudaError_t __wrap_cudaPeekAtLastError() { return pending; }
cudaError_t __wrap_cudaGetLastError() {
  const cudaError_t error = pending;
  pending = cudaSuccess;
  return error;
}
unsigned __wrap___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t, cudaStream_t) {
  if (!grid.x || !block.x || block.x > 1024) pending = cudaErrorInvalidConfiguration;
  if (block.x == 1024) pending = cudaErrorLaunchOutOfResources;
  return block.x != 2000;  // Zero goes on to the kernel's arguments.
}
}

int main(int, char** words) {
  float numbers[] = {float(atof(words[1])), float(atof(words[2])), float(atof(words[3]))};
  pending = cudaError_t(atoi(words[4]));
  try {
    launch(numbers);
  } catch (const std::exception& error) {
    printf("%s; ", error.what());
  } catch (int) {
    printf("the argument's exception; ");
  }
  printf("pending %d", pending);
}
"""
WRAPPED = ("cudaPeekAtLastError", "cudaGetLastError", "__cudaPushCallConfiguration")
OUT_OF_MEMORY = 2


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("checked")
    fixed(folder, "unchecked-launch", split_extension(LAUNCHER, "launch(0);"))
    (folder / "main.cu").write_text(PROGRAM)
    flags = ["-std=c++14", *(f"-Xlinker=--wrap={name}" for name in WRAPPED)]
    program = toolchain.build_cuda_program(folder / "main.cu", extra_flags=flags)

    def run(grid, block, *, throws=0, pending=0):
        command = [program, *map(str, (grid, block, throws, pending))]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


@pytest.mark.xdist_group("checked_dim")
def test_only_a_launch_that_had_work_and_failed_raises(launched):
    assert launched(4, 32) == "pending 0"
    assert launched(0, 32) == launched(4, 0) == launched(0, 4096) == "pending 0"
    assert launched(4, 32, pending=OUT_OF_MEMORY) == f"pending {OUT_OF_MEMORY}"
    for pending in (0, OUT_OF_MEMORY):
        failed = launched(4, 4096, pending=pending)
        assert failed.startswith("CUDA error: invalid configuration argument, in the launch at ")
        assert failed.endswith("raw.cu:4; pending 0")
    assert "raw.cu:4. Give the kernel __launch_bounds__(N)" in launched(4, 1024)
    assert launched(4, 2000, throws=1) == "the argument's exception; pending 0"
