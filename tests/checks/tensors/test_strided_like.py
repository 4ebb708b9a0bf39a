import pytest

from tests.support.migration import TORCH, migrated

RULE = "strided-like"
FORMAT = "at::MemoryFormat::Contiguous"


def outcome_of(tmp_path, body):
    text = (
        f"{TORCH}void flat(at::Tensor t) {{ t.view(-1); }}\n"
        f"void run(at::Tensor x, at::Tensor y) {{\n  {body}\n}}\n"
        'PYBIND11_MODULE(ext, m) { m.def("run", &run); }\n'
    )
    return migrated(tmp_path, text, select=[RULE])


@pytest.mark.parametrize(
    "body",
    [
        "at::zeros_like(x.t()).add_(1);",
        "at::zeros_like(x.t()).contiguous().view(-1);",
        "at::zeros_like(x.t().contiguous()).view(-1);",
        "at::zeros_like(x.t(), x.options(), at::MemoryFormat::Preserve).view(-1);",
        "auto z = at::zeros_like(x.t()).view_as(y); z = z.contiguous(); z.view(-1);",
        "auto z = at::zeros_like(x.t()).reshape(-1); fill(z.data_ptr());",
        "x.t().clone(layout).view(-1);",
        "x.transpose_(0, 1); x.transpose_(0, 1); at::zeros_like(x).view(-1);",
        "x = x.contiguous(); auto z = at::zeros_like(x); x.t_(); z.view(-1);",
        "auto z = at::zeros_like(x.t()); walk(z.data_ptr(), z.strides());",
        "auto t = x.t(); auto z = at::empty_like(t); map(t.data_ptr(), z.data_ptr());",
        "auto z = at::empty_like(x); map(x.data_ptr(), z.data_ptr(), x.numel());",
        "TORCH_CHECK(x.dim() == 1); auto z = at::empty_like(x); fill(z.data_ptr());",
        "CHECK_INPUT(x); auto z = at::empty_like(x); fill(z.data_ptr(), x.size(1));",
        "auto z = at::empty_like(x); TORCH_CHECK(z.is_contiguous() && x.is_contiguous());",
        "auto z = at::empty_like(x); lapack(z.data_ptr(), z.size(1), z.stride(1));",
        "auto z = x.t().mul(2); fill(z.data_ptr());",
        "mine::zeros_like(x.t()).view(-1);",
    ],
)
def test_left_alone(body, tmp_path):
    assert outcome_of(tmp_path, body).rules == set()


@pytest.mark.parametrize("value", ["x * 2", "1 - x", "at::sigmoid(x)", "x.exp()"])
def test_no_fix_where_a_computed_tensor_has_the_same_strides(value, tmp_path):
    body = f"auto a = {value}; auto z = at::empty_like(x);"
    body += "map(a.data_ptr(), z.data_ptr(), x.numel());"
    result = outcome_of(tmp_path, body).result
    assert result.changes == ()
    assert "Make the source contiguous" in result.findings[0].help


@pytest.mark.parametrize(
    "body",
    [
        "auto z = at::empty_like(x); map(y.data_ptr(), z.data_ptr(), x.numel());",
        "auto z = at::empty_like(x); auto a = y * 2; map(a.data_ptr(), z.data_ptr(), x.numel());",
        "auto a = x.contiguous(); auto z = at::empty_like(a.permute({0, 3, 1, 2}));\n"
        "map(a.data_ptr(), z.data_ptr());",
    ],
)
def test_unsafe_where_another_tensor_may_share_the_strides(body, tmp_path):
    result = outcome_of(tmp_path, body).result
    assert result.changes == ()
    assert [finding.fix for finding in result.findings] == ["unsafe"]


@pytest.mark.parametrize(
    "body",
    [
        "x = x.permute({1, 0}); auto z = at::ones_like(x@); z = z.view(-1);",
        "flat(torch::full_like(at::transpose(x, 0, 1), 2, x.options()@));",
        "auto z = at::empty_like(x@); fill(z.data_ptr(), x.size(0));",
        "auto z = at::clone(x.t()@); fill(z[0].data_ptr<float>());",
        "auto z = at::empty_like(x@); map(x.contiguous().data_ptr(), z.data_ptr(), x.numel());",
        "auto z = at::empty_like(x@); fill(z.contiguous().data_ptr(), x.size(1));",
        "auto z = at::empty_like(x@); TORCH_CHECK(z.is_contiguous()); fill(z.data_ptr());",
        "auto z = at::empty_like(x@); walk(z.data_ptr(), z.stride(0));",
        "auto z = at::empty_like(x@); walk(z.data_ptr(), z.stride(0), z.stride(1));",
        "at::Tensor z(at::empty_like(x@)); fill(z.data_ptr());",
    ],
)
def test_fixed(body, tmp_path):
    assert body.replace("@", f", {FORMAT}") in outcome_of(tmp_path, body.replace("@", "")).text


@pytest.mark.parametrize(
    "body",
    [
        "auto z = x.t().exp()@; fill(z.data_ptr());",
        "at::pow(x.transpose(0, 1), 2)@.view(-1);",
        "flat(x.sigmoid()@);",
    ],
)
def test_a_function_whose_result_was_contiguous(body, tmp_path):
    assert body.replace("@", ".contiguous()") in outcome_of(tmp_path, body.replace("@", "")).text


def test_a_copy_that_a_helper_returns(tmp_path):
    text = f"{TORCH}at::Tensor make(at::Tensor t) {{ return at::zeros_like(t); }}\n"
    text += "void run(at::Tensor x) { make(x.t()).view(-1); }\n"
    assert f"zeros_like(t, {FORMAT})" in migrated(tmp_path, text, select=[RULE]).text


def test_the_chain_runs_from_the_transpose_to_the_view(tmp_path):
    body = "x.transpose_(0, 1);\n  auto z = at::zeros_like(x);\n  flat(z);"
    (finding,) = outcome_of(tmp_path, body).result.findings
    assert [place.line for place in (finding, *finding.related)] == [5, 4, 6, 2]


@pytest.mark.parametrize(
    ("walk", "call", "is_fixed"),
    [
        ("z.stride(0), z.stride(1)", "x, 1", True),
        ("z.stride(0), z.stride(1)", "x.t(), 1", False),
        ("step", "x.t(), 1", True),
        ("step", "x, x.stride(1)", False),
    ],
)
def test_a_layout_that_the_caller_may_mean_is_kept(tmp_path, walk, call, is_fixed):
    files = {
        "ext.cpp": f"{TORCH}void run(at::Tensor x, int step) {{\n"
        f"  auto z = at::zeros_like(x); walk(z.data_ptr(), {walk});\n}}\n"
        'PYBIND11_MODULE(ext, m) { m.def("run", &run); }\n',
        "wrap.py": f"import torch, ext\ndef run(x): return ext.run({call})\n",
    }
    outcome = migrated(tmp_path, files, select=[RULE])
    assert (FORMAT in outcome.files["ext.cpp"], not outcome.result.remaining) == (is_fixed,) * 2
