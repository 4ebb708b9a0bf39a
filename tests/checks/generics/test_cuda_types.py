"""Generic CUDA code: migrated, built, and called with each element type."""

import pytest

from tests.checks.generics.test_functions import generic
from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("generic-cuda")]

# For each of TH's names: the dtype, that of `accreal`, and the infix of the function's name.
TYPES = {
    "Byte": ("uint8", "int64", "CudaByte"),
    "Char": ("int8", "int64", "CudaChar"),
    "Short": ("int16", "int64", "CudaShort"),
    "Int": ("int32", "int64", "CudaInt"),
    "Long": ("int64", "int64", "CudaLong"),
    "Half": ("float16", "float32", "CudaHalf"),
    "Float": ("float32", "float32", "Cuda"),
    "Double": ("float64", "float64", "CudaDouble"),
}
FILES = {
    "rows.cu": """\
#include <THC/THC.h>
#include <THC/THCNumerics.cuh>

#define rows_(NAME) TH_CONCAT_3(NAME, _, Real)

template <typename T, typename Sum>
__global__ void meanKernel(T *out, const T *x, int width, int64_t down, int64_t across) {
  Sum sum = 0;
  for (int i = 0; i < width; i++)
    sum += ScalarConvert<T, Sum>::to(x[blockIdx.x * down + i * across]);
  out[blockIdx.x] = ScalarConvert<Sum, T>::to(sum / width);
}

#include "generic/rows.cu"
#include <THC/THCGenerateAllTypes.h>

#include "generic/layer.cu"
#include "GenerateFloats.h"
""",
    "GenerateFloats.h": "#include <THC/THCGenerateFloatTypes.h>\n",
    "generic/rows.cu": generic(
        "rows.cu",
        """\
int64_t rows_(widths)() {
#if defined(THC_REAL_IS_HALF) || defined(THC_REAL_IS_BYTE)
  return 100 + 10 * sizeof(real) + sizeof(accreal);
#else
  return 10 * sizeof(real) + sizeof(accreal);
#endif
}

void THCTensor_(rowMeans)(THCState *state, THCTensor *out, THCTensor *x) {
  THCAssertSameGPU(THCTensor_(checkGPU)(state, 2, out, x));
  int rows = THCTensor_(size)(state, x, 0);
  THCTensor_(resize1d)(state, out, rows);
  meanKernel<real, accreal><<<rows, 1, 0, THCState_getCurrentStream(state)>>>(
      THCTensor_(data)(state, out), THCTensor_(data)(state, x), THCTensor_(size)(state, x, 1),
      THCTensor_(stride)(state, x, 0), THCTensor_(stride)(state, x, 1));
  THCudaCheck(cudaGetLastError());
}

double rows_(total)(THCState *state, THCTensor *x) {
  THCTensor *means = THCTensor_(new)(state);
  THCTensor_(rowMeans)(state, means, x);
  accreal total = THCTensor_(sumall)(state, means);
  THCTensor_(free)(state, means);
  return total;
}
""",
        "THC_GENERIC_FILE",
    ),
    "generic/layer.cu": generic(
        "layer.cu",
        """\
void THNN_(Columns)(THCState *state, THCTensor *out, THCTensor *x) {
  THCTensor *turned = THCTensor_(newTranspose)(state, x, 0, 1);
  THCTensor_(rowMeans)(state, out, turned);
  THCTensor_(free)(state, turned);
}
""",
        "THC_GENERIC_FILE",
    ),
}
FLOATS = ("Half", "Float", "Double")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("generic")
    assert migrated(folder, FILES).blockers == []
    # Each function is asked for by the name that TH's macros gave it.
    functions = {}
    for name, (_, _, infix) in TYPES.items():
        functions |= {f"{word}_{name}": f"{word}_{name}" for word in ("widths", "total")}
        functions[f"rows_{name}"] = f"TH{infix}Tensor_rowMeans"
        if name in FLOATS:
            functions[f"columns_{name}"] = f"THNN_{infix}Columns"
    lines = "".join(f'  m.def("{op}", &{function});\n' for op, function in functions.items())
    source = (
        f'#include <torch/library.h>\n#include "rows.cu"\nTORCH_LIBRARY(rows, m) {{\n{lines}}}\n'
    )
    (folder / "ops.cu").write_text(source)
    return toolchain.build_cuda_library(folder / "ops.cu")


def run(library, body):
    script = f"""
        import torch
        torch.ops.load_library({str(library)!r})
        for name, (dtype, wide, _) in {TYPES!r}.items():
            dtype, wide = getattr(torch, dtype), getattr(torch, wide)
            op = lambda word: getattr(torch.ops.rows, f"{{word}}_{{name}}")
{body}
            print(name)
    """
    assert toolchain.run_python(library.parent, script).split() == list(TYPES)


def test_each_inclusion_has_its_own_types_and_switch(library):
    body = """
            switch = 100 * (name in ("Half", "Byte"))
            assert op("widths")() == switch + 10 * dtype.itemsize + wide.itemsize, name
    """
    run(library, body)


# No row's sum fits a byte or a half, and no total fits a byte.
INPUT = """
            torch.manual_seed(0)
            x = torch.randint(90, 128, (1024, 32), device="cuda").to(dtype)[:, ::2].t()
            def means(x):
                rounding = None if dtype.is_floating_point else "trunc"
                return x.sum(1, dtype=wide).div(x.size(1), rounding_mode=rounding).to(dtype)
            out = x.new_empty(0)
"""
CASES = {
    "rows": """
            op("rows")(out, x)
            assert torch.equal(out, means(x)), name
    """,
    "total": """
            expected = means(x).double().sum().item()
            assert abs(op("total")(x) - expected) < 0.01, (name, op("total")(x), expected)
    """,
    "columns": """
            if dtype.is_floating_point:
                op("columns")(out, x)
                assert torch.equal(out, means(x.t())), name
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_numbers(library, case):
    toolchain.require_gpu()
    run(library, INPUT + CASES[case])
