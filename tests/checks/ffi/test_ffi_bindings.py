import re

import pytest

from tests.support.ffi import extension, ported, refused, script


def bindings(folder, header, source, **more):
    result, files = ported(folder, extension({"src/lib.h": header, "src/lib.c": source, **more}))
    return " ".join(files["src/lib_bindings.cpp"].split()), result, files


def test_what_is_commented_out_disabled_or_not_an_integer_is_not_bound(tmp_path):
    header = (
        "// int a(int);\n/* int b(int); */\n#if 0\nint c(int);\n#endif\n#define PI 3.14\n"
        "#define SIZE 0x10\ntypedef int (*callback)(int);\n"
        "enum mode { SUM, MAX = 4 };\nint d(int);\n"
    )
    text, _, _ = bindings(tmp_path, header, "int d(int x) { return x; }\n")
    assert re.findall(r'm\.\w+\("(\w+)"', text) == ["SIZE", "SUM", "MAX", "d"]


_UNBOUND = [
    ("int f(int x);", "", "no source of the build defines it"),
    ("int f(int **x);", "int f(int **x) { return 0; }", "`int**`"),
    ("float *f(void);", "float *f(void) { return 0; }", "`float*`"),
    ("int f(float x);", "int f(double x) { return 0; }", "other parameters"),
    ("int f(int x);", "int f(int x, int y) { return y; }", "other parameters"),
    ("int f(int x, THFloatTensor *a, int n);", "int f(int x, int n) { return n; }", "other param"),
    ("int f(int x);", "#define MORE int y\nint f(int x, MORE) { return y; }", "other parameters"),
    ("int f(int x);", "int f(int x\n#if A\n, int y\n#endif\n) { return x; }", "other parameters"),
    ("typedef int n; int f(int x, n y);", "int f(int x) { return x; }", "other parameters"),
    ("int f(int x);", "int f(int x, int y) { return x; }\nint (*p)(int, int) = f;", "other param"),
    ("int f(int x);", "#define Y y\nint f(int x, int y) { return Y; }", "other parameters"),
    (
        "int f(int x);",
        "int f(int x, int y) { return x; }\nint g() { return f(1, 2); }",
        "other parameters",
    ),
]


@pytest.mark.parametrize(("header", "source", "reason"), _UNBOUND)
def test_a_function_that_cannot_be_bound_is_listed(tmp_path, header, source, reason):
    text, result, _ = bindings(tmp_path, f"\n{header}\n", f"{source}\n")
    assert "m.def" not in text
    (note,) = result.left_alone
    assert (note.line, reason in note.reason) == (2, True)


@pytest.mark.parametrize(("header", "source", "reason"), _UNBOUND)
def test_and_refuses_the_port_if_python_calls_it(tmp_path, header, source, reason):
    files = {"src/lib.h": header, "src/lib.c": source, "use.py": "lib.f(1)\n"}
    (finding,) = refused(tmp_path, extension(files))
    assert finding.path.endswith("lib.h")
    assert reason in finding.message


def test_a_function_of_a_linked_library_gets_c_linkage(tmp_path):
    more = {"build.py": script("libraries=['z']")}
    text, _, files = bindings(tmp_path, "extern int level(int x);\n", "", **more)
    assert 'm.def("level"' in text
    assert files["src/lib.h"] == 'extern "C" int level(int x);\n'


def test_each_tensor_is_checked_for_its_own_type(tmp_path):
    head = "void f(THCudaTensor *a, THCudaLongTensor *b, const THByteTensor *new)"
    text, _, _ = bindings(tmp_path, f"{head};\n", f"#include <THC/THC.h>\n{head} {{}}\n")
    assert re.findall(r'checked\((\w+), "\w+", at::k(\w+), at::k(\w+)\)', text) == [
        ("a", "CUDA", "Float"),
        ("b", "CUDA", "Long"),
        ("new_", "CPU", "Byte"),
    ]


def test_none_is_accepted_only_where_null_is_tested(tmp_path):
    head = "int f(THFloatTensor *a, THFloatTensor *b, THFloatTensor *c)"
    source = (
        "#include <TH/TH.h>\nstatic int has(THFloatTensor *t) { return t != NULL; }\n"
        f"{head} {{ if (!b) return THFloatTensor_nElement(a); return has(c); }}\n"
    )
    text, _, _ = bindings(tmp_path, f"{head};\n", source)
    assert "[](at::Tensor a, py::object b, py::object c)" in text


