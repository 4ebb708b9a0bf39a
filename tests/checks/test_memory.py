import pytest

from tests.checks.cases import ALLOCATOR, INIT, assert_reported, assert_rewritten

REPORTED = {
    "the status is handled": (
        "thc-malloc",
        "int f(THCState* s, void* p) { return THCudaMalloc(s, &p, 4) == cudaSuccess; }",
    ),
    "the state comes from a call": (
        "thc-free",
        "void f(void* p) { THCudaFree(next(), p); }",
    ),
    "a bare pinned pointer": (
        "thc-host-alloc",
        "void f(THCState* s) { void* p = THCudaHostAlloc(s, 4); }",
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, code, rule)


REWRITTEN = {
    "a returned status": (
        "cudaError_t f(THCState* s) { if (a) {} if (p) { return THCudaFree(s, p); } }",
        (
            "cudaError_t f() { if (a) {} if (p) { "
            f"return ({ALLOCATOR}::raw_delete(p), cudaSuccess); }} }}"
        ),
    ),
    "returned from void": (
        "void f(THCState* s) { return THCudaFree(s, p); }",
        f"void f() {{ return {ALLOCATOR}::raw_delete(p); }}",
    ),
    "an out-parameter": (
        "void f(THCState* s, void** out) { THCudaCheck(THCudaMalloc(s, out, 4)); }",
        f"void f(void** out) {{ {INIT}; *out = {ALLOCATOR}::raw_alloc(4); }}",
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, before, after)
