import pytest

from tests.checks.cases import assert_kept, assert_reported, assert_rewritten

KEPT = {
    "the same namespace": (
        "namespace mine { template <class T> T THCCeilDiv(T a, T b) { return a; } }\n"
        "namespace mine { int f() { return THCCeilDiv(1, 2); } }"
    ),
    "an opened namespace": (
        "namespace mine { template <class T> T THCCeilDiv(T a, T b) { return a; } }\n"
        "using namespace mine;\n"
        "int f() { return THCCeilDiv(1, 2); }"
    ),
    "an unnamed namespace": (
        "namespace { template <class T> T THCCeilDiv(T a, T b) { return a; } }\n"
        "int f() { return THCCeilDiv(1, 2); }"
    ),
    "a member": (
        "struct S { template <class T> T THCCeilDiv(T a, T b) { return a; }\n"
        "int f() { return THCCeilDiv(1, 2); } };"
    ),
    "a fallback": (
        "#ifndef CHECK_EQ\n"
        "#define CHECK_EQ(a, b) assert(a == b)\n"
        "#endif\n"
        "void f() { CHECK_EQ(1, 2); }"
    ),
}


@pytest.mark.parametrize("case", KEPT)
def test_kept(case, tmp_path):
    assert_kept(tmp_path, KEPT[case])


REPORTED = {
    "in some builds": (
        "thc-check",
        ("#ifdef DEBUG\n#define THCudaCheck(x) mine(x)\n#endif\nvoid f() { THCudaCheck(go()); }"),
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_reported(case, tmp_path):
    rule, code = REPORTED[case]
    assert_reported(tmp_path, code, rule)


REWRITTEN = {
    "another namespace": (
        (
            "namespace mine { template <class T> T THCCeilDiv(T a, T b) { return a; } }\n"
            "int f() { return THCCeilDiv(1, 2); }"
        ),
        (
            "namespace mine { template <class T> T THCCeilDiv(T a, T b) { return a; } }\n"
            "int f() { return at::ceil_div(1, 2); }"
        ),
    ),
    "another class": (
        (
            "struct S { template <class T> T THCCeilDiv(T a, T b) { return a; } };\n"
            "int f() { return THCCeilDiv(1, 2); }"
        ),
        (
            "struct S { template <class T> T THCCeilDiv(T a, T b) { return a; } };\n"
            "int f() { return at::ceil_div(1, 2); }"
        ),
    ),
    "defined later": (
        ("int f() { return THCCeilDiv(1, 2); }\n#define THCCeilDiv(a, b) a"),
        ("int f() { return at::ceil_div(1, 2); }\n#define THCCeilDiv(a, b) a"),
    ),
}


@pytest.mark.parametrize("case", REWRITTEN)
def test_rewritten(case, tmp_path):
    before, after = REWRITTEN[case]
    assert_rewritten(tmp_path, before, after)
