import re

import pytest

from migrator import migrate
from tests.checks.toolkit.kernels import migrated_kernel, remaining

CALL = "v = __shfl_down(v, 1);"
HELPERS = """
#define WIDTH 32
#define LANE (threadIdx.x % WIDTH)
#define EACH(i, n) for (int i = threadIdx.x; i < n; i += blockDim.x)
#define LEAVE_IF(test) if (test) return
__device__ void advance(int& i) { i += threadIdx.x; }
"""


def kernel(body):
    head = "template <int N> __global__ void k(float* x, int n)"
    return f"{head} {{\n  float v = x[threadIdx.x];\n  {body}\n}}\n"


@pytest.mark.parametrize(
    "code",
    [
        f"#include <cuda.h>\n#if CUDA_VERSION < 9000\n{kernel(CALL)}#endif\n",
        f"#if CUDART_VERSION >= 9000\n#else\n{kernel(CALL)}#endif\n",
        f"#if __CUDA_ARCH__ >= 700\n#else\n{kernel(CALL)}#endif\n",
        f"#if defined(__CUDACC_VER_MAJOR__) and __CUDACC_VER_MAJOR__ < 9\n{kernel(CALL)}#endif\n",
        f"#ifdef __HIP_PLATFORM_HCC__\n{kernel(CALL)}#endif\n",
        f"#ifndef USE_ROCM\n#else\n{kernel(CALL)}#endif\n",
        f"#if 0\n{kernel(CALL)}#endif\n",
        f"#define __shfl_down(v, d) __shfl_down_sync(~0u, v, d)\n{kernel(CALL)}",
        kernel("v = tile.__shfl_down(v, 1); // __any(v)"),
    ],
)
def test_left_alone(code, tmp_path):
    outcome = migrated_kernel(tmp_path, code)
    assert (outcome.text, remaining(outcome)) == (code, [])


@pytest.mark.parametrize(
    "body",
    [
        f"LEAVE_IF(v < 0); {CALL}",
        f"for (int i = threadIdx.x; i < n; i += 32) {CALL}",
        f"for (int i = 0; i < n; i += threadIdx.x) {CALL}",
        f"for (int i = 0; i < n; ++i) {{ {CALL} if (v > 1) break; }}",
        f"for (int i = 0; i < n; ++i) {{ if (v > 1) continue; {CALL} }}",
        f"n -= threadIdx.x; while (n > 0) {{ {CALL} --n; }}",
        f"do {{ {CALL} }} while (v > 0);",
        f"switch (threadIdx.x) {{ case 0: {CALL} }}",
        f"EACH(i, n) {{ {CALL} }}",
        f"EACH(i, n) {CALL}",
        f"auto f = [&] {{ {CALL} }}; if (v > 0) f();",
        f"if (v > 0) {{ if (v > 1) {CALL} }}",
        f"if (v > 0) {{}} else if (v < 1) {CALL}",
        f"if (v++ > 0) {CALL}",
        "v = v > 0 ? __shfl_down(v, 1) : 0;",
        "v = v > 0 && __shfl_down(v, 1);",
    ],
)
def test_divergent_code_is_a_blocker_and_gets_the_active_mask_on_request(body, tmp_path):
    outcome = migrated_kernel(tmp_path, HELPERS + kernel(body))
    assert (outcome.text, remaining(outcome)) == (HELPERS + kernel(body), ["warp-intrinsic"])
    outcome = migrated_kernel(tmp_path, HELPERS + kernel(body), unsafe_fixes=True)
    assert "__shfl_down_sync(__activemask(), v, 1)" in outcome.text
    assert [f.rule for f in migrate(tmp_path, select=["toolkit"]).findings] == ["warp-mask"]


@pytest.mark.parametrize(
    "body",
    [
        f"if (threadIdx.x < n) {CALL}",
        f"if (threadIdx.x < 48) {CALL}",
        f"if (threadIdx.x < 32 + n) {CALL}",
        f"if (threadIdx.x + 1 < 32) {CALL}",
        f"int t = threadIdx.x; t += 1; if (t / 32) {CALL}",
        f"int i = threadIdx.x; int j = i / 2; if (j) {{ {CALL} }}",
        f"if (LANE == 0) {CALL}",
        f"int m = 0; if (v > 0) m = 1; if (m) {CALL}",
        f"int m = 0; advance(m); if (m) {CALL}",
        f"int m = 0; int* p = &m; *p = v; if (m) {CALL}",
        f"const float* p = x; p += threadIdx.x; if (*p > 0) {CALL}",
        f'int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); if (lane) {CALL}',
        f"Cursor c; c.advance(); if (c.position) {CALL}",
    ],
)
def test_one_branch_gets_a_ballot(body, tmp_path):
    outcome = migrated_kernel(tmp_path, HELPERS + kernel(body))
    ballot = r"const unsigned (\w+) = __ballot_sync\(0xffffffff, (?:bool\()?(.*?)\)?\);\s+"
    assert re.search(ballot + r"if \(\2\) \{? ?v = __shfl_down_sync\(\1, v, 1\);", outcome.text)
    assert remaining(outcome) == []


