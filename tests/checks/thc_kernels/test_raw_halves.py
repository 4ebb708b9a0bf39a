"""Code for PyTorch 0.4 and older, whose half tensors held CUDA's own `half`."""

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

HEAD = "#include <THC/THC.h>\n#include <THC/THCTensorMathReduce.cuh>\nextern THCState* state;\n"
WIDEN = "template <class T> float widen(T x) { return ScalarConvert<T, float>::to(x); }\n"
ADD = """\
template <typename T> struct Add {
  __device__ T operator()(T a, T b) { return THCNumerics<T>::add(a, b); }
};
"""
TOTAL = "template <class T> __device__ T total(T* s) { return ReduceAdd<T>()(s[0], s[1]); }\n"
USES = {
    "a function": (WIDEN, "__global__ void k(TYPE* x, float* y) { *y = widen<TYPE>(*x); }"),
    "a functor": (ADD, "__global__ void k(TYPE* x) { *x = Add<TYPE>()(x[0], x[1]); }"),
    "a reduction": (TOTAL, "__global__ void k(TYPE* x) { *x = total(x); }"),
}


@pytest.mark.parametrize("case", USES)
@pytest.mark.parametrize("element", ["half", "float"])
def test_a_template_that_gets_one_is_reported(tmp_path, case, element):
    template, use = USES[case]
    source = f"{HEAD}half unrelated;\n{template}{use.replace('TYPE', element)}\n"
    outcome = migrated(tmp_path, {"a.cu": source})
    assert (template in outcome.text, bool(outcome.blockers)) == (element == "half",) * 2


def test_a_template_with_a_specialisation_for_it_is_ported(tmp_path):
    source = f"{HEAD}{ADD}template <> struct Add<half> {{}};\nAdd<half> add;\n"
    assert migrated(tmp_path, {"a.cu": source}).blockers == []


@pytest.mark.build
def test_a_data_pointer_has_the_type_that_its_taker_wants(tmp_path):
    toolchain.require_nvcc()
    source = """\
        #include <THC/THC.h>
        extern THCState* state;
        void take_KIND(TYPE* x);
        void give_KIND(THCudaHalfTensor* t) { take_KIND(THCudaHalfTensor_data(state, t)); }
        """
    types = {"raw": "half", "aten": "at::Half"}
    files = {f"{k}.cpp": source.replace("KIND", k).replace("TYPE", t) for k, t in types.items()}
    assert migrated(tmp_path, files).blockers == []
    (tmp_path / "both.cpp").write_text("".join(f'#include "{name}"\n' for name in files))
    assert toolchain.compile_source(tmp_path / "both.cpp").stderr == ""
