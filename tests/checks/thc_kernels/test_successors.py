import pytest

from tests.support.migration import migrated

ATEN = "#include <ATen/ATen.h>\n"


def port(folder, header, code):
    return migrated(folder, {"a.cu": f"{ATEN}#include <{header}>\n{code}\n"})


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("THC/THCAtomics.cuh", "int f(int n) { return GET_BLOCKS(n) + ReduceMax(n); }"),
        ("THC/THCReduce.cuh", "struct ReduceAdd {};\nReduceAdd add;"),
        ("THC/THCReduce.cuh", "other::ReduceAdd<int> add;"),
        ("THCUNN/common.h", "namespace {\nconst int CUDA_NUM_THREADS = 256;\n}"),
        ("THCUNN/im2col.h", "auto f(at::Tensor x) { return at::im2col(x, 1, 1, 0, 1); }"),
    ],
)
def test_a_namesake_stays(tmp_path, header, code):
    outcome = port(tmp_path, header, code)
    assert code in outcome.text and outcome.blockers == []


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("THC/THCTensorMathReduce.cuh", "ReduceAdd<half, float> add;"),
        ("THC/THCTensorMathReduce.cuh", "ReducePow<float> square(2);"),
        ("THCUNN/SharedMem.cuh", "template <> struct SharedMem<int> {};\nSharedMem<float> s;"),
        ("THCUNN/im2col.h", "void f(int* x) { im2col(0, x, 1, 8, 8, 3, 3, 0, 0, 1, 1, 1, 1, x); }"),
        ("THCUNN/THCHalfAutoNumerics.cuh", "float f(float x) { return fmaxType(x, x); }"),
        ("THCUNN/common.h", "void f(Handle a) { THCUNN_check_shape(state, a, a); }"),
    ],
)
def test_what_has_no_faithful_port_blocks_every_run(tmp_path, header, code):
    assert code in port(tmp_path, header, code).text
    assert migrated(tmp_path, {}).blockers


@pytest.mark.parametrize(
    ("body", "is_kept"),
    [
        ("CUDA_KERNEL_LOOP(i, n) { x[i] = i == n; }", True),
        ("CUDA_KERNEL_LOOP(i, n) { x[i] = 0; i += n; }", False),
        ("\n#pragma unroll 2\nCUDA_KERNEL_LOOP(i, n) { x[i] = 0; }", False),
        ("CUDA_KERNEL_LOOP(i, n) { x[i] = 0; } CUDA_KERNEL_LOOP(j, n) { x[j]++; }", False),
    ],
)
def test_a_loop_is_written_out_where_atens_macro_differs(tmp_path, body, is_kept):
    text = port(tmp_path, "THCUNN/common.h", f"__global__ void f(int* x, int n) {{ {body} }}").text
    assert ("CUDA_KERNEL_LOOP" in text, "KernelUtils.h" in text) == (is_kept, is_kept)
