"""Code that only looks like a dropped intrinsic, or like a narrowed template argument."""

import pytest

from tests.support.migration import TORCH, migrated

RULES = ["device-function", "narrowed-template-argument"]
GET = "namespace own { template <char c> __device__ int get(); }\n"


def ported(folder, code):
    outcome = migrated(folder, {"k.cu": TORCH + code}, select=RULES)
    assert not outcome.result.remaining
    return (folder / "k.cu").read_text().removeprefix(TORCH)


@pytest.mark.parametrize(
    "code",
    [
        "template <class Op> __device__ float f(Op saturate, float x) { return saturate(x); }",
        "__device__ float f() { auto int2float = [](int a) { return a; }; return int2float(3); }",
        "struct T { F trap; __device__ void f() { trap(); } };",
        "using lib::mulhi;\n__device__ int f(int x) { return mulhi(x, x); }",
        "DEFINE(saturate)\n__device__ float f(float x) { return saturate(x); }",
        "__device__ float f(float x) { return saturate(x, 0.f, 4.f); }",
        "float on_host(float x) { return saturate(x); }",
        "template <unsigned long> struct A {}; A<0x100000000> a;",
        GET + "__device__ int f(T t) { return std::get<200>(t) + t.get<200>(); }",
        "template <char n> struct W; namespace b { template <int n> using W = int; W<300> w; }",
    ],
)
def test_a_namesake_is_left(tmp_path, code):
    assert ported(tmp_path, code) == code


@pytest.mark.parametrize(
    "code",
    [
        "HOST_DEVICE float f(float x) { return saturate(x); }",
        "void f() { each([=] __device__ (float x) { return saturate(x); }); }",
        "void f(bool saturate) { g(saturate); }\n__device__ float h() { return saturate(2.f); }",
        "#define CLAMP(x) saturate(x)\n",
    ],
)
def test_the_intrinsic_is_still_found(tmp_path, code):
    assert "__saturatef(" in ported(tmp_path, code)


def test_a_qualified_template_of_the_project_gets_its_cast(tmp_path):
    code = GET + "__device__ int f() { return own::get<200>(); }"
    assert "own::get<static_cast<char>(200)>" in ported(tmp_path, code)
