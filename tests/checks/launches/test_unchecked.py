import pytest

from migrator import migrate
from tests.support.launches import KERNEL, fixed, split_extension, withheld
from tests.support.migration import CUDA, write_files
from tests.support.toolchain import compile_source, require_nvcc

RULE = "unchecked-launch"
CHECK = "C10_CUDA_KERNEL_LAUNCH_CHECK();"
GO = "k<<<1, 1>>>(0);"
WRAP = "migrate_thc::CheckedDim"
CHECKED = f"k<<<{WRAP}(1), 1>>>(0);"
READ = "cudaError_t e = cudaGetLastError();"
WITH_STATUS = f'int go() {{ {GO} {READ} if (e) {{ puts("no"); return 0; }} return 1; }}\n'
LIKE_PYTORCH = """struct Buffer { ~Buffer(); Buffer copy() const; float* get() const; };
struct Stream { operator cudaStream_t() const; };
Stream stream();
__global__ void add(float* to, float* from) { *to += *from; }
"""


@pytest.mark.parametrize(
    "code",
    [
        f"void f() {{ {GO} {GO} AT_CUDA_CHECK(cudaGetLastError()); }}",
        f'void f() {{ AT_DISPATCH_ALL_TYPES(t, "f", [&] {{ {GO} }}); {CHECK} }}',
        f'void f() {{ {GO} {READ} if (e) {{ puts("no"); throw 1; }} }}',
        f"void f() {{ {GO} {READ} TORCH_CHECK(e == cudaSuccess, cudaGetErrorString(e)); }}",
        f"void f(int n) {{ if (n) {{ {GO} {CHECK} }} }}",
        f"cudaError_t f() {{ {GO} return cudaGetLastError(); }}",
        WITH_STATUS,
        f"{WITH_STATUS}void f() {{ if (!go()) other(); }}",
        f'void f() {{ {GO} if (cudaGetLastError()) {{ puts("too wide"); on_host(); }} }}',
        f"#define DONE {CHECK}\nvoid f() {{ {GO} DONE }}",
        f"void done() {{ {CHECK} }}\nvoid f() {{ {GO} done(); }}",
        f"#define GO {GO}\nvoid f() {{ GO {CHECK} }}",
        f"void f() {{ {GO} FROM_A_LIBRARY(cudaGetLastError()); }}",
        f"__global__ void parent() {{ {GO} }}",
    ],
)
def test_quiet(tmp_path, code):
    assert fixed(tmp_path, RULE, code).rules == set()


def test_a_check_in_the_calling_file_counts(tmp_path):
    assert fixed(tmp_path, RULE, split_extension(GO, f"launch(0); {CHECK}")).rules == set()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (f"void f() {{ {GO} cudaGetLastError(); }}", "dropped"),
        (f"void f() {{ {GO} OK(cudaDeviceSynchronize()); }}", "dropped"),
        (f"void f() {{ if (a) {GO} else {{ {CHECK} }} }}", "dropped"),
        (f"void f() {{ DISPATCH(t, {GO}); }}", "dropped"),
        (f"#define GO {GO}\nvoid f() {{ GO }}", "dropped"),
        (f"void f() {{ {GO} if (debug) {CHECK} }}", "dropped"),
        (f"void f() {{ {GO}\n#ifndef NDEBUG\n{CHECK}\n#endif\n}}", "dropped"),
        (
            f"#ifdef CUDA_DEBUG\n#define DONE {CHECK}\n#else\n#define DONE\n#endif\n"
            f"void f() {{ {GO} DONE }}",
            "dropped",
        ),
        (f"{WITH_STATUS}int pass() {{ return go(); }}\nvoid f() {{ pass(); }}", "dropped"),
        (f'void f() {{ {GO} if (cudaGetLastError()) puts("no"); }}', "printed"),
        (f"void f() {{ {GO} {READ} if (e) {{ save(); exit(1); }} }}", "ends the whole"),
    ],
)
def test_only_the_grid_changes(tmp_path, code, words):
    outcome = fixed(tmp_path, RULE, code)
    assert outcome.text.endswith(code.replace(GO, CHECKED))
    assert [words in finding.message for finding in outcome.result.findings] == [True]


@pytest.mark.parametrize(
    ("declared", "block", "may_be_empty"),
    [
        ("\n#define THREADS (32 * 8)\n", "THREADS", False),
        ("const int side = 16; dim3 block(side, side);", "block", False),
        ("", "dim3(32, 8)", False),
        ("", "n", True),
        ("", "min(n, 32)", True),
        ("const int half = 1 / 2;", "half", True),
        ("int threads = 32; if (n < 32) threads = n;", "threads", True),
        ("dim3 block(32); block.y = n;", "block", True),
        ("void fit(int n, int& size); int threads = 32; fit(n, threads);", "threads", True),
    ],
)
def test_a_block_that_may_be_empty_is_wrapped_too(tmp_path, declared, block, may_be_empty):
    text = fixed(tmp_path, RULE, f"void f(int n) {{ {declared} k<<<n, {block}>>>(0); }}").text
    assert f"<<<{WRAP}(n), {f'{WRAP}({block})' if may_be_empty else block}>>>" in text


