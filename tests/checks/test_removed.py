"""The general rule: whatever the index says is gone, where no other rule speaks."""

import pytest

from migrator import migrate
from tests.support.migration import TORCH, migrated, write_files

RULE = "removed-api"


def reported(folder, text, name="a.cpp", beside=None, **options):
    write_files(folder, {name: TORCH + text + "\n", **(beside or {})})
    result = migrate(folder, **options)
    assert result.errors == ()
    return [finding for finding in result.findings if finding.rule == RULE]


def in_function(statement):
    return f"void f(at::Tensor x) {{ {statement}; }}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (in_function("at::quantize_linear(x)"), "`at::quantize_linear` was removed in PyTorch 1.3"),
        (
            in_function("torch::quantize_linear(x)"),
            "`torch::quantize_linear` was removed in PyTorch 1.3",
        ),
        (
            in_function("x.t().quantize_linear()"),
            "`at::Tensor::quantize_linear` was removed in PyTorch 1.2",
        ),
        (
            "#include <c10/util/either.h>",
            "`c10/util/either.h` was removed in PyTorch 2.3",
        ),
        (
            in_function("AT_CPP14_CONSTEXPR int y = 1"),
            "`AT_CPP14_CONSTEXPR` was removed in PyTorch 1.5",
        ),
        (
            in_function("at::batch_norm_backward_elemt(x, x, x, x, x, x, x)"),
            "`at::batch_norm_backward_elemt` does not take 7 arguments since PyTorch 1.9",
        ),
        (
            in_function('c10::Dispatcher::singleton().findSchemaOrThrow("aten::_s_where", "")'),
            "`aten::_s_where` was removed in PyTorch 1.12",
        ),
    ],
)
def test_it_says_what_went_and_when(text, message, tmp_path):
    assert [finding.message for finding in reported(tmp_path, text)] == [message]


@pytest.mark.parametrize(
    "text",
    [
        "using namespace at;\nauto f = &quantize_linear;",
        "using namespace torch;\nusing namespace std;\n" + in_function("quantize_linear(x)"),
        "using at::quantize_linear;",
        "namespace th = torch;\n" + in_function("th::quantize_linear(x)"),
        "namespace at { namespace native { auto f = &quantize_linear; } }",
        in_function("quantize_linear(x)"),
        in_function("::at::quantize_linear(x)"),
        "using Matrix = torch::Tensor;\nvoid f(Matrix *x) { x->quantize_linear(); }",
        "using Matrix = torch::Tensor;\nauto f = &Matrix::quantize_linear;",
        in_function("auto y = at::tril(x); y.quantize_linear()"),
        "#define FACTOR(t) at::quantize_linear(t)\n" + in_function("FACTOR(x)"),
        "#ifdef WITH_LAPACK\n" + in_function("at::quantize_linear(x)") + "\n#endif",
        "namespace mine { int quantize_linear() { return 0; } }\n"
        + in_function("at::quantize_linear(x)"),
        "struct Mine { int quantize_linear(); };\n" + in_function("x.quantize_linear()"),
        "#if TORCH_VERSION_MAJOR < 2\nnamespace at { void quantize_linear(Tensor) {} }\n#endif\n"
        + in_function("at::quantize_linear(x)"),
        "using namespace at::native::legacy;",
        in_function("x.storage().size()"),
        "void f(torch::autograd::Variable v) { v.version_counter(); }",
        in_function("auto [values, places] = x.sort(0); values.has_names()"),
        "auto f = &at::native::legacy::cpu::_th_std;",
        'const char *name = "aten::_s_where";\n' + in_function('all.findOp({name, ""})'),
    ],
)
def test_each_way_to_name_it_is_one_finding(text, tmp_path):
    assert len(reported(tmp_path, text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        in_function("at::no_release_had_this(x); x.nor_this(); at::relu(x, 1, 2, 3)"),
        in_function('puts("at::quantize_linear(x)") /* at::quantize_linear(x) */'),
        in_function("other::quantize_linear(x)"),
        "void f(float *x) { quantize_linear(x); }",
        "void f(Eigen::MatrixXf m) { m.quantize_linear(); }",
        "#include <Eigen/Dense>\nvoid f() { auto m = make(); m.quantize_linear(); }",
        "#include <lapack.h>\nusing namespace at;\nvoid f(float *x) { quantize_linear(x); }",
        "struct A { int quantize_linear(); };\nvoid f(auto m) { m.quantize_linear(); }",
        "namespace mine { struct Tensor {}; void f(Tensor x) { x.quantize_linear(); } }",
        "using namespace at;\nvoid quantize_linear(Tensor);\n" + in_function("quantize_linear(x)"),
        "using namespace at;\nint f(int quantize_linear) { return quantize_linear; }",
        "using namespace at;\nusing other::quantize_linear;\n" + in_function("quantize_linear(x)"),
        "using namespace c10;\nusing namespace std;\nauto p = make_unique<int>(1);",
        "namespace at { inline void quantize_linear(Tensor) {} }\n"
        + in_function("torch::quantize_linear(x)"),
        "namespace at { using other::quantize_linear; }\n" + in_function("at::quantize_linear(x)"),
        "namespace at::native { namespace legacy = mine; }\nusing namespace at::native::legacy;",
        "#ifndef AT_CPP14_CONSTEXPR\n#define AT_CPP14_CONSTEXPR\n#endif\n"
        + in_function("AT_CPP14_CONSTEXPR int y = 1"),
        "#ifdef AT_CPP14_CONSTEXPR\n"
        + in_function("AT_CPP14_CONSTEXPR int y = 1; at::quantize_linear(x)")
        + "\n#endif",
        "#if TORCH_VERSION_MAJOR < 2\n" + in_function("at::quantize_linear(x)") + "\n#endif",
        "#if 0\n" + in_function("at::quantize_linear(x)") + "\n#endif",
        "#if __has_include(<c10/util/either.h>)\n#include <c10/util/either.h>\n"
        + in_function("at::quantize_linear(x)")
        + "\n#endif",
        "#include <cub/cub.cuh>\nusing namespace cub;\nint f(int a) { return max(a, 1); }",
        "#define SLOT(f) API_##f\nint slot = SLOT(PyArray_GetArrayParamsFromObject);",
        "#define NEVER_USED(t) at::quantize_linear(t)",
        "template <class... T> void f(T... r) { at::affine_grid_generator(1, r...); }",
        in_function("at::affine_grid_generator(three_v<int, long>)"),
        'bool f(Node *n) { return n->kind() == c10::Symbol::fromQualString("aten::_s_where"); }',
    ],
)
def test_no_false_alarm(text, tmp_path):
    assert reported(tmp_path, text) == []


