"""What C++17 and C++20 removed."""

import subprocess
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.migration import TORCH, migrated

OLD = Path(__file__).parents[2] / "fixtures" / "old_standard.cpp"


def output_of(source, *flags):
    program = toolchain.build_program(source, extra_flags=flags)
    return subprocess.run([program], capture_output=True, check=True).stdout


@pytest.mark.build
def test_the_port_prints_what_the_old_standard_did(tmp_path):
    toolchain.require_compiler()
    source = tmp_path / "source.cpp"
    source.write_text(OLD.read_text())
    expected = output_of(source, "-std=c++14")
    outcome = migrated(tmp_path, OLD.read_text(), select=["standard"])
    assert not outcome.result.remaining
    assert output_of(source, "-Werror=deprecated-declarations") == expected


@pytest.mark.parametrize(
    "code",
    [
        "void f(int e) throw() { if (e) throw(e); else throw (e + 1); }",
        "int f(int seen) { { bool seen = true; } return seen++; }",
        "bool* f(bool* flags) { *flags++ = true; return ++flags; }",
        'const char* f() { return reinterpret_cast<const char*>(u8"a"); }',
        'const char8_t* f() { return u8"a"; }',
        "template <class T> struct A { A(int); A() : A<T>(1) {} A<T> f() { return A<T>(); } };",
        "template <class T> struct A { void f(A* p) { A<T>(); p->~A<T>(); } };",
        "struct A { A() = default; A(int, int); int x, y; }; A a{1, 2};",
        "struct A { A() = default; int x; }; A a{}; A b{a};",
        "struct Alloc { void construct(int*); };"
        "std::allocator<int> b; void f(Alloc a) { a.construct(0); }",
        "std::allocator_traits<std::allocator<int>>::pointer p;",
        "void f(std::list<int> x) { x.unique(); }",
        "using namespace std; void random_shuffle(int, int) {} void f() { random_shuffle(0, 0); }",
        "#ifndef __cpp_lib_uncaught_exceptions\nbool b = std::uncaught_exception();\n#endif",
        "#if __cplusplus < 201103L\nvoid f() throw(int);\n#endif",
    ],
)
def test_valid_code_is_left_alone(code, tmp_path):
    assert migrated(tmp_path, f"{TORCH}{code}\n", select=["standard"]).rules == set()


@pytest.mark.parametrize(
    ("code", "is_blocker"),
    [
        ("bool f(bool seen) { return seen++; }", True),
        ("struct A { A() = delete; int x; }; A a{1};", True),
        ("struct A : std::allocator<int> { using std::allocator<int>::pointer; };", True),
        ('constexpr char unit[] = u8"\\u00b5m";', True),
        ("auto f = std::bind1st(std::mem_fun(&A::g), p);", False),
        ("struct F : std::unary_function<int, int> { result_type operator()(int); };", False),
    ],
)
def test_what_has_no_faithful_form_is_reported(code, is_blocker, tmp_path):
    outcome = migrated(tmp_path, f"{TORCH}{code}\n", select=["standard"])
    assert outcome.text == f"{TORCH}{code}\n"
    assert outcome.result.remaining
    assert bool(outcome.blockers) == is_blocker


def test_an_older_target_keeps_what_its_standard_allows(tmp_path):
    code = f'{TORCH}const char* unit = u8"mm";\n'
    assert migrated(tmp_path, code, target_torch="2.5").text == code
