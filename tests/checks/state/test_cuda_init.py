import pytest

from tests.checks.cases import ALLOCATOR, INIT, assert_kept, assert_reported, assert_rewritten

KEPT = {
    "nothing was deleted": f"void* f() {{ return {ALLOCATOR}::raw_alloc(4); }}",
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, KEPT[case])


REPORTED = {
    "a global": (
        "thc-malloc",
        ("extern THCState* state;\nvoid* p = THCudaMalloc(state, 4);"),
    ),
    "a lambda called at once": (
        "thc-malloc",
        ("extern THCState* state;\nvoid* p = [] { return THCudaMalloc(state, 4); }();"),
    ),
    "the module's body": (
        "thc-malloc",
        ("extern THCState* state;\nPYBIND11_MODULE(a, m) { p = THCudaMalloc(state, 4); }"),
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, code, rule)


REWRITTEN = {
    "a global state moves to the first use": (
        (
            "THCState* state = at::globalContext().lazyInitCUDA();\n"
            "void f() { p = THCudaMalloc(state, 4); }"
        ),
        f"void f() {{ {INIT}; p = {ALLOCATOR}::raw_alloc(4); }}",
    ),
    "once for two": (
        (
            "extern THCState* state;\n"
            "void f() { p = THCudaMalloc(state, 4); q = THCudaMalloc(state, 4); }"
        ),
        (f"void f() {{ {INIT}; p = {ALLOCATOR}::raw_alloc(4); q = {ALLOCATOR}::raw_alloc(4); }}"),
    ),
    "only if it runs": (
        (
            "extern THCState* state;\n"
            "void f() { if (a) p = THCudaMalloc(state, 4); q = THCudaMalloc(state, 4); }"
        ),
        (
            f"void f() {{ if (a) p = ({INIT}, {ALLOCATOR}::raw_alloc(4)); {INIT}; "
            f"q = {ALLOCATOR}::raw_alloc(4); }}"
        ),
    ),
    "a bound lambda": (
        (
            "extern THCState* state;\n"
            'PYBIND11_MODULE(a, m) { m.def("f", [] { p = THCudaMalloc(state, 4); }); }'
        ),
        (
            f'PYBIND11_MODULE(a, m) {{ m.def("f", [] {{ {INIT}; '
            f"p = {ALLOCATOR}::raw_alloc(4); }}); }}"
        ),
    ),
    "a CPU check proves nothing": (
        (
            "extern THCState* state;\n"
            "void f(at::Tensor x) { TORCH_CHECK(!x.is_cuda()); p = THCudaMalloc(state, 4); }"
        ),
        (
            f"void f(at::Tensor x) {{ TORCH_CHECK(!x.is_cuda()); {INIT}; "
            f"p = {ALLOCATOR}::raw_alloc(4); }}"
        ),
    ),
    "thrust": (
        "void f(THCState* s) { THCThrustAllocator a(s); }",
        f"void f() {{ {INIT}; at::cuda::ThrustAllocator a; }}",
    ),
    "half ported by hand": (
        (
            "void f() { auto s = at::globalContext().lazyInitCUDA(); pool.raw_alloc(4); "
            f"{ALLOCATOR}::get()->allocate(4); }}"
        ),
        f"void f() {{ pool.raw_alloc(4); {INIT}; {ALLOCATOR}::get()->allocate(4); }}",
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, before, after)
