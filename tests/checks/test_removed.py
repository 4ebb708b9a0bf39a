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
        (in_function("at::pstrf(x)"), "`at::pstrf` was removed in PyTorch 1.2"),
        (in_function("torch::pstrf(x)"), "`torch::pstrf` was removed in PyTorch 1.2"),
        (in_function("x.t().pstrf()"), "`at::Tensor::pstrf` was removed in PyTorch 1.2"),
        (
            "#include <ATen/core/Deprecated.h>",
            "`ATen/core/Deprecated.h` was removed in PyTorch 1.1",
        ),
        (in_function("AT_INDEX_ERROR(1)"), "`AT_INDEX_ERROR` was removed in PyTorch 1.5"),
        (
            in_function("at::_unique(x, true, true, true)"),
            "`at::_unique` does not take 4 arguments since PyTorch 1.2",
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
        "using namespace at;\nauto f = &pstrf;",
        "using namespace torch;\nusing namespace std;\n" + in_function("pstrf(x)"),
        "using at::pstrf;",
        "namespace th = torch;\n" + in_function("th::pstrf(x)"),
        "namespace at { namespace native { auto f = &pstrf; } }",
        in_function("pstrf(x)"),
        in_function("::at::pstrf(x)"),
        "using Matrix = torch::Tensor;\nvoid f(Matrix *x) { x->pstrf(); }",
        "using Matrix = torch::Tensor;\nauto f = &Matrix::pstrf;",
        in_function("auto y = at::tril(x); y.pstrf()"),
        "#define FACTOR(t) at::pstrf(t)\n" + in_function("FACTOR(x)"),
        "#ifdef WITH_LAPACK\n" + in_function("at::pstrf(x)") + "\n#endif",
        "namespace mine { int pstrf() { return 0; } }\n" + in_function("at::pstrf(x)"),
        "struct Mine { int pstrf(); };\n" + in_function("x.pstrf()"),
        "#if TORCH_VERSION_MAJOR < 2\nnamespace at { void pstrf(Tensor) {} }\n#endif\n"
        + in_function("at::pstrf(x)"),
        "using namespace at::vec256;",
        "at::vec256::Vec256<float> lanes;",
        'const char *name = "aten::_s_where";\n' + in_function('all.findOp({name, ""})'),
    ],
)
def test_each_way_to_name_it_is_one_finding(text, tmp_path):
    assert len(reported(tmp_path, text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        in_function("at::no_release_had_this(x); x.nor_this(); at::relu(x, 1, 2, 3)"),
        in_function('puts("at::pstrf(x)") /* at::pstrf(x) */'),
        in_function("other::pstrf(x)"),
        "void f(float *x) { pstrf(x); }",
        "void f(Eigen::MatrixXf m) { m.pstrf(); }",
        "#include <Eigen/Dense>\nvoid f() { auto m = make(); m.pstrf(); }",
        "#include <lapack.h>\nusing namespace at;\nvoid f(float *x) { pstrf(x); }",
        "struct Mine { int pstrf(); };\ntemplate <class T> void f(T m) { m.pstrf(); }",
        "namespace mine { struct Tensor {}; void f(Tensor x) { x.pstrf(); } }",
        "using namespace at;\nvoid pstrf(Tensor);\n" + in_function("pstrf(x)"),
        "using namespace at;\nint f(int pstrf) { return pstrf; }",
        "using namespace at;\nusing other::pstrf;\n" + in_function("pstrf(x)"),
        "using namespace c10;\nusing namespace std;\nauto p = make_unique<int>(1);",
        "namespace at { inline void pstrf(Tensor) {} }\n" + in_function("torch::pstrf(x)"),
        "namespace at { using other::pstrf; }\n" + in_function("at::pstrf(x)"),
        "namespace at { namespace vec256 = vec; }\nusing namespace at::vec256;",
        "#ifndef AT_INDEX_ERROR\n#define AT_INDEX_ERROR(x)\n#endif\n"
        + in_function("AT_INDEX_ERROR(1)"),
        "#ifdef AT_INDEX_ERROR\n" + in_function("AT_INDEX_ERROR(1); at::pstrf(x)") + "\n#endif",
        "#if TORCH_VERSION_MAJOR < 2\n" + in_function("at::pstrf(x)") + "\n#endif",
        "#if 0\n" + in_function("at::pstrf(x)") + "\n#endif",
        "#if __has_include(<ATen/core/Deprecated.h>)\n#include <ATen/core/Deprecated.h>\n"
        + in_function("at::pstrf(x)")
        + "\n#endif",
        "#define NEVER_USED(t) at::pstrf(t)",
        "template <class... T> void f(T... rest) { at::_unique(1, 2, 3, rest...); }",
        in_function("at::_unique(x, std::is_same_v<int, long>, true)"),
        'bool f(Node *n) { return n->kind() == c10::Symbol::fromQualString("aten::_s_where"); }',
    ],
)
def test_no_false_alarm(text, tmp_path):
    assert reported(tmp_path, text) == []


