import pytest

from tests.checks.cases import assert_kept, assert_reported, assert_rewritten


def in_function(code):
    return f"void f(at::Tensor x, int n) {{ {code} }}"


KEPT = {
    "a remainder": 'TORCH_CHECK(n, "n%size must be 0, got ", n);',
    "a spaced remainder": 'TORCH_CHECK(n, "n %size must be 0, got ", n);',
    "not a directive": 'TORCH_CHECK(n, "a %b must be 0, got ", n);',
    "a default after a macro": 'switch (n) { CASE(1) default: AT_ERROR("no"); }',
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, in_function(KEPT[case]))


REPORTED = {
    "too few values": ("printf-message", 'AT_ERROR("%d of %d", n);'),
    "printf cannot take the value": (
        "printf-message",
        'TORCH_CHECK(n, "got %.2f", x);',
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, in_function(code), rule)


REWRITTEN = {
    "a value that only a stream takes": (
        'AT_ERROR("got %d", x.sizes());',
        'AT_ERROR("got ", x.sizes());',
    ),
    "a shape": (
        'AT_ERROR("%dx%d", n, n);',
        'AT_ERROR(n, "x", n);',
    ),
    "a precision": (
        'AT_ERROR("%.2f", 0.5);',
        'AT_ERROR(migrate_thc::format("%.2f", 0.5));',
    ),
    "returned": (
        'return AT_ERROR("no");',
        'return C10_THROW_ERROR(Error, c10::str("no"));',
    ),
    "no semicolon": (
        "for (;;) { AT_ASSERT(n) }",
        "for (;;) { AT_ASSERT(n); }",
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, in_function(before), in_function(after))
