import pytest

from tests.support.migration import migrated

HEADER = "#include <ATen/cuda/Atomic.cuh>\n"
SOURCE = """\
#include <ATen/ATen.h>
{own}
template <typename T> __device__ void add({parameter}, int i) {{
  auto row = {row};
  atomicAdd({address}, T(1));
}}
template <typename S> __global__ void count({outer}) {{ add<S>(sums, threadIdx.x); }}
void run(at::Tensor x) {{
  AT_DISPATCH_{types}x.scalar_type(), "count", [&] {{ count<scalar_t><<<1, 1>>>(of(x)); }});
}}
"""
ACCESSOR = "at::PackedTensorAccessor32<T, 2> sums"
HALF = "FLOATING_TYPES_AND_HALF("


def port(folder, types=HALF, parameter="T* sums", address="sums + i", own="", row="0"):
    outer = parameter.replace("T*", "S*").replace("<T", "<S")
    text = SOURCE.format(
        types=types, parameter=parameter, address=address, own=own, outer=outer, row=row
    )
    return migrated(folder, {"a.cu": text})


@pytest.mark.parametrize(
    ("options", "is_added"),
    [
        ({}, True),
        ({"address": "&sums[i]"}, True),
        ({"address": "2 * i + sums"}, True),
        ({"row": "sums + 4 * i", "address": "&row[1]"}, True),
        ({"row": "row + 1", "address": "row"}, False),
        ({"row": "(float*)sums + i", "address": "row + 1"}, False),
        ({"address": "&sums[i].count"}, False),
        ({"parameter": ACCESSOR, "address": "&(sums[i][0])"}, True),
        ({"parameter": ACCESSOR, "address": "sums.data() + i"}, True),
        ({"types": "FLOATING_TYPES_AND(at::kBFloat16, "}, True),
        ({"own": "__device__ void f(at::Half* p) { atomicAdd(p, *p); }"}, True),
        ({"types": "ALL_TYPES("}, True),
        ({"types": "FLOATING_TYPES("}, False),
        ({"parameter": "float* sums"}, False),
        ({"address": "(float*)sums + i"}, False),
        ({"own": "#include <ATen/native/cuda/KernelUtils.cuh>"}, False),
        ({"own": "__device__ void atomicAdd(at::Half* p, at::Half v) {}"}, False),
        ({"own": "template <class T> __device__ void atomicAdd(T* p, T v) {}"}, False),
    ],
    ids=str,
)
def test_the_header_comes_where_a_type_needs_it(tmp_path, options, is_added):
    outcome = port(tmp_path, **options)
    assert (outcome.text.count(HEADER), outcome.blockers) == (is_added, [])


def test_an_own_overload_for_double_is_no_obstacle(tmp_path):
    own = "#if __CUDA_ARCH__ < 600\n__device__ double atomicAdd(double* p, double v) {}\n#endif"
    outcome = port(tmp_path, own=own)
    assert HEADER in outcome.text and "#if defined(__CUDA_ARCH__) && " in outcome.text


def test_another_overload_that_would_clash_is_reported(tmp_path):
    outcome = port(tmp_path, own="__device__ void atomicAdd(int64_t* p, int64_t v) {}")
    assert [f.rule for f in outcome.blockers] == ["atomic-header"]
