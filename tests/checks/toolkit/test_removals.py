import pytest

from tests.checks.toolkit.kernels import SETUP, migrated_kernel, remaining

POLYFILL = "static __inline__ __device__ double\natomicAdd(double* p, double v) {\n  return v;\n}\n"
GUARD = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n"
ATOMICS = "#include <ATen/cuda/Atomic.cuh>\n"
FILL = "cudaDeviceProp p; cudaGetDeviceProperties(&p, d);"
HALF_SUM = "__device__ half add(half a, half b) { return a + b; }\n"


@pytest.mark.parametrize(
    "code",
    [
        f"{GUARD}{POLYFILL}#endif\n",
        f"#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600\n#else\n{POLYFILL}#endif\n",
        f"#if __CUDA_ARCH__ < 600 and defined(__CUDA_ARCH__)\n{POLYFILL}#endif\n",
        f"namespace {{\n{POLYFILL}}}\n",
        "namespace mine { struct Sum {}; }\nmine::Sum sum; int identity;\n",
        "using namespace cub;\nstruct Max {};\nMax largest;\n",
        "#if CUB_VERSION < 200800\ncub::Max largest;\n#endif\n",
        "bool small(int texture, int n) { return texture < n; }\n",
        "__device__ float lerp(float a, float b, float t) { return a; }\n",
        "__device__ float2 lerp(float2 a, float2 b, float t) { return lerp(a, b, t); }\n",
        "__device__ int middle(int n) { int half = n / 2; return half + 1; }\n",
        f"typedef float half;\n{HALF_SUM}",
        f"#undef __CUDA_NO_HALF_OPERATORS__\n{HALF_SUM}",
        "void f() { cublasHandle_t h; cublasCreate(&h); cublasDestroy(h); }\n",
        "cublasHandle_t f() { cublasHandle_t h; cublasCreate(&h); return h; }\n",
        "#ifdef _WIN32\nvoid f(at::Tensor x) { x.data_ptr<long long>(); }\n#endif\n",
    ],
)
def test_left_alone(code, tmp_path):
    outcome = migrated_kernel(tmp_path, code)
    assert (outcome.text, remaining(outcome)) == (code, [])


def test_a_script_may_allow_half_operators(tmp_path):
    setup = {"setup.py": SETUP + "flags = ['-U__CUDA_NO_HALF_OPERATORS__']\n"}
    assert remaining(migrated_kernel(tmp_path, HALF_SUM, setup)) == []


def test_a_copy_of_cub_keeps_its_names(tmp_path):
    code = '#include "cub/cub.cuh"\ncub::Max largest;\n'
    assert migrated_kernel(tmp_path, code, {"cub/cub.cuh": ""}).text == code


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        (f"int f(int d) {{ {FILL} d++; return p.clockRate; }}", "device-property"),
        (f"int f(int d) {{ {FILL} {{ int d; return p.clockRate; }} }}", "device-property"),
        (f"int f(int d) {{ {FILL} p = other(); return p.clockRate; }}", "device-property"),
        ("int f(cudaPointerAttributes a) { return a.memoryType; }", "device-property"),
        ("struct F : thrust::unary_function<int, int> { result_type last; };", "cccl-name"),
        ("cub::CountingInputIterator<int, long> numbers(0);", "cccl-name"),
        ("void f(float* x) { cudaBindTexture(0, weights, x); }", "texture-reference"),
        ("typedef unsigned char char8_t;", "new-keyword"),
        (
            "typedef long long I;\nI* f(at::Tensor x) { return x.data_ptr<I>(); }",
            "unexported-element-type",
        ),
        (HALF_SUM, "half-arithmetic"),
    ],
)
def test_reported(code, rule, tmp_path):
    outcome = migrated_kernel(tmp_path, code)
    assert (outcome.text, remaining(outcome)) == (code, [rule])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"// Why.\n{POLYFILL}", f"// Why.\n{GUARD}{POLYFILL}#endif\n"),
        (
            f"#ifdef WITH_CUDA\n{POLYFILL}#endif\n",
            f"#ifdef WITH_CUDA\n{GUARD}{POLYFILL}#endif\n#endif\n",
        ),
        (f"{ATOMICS}{POLYFILL}int n;\n", f"{ATOMICS}int n;\n"),
        (f"{ATOMICS}#if __CUDA_ARCH__ < 600\n{POLYFILL}#endif\nint n;\n", f"{ATOMICS}int n;\n"),
        (f"{ATOMICS}{POLYFILL.replace('double', 'at::Half')}", ATOMICS),
    ],
)
def test_polyfill(before, after, tmp_path):
    assert migrated_kernel(tmp_path, before).text == after
