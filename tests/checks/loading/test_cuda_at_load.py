"""What starts CUDA while the library loads, and what only seems to."""

import pytest

from tests.checks.loading.cases import findings_by_case
from tests.support.migration import CUDA

COUNT = "int count() { int n = 0; cudaGetDeviceCount(&n); return n; }\n"
STREAM = "struct Stream { cudaStream_t s; Stream() { cudaStreamCreate(&s); } };\n"

HARMLESS = {
    "constant": "static const int threads = 2 * 128; static cudaStream_t stream = nullptr;",
    "plain-structs": "static cudaDeviceProp properties; static dim3 block(32, 8);",
    "enumerator": "static cudaMemcpyKind kind = cudaMemcpyKind(1); auto ok = cudaSuccess;",
    "function-pointer": f"{COUNT}static int (*counter)() = count; auto release = &cudaFree;",
    "accessor": f"{COUNT}int devices() {{ static int n = count(); return n; }}",
    "accessor-of-object": f"{STREAM}Stream& side() {{ static Stream s; return s; }}",
    "stored-lambda": f"{COUNT}static std::function<int()> later = [] {{ return count(); }};",
    "module-body": f"{COUNT}PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ count(); }}",
    "bound-function": f'{COUNT}TORCH_LIBRARY(ops, m) {{ m.def("count", &count); }}',
    "bound-lambda": f'{COUNT}TORCH_LIBRARY(ops, m) {{ m.def("n", [] {{ return count(); }}); }}',
    "dispatch-key": f'{COUNT}TORCH_LIBRARY_IMPL(ops, CUDA, m) {{ m.impl("n", TORCH_FN(count)); }}',
    "thread-local": f"{STREAM}thread_local Stream side;",
    "pointer": f"{STREAM}static Stream* side; static std::unique_ptr<Stream> other;",
    "empty-container": f"{STREAM}static std::vector<Stream> sides;",
    "options": "static auto options = at::TensorOptions().device(at::kCUDA);",
    "device": "static at::Device gpu(at::kCUDA, 0);",
    "lazy-event": "static auto* done = new at::cuda::CUDAEvent();",
    "cpu-tensor": "static auto* zero = new at::Tensor(at::zeros({1}, at::kFloat));",
    "error-text": "static std::string text = cudaGetErrorString(cudaSuccess);",
    "sizeof": f"{COUNT}static std::vector<int> v(sizeof(count()));",
    "own-function": "int cudaGetBlocks(int n) { return n / 2; } static int n = cudaGetBlocks(8);",
    "disabled": f"{COUNT}#if 0\nstatic int n = count();\n#endif\n",
    "other-method": "struct P { P() {} void go() { cudaFree(0); } }; static P p;",
}
TOUCHES = {
    "called-lambda": "static int n = []{ int c; cudaGetDeviceCount(&c); return c; }();",
    "function": f"{COUNT}static int n = count();",
    "const": f"{COUNT}const int DEVICES = count();",
    "upper-case-function": f"{COUNT.replace('count', 'COUNT')}const int n = COUNT();",
    "direct-initialisation": f"{COUNT}static int n(count());",
    "braces": f"{COUNT}static int n{{count()}};",
    "constructor": f"{STREAM}static Stream side;",
    "after-the-class": "struct S { cudaStream_t s; S() { cudaStreamCreate(&s); } } side;",
    "array": f"{STREAM}static Stream sides[4];",
    "field": f"{STREAM}struct Pool {{ Stream first; }};\nPool pool;",
    "field-initialiser": f"{COUNT}struct Info {{ int n = count(); }};\nInfo info;",
    "leaked": f"{STREAM}static Stream* side = new Stream();",
    "make-unique": f"{STREAM}static auto side = std::make_unique<Stream>();",
    "static-member": f"{COUNT}struct Info {{ static int n; }};\nint Info::n = count();",
    "inline-member": f"{COUNT}struct Info {{ static inline int n = count(); }};",
    "accessor-called": f"{COUNT}int n() {{ static int k = count(); return k; }}\nint m = n();",
    "in-a-check": "static int n = [] { int c; C10_CUDA_CHECK(cudaGetDevice(&c)); return c; }();",
    "library-block": f"{COUNT}TORCH_LIBRARY(ops, m) {{ count(); }}",
    "constructor-attribute": "__attribute__((constructor)) static void go() { cudaFree(0); }",
    "properties": "static int sms = at::cuda::getCurrentDeviceProperties()->multiProcessorCount;",
    "stream": "static auto stream = at::cuda::getStreamFromPool();",
    "device-count": "static std::vector<int> perDevice(c10::cuda::device_count());",
    "available": "static bool gpu = torch::cuda::is_available();",
    "tensor": "static at::Tensor one = at::ones({1}, at::device(at::kCUDA));",
    "moved-tensor": "static at::Tensor one = at::ones({1}).cuda();",
    "handle": "cublasHandle_t make() { cublasHandle_t h; cublasCreate(&h); return h; }\n"
    "static cublasHandle_t handle = make();",
    "launch": "__global__ void warm() {}\nbool done = [] { warm<<<1, 1>>>(); return true; }();",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    assert HARMLESS.keys().isdisjoint(TOUCHES)
    cases = {case: {"op.cu": CUDA + code} for case, code in (HARMLESS | TOUCHES).items()}
    cases["apart"] = {"op.cpp": f"{CUDA}int count();\nint n = count();", "count.cu": CUDA + COUNT}
    return findings_by_case(tmp_path_factory.mktemp("load"), cases, "cuda-at-load")


@pytest.mark.parametrize("case", HARMLESS)
def test_harmless(case, found):
    assert found[case] == []


@pytest.mark.parametrize("case", TOUCHES)
def test_reported(case, found):
    assert [finding.rule for finding in found[case]] == ["cuda-at-load"]


def test_the_chain_crosses_files(found):
    (finding,) = found["apart"]
    assert (finding.path.endswith("op.cpp"), finding.line) == (True, 4)
    assert finding.related[-1].path.endswith("count.cu")
    assert "cudaGetDeviceCount" in finding.related[-1].message
