import pytest

from tests.checks.cases import assert_kept, assert_reported, assert_rewritten


def in_function(code):
    return f"void f(at::Tensor a, at::Tensor* p, at::Device d, cv::Mat m) {{ {code} }}"


KEPT = {
    "a device": "at::zeros({1}, d.type());",
    "the device of something unknown": "at::zeros({1}, unknown().device().type());",
    "another library": "use(m.type() == CV_8U);",
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, in_function(KEPT[case]))


REPORTED = {
    "a removed member": (
        "aten-type",
        "a.type().randint(3, {2});",
    ),
    "a surviving member": (
        "tensor-type",
        "use(a.type().cpu());",
    ),
    "kept in a variable": (
        "tensor-type",
        "auto t = a.type();",
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, in_function(code), rule)


REWRITTEN = {
    "through a pointer": (
        "use(p->type().scalarType());",
        "use(p->scalar_type());",
    ),
    "unequal": (
        "if (a.type() != p->type()) go();",
        "if (!a.options().type_equal(p->options())) go();",
    ),
    "printed": (
        'printf("%s", a.type().toString());',
        'printf("%s", a.toString().c_str());',
    ),
    "in a format": (
        'THError("%9s", a.type().toString());',
        'TORCH_CHECK(false, migrate_thc::format("%9s", a.toString().c_str()));',
    ),
    "another GPU is current": (
        "cudaSetDevice(1); at::zeros({1}, a.type());",
        "cudaSetDevice(1); at::zeros({1}, a.options().device(a.device().type()));",
    ),
    "dispatched from a variable": (
        'AT_DISPATCH_ALL_TYPES(at::CPU(k), "f", g);',
        'AT_DISPATCH_ALL_TYPES(at::CPU(k).scalarType(), "f", g);',
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, in_function(before), in_function(after))


@pytest.mark.parametrize(
    ("pick", "options"),
    [
        ("cudaSetDevice(i);", "x.options().device(x.device().type())"),
        ("at::DeviceGuard guard(x.device());", "x.options()"),
    ],
)
def test_a_caller_may_choose_the_gpu(pick, options, tmp_path):
    code = (
        "at::Tensor make(at::Tensor x) { return at::zeros({1}, OPTIONS); }\n"
        "at::Tensor pass_on(at::Tensor x) { return make(x); }\n"
        f"void f(at::Tensor x, int i) {{ {pick} pass_on(x); }}"
    )
    assert_rewritten(
        tmp_path, code.replace("OPTIONS", "x.type()"), code.replace("OPTIONS", options)
    )