def test_a_test_for_null_is_seen_through_a_macro_and_a_joined_name(tmp_path):
    source = """\
#include <TH/TH.h>
#define op_(NAME) TH_CONCAT_2(float_, NAME)
#define DATA(t) (t ? THFloatTensor_data(t) : 0)
int op_(f)(THFloatTensor *a, THFloatTensor *b) { return THFloatTensor_data(a) == DATA(b); }
"""
    text, _, _ = bindings(tmp_path, "int float_f(THFloatTensor *a, THFloatTensor *b);\n", source)
    assert "[](at::Tensor a, py::object b)" in text


def test_a_name_with_an_underscore_is_exported_too(tmp_path):
    _, _, files = bindings(tmp_path, "int _f(void);\n", "int _f(void) { return 1; }\n")
    assert "import *" not in files["_ext/lib/__init__.py"]
    assert "vars(_lib)" in files["_ext/lib/__init__.py"]


def test_a_pointer_to_numbers_takes_memory_from_cffi_too(tmp_path):
    head = "void f(int *count)"
    text, _, _ = bindings(tmp_path, f"{head};\n", f"{head} {{ *count = 1; }}\n")
    assert "[](py::object count)" in text
    assert '::f(Pointer<int>(count, "int").data)' in text
    assert "struct Pointer {" in text


def test_the_remark_on_the_state_goes_with_it(tmp_path):
    source = (
        "#include <THC/THC.h>\n// Counts.\n// this symbol is resolved from PyTorch libs\n"
        "extern THCState *state;\nint f(void) { return 1; }\n"
    )
    text = bindings(tmp_path, "int f(void);\n", source)[2]["src/lib.cpp"]
    assert text.endswith("// Counts.\nint f(void) { return 1; }\n")


def test_what_honoured_strides_gets_no_contiguous_copy(tmp_path):
    head = "void f(THFloatTensor *x, THFloatTensor *y)"
    body = "THFloatTensor_set1d(y, 1, THFloatTensor_get1d(x, 1)); THFloatTensor_cmul(y, y, x);"
    files = {"src/lib.h": f"{head};\n", "src/lib.c": f"#include <TH/TH.h>\n{head} {{ {body} }}\n"}
    result, _ = ported(tmp_path, extension(files), ignore=[])
    assert "non-contiguous" not in {finding.rule for finding in result.findings}


@pytest.mark.parametrize(
    ("use", "lines"),
    [
        ("kind = 'locations'\ngetattr(lib, 'd1_' + kind)(1)\n", [1]),
        ("from _ext.lib import *\nd1_locations(1)\n", [2]),
        ("kind = 'locations'  # d1_locations(1)\n", []),
        ("getattr(lib, 'd1_' + 'sizes')(1)\n", []),
    ],
)
def test_a_call_that_may_reach_an_unbound_function_is_reported(tmp_path, use, lines):
    source = "int d1_locations(int x, int y) { return y; }\n"
    files = {"src/lib.h": "int d1_locations(int x);\n", "src/lib.c": source, "use.py": use}
    result, _ = ported(tmp_path, extension(files), ignore=[])
    assert [f.line for f in result.remaining if f.rule == "ffi-unbound-call"] == lines


def test_a_stub_that_a_script_only_writes_is_left_alone(tmp_path):
    stub = "void f(THFloatTensor *x, THFloatStorage *s) { THFloatTensor_unheardOf(x); }\n"
    more = {"src/stub.c": stub, "src/generate.py": "out = open('stub.c', 'w')\n"}
    _, files = ported(tmp_path, extension(more))
    assert files["src/stub.c"] == stub


@pytest.mark.parametrize(
    ("declared", "defined", "fitted"),
    [
        ("int x", "int x,\n  THFloatTensor *spare, int more", "int x"),
        ("int x, THFloatTensor *spare", "int x", "int x, at::Tensor"),
    ],
)
def test_last_parameters_that_nothing_reads_do_not_prevent_a_binding(
    tmp_path, declared, defined, fitted
):
    source = f"#include <TH/TH.h>\nint f({defined}) {{ return x; }}\n"
    text, result, files = bindings(tmp_path, f"int f({declared});\n", source)
    assert 'm.def("f"' in text
    assert result.left_alone == ()
    assert f"int f({fitted}) {{" in files["src/lib.cpp"]
