import pytest

from tests.support.launches import fixed, split_extension, withheld
from tests.support.migration import CUDA, migrated

RULE = "missing-device-guard"
GO = "k<<<1, 1>>>(x.data_ptr<float>());"
GUARD = "c10::cuda::CUDAGuard g(x.device());"


def bound(body, parameters="at::Tensor x", above=""):
    return f'{above}\nvoid f({parameters}) {{ {body} }}\nPYBIND11_MODULE(a, m) {{ m.def("f", f); }}'


def guard_on(tensor):
    return f"const at::OptionalDeviceGuard device_guard(at::device_of({tensor}));"


@pytest.mark.parametrize(
    "code",
    [
        bound("x.add_(1);"),
        bound("k<<<1, 1>>>(0);", "int n"),
        bound(f"{GUARD} {GO}"),
        bound(f"cudaSetDevice(x.get_device()); {GO}"),
        bound(f"ON(x); {GO}", above=f"#define ON(x) {GUARD}"),
        bound(f"use(x); {GO}", above="void use(at::Tensor x) { cudaSetDevice(x.get_device()); }"),
        bound(f"{GUARD} go(x);", above=f"void go(at::Tensor x) {{ {GO} }}"),
    ],
)
def test_quiet(tmp_path, code):
    assert fixed(tmp_path, RULE, code).rules == set()


@pytest.mark.parametrize(
    "body",
    [
        "auto y = x.cuda(); k<<<1, 1>>>(y.data_ptr<float>());",
        "k<<<1, 1>>>(x.defined() ? x.data_ptr<float>() : nullptr);",
        "float* p = x.data_ptr<float>(); k<<<1, 1>>>(p[0]);",
        "TORCH_CHECK(!x.is_cuda()); float* p; cudaMalloc(&p, 4);",
        "TORCH_CHECK(x.is_cuda()); cudaMemcpy(kept, x.data_ptr(), 4, kind); k<<<1, 1>>>(kept);",
    ],
)
def test_no_guard_on_a_tensor_that_may_not_tell_the_device(tmp_path, body):
    assert "No tensor parameter" in withheld(fixed(tmp_path, RULE, bound(body)))


def test_no_guard_on_a_class_that_is_only_called_tensor(tmp_path):
    code = bound("k<<<1, 1>>>(x.data);", "own::Tensor x", "namespace own { struct Tensor {}; }")
    assert "No tensor parameter" in withheld(fixed(tmp_path, RULE, code))


@pytest.mark.parametrize(
    "code",
    [
        bound(f"{GO} {GUARD}"),
        bound(f"{{ {GUARD} }} {GO}"),
        bound("thrust::device_ptr<float> p(x.data_ptr<float>()); thrust::sort(p, p + 1);"),
        bound(f"look(x); {GO}", above=f"void look(at::Tensor x) {{ {GUARD} }}"),
        bound(f"if (x.is_cuda()) {{ {GO} }} else x.accessor<float, 1>();"),
        bound(
            "ON_GPU(x); k<<<1, 1>>>(w.data_ptr<float>(), x.data_ptr<float>());",
            "at::Tensor w, const at::Tensor& x",
            "#define ON_GPU(t) TORCH_CHECK(t.is_cuda())",
        ),
        bound(f"TORCH_CHECK(w.is_cuda()); x.copy_(w); {GO}", "at::Tensor w, at::Tensor x"),
    ],
)
def test_guarded(tmp_path, code):
    assert f") {{ {guard_on('x')} " in fixed(tmp_path, RULE, code).text


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"cudaSetDevice(0); {GO}", "a device of its own"),
        (f"c10::cuda::CUDAGuard g(0); {GO}", "a device of its own"),
        (f"{GO} cudaSetDevice(next);", "a device of its own"),
        (f"cudaDeviceEnablePeerAccess(x.get_device(), 0); {GO}", "several devices"),
    ],
)
def test_code_that_chooses_its_devices_is_only_reported(tmp_path, body, reason):
    assert reason in withheld(fixed(tmp_path, RULE, bound(body)))


def test_follows_the_pointer_into_another_file(tmp_path):
    files = split_extension("k<<<1, 1>>>(p);", "float* q = x.data_ptr<float>(); launch(q);")
    outcome = fixed(tmp_path, RULE, files)
    assert guard_on("x") in outcome.files["bind.cpp"]
    (finding,) = outcome.result.findings
    assert [related.path.rpartition("/")[2] for related in finding.related] == [
        "bind.cpp",
        "raw.cu",
    ]


def test_a_bound_lambda(tmp_path):
    code = f'PYBIND11_MODULE(a, m) {{ m.def("f", [](at::Tensor x) {{ {GO} }}); }}'
    assert f"[](at::Tensor x) {{ {guard_on('x')} {GO}" in fixed(tmp_path, RULE, code).text


def test_the_tensor_is_still_declared_when_another_fix_renames_it(tmp_path):
    kernel = "__global__ void add(const float* in, float* out) { out[0] = in[threadIdx.x]; }"
    body = "\n  add<<<1, 1>>>(x.data_ptr<float>(), nullptr);\n"
    files = {"a.cu": CUDA + bound(body, "const at::Tensor& x", kernel)}
    text = migrated(tmp_path, files, unsafe_fixes=True).text
    assert text.index("x = x_arg.contiguous()") < text.index("add<<<")
    assert guard_on("x_arg") in text or text.index("x = x_arg") < text.index(guard_on("x"))


def test_a_lambda_is_called_by_its_python_name(tmp_path):
    body = "[](at::Tensor x) { k<<<1, 1>>>(x.data_ptr<float>()); }"
    outcome = fixed(tmp_path, RULE, f'PYBIND11_MODULE(a, m) {{ m.def("fill", {body}); }}')
    assert outcome.result.findings[0].message.startswith("`fill` works")
