import pytest

from tests.support.launches import fixed, split_extension, withheld

RULE = "unchecked-launch"
CHECK = "C10_CUDA_CHECK(cudaPeekAtLastError());"
GO = "k<<<1, 1>>>(0);"
READ = "cudaError_t e = cudaGetLastError();"


@pytest.mark.parametrize(
    "code",
    [
        f"void f() {{ {GO} {GO} AT_CUDA_CHECK(cudaGetLastError()); }}",
        f'void f() {{ AT_DISPATCH_ALL_TYPES(t, "f", [&] {{ {GO} }}); {CHECK} }}',
        f'void f() {{ {GO} {READ} if (e) {{ puts("no"); throw 1; }} }}',
        f"void f() {{ {GO} {READ} TORCH_CHECK(e == cudaSuccess, cudaGetErrorString(e)); }}",
        f"cudaError_t f() {{ {GO} return cudaGetLastError(); }}",
        f'int f() {{ {GO} {READ} if (e) {{ puts("no"); return 0; }} return 1; }}',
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


def test_no_exception_is_thrown_from_a_destructor(tmp_path):
    code = f"void launch() {{ {GO} }}\nstruct A {{ ~A() {{ launch(); }} }};"
    assert "exception" in withheld(fixed(tmp_path, RULE, code))


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (f"{GO} cudaGetLastError();", f"{GO} {CHECK} cudaGetLastError();", "dropped"),
        (f"{GO} OK(cudaDeviceSynchronize());", f"{GO} {CHECK} OK(", "dropped"),
        (f"if (a) {GO} else {{ {CHECK} }}", f"if (a) {{ {GO} {CHECK} }} else", "dropped"),
        (f"for (;;) {GO}", f"for (;;) {{ {GO} {CHECK} }}", "dropped"),
        (f"DISPATCH(t, {GO});", f"DISPATCH(t, {GO}); {CHECK}", "dropped"),
        (f'{GO} if (cudaGetLastError()) puts("no");', f"{{ {GO} {CHECK} }}", "printed"),
        (f"{GO} {READ} if (e) exit(1);", f"{{ {GO} {CHECK} }}", "ends the whole"),
        (
            f"cudaError_t e; {GO} e = cudaGetLastError(); if (cudaSuccess != e) {{ exit(1); }}",
            f"{{ {GO} {CHECK} }}",
            "ends the whole",
        ),
        (f"{GO} {READ} if (e) {{ save(); exit(1); }}", f"{GO} {CHECK} {READ} if (e)", "ends the"),
        (f"{GO} {READ} if (e) exit(1); e = g();", f"{GO} {CHECK} {READ} if (e)", "ends the"),
    ],
)
def test_fixed(tmp_path, before, after, words):
    outcome = fixed(tmp_path, RULE, f"void f() {{ {before} }}")
    assert after in outcome.text
    assert [words in finding.message for finding in outcome.result.findings] == [True]


def test_a_macro_that_only_complains_is_replaced_where_it_is_used(tmp_path):
    macro = f"#define DONE() {{ {READ} if (e != cudaSuccess) exit(1); }}\n"
    text = fixed(tmp_path, RULE, f"{macro}void f() {{ {GO} DONE() }}").text
    assert text.endswith(f"{macro}void f() {{ {GO} {CHECK} }}")


def test_a_launching_macro_stays_one_statement(tmp_path):
    code = "#define GO(n) k<<<n, 1>>>(0)\nvoid f(bool a) { if (a) GO(1); else GO(2); }"
    assert f"GO(n) do {{ k<<<n, 1>>>(0); {CHECK} }} while (0)\n" in fixed(tmp_path, RULE, code).text


def test_names_the_caller_that_does_not_check(tmp_path):
    code = f"void go() {{ {GO} }}\nvoid good() {{ go(); {CHECK} }}\nvoid bad() {{ go(); }}"
    (finding,) = fixed(tmp_path, RULE, code).result.findings
    assert [related.line for related in finding.related] == [6]