def test_a_uniform_loop_within_the_branch_keeps_its_mask(tmp_path):
    body = f"if (threadIdx.x < n) {{ for (int d = 16; d; d /= 2) {CALL} }}"
    assert "__shfl_down_sync(if_mask, v, 1)" in migrated_kernel(tmp_path, kernel(body)).text


def test_each_side_of_each_branch_has_one_mask(tmp_path):
    body = f"if (v > 0) {{ {CALL} {CALL} }} else {CALL}\n  if (v > 1) {CALL}"
    outcome = migrated_kernel(tmp_path, kernel(body))
    assert sorted(
        re.findall(r"unsigned (\w+) = __ballot_sync\(0xffffffff, (.*)\);", outcome.text)
    ) == [
        ("else_mask", "!(v > 0)"),
        ("if_mask", "v > 0"),
        ("if_mask2", "v > 1"),
    ]
    used = re.findall(r"down_sync\((\w+)", outcome.text)
    assert used == ["if_mask", "if_mask", "else_mask", "if_mask2"]


@pytest.mark.parametrize(
    "body",
    [
        CALL,
        f"if (v > 0) v = 0; {CALL} if (threadIdx.x) return;",
        f"for (int d = WIDTH / 2; d > 0; d >>= 1) {CALL}",
        f"for (int d = warpSize / 2; d; d /= 2) {{ {CALL} }}",
        f"if (N >= 32 && blockIdx.x < n) {CALL}",
        f"if (threadIdx.x >= n) return; {CALL}",
        f"if (threadIdx.x < 32) {CALL}",
        f"int warp = threadIdx.x / warpSize; if (warp == 0) {CALL}",
        f"const int t = threadIdx.x; if (t < WIDTH || (t >> 5) == n) {CALL}",
        f"for (int i = threadIdx.x; i < n; ++i) {{ if (v > 1) break; }} {CALL}",
        f"while (__any(v > 0)) {{ {CALL} }}",
        "if (__shfl_down(v, 1) > 0) v = 0;",
    ],
)
def test_convergent_code_gets_the_full_mask(body, tmp_path):
    outcome = migrated_kernel(tmp_path, HELPERS + kernel(body))
    assert "__shfl_down_sync(0xffffffff, v, 1)" in outcome.text
    assert remaining(outcome) == []


@pytest.mark.parametrize(
    "helper",
    [
        "__device__ float down(float v, int w) { if (w) v = __shfl_down(v, 1); return v; }\n",
        "#define down(v, w) __shfl_down(v, 1)\n",
    ],
)
@pytest.mark.parametrize(
    ("body", "mask"),
    [
        ("v = down(v, n);", "0xffffffff"),
        ("v = down(v, n); if (threadIdx.x < 5) v = down(v, n);", "__activemask()"),
    ],
)
def test_callers_decide_for_a_helper(helper, body, mask, tmp_path):
    assert (
        f"_sync({mask}, v"
        in migrated_kernel(tmp_path, helper + kernel(body), unsafe_fixes=True).text
    )


def test_an_argument_that_differs_by_thread_diverges(tmp_path):
    helper = "__device__ float down(float v, int w) { return w ? __shfl_down(v, 1) : v; }\n"
    outcome = migrated_kernel(
        tmp_path, helper + kernel("v = down(v, threadIdx.x);"), unsafe_fixes=True
    )
    assert "__activemask()" in outcome.text


def test_a_thread_that_returns_from_a_helper_lives_on(tmp_path):
    helper = f"__device__ float down(float v) {{ if (v > 0) return v; {CALL} return v; }}\n"
    outcome = migrated_kernel(tmp_path, helper + kernel("v = down(v);"))
    assert remaining(outcome) == ["warp-intrinsic"]


def test_a_guard_that_new_gpus_pass_is_no_excuse(tmp_path):
    outcome = migrated_kernel(tmp_path, f"#if __CUDA_ARCH__ >= 300\n{kernel(CALL)}#endif\n")
    assert "_sync(0xffffffff" in outcome.text


def test_a_version_guard_gets_the_header_that_defines_its_macro(tmp_path):
    code = f"#include <cuda_runtime.h>\n#if CUDA_VERSION < 9000\n{kernel(CALL)}#endif\n"
    outcome = migrated_kernel(tmp_path, code)
    assert outcome.text == code.replace("#if", "#include <cuda.h>\n#if")


def test_an_overload_that_calls_the_intrinsic_is_reported(tmp_path):
    code = "__device__ float2 __shfl(float2 v, int i) { v.x = __shfl(v.x, i); return v; }\n"
    outcome = migrated_kernel(tmp_path, code)
    assert (outcome.text, remaining(outcome)) == (code, ["warp-intrinsic"])
