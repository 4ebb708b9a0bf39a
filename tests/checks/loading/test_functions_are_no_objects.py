"""Without its headers, libclang takes some functions for variables."""

import pytest

from tests.checks.loading.cases import findings_by_case
from tests.support.migration import CUDA

ARRAY = "py::array_t<int, py::array::c_style | py::array::forcecast>"
BODY = "{ fill<<<1, 1>>>(); cudaDeviceSynchronize(); return {}; }"
GEMM = "at::Tensor gemm{}(cublasHandle_t handle, const CBLAS_TRANSPOSE order, const {}* a)"
FUNCTIONS = {
    "prototype": f"std::vector<py::array> split({ARRAY} coords);",
    "definition": f"std::vector<py::array> split({ARRAY} coords) {BODY}",
    "reference-and-default": f"at::Tensor split({ARRAY}& coords, int n = 2);",
    "pointer": f"at::Tensor split({ARRAY}*);",
    "no-parameter-name": f"at::Tensor get({ARRAY});\nat::Tensor get({ARRAY} key) noexcept {BODY}",
    "defined-in-another-file": f"at::Tensor elsewhere({ARRAY});",
    "method": f"struct Cache {{ at::Tensor get({ARRAY}); }};\n"
    f"at::Tensor Cache::get({ARRAY} key) {BODY}",
    "specialisation": f"template <> {GEMM.format('<float>', 'float')} {BODY}\n"
    f"template <> {GEMM.format('<double>', 'double')} {BODY}",
    "from-a-macro": f"#define GETTER(name) at::Tensor name({ARRAY} key) {BODY}\nGETTER(get)",
}
OBJECTS = {
    "variable": "static at::Tensor kept(source);",
    "product": "std::vector<at::Tensor> kept(rows * rows);",
    "bits": "std::vector<at::Tensor> kept(rows & rows, source);",
    "call": "at::Tensor kept(at::ones({1}, at::kFloat));",
    "conversions": "at::Tensor kept(make<int>(float(1), sizeof rows));",
    "comparison": "std::vector<at::Tensor> kept(rows < 2, source);",
    "new": "std::unique_ptr<at::Tensor> kept(new at::Tensor);",
    "method-so-named": "at::Tensor kept(source);\nstruct Box { int kept(int n) { return n; } };",
    "function-of-that-name-in-another-file": "static at::Tensor elsewhere(source);",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    head = f"{CUDA}static std::string name;\nextern at::Tensor source;\nextern int rows;\n"
    other = f"{CUDA}namespace demo {{ at::Tensor elsewhere({ARRAY} x) {{ return {{}}; }} }}"
    cases = {
        case: {"a.cu": f"{head}namespace demo {{\n{text}\n}}\n", "b.cu": other}
        for case, text in (FUNCTIONS | OBJECTS).items()
    }
    return findings_by_case(tmp_path_factory.mktemp("cases"), cases, "exit-order", "cuda-at-load")


@pytest.mark.parametrize("case", FUNCTIONS)
def test_a_function_is_not_reported(case, found):
    assert found[case] == []


@pytest.mark.parametrize("case", OBJECTS)
def test_an_object_in_the_same_form_is(case, found):
    assert [finding.rule for finding in found[case]] == ["exit-order"]
