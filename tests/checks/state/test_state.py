import pytest

from tests.checks.cases import STREAM, assert_kept, assert_reported, assert_rewritten, code_of
from tests.support.migration import migrated

KEPT = {
    "curand": "__global__ void k(curandState* state) { curand(state); }",
    "a variable called thc_state": (
        "struct S { int thc_state; };\nint f(S s) { return s.thc_state; }"
    ),
    "the project's own type": (
        "struct THCState { int n; };\nint f(THCState* state) { return state->n; }"
    ),
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, KEPT[case])


REPORTED = {
    "bound to Python": (
        "thc-state",
        ('void run(THCState* state) {}\nPYBIND11_MODULE(a, m) { m.def("run", &run); }'),
    ),
    "defined elsewhere": (
        "thc-state",
        ("void run(THCState* state);\nvoid f() { run(nullptr); }"),
    ),
    "filled by position": (
        "thc-state",
        ("struct C { THCState* state; int n; };\nC c = {NULL, 1};"),
    ),
    "filled with no type named": (
        "thc-state",
        (
            "struct C { THCState* state; int n; int m; };\n"
            "void take(const C& c) {}\n"
            "void f() { take({0, 4}); }"
        ),
    ),
    "would clash with an overload": (
        "thc-state",
        ("void run(THCState* state, int n) {}\nvoid run(int n) {}"),
    ),
    "a function pointer": (
        "thc-state",
        "typedef void (*Run)(THCState*, int);",
    ),
    "tested": (
        "thc-state",
        ("extern THCState* state;\nvoid f() { if (state) go(); }"),
    ),
    "split by a directive": (
        "thc-state",
        ("void f(int a,\n#ifdef X\nTHCState* s,\n#endif\nint b) {}"),
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, code, rule)


REWRITTEN = {
    "defaults and nulls": (
        (
            "void a(THCState* s, int n = 1) {}\n"
            "void b(int n, THCState* s = nullptr) {}\n"
            "void f(THCState* s) { a(s); a(NULL, 3); b(1); b(1, s); }"
        ),
        ("void a(int n = 1) {}\nvoid b(int n) {}\nvoid f() { a(); a(3); b(1); b(1); }"),
    ),
    "explicit instantiations": (
        (
            "template <class T> void k(THCState* s, T* p) {}\n"
            "template void k<int>(THCState*, int*);\n"
            "#define MAKE(T) template void k<T>(THCState* s, T* p);"
        ),
        (
            "template <class T> void k(T* p) {}\n"
            "template void k<int>(int*);\n"
            "#define MAKE(T) template void k<T>(T* p);"
        ),
    ),
    "the context's member": (
        ("void f() { auto s = at::globalContext().thc_state; THCState_getCurrentStream(s); }"),
        f"void f() {{ {STREAM}; }}",
    ),
    "a whole life": (
        (
            "void f() { THCState* s = THCState_alloc(); THCudaInit(s); THCudaShutdown(s); "
            "THCState_free(s); }"
        ),
        "void f() { }",
    ),
    "a macro's parameter": (
        (
            "#define CURRENT(s, n) (THCState_getCurrentStream(s) + n)\n"
            "void f(THCState* state) { CURRENT(state, 0); }"
        ),
        (f"#define CURRENT(n) ({STREAM} + n)\nvoid f() {{ CURRENT(0); }}"),
    ),
    "a library's namesake": (
        (
            "void fill(THCState* s, int n) {}\n"
            "void f(THCState* s) { std::fill(a, b, 0); fill(s, 1); v.fill(0); }"
        ),
        ("void fill(int n) {}\nvoid f() { std::fill(a, b, 0); fill(1); v.fill(0); }"),
    ),
    "a constructor's only argument": (
        ("struct P { P(THCState* s) {} };\nvoid f(THCState* s) { P p(s); }"),
        ("struct P { P() {} };\nvoid f() { P p; }"),
    ),
    "a capture": (
        ("void f(THCState* s, int n) { auto g = [s, n] { THCState_getCurrentStream(s); }; }"),
        f"void f(int n) {{ auto g = [n] {{ {STREAM}; }}; }}",
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, before, after)


FILES = {
    "launch.h": """\
        struct THCState;
        void launch(THCState*, int n);
        #define RUN(n) launch(state, n)
        """,
    "bind.cpp": """\
        #include <THC/THC.h>
        #include "launch.h"
        extern THCState* state;
        void f() { launch(state, 1); RUN(2); }
        """,
    "launch.cu": """\
        #include <THC/THC.h>
        #include "launch.h"
        void launch(THCState* state, int n) {
          { curandState* state = make(); k<<<1, 1>>>(state); }
          wait(THCState_getCurrentStream(state));
        }
        """,
}


def test_goes_from_every_file(tmp_path):
    outcome = migrated(tmp_path, FILES, ignore=["hazard"])
    assert [code_of(text).splitlines() for text in outcome.files.values()] == [
        ["void launch(int n);", "#define RUN(n) launch(n)"],
        ["void f() { launch(1); RUN(2); }"],
        [
            "void launch(int n) {",
            "  { curandState* state = make(); k<<<1, 1>>>(state); }",
            f"  wait({STREAM});",
            "}",
        ],
    ]
    assert outcome.blockers == []


def test_one_use_keeps_it_in_every_file(tmp_path):
    needy = FILES["launch.cu"].replace("THCState_getCurrentStream", "THCudaTensor_sort")
    outcome = migrated(tmp_path, FILES | {"launch.cu": needy})
    assert "void launch(THCState*, int n);" in outcome.files["launch.h"]
    assert "launch(state, 1);" in outcome.files["bind.cpp"]
    assert {"thc-state", "th-tensor"} <= {finding.rule for finding in outcome.blockers}
