import pytest

from tests.support.migration import migrated

DEVICE = "#include <THC/THCDeviceTensorUtils.cuh>\n"
APPLY = "#include <THC/THCApply.cuh>\n"
ROW = "typedef THCDeviceTensor<float, 1> Row;\n"
SHAPE = "struct Shape { int getSize(int d); };\n"


def ported(folder, code):
    outcome = migrated(folder, {"a.cu": code})
    assert outcome.blockers == []
    return outcome.text


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("void f(Row t) { t.zero(); }", "thc-device-tensor"),
        ("bool f(Row t) { return t.isConsistentlySized(); }", "thc-device-tensor"),
        ("struct Mine : THCDeviceTensor<float, 2> {};", "thc-device-tensor"),
        ("void f(detail::THCDeviceSubTensor<Row, 0, DefaultPtrTraits> x);", "thc-device-tensor"),
        ("template <class T> typename T::DataType f(T t);", "thc-device-tensor"),
        (
            SHAPE.strip() + "template <class T> int f(T t) { return t.getSize(0); }",
            "thc-device-tensor",
        ),
        ("#define LONGER(t, size) (t.getSize(0) > size)", "thc-device-tensor"),
        ("void f(OffsetInfo<float, int, 2> x);", "thc-tensor-info"),
        ("template <class T> void f(T* t) { getTensorInfo<T, int>(state, t); }", "thc-tensor-info"),
        ("template <class T> void f(T* t) { TensorUtils<T>::free(state, t); }", "thc-tensor-info"),
        (
            "template <class T> void f(T* t) { THC_pointwiseApply1(state, t, Op()); }",
            "thc-pointwise-apply",
        ),
        ("void f() { THC_pointwiseApply1<float>(state, t, Op(), role); }", "thc-pointwise-apply"),
        ("void f() { THC_pointwiseApply1<float>(next_state(), t, Op()); }", "thc-pointwise-apply"),
    ],
)
def test_what_has_no_faithful_form_is_reported_with_its_line_on_every_run(tmp_path, code, rule):
    files = {"a.cu": f"{DEVICE}{APPLY}{ROW}{code}\n"}
    for _ in range(2):
        outcome = migrated(tmp_path, files)
        lines = outcome.text.splitlines()
        assert any(f.rule == rule and f.help for f in outcome.blockers), outcome.text
        assert {f.line for f in outcome.blockers if f.rule == rule} <= {4, len(lines)}
        files = outcome.files


def test_only_the_members_of_a_device_tensor_are_renamed(tmp_path):
    code = """
        int f(Row* rows, Shape shape, THCDeviceTensor<float, 2> m, TensorInfo<float, int> info) {
          auto row = m[0].view();
          return rows[1].getSize(0) + shape.getSize(0) + row.getSize(0)
              + info.isContiguous() + m.isContiguous();
        }
    """
    text = ported(tmp_path, DEVICE + APPLY + ROW + SHAPE + code)
    assert "rows[1].size(0) + shape.getSize(0) + row.size(0)" in text
    assert "info.isContiguous() + m.is_contiguous()" in text


def test_members_are_renamed_in_a_header_that_never_names_the_type(tmp_path):
    files = {
        "sum.cuh": "template <class T> __device__ int count(T t) { return t.numElements(); }\n",
        "a.cu": f'{DEVICE}#include "sum.cuh"\n{ROW}',
    }
    assert "t.numel()" in migrated(tmp_path, files).text


@pytest.mark.parametrize(
    "code",
    [
        "template <class T> struct TensorInfo { T* data; };\nTensorInfo<float> info;\n",
        "template <class T, int N> struct THCDeviceTensor { int getSize(int); };\n"
        "int f(THCDeviceTensor<float, 1> t) { return t.getSize(0); }\n",
        "at::cuda::detail::TensorInfo<float, int> info;\n",
        "int f(caffe2::TensorInfo info) { return at::cuda::getApplyBlock().x; }\n",
    ],
)
def test_namesakes_stay(tmp_path, code):
    assert ported(tmp_path, f"#include <ATen/ATen.h>\n{APPLY}{code}").endswith(code)


def test_generic_code_names_its_element_type(tmp_path):
    code = """
        #define real float
        void f(THCState* state, THCTensor* t, THCudaLongTensor* index) {
          THC_pointwiseApply2(state, t, index, Op<real, 2>(), ReadOnly, ReadWrite);
          g(getTensorInfo<THCTensor, int>(state, t), TensorUtils<THCTensor>::getSize(state, t, 1));
          typename TensorUtils<THCudaLongTensor>::DataType first;
        }
    """
    text = ported(tmp_path, APPLY + code)
    assert "apply_elements<real, int64_t>(t, index, Op<real, 2>(), false, true);" in text
    assert "g(migrate_thc::tensor_info<real, int>(t), t.size(1));" in text
    assert " int64_t first;" in text and "typename" not in text


def test_what_needs_nvcc_is_reported_in_a_cpp_file(tmp_path):
    outcome = migrated(tmp_path, APPLY + "TensorInfo<float, int> info;\n")
    assert any("nvcc" in finding.help for finding in outcome.blockers)