def test_a_polyfill_or_a_header_in_another_file_counts(tmp_path):
    beside = {"c10/util/either.h": "#define AT_CPP14_CONSTEXPR\n"}
    text = '#include "c10/util/either.h"\n' + in_function("AT_CPP14_CONSTEXPR int y = 1")
    assert reported(tmp_path, text, beside=beside) == []


def test_a_macro_that_the_build_defines_is_the_projects(tmp_path):
    setup = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
        "flags = ['-DAT_CPP14_CONSTEXPR=const']\n"
        "setup(ext_modules=[CppExtension('a', ['a.cpp'], extra_compile_args=flags)])\n"
    )
    assert (
        reported(tmp_path, in_function("AT_CPP14_CONSTEXPR int y = 1"), beside={"setup.py": setup})
        == []
    )


@pytest.mark.parametrize(("release", "count"), [("1.11", 0), ("1.12", 1)])
def test_the_target_decides(release, count, tmp_path):
    text = in_function("at::_s_where(x, x, x)")
    assert len(reported(tmp_path, text, target_torch=release)) == count


@pytest.mark.parametrize(("release", "count"), [("11.8", 0), ("13.0", 1)])
def test_the_toolkit_decides(release, count, tmp_path):
    text = "#include <cub/cub.cuh>\nint bits = cub::IADD3(1, 2, 3);"
    assert len(reported(tmp_path, text, "a.cu", target_cuda=release)) == count


def test_a_table_does_not_report_what_the_target_still_has(tmp_path):
    text = TORCH + in_function("at::CPU_tensor_apply1(x, f); at::CPU_tensor_apply2(x, x, f)")
    [finding] = migrated(tmp_path, text).blockers
    assert finding.rule == "aten-removed-name"
    assert finding.message.startswith("`at::CPU_tensor_apply1` was removed in PyTorch 1.")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("double sum = THLogAdd(1, 2);", "th-name"),
        ("double half = TH_sigmoid(0);", "th-name"),
        ("int cores = THGetNumCores();", "th-name"),
        ('#include "THCTensorCopy.h"', "thc-header"),
        ('#include "THCTensorTopK.cuh"', "thc-header"),
        ('#include "THAtomic.h"', "thc-header"),
    ],
)
def test_what_was_ths_keeps_its_rule(text, rule, tmp_path):
    assert migrated(tmp_path, f"{TORCH}{text}\n").rules == {rule}


KNOWN = [
    "#include <THC/THC.h>",
    "#include <ATen/cuda/CUDAGuard.h>",
    in_function('AT_CHECK(x.is_variable(), "no")'),
    in_function("at::cuda::CUDA_tensor_apply3(x, x, x)"),
    in_function("THCudaCheck(0); THFloatVector_fill(0, 0, 0)"),
    in_function("isIntegralType(x.scalar_type())"),
    "#include <numpy/arrayobject.h>\nint first = NPY_IN_ARRAY, second = NPY_IN_ARRAY;",
]


@pytest.mark.parametrize("options", [{}, {"select": [RULE]}], ids=["all", "alone"])
def test_it_leaves_to_other_rules_what_they_know(options, tmp_path):
    assert reported(tmp_path, "\n".join(KNOWN), **options) == []


def test_a_silenced_finding_does_not_come_back_under_this_name(tmp_path):
    text = in_function("x.is_variable()") + " // migrate-thc: ignore[is-variable]"
    assert reported(tmp_path, text) == []


def test_it_is_placed_in_the_file_as_written(tmp_path):
    text = "#include <THC/THC.h>\n" + in_function('AT_CHECK(at::quantize_linear(x), "no")')
    [finding] = reported(tmp_path, text)
    assert (finding.line, finding.column) == (3, 37)


def test_the_advice_is_the_tables(tmp_path):
    text = in_function('all.findSchemaOrThrow("aten::_th_std", "")')
    [finding] = reported(tmp_path, text)
    assert "public operator" in finding.help
