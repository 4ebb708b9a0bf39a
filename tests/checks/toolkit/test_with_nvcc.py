"""nvcc 13 is the judge: it rejects what is called a blocker, and accepts the rewrite."""

import re

import pytest

from migrator.checks.toolkit.thrust_includes import HEADER_OF, brought_by
from tests.checks.toolkit.kernels import migrated_kernel, remaining
from tests.support import toolchain

pytestmark = pytest.mark.build

LEGACY = """\
#include <cuda_fp16.h>
#include <cub/block/block_reduce.cuh>
#include <thrust/functional.h>
#include <thrust/device_ptr.h>

#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double* p, double v) { return v; }
#endif
__device__ __half atomicAdd(__half* p, __half v) { return v; }

struct Hash {
  using result_type = unsigned;
  result_type operator()(int x) const { return x; }
};
struct Halve : thrust::unary_function<int, float> {
  __host__ __device__ float operator()(int x) const { return x / 2.f; }
};

__global__ void reduce(float* x, double* total) {
  using Reduce = cub::BlockReduce<float, 64>;
  __shared__ Reduce::TempStorage room;
  register float v = __shfl(x[0], 0) + __shfl_up(x[1], 1) + __shfl_xor(x[2], 1, 16);
  v += Reduce(room).Reduce(v, cub::Max()) + Reduce(room).Reduce(v, cub::Min{});
  v += Reduce(room).Reduce(v, cub::Sum()) + thrust::identity<int>()(v);
  cub::CountingInputIterator<int> numbers(3);
  cub::TransformInputIterator<int, Halve, decltype(numbers)> halves(numbers, Halve());
  static_assert(sizeof(halves[0] % 2), "the result is converted to int");
  *cub::DiscardOutputIterator<>() = *cub::ConstantInputIterator<int>(1);
  if (__any(v > 0) && __all(v > 1)) atomicAdd(total, halves[__ballot(v > 2)]);
}

int describe(int* x) {
  cudaDeviceProp p;
  cudaGetDeviceProperties(&p, 0);
  size_t limit;
  cudaThreadGetLimit(&limit, cudaLimitStackSize);
  cudaThreadSetCacheConfig(cudaFuncCachePreferL1);
  cudaThreadExit();
  thrust::sequence(x, x + 2);
  return p.clockRate + p.memoryClockRate + p.computeMode + p.deviceOverlap +
      p.kernelExecTimeoutEnabled + p.maxTexture1DLinear + p.singleToDoublePrecisionPerfRatio;
}
"""
BY_HAND = """\
#include <cuda_fp16.h>
#include <cusparse.h>
#include <cub/block/block_reduce.cuh>
#include <thrust/functional.h>
texture<float, 1> weights;
surface<void, 2> image;
void a() { cudaUnbindTexture(0); }
int b(cudaDeviceProp p) { return p.cooperativeMultiDeviceLaunch; }
int c(cudaPointerAttributes p) { return p.memoryType; }
int d(cudaPointerAttributes p) { return p.isManaged; }
auto e = &cusparseScsr2csc;
int requires;
__device__ float lerp(float a, float, float) { return lerp(a, a, a); }
__device__ bool g(half a, half b) { return a < b; }
__device__ void h(half2* a) { a[0] *= a[1]; }
cub::Equality i;
cub::Inequality j;
cub::Difference k;
cub::Division l;
__device__ int m() { return cub::WarpId(); }
auto n = thrust::not1(0);
"""


def rejected_lines(path):
    stderr = toolchain.compile_source(path).stderr
    return {int(line) for line in re.findall(r"kernel\.cu\((\d+)\): error", stderr)}


def test_the_rewrites_compile(tmp_path):
    toolchain.require_nvcc()
    assert remaining(migrated_kernel(tmp_path, LEGACY)) == []
    result = toolchain.compile_source(tmp_path / "kernel.cu")
    assert result.returncode == 0, result.stderr


def test_the_blockers_are_the_lines_that_nvcc_rejects(tmp_path):
    toolchain.require_nvcc()
    reported = {finding.line for finding in migrated_kernel(tmp_path, BY_HAND).blockers}
    assert reported == rejected_lines(tmp_path / "kernel.cu")
    assert len(reported) == BY_HAND.count("\n") - BY_HAND.count("#include")


@pytest.mark.parametrize("name", ["device_vector", "execution_policy", "sort", "unique"])
def test_what_a_thrust_header_brings(name, tmp_path):
    toolchain.require_nvcc()
    source = tmp_path / "probe.cu"
    source.write_text(f"#include <thrust/{name}.h>\n")
    files = toolchain.included_files(source)
    tracked = set(HEADER_OF.values())
    brought = {header for header in tracked if any(f.endswith(f"/{header}") for f in files)}
    assert brought == brought_by(f"thrust/{name}.h") & tracked
