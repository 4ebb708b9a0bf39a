"""Reductions that count on lockstep get their barriers, and nothing else does."""

import shutil
import subprocess

import pytest

from tests.checks.toolkit.kernels import SETUP, migrated_kernel, remaining
from tests.checks.toolkit.reductions import SUMS, kernel, tail, unrolled
from tests.support import toolchain

RULE = {"select": ["warp-lockstep"]}
STEPS = unrolled("s[tid] += s[tid + K];")
MAIN = """
#include <cstdio>

void run(const char* name, void (*sum)(const float*, float*), int threads) {
  float *in, *out;
  cudaMallocManaged(&in, 256 * sizeof(float));
  cudaMallocManaged(&out, sizeof(float));
  for (int i = 0; i < 256; ++i) in[i] = i + 1;
  sum<<<1, threads>>>(in, out);
  if (cudaDeviceSynchronize() == cudaSuccess) printf("%s %.0f\\n", name, *out);
}
"""
EVERY_SUM = (
    "".join(code for _, code in SUMS.values())
    + MAIN
    + "int main() {\n"
    + "".join(f'  run("{name}", {name}, {threads});\n' for name, (threads, _) in SUMS.items())
    + "}\n"
)


def fixed(folder, code, beside=()):
    outcome = migrated_kernel(folder, code, beside, **RULE)
    assert remaining(outcome) == []
    return outcome.text


@pytest.mark.parametrize("name", SUMS)
def test_each_form_is_fixed(name, tmp_path):
    code = SUMS[name][1]
    assert fixed(tmp_path, code).count("__syncwarp") > code.count("__syncwarp")


def test_overlapping_threads_read_before_any_writes(tmp_path):
    step = "{ const auto partial = s[tid + 8]; __syncwarp(); s[tid] += partial; __syncwarp(); }"
    assert step in fixed(tmp_path, SUMS["plain"][1])


def test_half_a_warp_waits_only_for_itself(tmp_path):
    before, _, rest = fixed(tmp_path, SUMS["half_warp"][1]).partition("  if (tid < 16) {")
    inside, _, after = rest.partition("\n  }\n")
    assert before.endswith("const unsigned if_mask = __ballot_sync(0xffffffff, tid < 16);\n")
    assert (inside.count("__syncwarp(if_mask)"), inside.count("__syncwarp()")) == (9, 0)
    assert after.startswith("  __syncwarp();")


def test_a_result_is_read_before_it_is_replaced(tmp_path):
    assert "= s[0];\n  __syncwarp();\n  s[tid] =" in fixed(tmp_path, SUMS["twice"][1])


def test_two_arrays_share_one_barrier(tmp_path):
    step = "if (tid < k && s[tid + k] > s[tid]) { s[tid] = s[tid + k]; at[tid] = at[tid + k]; }"
    loop = f"  __shared__ int at[64];\n  for (int k = 32; k; k /= 2)\n    {step}\n"
    assert f"\n    {{ {step} __syncwarp(); }}\n" in fixed(tmp_path, kernel("largest", loop))


def test_a_macro_stays_one_statement(tmp_path):
    definition = fixed(tmp_path, SUMS["step_macro"][1]).splitlines()[0]
    assert definition.startswith("#define ADD(k) do { ")
    assert definition.endswith(" } while (0)")


def test_a_pragma_stays_with_its_loop(tmp_path):
    loop = "#pragma unroll\n  for (int k = 16; k; k /= 2) s[tid] += s[tid + k];\n"
    assert "  __syncwarp();\n#pragma unroll\n  for" in fixed(tmp_path, kernel("sum", loop))


@pytest.mark.parametrize(("width", "rules"), [(32, []), (16, ["warp-lockstep"])])
def test_a_row_is_a_warp_only_if_every_launch_says_so(width, rules, tmp_path):
    body = f"  if (threadIdx.y > 0) {{ if (threadIdx.y < 3) {{\n{STEPS}  }} }}\n"
    launch = f"void run() {{ dim3 threads({width}, 4); sum<<<1, threads>>>(0, 0); }}\n"
    assert remaining(migrated_kernel(tmp_path, kernel("sum", body) + launch, **RULE)) == rules


def test_a_build_for_rocm_gets_a_barrier_that_it_has(tmp_path):
    setup = {"setup.py": SETUP + "from torch.utils.cpp_extension import ROCM_HOME\n"}
    text = fixed(tmp_path, SUMS["plain"][1], setup)
    assert "migrate_thc::sync_warp();" in text
    assert "__syncwarp" not in text
    assert "ATen" not in (tmp_path / "migrate_thc_launch.h").read_text()


