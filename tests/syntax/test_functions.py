from pathlib import Path

import pytest

from migrator.sources.source import Source
from migrator.syntax.cxx.functions import function_at, functions_in, prototypes_in
from migrator.syntax.cxx.unit import Unit


def unit_of(text):
    return Unit(Source(Path("a.cu"), text))


@pytest.mark.parametrize(
    "text",
    [
        "void declared(int n);",
        "int n = made(1);",
        "#define F(x) void x() {}\n",
        "#if 0\nvoid off() {}\n#endif\n",
        "struct A { bool operator<(A other) const; };",
    ],
)
def test_not_a_definition(text):
    assert functions_in(unit_of(text)) == []


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("template <class T> __global__ void __launch_bounds__(64) k(T* p) { here(); }", "k"),
        ("A::A(int n) : a(n), b{n} { here(); }", "A"),
        ("auto f(int n) -> std::vector<int> { LOOP(i, n) { here(); } }", "f"),
        ("struct F { void operator()(int n) const { if (n) { here(); } } };", "operator"),
        ("A operator+(A a, A b) { here(); }", "operator"),
    ],
)
def test_finds_the_function_around_a_call(text, word):
    function = function_at(unit_of(text), text.index("here"))
    assert function.name.word == word
    assert function.calls[-1].word == "here"


def test_parameter_names():
    text = """void f(const at::Tensor& a, const int, at::Tensor, float (&b)[2], T const c,
                     std::pair<int, int> d = {1, 2}, float *__restrict__ e, Rest... g) {}"""
    (function,) = functions_in(unit_of(text))
    words = [name and name.word for name in function.parameter_names]
    assert words == ["a", None, None, "b", "c", "d", "e", "g"]


def test_scopes_and_linkage():
    text = """namespace a { struct B : C<B> { static void f() {} }; void B::g() {} }
              namespace { void h() {} } static void i() {} void j() {}"""
    assert [(f.scopes, f.is_internal) for f in functions_in(unit_of(text))] == [
        *[(("a", "B"), False)] * 2,
        *[((), True)] * 2,
        ((), False),
    ]


def test_declarations_and_definitions_are_read_alike():
    text = """typedef int handler(int);
              int made = make(1);
              extern "C" { const char *label(const float *__restrict__ x, long unsigned); }
              namespace inner { void hidden(int n); }
              const char *label(const float *y, const long unsigned n) {
                extern void late(void);
                return pick(y);
              }"""
    declared, defined, late = prototypes_in(unit_of(text))
    assert [p.is_definition for p in (declared, defined, late)] == [False, True, False]
    assert declared.signature == defined.signature == ("constfloat*", "longunsigned")
    assert declared.declarators == [("float", 1, "x"), ("long unsigned", 0, "")]
    assert declared.result == defined.result == ("char", 1, "")
    assert (late.is_in_block, late.declarators) == (True, [])
