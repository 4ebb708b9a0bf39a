import pytest

from tests.checks.c_language.ports import blockers, extension, ported
from tests.support.migration import migrated

RISKY = "#include <math.h>\nint f(float x, float* y) { *y = sqrt(x) * abs(x); }\n"
SAME_IN_BOTH = [
    "double f(double x, int n) { return sqrt(x) + pow(2.0f, n) + abs(n); }",
    "int f(float x) { int n = floor(x); return n; }",
    "int f(int n) { if (n) { return 1; } else return 2; }",
    "void f(int n) { if (n) return; }",
    "float* f(int n) { void* p = malloc(n); return (float*)p; }",
    "int f(int n) { int a[n]; long b[] = {n, -1}; float c[] = {1, 0.5}; return a[0]; }",
    "int f(int n) { if (n) goto end; { int m = 2; n = m; } end: return n; }",
    "struct p { int x, y; };\nstruct p origin = {.x = 0, .y = 0};",
    "void f(int i) {\n#pragma omp parallel private(i)\n  i = 0;\n}",
    "void op_(clear)(int* x) { if (x) EACH(i) { x[i] = 0; } }",
    "static int g(int a[3]) { return a[0]; }",
    '// a new class\nconst char* name = "this";',
]


def test_real_cxx_is_left_alone(tmp_path):
    assert migrated(tmp_path, RISKY).text == RISKY


def test_cxx_in_a_c_file_is_left_alone(tmp_path):
    code = RISKY.replace("int f(", "void f(") + "namespace own { int* g() { return new int; } }\n"
    assert code.partition("\n")[2] in ported(tmp_path, code)


def test_a_header_that_was_cxx_too_is_left_alone(tmp_path):
    shared = "#include <math.h>\nstatic inline float half_root(float x) { return sqrt(x) / 2; }\n"
    include = '#include "shared.h"\n'
    ported(tmp_path, {"lib.c": include, "shared.h": shared, "other.cpp": include})
    assert (tmp_path / "shared.h").read_text() == shared


@pytest.mark.parametrize("code", SAME_IN_BOTH)
def test_what_means_the_same_stays(code, tmp_path):
    assert code in ported(tmp_path, f"#include <math.h>\n#include <stdlib.h>\n{code}\n")


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("float f(int n, float a[n][n]) { return a[1][1]; }", "c-construct"),
        ("int f(a, b) int a; int b; { return a + b; }", "c-construct"),
        ("int table[4] = {[2] = 1};", "c-construct"),
        ("struct p { int x, y; };\nstruct p q = {.y = 1, .x = 2};", "c-construct"),
        ("#include <complex.h>\ndouble f(void) { return creal(I); }", "c-header"),
        ("int f(int n) { if (n) goto end; const int m = 2; n = m; end: return n; }", "c-jump"),
    ],
)
def test_what_has_no_faithful_form_stops_the_port(code, rule, tmp_path):
    assert rule in {finding.rule for finding in blockers(tmp_path, code + "\n", apply=True)}
    assert (tmp_path / "lib.c").read_text() == extension(code + "\n")["lib.c"]


def test_an_unused_complex_header_goes(tmp_path):
    assert "complex" not in ported(tmp_path, "#include <complex.h>\n")


def test_type_generic_math_keeps_its_precision(tmp_path):
    code = "float f(float x) { return sqrt(x) * x; }\n"
    assert "#include <math.h>\n" + code in ported(tmp_path, "#include <tgmath.h>\n" + code)


def test_a_library_function_keeps_its_symbol(tmp_path):
    code = "extern void sscal_(int* n);\nvoid f(int n) { sscal_(&n); }\n"
    assert 'extern "C" void sscal_(int* n);' in ported(tmp_path, code)


def test_a_tensor_is_declared_before_the_jump(tmp_path):
    code = """
        #include <TH/TH.h>
        int f(THFloatTensor* x, int n) {
          if (n) goto end;
          THFloatTensor* y = THFloatTensor_newContiguous(x);
          n = THFloatTensor_nElement(y);
          THFloatTensor_free(y);
        end:
          return n;
        }
        """
    assert "  at::Tensor y;\n  if (n) goto end;\n  y = " in ported(tmp_path, code)
