"""A file of kernels, in which only a THC header shows whose a name is."""

import pytest

from tests.support.migration import migrated

USES = [
    ("THC/THCNumerics.cuh", "half f(float x) { return ScalarConvert<float, half>::to(x); }"),
    ("THCNumerics.cuh", "half f(float x) { return scalar_cast<half>(x); }"),
    ("THC/THCApply.cuh", "half f(float x) { return scalar_cast<half>(x); }"),
    ("THC/THCReduceApplyUtils.cuh", "void f(OffsetInfo<float, int, 1> x) {}"),
    ("THC/THCReduceApplyUtils.cuh", "void f(dim3& grid) { THC_getGridFromTiles(3, grid); }"),
    ("THC/THCTensorMathPointwise.cuh", "TensorSigmoidOp<float> op;"),
    ("THC/THCTensorMathReduce.cuh", "TensorAddOp<float> op;"),
    ("THCTensorSort.cuh", "ThrustLTOp<float> op;"),
    ("THC/THCTensorTopK.cuh", "int f(float x) { return TopKTypeConfig<float>::convert(x); }"),
]


@pytest.mark.parametrize(("header", "code"), USES)
def test_a_name_without_a_port_blocks_every_run(tmp_path, header, code):
    outcome = migrated(tmp_path, {"a.cu": f"#include <{header}>\n{code}\n"})
    assert code in outcome.text and outcome.blockers
    assert migrated(tmp_path, {}).blockers


@pytest.mark.parametrize(
    "code", ["struct TensorAddOp {};\nTensorAddOp op;\n", "other::TensorAddOp op;\n"]
)
def test_a_namesake_does_not_keep_the_header(tmp_path, code):
    outcome = migrated(tmp_path, {"a.cu": f"#include <THC/THCApply.cuh>\n{code}"})
    assert (outcome.text, outcome.blockers) == (code, [])
