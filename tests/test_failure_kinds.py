"""The ways in which ports fail, by symptom, each with the rule that must fix or report it.

Every run has the default rules, so a rule that another one masks shows here.
"""

import pytest

from migrator import migrate
from tests.support.migration import CUDA, TORCH, write_files

KERNEL = "__global__ void fill(float* p) { p[threadIdx.x] = 1; }\n"
STREAM = "at::cuda::getCurrentCUDAStream()"
LAUNCH = f"fill<<<1, 32, 0, {STREAM}>>>"
MODULE = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); }\n'
SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    ext_modules=[CUDAExtension("ops", ["a.cu", "b.cu"], extra_compile_args={{"nvcc": {}}})],
    cmdclass={{"build_ext": BuildExtension}},
)
"""
FFI_BUILD = """\
from torch.utils.ffi import {0}

ffi = {0}("_ext.ops", headers=["ops.h"], sources=["ops.c"], relative_to=__file__)

if __name__ == "__main__":
    ffi.build()
"""
FFI_SOURCES = {
    "ops.h": "int count(THFloatTensor* x);\n",
    "ops.c": "#include <TH/TH.h>\nint count(THFloatTensor* x) { return x->size[0]; }\n",
}
FUNCTION = """\
import ops
from torch.autograd import Function

class Twice(Function):
{0}    def forward({1}, x):
        return ops.run(x)

{0}    def backward({1}, gradient):
        return {2}

def twice(x):
    return {3}