@pytest.mark.parametrize(
    "code",
    [
        kernel("sum", f"  if (tid % 2) {{ if (in[tid] > 0) {{\n{STEPS}  }} }}\n"),
        kernel("sum", f"  for (int i = tid; i < 99; i += 64) {{\n{STEPS}  }}\n"),
        kernel("sum", tail(unrolled("if (s[tid] < s[tid + K]) s[tid] = s[tid + K];"))),
        kernel(
            "sum",
            "  if (tid < 16) fold(s, tid);\n",
            f"__device__ void fold(float* s, int tid) {{\n{STEPS}}}\n",
        ),
        kernel(
            "sum",
            "  fold(s, tid);\n",
            f"__device__ void fold(float* s, int tid) {{ if (tid < 8) {{\n{STEPS} return; }} }}\n",
        ),
    ],
    ids=["two tests", "a loop", "a test of the data", "half a warp calls", "a jump"],
)
def test_where_a_mask_could_be_wrong_it_is_reported(code, tmp_path):
    outcome = migrated_kernel(tmp_path, code, **RULE)
    assert (outcome.text, remaining(outcome)) == (code, ["warp-lockstep"])


@pytest.mark.parametrize(
    "body",
    [
        unrolled("if (tid < K) s[tid] += s[tid + K]; __syncthreads();"),
        unrolled("if (blockDim.x > K) { __syncthreads(); if (tid < K) s[tid] += s[tid + K]; }"),
        unrolled("if (tid < K) s[tid] += s[tid + K]; cg::sync(tile);"),
        unrolled("out[tid] += out[tid + K];"),
        "for (int k = 64; k; k /= 2) { if (tid < k) s[tid] += s[tid + k];\n"
        "  if (k > 32) __syncthreads(); else __syncwarp(); }\n",
        "for (int k = 64; k < 256; k += 64) s[tid] += s[tid + k];\n",
        "if (!tid) for (int k = 1; k < 8; k *= 2) for (int i = 0; i < 8; ++i) s[i] += s[i + k];\n",
        "if (in[0]) s[tid] += s[tid + 32]; else s[tid] += s[tid + 16];\n",
        f"#if __CUDA_ARCH__ < 300\n{STEPS}#endif\n",
        f"#ifdef USE_ROCM\n{STEPS}#endif\n",
    ],
)
def test_left_alone(body, tmp_path):
    code = kernel("sum", body)
    assert fixed(tmp_path, code) == code


def test_moving_a_tile_is_no_reduction(tmp_path):
    move = "__device__ void move(float* s, int by, int far) {\n  const int t = threadIdx.x;\n"
    move += "  s[t] = s[t + by];\n  s[t] = s[t + far];\n}\n"
    code = kernel("sum", "  move(s, 32, 64);\n  move(s, 16, 32);\n", move)
    assert fixed(tmp_path, code) == code


@pytest.mark.build
def test_the_barriers_compile(tmp_path):
    toolchain.require_nvcc()
    fixed(tmp_path, EVERY_SUM)
    result = toolchain.compile_source(tmp_path / "kernel.cu")
    assert result.returncode == 0, result.stderr


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False).stdout


@pytest.mark.build
def test_the_sums_are_right_and_free_of_races(tmp_path):
    toolchain.require_nvcc()
    toolchain.require_gpu()
    fixed(tmp_path, EVERY_SUM)
    program = toolchain.build_cuda_program(tmp_path / "kernel.cu", extra_flags=["-arch=native"])
    sums = dict(map(str.split, output_of(program).splitlines()))
    assert sums == {name: str(n * (n + 1) // 2) for name, (n, _) in SUMS.items()}
    if sanitizer := shutil.which("compute-sanitizer"):
        (tmp_path / "before.cu").write_text(EVERY_SUM)
        old = toolchain.build_cuda_program(tmp_path / "before.cu", extra_flags=["-arch=native"])
        clean = "RACECHECK SUMMARY: 0 hazards"
        assert "Race reported" in output_of(sanitizer, "--tool", "racecheck", old)
        assert clean in output_of(sanitizer, "--tool", "racecheck", program)
        assert "ERROR SUMMARY: 0 errors" in output_of(sanitizer, "--tool", "synccheck", program)
