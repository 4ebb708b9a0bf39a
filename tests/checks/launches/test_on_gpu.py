"""One extension with each kind of work: migrated with no option, built, and run on a GPU."""

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("launches")]

FILES = {
    # No header of PyTorch's, C linkage, and macros that would break one.
    "plain.cu": """\
        #define T float
        #define max(a, b) ((a) > (b) ? (a) : (b))
        extern "C" {
        #include <stdio.h>
        #include <stdlib.h>

        __constant__ T factor_on_device;

        __global__ void scale_kernel(const T* in, T* out, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) out[i] = factor_on_device * in[i];
        }

        __global__ void count_kernel(const T* in, int* total) {
          if (in[blockIdx.x] > 0) atomicAdd(total, 1);
        }

        void launch_scale(const T* in, T* out, int n, T factor, int threads) {
          cudaMemcpyToSymbol(factor_on_device, &factor, sizeof(T));
          scale_kernel<<<(n + threads - 1) / max(threads, 1), threads>>>(in, out, n);
        }

        int launch_count(const T* in, int n, int* total) {
          int found = -1;
          cudaMemset(total, 0, sizeof(int));
          count_kernel<<<n, 1>>>(in, total);
          if (cudaGetLastError() != cudaSuccess) exit(1);
          cudaMemcpy(&found, total, sizeof(int), cudaMemcpyDeviceToHost);
          return found;
        }

        int leave_error() { return cudaFree((void*)8); }
        int take_error() { return cudaGetLastError(); }
        }
        """,
    "sums.cu": """\
        #include <thrust/device_vector.h>
        #include <thrust/scan.h>

        void launch_running_sum(float* values, int n) {
          thrust::device_ptr<float> first(values);
          thrust::inclusive_scan(first, first + n, first);
        }

        float launch_last(float* values, int n) {
          thrust::device_vector<float> copied(thrust::device_pointer_cast(values),
                                              thrust::device_pointer_cast(values + n));
          return copied[n - 1];
        }
        """,
    "shared.cu": """\
        __global__ void increment_kernel(float* values) { values[blockIdx.x] += 1; }

        void launch_increment(float* values, int n) { increment_kernel<<<n, 1>>>(values); }
        """,
    "Makefile": "libshared.a: shared.cu\n\tnvcc -lib shared.cu -o libshared.a\n",
    "bindings.cpp": """\
        #include <torch/extension.h>

        extern "C" {
        void launch_scale(const float* in, float* out, int n, float factor, int threads);
        int launch_count(const float* in, int n, int* total);
        int leave_error();
        int take_error();
        }
        void launch_running_sum(float* values, int n);
        float launch_last(float* values, int n);
        void launch_increment(float* values, int n);

        void scale(at::Tensor x, at::Tensor out, float factor, int threads) {
          launch_scale(x.data_ptr<float>(), out.data_ptr<float>(), x.numel(), factor, threads);
        }

        int count(at::Tensor x) {
          at::Tensor total = at::ones({1}, x.options().dtype(at::kInt));
          return launch_count(x.data_ptr<float>(), x.numel(), total.data_ptr<int>());
        }

        at::Tensor running_sum(at::Tensor x) {
          at::Tensor sums = x.clone();
          launch_running_sum(sums.data_ptr<float>(), sums.numel());
          return sums;
        }

        float last(at::Tensor x) { return launch_last(x.data_ptr<float>(), x.numel()); }

        at::Tensor doubled_successor(at::Tensor x) {
          at::Tensor result = x.clone();
          launch_increment(result.data_ptr<float>(), result.numel());
          return result * 2;
        }

        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          m.def("scale", &scale);
          m.def("count", &count);
          m.def("running_sum", &running_sum);
          m.def("last", &last);
          m.def("doubled_successor", &doubled_successor);
          m.def("leave_error", &leave_error);
          m.def("take_error", &take_error);
        }
        """,
    "setup.py": """\
        from setuptools import setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        setup(
            name="ops",
            ext_modules=[
                CUDAExtension("ops", ["bindings.cpp", "plain.cu", "sums.cu", "shared.cu"])
            ],
            cmdclass={"build_ext": BuildExtension},
        )
        """,
}
PRELUDE = """
import torch, ops

def scaled(x, threads=64):
    out = torch.empty_like(x)
    ops.scale(x, out, 3, threads)
    return out

CALLS = {
    "scaled": (scaled, lambda x: 3 * x),
    "count": (ops.count, lambda x: (x > 0).sum()),
    "running_sum": (ops.running_sum, lambda x: x.cumsum(0)),
    "last": (ops.last, lambda x: x[-1]),
    "doubled_successor": (ops.doubled_successor, lambda x: 2 * (x + 1)),
}
VALUES = torch.arange(1000.0) % 7 + 1
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("launches")
    assert migrated(folder, FILES).blockers == []
    toolchain.build_in_place(folder)
    return folder


def on_gpu(folder, script):
    toolchain.require_gpu()
    toolchain.run_python(folder, PRELUDE + script)


def test_builds_and_imports(folder):
    assert toolchain.run_python(folder, PRELUDE + "print(torch.cuda.is_initialized())") == "False\n"


def test_under_a_side_stream(folder):
    script = """
for name, (call, expected) in CALLS.items():
    source, x = VALUES.cuda(), torch.zeros(1000, device="cuda")
    # The first round loads the kernels, which waits for the whole device.
    for stream in (torch.cuda.default_stream(), *[torch.cuda.Stream()] * 3):
        x.zero_()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(200_000_000)
            x.copy_(source)
            found = torch.as_tensor(call(x)).tolist()
            assert torch.cuda.current_stream() == stream, name
        assert found == expected(VALUES).tolist(), name
"""
    on_gpu(folder, script)


def test_a_side_stream_waits_for_fenced_work(folder):
    script = """
x, stream = VALUES.cuda(), torch.cuda.Stream()
for _ in range(3):
    torch.cuda.synchronize()
    torch.cuda._sleep(200_000_000)
    with torch.cuda.stream(stream):
        assert ops.doubled_successor(x).tolist() == (2 * (VALUES + 1)).tolist()
"""
    on_gpu(folder, script)


def test_an_empty_grid_or_block_is_harmless(folder):
    script = """
empty = torch.ones(0, device="cuda")
assert scaled(empty).shape == scaled(empty, threads=0).shape == (0,)
scaled(VALUES.cuda(), threads=0)
assert ops.count(empty) == 0
assert ops.doubled_successor(empty).shape == (0,)
assert ops.take_error() == 0
assert scaled(VALUES.cuda()).tolist() == (3 * VALUES).tolist()
"""
    on_gpu(folder, script)


def test_a_bad_configuration_raises_once(folder):
    script = """
try:
    scaled(VALUES.cuda(), threads=4096)
except RuntimeError as error:
    assert "invalid" in str(error) and "plain.cu" in str(error), error
else:
    raise AssertionError("it did not raise")
assert scaled(VALUES.cuda()).tolist() == (3 * VALUES).tolist()
"""
    on_gpu(folder, script)


def test_an_older_error_is_left_to_its_owner(folder):
    script = """
x = VALUES.cuda()
out = torch.empty_like(x)
error = ops.leave_error()
ops.scale(x, out, 3, 64)
assert ops.take_error() == error != 0
assert out.tolist() == (3 * VALUES).tolist()
"""
    on_gpu(folder, script)
