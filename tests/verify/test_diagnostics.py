import pytest

from migrator.verify.diagnostics import errors_in, explanation

COMMAND = "[1/2] c++ -MMD -MF a.o.d -I/x -c /my ext/a.cpp -o /tmp/a.o -std=c++20\n"


def errors(log):
    found = errors_in(COMMAND + log, ["/my ext/b.cpp", "/my ext/a.cpp"])
    return [(error.message, [spot[:2] for spot in error.spots]) for error in found]


def test_warnings_quoted_code_and_summaries_are_not_errors():
    log = """\
/my ext/a.cpp:3:1: warning: unused variable 'error'
    3 |   puts("gemm: error: cannot find it");
/my ext/a.cpp(4): warning #177-D: variable "x" was declared but never referenced
collect2: error: ld returned 1 exit status
ninja: build stopped: cannot make progress due to previous errors.
"""
    assert errors(log) == []


def test_an_error_in_a_foreign_template_leads_back_to_its_use():
    log = """\
In file included from /torch/all.h:9,
                 from /my ext/a.cpp:1:
/torch/t.h: In instantiation of 'void f(T) [with T = int]':
/my ext/a.cpp:7:4:   required from here
/torch/t.h:20:5: error: static assertion failed
"""
    ((message, spots),) = errors(log)
    assert message == "static assertion failed"
    assert spots[:2] == [("/torch/t.h", 20), ("/my ext/a.cpp", 7)]


@pytest.mark.parametrize(
    "log",
    [
        "/t.h:2:5: error: no\n/my ext/a.cpp:7:4: note: in expansion of macro 'CHECK'\n",
        '/t.h(2): error: no\n    instantiation of "void f(T)" at line 7 of /my ext/a.cpp\n',
    ],
)
def test_what_follows_an_error_may_say_where_it_came_from(log):
    assert errors(log)[0][1][:2] == [("/t.h", 2), ("/my ext/a.cpp", 7)]


def test_an_error_of_ptxas_belongs_to_the_file_being_compiled():
    log = "ptxas /tmp/a.ptx, line 30; error   : Instruction 'vote' is not supported\n"
    assert errors(log) == [("Instruction 'vote' is not supported", [("/my ext/a.cpp", 1)])]


@pytest.mark.parametrize(
    "line",
    [
        "nvcc fatal   : Unsupported gpu architecture 'compute_35'",
        "/usr/bin/ld: cannot find -lcaffe2",
        "a.cpp:(.text+0x0): multiple definition of `f()'",
        "ninja: error: build.ninja:28: multiple rules generate a.o",
    ],
)
def test_errors_of_flags_and_linking_have_no_place(line):
    ((message, spots),) = errors(line)
    assert (line.endswith(message), spots) == (True, [])


@pytest.mark.parametrize(
    ("error", "line", "expected"),
    [
        ("'THCudaMalloc' was not declared in this scope", "", "removed in PyTorch 1.11"),
        ("THC/THC.h: No such file or directory", "", "--explain thc-header"),
        ("expected ';' before 'x'", "AT_CHECK(x, 1);", "`AT_CHECK` was removed in PyTorch 1.5"),
        ("undefined symbol: _ZN2at4cuda4blas4gemmIfEEvcclllT_PKS3_lS5_lS3_PS3_l", "", "cuBLAS"),
        ("nvcc fatal : Unsupported gpu architecture 'compute_35'", "", "--explain pinned-arch"),
    ],
)
def test_an_error_that_the_index_knows_is_explained(error, line, expected):
    assert expected in " ".join(explanation(error, line))


@pytest.mark.parametrize(
    "error",
    [
        "'state' was not declared in this scope",
        "mine.h: No such file or directory",
        "'class at::Tensor' has no member named 'zork'",
        "undefined symbol: _Z6helperi",
    ],
)
def test_the_projects_own_names_get_no_explanation(error):
    assert explanation(error) == []


@pytest.mark.parametrize("line", ["Segmentation fault", "Killed", "Aborted (core dumped)"])
def test_a_compiler_that_dies_is_blamed_on_its_source(line):
    cause = line.removesuffix(" (core dumped)")
    assert errors(f"{line}\n") == [(f"the compiler stopped: {cause}", [("/my ext/a.cpp", 1)])]