"""
STATIC = "    @staticmethod\n"


def cuda(first, second=""):
    return {"a.cu": CUDA + first + "\n", "b.cu": CUDA + second + "\n"}


def entry(body, top=""):
    """`body` is that of a function that Python calls with a tensor `x`."""
    return cuda(f"{top}\nvoid run(at::Tensor x) {{\n  {body}\n}}\n{MODULE}")


def flags(*listed):
    return {"setup.py": SETUP.format(list(listed))}


def wrapper(text):
    return {"wrapper.py": text, **entry("")}


FIXED = {
    "THC.h is missing": ("thc-header", {"a.cu": '#include "THC.h"\nextern THCState* state;\n'}),
    "the generator's header moved": ("aten-header", cuda("#include <ATen/CUDAGeneratorImpl.h>")),
    "THCCeilDiv is undefined": ("thc-ceil-div", cuda("int f(int n) { return THCCeilDiv(n, 8); }")),
    "THCudaCheck is undefined": ("thc-check", entry("THCudaCheck(cudaGetLastError());")),
    "THCudaMalloc is undefined": (
        "thc-malloc",
        entry("void* p = THCudaMalloc(state, 8); THCudaFree(state, p);", "extern THCState* state;"),
    ),
    "THCudaMalloc with an out-pointer": (
        "thc-malloc",
        cuda("void f(THCState* s) { void* p; THCudaCheck(THCudaMalloc(s, &p, 8)); }"),
    ),
    "the stream getter is undefined": (
        "thc-stream",
        entry("cudaStream_t s = THCState_getCurrentStream(state);", "extern THCState* state;"),
    ),
    "AT_CHECK is undeclared": ("at-check", cuda('#define DENSE(t) AT_CHECK(t.dim(), "rank")')),
    "THArgCheck is undeclared": ("th-arg-check", entry('THArgCheck(x.dim(), 1, "%ld", x.dim());')),
    "CHECK_EQ is undeclared": ("glog-check", entry("CHECK_EQ(x.dim(), 2);")),
    "BLAS wrappers are undefined": (
        "th-blas",
        cuda("void f(THCState* s, float* a) { THCudaBlas_Sgemv(s,'t',2,3,1,a,2,a,1,1,a,1); }"),
    ),
    "dispatch refuses a type": (
        "dispatch-type",
        entry('AT_DISPATCH_FLOATING_TYPES(x.type(), "run", [&] {});'),
    ),
    "a factory refuses a type": ("type-factory", entry("at::ones(torch::CUDA(at::kInt), {4});")),
    "the headers demand a newer standard": ("pinned-std", flags("-std=c++14")),
    "the standard was pinned one higher": ("pinned-std", flags("-std=c++17")),
    "nvcc rejects an architecture": ("pinned-arch", flags("-gencode=arch=compute_52,code=sm_52")),
    "atomicAdd for half came with THC": (
        "thc-stub-header",
        cuda("#include <THC/THCAtomics.cuh>\n__global__ void k(at::Half* p) { atomicAdd(p, *p); }"),
    ),
    "atomicAdd is defined twice": (
        "atomic-polyfill",
        cuda(
            "__device__ double atomicAdd(double* p, double v) {\n"
            "  auto* bits = (unsigned long long*)p;\n  unsigned long long old = *bits, seen;\n"
            "  do { seen = old; old = atomicCAS(bits, seen,\n"
            "    __double_as_longlong(v + __longlong_as_double(seen))); } while (seen != old);\n"
            "  return __longlong_as_double(old);\n}"
        ),
    ),
    "a shuffle is undefined": (
        "warp-intrinsic",
        cuda("__global__ void k(float* p) { *p += __shfl_xor(*p, 2); }"),
    ),
    "a CUB functor is missing": ("cccl-name", cuda("#include <cub/cub.cuh>\nusing Op = cub::Max;")),
    "a Thrust algorithm is missing": (
        "thrust-include",
        cuda("#include <thrust/device_ptr.h>\nvoid f(int* p) { thrust::sort(p, p + 2); }"),
    ),
    "a device property is missing": (
        "device-property",
        entry("cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); int rate = p.clockRate;"),
    ),
    "`state` is unresolved": (
        "thc-state",
        cuda(
            "extern THCState* state;\nvoid g(THCState*);\nvoid f() { g(state); }",
            "void g(THCState* state) {}",
        ),
    ),
    "`state` was set at load": (
        "thc-state",
        cuda("THCState* state = at::globalContext().lazyInitCUDA();"),
    ),
    "PyTorch's own gemv is unresolved": (
        "unexported-blas",
        cuda(
            "void f(float* a) { at::cuda::blas::gemv<float>('n', 2, 3, 1, a, 2, a, 1, 0, a, 1); }"
        ),
    ),
    "cuBLAS is unresolved": (
        "link-cublas",
        cuda("void f(cublasHandle_t h, float* a) { cublasSscal(h, 2, a, a, 1); }"),
    ),
    "a mangled symbol is missing": ("pinned-abi", flags("-D_GLIBCXX_USE_CXX11_ABI=0")),
    "torch.utils.ffi is gone": (
        "torch-ffi",
        {"build.py": FFI_BUILD.format("create_extension"), **FFI_SOURCES},
    ),
    "a legacy Function fails at its first call": (
        "legacy-function",
        wrapper(FUNCTION.format("", "self", "gradient * 2", "Twice()(x)")),
    ),
    "only @staticmethod was added": (
        "legacy-function",
        wrapper(FUNCTION.format(STATIC, "ctx", "gradient * 2", "Twice()(x)")),
    ),
    "forward is called directly": (
        "legacy-function",
        wrapper(FUNCTION.format("", "self", "gradient * 2", "Twice().forward(x)")),
    ),
    "ceil_div cannot deduce its type": (
        "thc-ceil-div",
        entry("auto n = std::min(THCCeilDiv(x.numel(), 128L), 512L);"),
    ),
    "every type() became scalar_type()": ("scalar-type-query", entry("x.scalar_type().is_cuda();")),
    "an expanded gradient is read as dense": (
        "non-contiguous",
        entry(f"{LAUNCH}(x.data_ptr<float>());", KERNEL),
    ),
    "view throws a stride error": (
        "strided-like",
        entry("at::zeros_like(x.transpose(0, 1)).view({-1});"),
    ),
    "a mask has the wrong dtype": (
        "byte-mask",
        entry("auto mask = at::ones({4}, at::kByte);\n  x.masked_fill_(mask, 1);"),
    ),
    "a name came along with a THC header": (
        "lost-include",
        {"a.cu": f"#include <THC/THCDeviceUtils.cuh>\nvoid f() {{ auto s = {STREAM}; }}\n"},
    ),
    "THC.h was only commented out": (
        "thc-check",
        {"a.cu": f"// #include <THC/THC.h>\n{TORCH}void f() {{ THCudaCheck(cudaFree(0)); }}\n"},
    ),
    "a failed launch is only printed": (
        "unchecked-launch",
        entry(f'{LAUNCH}(nullptr);\n  if (cudaGetLastError() != cudaSuccess) puts("no");', KERNEL),
    ),
    "the launch check was deleted": ("unchecked-launch", entry(f"{LAUNCH}(nullptr);", KERNEL)),
    "the second GPU gets zeros": (
        "missing-device-guard",
        entry(f"{LAUNCH}(x.data_ptr<float>());", KERNEL),
    ),
    "a kernel drops out of a graph": ("default-stream", entry("fill<<<1, 32>>>(nullptr);", KERNEL)),
}

REPORTED = {
    "a thread's tensor outlives CUDA": (
        "exit-order",
        entry("scratch = x;", "thread_local at::Tensor scratch;"),
    ),
    "lerp is ambiguous": (
        "lerp-clash",
        cuda("float lerp(float a, float b, float t) { return a; }"),
    ),
    "__half has no operators": (
        "half-arithmetic",
        cuda("__global__ void k(__half* p, __half v) { v = v * v; }"),
    ),
    "a texture reference is undefined": ("texture-reference", cuda("texture<float, 1> table;")),
    "data_ptr<long> is unresolved": ("long-element-type", entry("long* p = x.data_ptr<long>();")),
    "a template kernel is hidden": (
        "template-kernel-launch",
        cuda(
            "template <class T> __global__ void k(T* p) {}\ntemplate __global__ void k<int>(int*);",
            "template <class T> __global__ void k(T* p);\nvoid f(int* p) { k<int><<<1, 1>>>(p); }",
        ),
    ),
    "create_extension became BuildExtension": (
        "cpp-extension-api",
        {
            "build.py": FFI_BUILD.format("BuildExtension").replace(
                "utils.ffi", "utils.cpp_extension"
            ),
            **FFI_SOURCES,
        },
    ),
    "handles run out": ("leaked-handle", entry("cublasHandle_t handle;\n  cublasCreate(&handle);")),
    "dropout cannot be captured": (
        "graph-unsafe-rng",
        cuda("void f(at::CUDAGeneratorImpl* g) { auto seeds = g->philox_engine_inputs(8); }"),
    ),
    "kernel parameters are too large": (
        "kernel-params",
        cuda("struct Table { float rows[2000]; };\n__global__ void k(Table table) {}"),
    ),
    "an operator is registered before its class": (
        "init-order",
        cuda(
            "struct Pool : torch::CustomClassHolder {};\n"
            'static auto pool = torch::class_<Pool>("ops", "Pool");',
            "struct Pool;\nvoid drain(c10::intrusive_ptr<Pool> pool) {}\n"
            'TORCH_LIBRARY(ops, m) { m.def("drain", &drain); }',
        ),
    ),
    "a hook is set before it is constructed": (
        "init-order",
        cuda(
            "std::function<int()> source;",
            "extern std::function<int()> source;\n"
            "static bool set = (source = [] { return 1; }, true);",
        ),
    ),
    "the driver is gone at exit": (
        "exit-order",
        cuda("struct Buffer { void* p; ~Buffer() { cudaFree(p); } };\nstatic Buffer buffer;"),
    ),
    "the static was only moved into a function": (
        "exit-order",
        cuda(
            "struct Buffer { void* p; ~Buffer() { cudaFree(p); } };\n"
            "Buffer& get() { static Buffer b; return b; }"
        ),
    ),
    "a tensor outlives the interpreter": (
        "exit-order",
        entry("last = x;", "static at::Tensor last;"),
    ),
    "forked workers cannot use CUDA": (
        "cuda-at-load",
        cuda("int gpus() { int n; cudaGetDeviceCount(&n); return n; }\nstatic int count = gpus();"),
    ),
    "a namespace is registered twice": (
        "duplicate-kernel",
        cuda("TORCH_LIBRARY(ops, m) {}", "TORCH_LIBRARY(ops, m) {}"),
    ),
    "CUB's old namespace macros break": (
        "cub-namespace",
        cuda(
            "#define CUB_NS_PREFIX namespace own {\n#define CUB_NS_POSTFIX }\n"
            "#include <cub/cub.cuh>"
        ),
    ),
    "one more architecture was pinned": (
        "missing-arch",
        flags("-gencode=arch=compute_86,code=sm_86"),
    ),
    "a shuffle names no lanes": (
        "warp-mask",
        cuda("__global__ void k(int* p) { *p = __shfl_sync(0, *p, 1); }"),
    ),
    "THCudaMalloc writes through a wild pointer": (
        "thc-malloc",
        cuda("void f(THCState* s) { void** p; THCudaMalloc(s, p, 8); }"),
    ),
}


def findings(folder, files):
    is_ffi = "build.py" in files
    write_files(folder, files if is_ffi else {**flags(), **cuda(""), **files})
    result = migrate(folder)
    assert result.errors == ()
    return result.findings


def test_the_scaffolding_alone_gives_no_finding(tmp_path):
    assert findings(tmp_path, entry("", KERNEL)) == ()


@pytest.mark.parametrize("symptom", FIXED)
def test_is_fixed(symptom, tmp_path):
    rule, files = FIXED[symptom]
    found = findings(tmp_path, files)
    assert rule in {finding.rule for finding in found if finding.planned}
    assert [f.rule for f in found if not f.planned and f.severity == "blocker"] == []


@pytest.mark.parametrize("symptom", REPORTED)
def test_is_reported(symptom, tmp_path):
    rule, files = REPORTED[symptom]
    found = findings(tmp_path, files)
    assert rule in {f.rule for f in found if f.help and not f.planned}
