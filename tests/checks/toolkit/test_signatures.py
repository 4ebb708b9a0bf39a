"""Calls whose parameters changed in CUDA 12 and 13."""

import os
import re
import subprocess

import pytest

from migrator.catalogue.entries import load_catalogue
from tests.checks.toolkit.kernels import migrated_kernel, remaining
from tests.support import toolchain

HEADERS = "#include <cuda.h>\n#include <cuda_runtime.h>\n"
# It converts to the type of any parameter but the new ones, so an argument out of place fails.
ANY = """struct Any {
  template <class T> operator T() const;
  operator cudaGraphEdgeData*() const = delete;
  operator const cudaGraphEdgeData*() const = delete;
  operator const cudaGraphEdgeData**() const = delete;
  operator CUgraphEdgeData*() const = delete;
  operator const CUgraphEdgeData*() const = delete;
  operator const CUgraphEdgeData**() const = delete;
  operator CUctxCreateParams*() const = delete;
};
"""
NUMBERS = ("device", "number")
DROPPED = ("failed", "log", "size")
LOCATIONS = r"""
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cstdio>

void ask(void* p, CUdeviceptr d, cudaStream_t stream) {
  cudaMemPrefetchAsync(p, 8, 3);
  cudaMemPrefetchAsync(p, 8, cudaCpuDeviceId, stream);
  cudaMemAdvise(p, 8, cudaMemAdviseSetAccessedBy, cudaCpuDeviceId);
  cuMemPrefetchAsync(d, 8, 2, stream);
  cuMemAdvise(d, 8, CU_MEM_ADVISE_SET_ACCESSED_BY, CU_DEVICE_CPU);
}
"""
# In the libraries' place, since they need a GPU. The headers are the real ones.
PRINTING = r"""
#define SHOW(is_host, rest) printf("%s %d %ld\n", is_host ? "host" : "gpu", at.id, (long)rest)
cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation at, unsigned, CUstream s) {
  return SHOW(at.type == cudaMemLocationTypeHost, s), cudaSuccess;
}
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise advice, cudaMemLocation at) {
  return SHOW(at.type == cudaMemLocationTypeHost, advice), cudaSuccess;
}
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUmemLocation at, unsigned, CUstream s) {
  return SHOW(at.type == CU_MEM_LOCATION_TYPE_HOST, s), CUDA_SUCCESS;
}
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise advice, CUmemLocation at) {
  return SHOW(at.type == CU_MEM_LOCATION_TYPE_HOST, advice), CUDA_SUCCESS;
}
int main() { ask(nullptr, 0, (cudaStream_t)7); }
"""


def every_call(release):
    def argument(variable):
        return "1" if variable[1] in NUMBERS else "0" if variable[1] in DROPPED else "any"

    lines = [
        f"  {re.sub(r'[$]([a-z]+)', argument, old)};\n"
        if "(" in old
        else f"  (void)sizeof(&{old});\n"
        for old, new in load_catalogue().named("cuda-signature").forms.items()
        if new.startswith(release) and not new.endswith(".")
        if old not in ("cudaMemAdvise_v2", "cudaMemPrefetchAsync_v2")
    ]
    return f"{HEADERS}{ANY}void call(Any any) {{\n{''.join(lines)}}}\n"


@pytest.mark.build
def test_every_form_compiles(tmp_path):
    toolchain.require_nvcc()
    assert remaining(migrated_kernel(tmp_path, every_call(("12", "13")))) == []
    result = toolchain.compile_source(tmp_path / "kernel.cu")
    assert result.returncode == 0, result.stderr


@pytest.mark.build
def test_every_form_still_compiles_with_cuda_12(tmp_path):
    if not (include := os.environ.get("MIGRATE_THC_CUDA_12_INCLUDE")):
        pytest.skip("MIGRATE_THC_CUDA_12_INCLUDE does not name the headers of CUDA 12.8")
    migrated_kernel(tmp_path, every_call("13"))
    command = ["g++", "-fsyntax-only", f"-I{include}", "-x", "c++", tmp_path / "kernel.cu"]
    subprocess.run(command, check=True)


@pytest.mark.build
def test_a_device_number_becomes_the_same_location(tmp_path):
    toolchain.require_nvcc()
    text = migrated_kernel(tmp_path, LOCATIONS).text
    (tmp_path / "main.cpp").write_text(text + PRINTING)
    program = tmp_path / "main"
    command = ["g++", *toolchain.compiler_flags(), tmp_path / "main.cpp", "-o", program]
    subprocess.run(command, check=True)
    printed = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["gpu 3 0", "host 0 7", "host 0 5", "gpu 2 7", "host 0 5"]


@pytest.mark.parametrize(
    "call",
    [
        "cudaMemPrefetchAsync(p, 4, where, 0)",
        "cudaMemPrefetchAsync(p, 4, where, 0, stream)",
        "cudaMemAdvise(p, 4, advice, {cudaMemLocationTypeHost, 0})",
        "cudaMemAdvise(p, 4, advice, properties.location)",
        "cudaStreamGetCaptureInfo(stream, &status, &id)",
        "cudaStreamUpdateCaptureDependencies(stream, nodes, nullptr, 1)",
        "cudaGraphGetEdges(graph, from, to, nullptr, &count)",
        "mine::cuCtxCreate(&context, 0, 0)",
    ],
)
def test_a_new_call_is_left(call, tmp_path):
    code = f"void f(cudaMemLocation where) {{ {call}; }}\n"
    outcome = migrated_kernel(tmp_path, code)
    assert (outcome.text, remaining(outcome)) == (code, [])


def test_flags_are_not_taken_for_a_count(tmp_path):
    """CUDA 13 compiles the old call, and reads the flag as the number of nodes."""
    code = "void f(cudaStream_t s) { cudaStreamUpdateCaptureDependencies(s, NULL, 0, 1); }\n"
    assert "(s, NULL, nullptr, 0, 1)" in migrated_kernel(tmp_path, code).text


@pytest.mark.parametrize(
    "lines",
    [
        "#define CREATE(c) \\\n  cuCtxCreate(c, NEW0, 0)",
        "  CHECK(ok &&\n    !cuCtxCreate(&c, NEW0, 0),\n    c);  // why",
        "  if (cuCtxCreate(&c, NEW0, 0)) {",
    ],
)
def test_the_guard_takes_whole_lines(lines, tmp_path):
    def function(body):
        return f"{HEADERS}void f() {{\n{body}\n{'}' * lines.count('{')}}}\n"

    old, new = lines.replace("NEW", ""), lines.replace("NEW", "nullptr, ")
    guarded = f"#if CUDA_VERSION >= 13000\n{new}\n#else\n{old}\n#endif"
    assert migrated_kernel(tmp_path, function(old)).text == function(guarded)


def test_a_result_that_is_gone_is_reported(tmp_path):
    code = "void f() { cuGraphInstantiate(&exec, graph, &node, text, 80); }\n"
    outcome = migrated_kernel(tmp_path, code)
    assert (outcome.text, remaining(outcome)) == (code, ["cuda-signature"])


def test_an_extension_need_not_include_pytorch(tmp_path):
    outcome = migrated_kernel(tmp_path, LOCATIONS, {"binding.cpp": "#include <Python.h>\n"})
    assert "migrate_thc::mem_prefetch_async(p, 8, 3);" in outcome.text


def test_cuda_12_keeps_its_calls(tmp_path):
    assert migrated_kernel(tmp_path, LOCATIONS, target_cuda="12.8").text == LOCATIONS