def test_a_polyfill_or_a_header_in_another_file_counts(tmp_path):
    beside = {"ATen/core/Deprecated.h": "#define AT_INDEX_ERROR(x)\n"}
    text = '#include "ATen/core/Deprecated.h"\n' + in_function("AT_INDEX_ERROR(1)")
    assert reported(tmp_path, text, beside=beside) == []


def test_a_macro_that_the_build_defines_is_the_projects(tmp_path):
    setup = (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
        "flags = ['-DAT_INDEX_ERROR=puts']\n"
        "setup(ext_modules=[CppExtension('a', ['a.cpp'], extra_compile_args=flags)])\n"
    )
    assert reported(tmp_path, in_function("AT_INDEX_ERROR(1)"), beside={"setup.py": setup}) == []


@pytest.mark.parametrize(("release", "count"), [("1.11", 0), ("1.12", 1)])
def test_the_target_decides(release, count, tmp_path):
    text = in_function("at::_s_where(x, x, x)")
    assert len(reported(tmp_path, text, target_torch=release)) == count


@pytest.mark.parametrize(("release", "count"), [("11.8", 0), ("13.0", 1)])
def test_the_toolkit_decides(release, count, tmp_path):
    text = "#include <cub/cub.cuh>\nint bits = cub::BFE(1, 2, 3);"
    assert len(reported(tmp_path, text, "a.cu", target_cuda=release)) == count


def test_a_table_does_not_report_what_the_target_still_has(tmp_path):
    text = TORCH + in_function("at::_th_std(x)")
    assert migrated(tmp_path, text, target_torch="1.8").blockers == []


KNOWN = [
    "#include <THC/THC.h>",
    "#include <ATen/cuda/CUDAGuard.h>",
    in_function('AT_CHECK(x.is_variable(), "no")'),
    in_function("at::cuda::CUDA_tensor_apply3(x, x, x)"),
    in_function("THCudaCheck(0); THFloatVector_fill(0, 0, 0)"),
    in_function("isIntegralType(x.scalar_type())"),
]


@pytest.mark.parametrize("options", [{}, {"select": [RULE]}], ids=["all", "alone"])
def test_it_leaves_to_other_rules_what_they_know(options, tmp_path):
    assert reported(tmp_path, "\n".join(KNOWN), **options) == []


def test_a_silenced_finding_does_not_come_back_under_this_name(tmp_path):
    text = in_function("x.is_variable()") + " // migrate-thc: ignore[is-variable]"
    assert reported(tmp_path, text) == []


def test_it_is_placed_in_the_file_as_written(tmp_path):
    text = "#include <THC/THC.h>\n" + in_function('AT_CHECK(at::pstrf(x), "no")')
    [finding] = reported(tmp_path, text)
    assert (finding.line, finding.column) == (3, 37)


def test_the_advice_is_the_tables(tmp_path):
    text = in_function('all.findSchemaOrThrow("aten::_th_std", "")')
    [finding] = reported(tmp_path, text)
    assert "public operator" in finding.help