@pytest.mark.build
def test_a_checked_grid_and_block_compile_in_a_lambda(tmp_path):
    require_nvcc()
    launch = "[&] { add<<<grid, block, 0, stream()>>>(x.copy().get(), y.copy().get()); }();"
    files = split_extension(f"Buffer x, y; dim3 grid(*p), block(*p - 1); {launch}", "launch(0);")
    files["raw.cu"] = LIKE_PYTORCH + files["raw.cu"]
    assert fixed(tmp_path, RULE, files).text.count(WRAP) == 2
    compiled = compile_source(tmp_path / "raw.cu")
    assert (compiled.returncode, compiled.stderr) == (0, "")


def test_a_grid_in_braces_is_given_its_type(tmp_path):
    text = fixed(tmp_path, RULE, "void f(unsigned n) { k<<<{n}, 1>>>(0); }").text
    assert f"<<<{WRAP}(dim3{{n}}), 1>>>" in text


@pytest.mark.parametrize(
    ("caller", "reason"),
    [
        ("struct A { ~A() { go(); } };", "cannot leave `A`"),
        ("void f() noexcept { go(); }", "cannot leave `f`"),
        ("void f() throw() { go(); }", "cannot leave `f`"),
        ("void f() {\n#pragma omp parallel for\nfor (int i = 0; i < 2; ++i) go();\n}", "OpenMP"),
        ('void f() { _Pragma("omp parallel") { go(); } }', "another thread"),
        ("void f() { std::thread t([] { go(); }); t.join(); }", "another thread"),
        ("void f() { pthread_create(&t, 0, go, 0); }", "another thread"),
        ("void f() { on_done(&go); }", "through a pointer"),
        ('extern "C" void f() { go(); }', "ctypes"),
        ('extern "C" {\nvoid f();\n}\nvoid f() { go(); }', "ctypes"),
        ("PyObject* f(PyObject* self) { go(); return self; }", "ctypes"),
        (
            "void f() { go(); }\nvoid g() { go(); if (cudaGetLastError()) on_host(); }",
            "`g` may deal with",
        ),
        ("__global__ void d() { go(); }\nvoid f() { go(); }", "Device code"),
    ],
)
def test_no_exception_where_none_can_go(tmp_path, caller, reason):
    assert reason in withheld(fixed(tmp_path, RULE, f"void go() {{ {GO} }}\n{caller}"))


def test_a_status_that_one_caller_tests_is_kept(tmp_path):
    code = f"{WITH_STATUS}void f() {{ go(); }}\nvoid g() {{ if (!go()) other(); }}"
    assert "`g` may deal with" in withheld(fixed(tmp_path, RULE, code))


@pytest.mark.parametrize(
    ("python", "fixes"),
    [
        ("ext.run()", ["safe"]),
        ("ext.run()\nassert ext.run()", [None]),
        ("assert ext.run()", []),
        ("other.run(1, 2)", []),
    ],
)
def test_a_status_gives_way_only_if_python_always_ignores_it(tmp_path, python, fixes):
    code = f'{CUDA}{KERNEL}{WITH_STATUS}PYBIND11_MODULE(ext, m) {{ m.def("run", &go); }}'
    outcome = fixed(tmp_path, RULE, {"a.cu": code, "use.py": f"import ext, other\n{python}\n"})
    assert [finding.fix for finding in outcome.result.findings] == fixes


def test_kernels_that_make_builds_gain_no_header_of_pytorch(tmp_path):
    files = split_extension(GO, "launch(0);") | {"Makefile": "raw.o: raw.cu\n\tnvcc -c raw.cu\n"}
    text = fixed(tmp_path, RULE, files).text
    assert text.startswith('#include <cstdio>\n#include "migrate_thc_launch.h"\n')
    header = (tmp_path / "migrate_thc_launch.h").read_text()
    included = [line for line in header.splitlines() if line.startswith("#include")]
    assert included == ["#include <cstdio>", "#include <exception>"]


def test_no_header_is_created_when_only_files_are_named(tmp_path):
    write_files(tmp_path, split_extension(GO, "launch(0);"))
    result = migrate(tmp_path / "raw.cu", select=[RULE], apply=True)
    assert result.changes == ()
    assert ["also creates migrate_thc_launch.h" in f.help for f in result.findings] == [True]


def test_names_the_caller_that_does_not_check(tmp_path):
    code = f"void go() {{ {GO} }}\nvoid good() {{ go(); {CHECK} }}\nvoid bad() {{ go(); }}"
    (finding,) = fixed(tmp_path, RULE, code).result.findings
    assert [related.line for related in finding.related] == [7]
