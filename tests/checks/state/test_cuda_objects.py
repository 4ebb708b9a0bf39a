import pytest

from tests.checks.cases import assert_kept, assert_reported, assert_rewritten


def in_function(code):
    return f"void f(at::cuda::CUDAEvent& e, at::TensorList xs) {{ {code} }}"


KEPT = {
    "a moved event": "at::cuda::CUDAEvent other = std::move(e);",
    "a reference": "at::cuda::CUDAEvent& other = e;",
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, in_function(KEPT[case]))


REPORTED = {
    "a copied event": (
        "event-copy",
        "at::cuda::CUDAEvent other = e;",
    ),
    "a guard from a list": (
        "cuda-guard",
        "at::DeviceGuard g(xs);",
    ),
    "asked twice": (
        "cuda-event",
        "next().happened();",
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, in_function(code), rule)


REWRITTEN = {
    "precedence": (
        "use(e.happened() == false);",
        "use((e.isCreated() && e.query()) == false);",
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, in_function(before), in_function(after))
