"""Whatever changes the program must change the object. Each program prints its VALUE."""

import shutil

import pytest

from tests.support.toolchain import build_environment, require_nvcc

MAIN = 'extern "C" int printf(const char*, ...);\nint main() { printf("%d", VALUE); }\n'
BUILD = (
    'c++ -I"$PWD/first" -I "$PWD/second" $FLAGS -c "$PWD/src/a.cpp" -o a.o && c++ a.o && ./a.out'
)
ONE, TWO = "#define VALUE 1\n", "#define VALUE 2\n"
OPTIONAL = "#if __has_include({0})\n#include {0}\n#else\n#define VALUE 1\n#endif\n"
CHANGES = {
    "source": (ONE, {}, {"src/a.cpp": TWO + MAIN}),
    "header": ("#include <v.h>\n", {"second/v.h": ONE}, {"second/v.h": TWO}),
    "system header": (
        "#include <s.h>\n",
        {"second/s.h": '#pragma GCC system_header\n#include "v.h"\n', "second/v.h": ONE},
        {"second/v.h": TWO},
    ),
    "outside the search": ('#include "../o/v.h"\n', {"o/v.h": ONE}, {"o/v.h": TWO}),
    "shadow in a new folder": ("#include <x/v.h>\n", {"second/x/v.h": ONE}, {"first/x/v.h": TWO}),
    "shadow beside the source": ('#include "v.h"\n', {"second/v.h": ONE}, {"src/v.h": TWO}),
    "shadow beside a header": (
        "#include <x/y.h>\n",
        {"second/x/y.h": '#include "v.h"\n', "first/v.h": ONE},
        {"second/x/v.h": TWO},
    ),
    "shadow of a computed name": (
        "#define TEXT(x) #x\n#include <x/y.h>\n",
        {"second/x/y.h": "#include TEXT(v.h)\n", "first/v.h": ONE},
        {"second/x/v.h": TWO},
    ),
    "shadow of the library": (
        "#include <limits.h>\n#ifndef VALUE\n#define VALUE 1\n#endif\n",
        {},
        {"first/limits.h": TWO},
    ),
    "optional header": (OPTIONAL.format("<v.h>"), {}, {"second/v.h": TWO}),
    "optional by macro": ('#define V "v.h"\n' + OPTIONAL.format("V"), {}, {"src/v.h": TWO}),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_to_the_files_compiles_again(bench, kind):
    head, before, after = CHANGES[kind]
    bench.write({"src/a.cpp": head + MAIN, **before})
    assert [bench.run(BUILD).stdout for _ in range(2)] == ["1", "1"]
    assert bench.compiled() == ["a.cpp"]
    bench.write(after)
    assert bench.run(BUILD).stdout == "2"


@pytest.mark.parametrize(
    ("variable", "values"),
    [
        ("CPATH", ("one", "two")),
        ("CPATH", ("one:two", "two:one")),
        ("CPLUS_INCLUDE_PATH", ("one", "two")),
        ("FLAGS", ("-Ione -Itwo", "-Itwo -Ione")),
        ("FLAGS", ("-Ione", "-Ione -DVALUE=2")),
        ("FLAGS", ("-Ione", "-Ione -include two/v.h")),
    ],
)
def test_a_change_to_flags_or_variables_compiles_again(bench, variable, values):
    head = "#ifndef VALUE\n#include <v.h>\n#endif\n"
    bench.write({"src/a.cpp": head + MAIN, "one/v.h": ONE, "two/v.h": TWO})
    assert [bench.run(BUILD, **{variable: value}).stdout for value in values] == ["1", "2"]


def test_another_compiler_compiles_again(bench):
    bench.write({"src/a.cpp": MAIN})
    for value in "12":
        bench.watch(bench.folder / "bin/c++", shutil.which("c++"), f"-DVALUE={value}")
        assert bench.run(BUILD).stdout == value


def test_flags_in_a_file_are_read_each_time(bench):
    for value in "12":
        bench.write({"src/a.cpp": MAIN, "flags": f"-DVALUE={value}"})
        assert bench.run(BUILD, FLAGS="@flags").stdout == value


def test_the_time_of_a_build_is_not_kept(bench):
    bench.write({"src/a.cpp": "#define VALUE __TIME__[7]\n" + MAIN})
    bench.run(BUILD), bench.run(BUILD)
    assert bench.compiled() == ["a.cpp", "a.cpp"]


def test_a_macro_that_names_the_copy_is_not_carried_to_the_real_tree(bench):
    bench.write({"src/a.cpp": MAIN.replace("%d", "%s")})
    command = BUILD.replace("$FLAGS", '"-DVALUE=\\"$PWD\\""')
    bench.run(command)
    assert bench.run(command, in_copy=False).stdout == str(bench.project)


def test_an_edit_during_the_compilation_is_not_taken_for_compiled(bench):
    bench.write({"src/a.cpp": '#include "v.h"\n' + MAIN, "src/v.h": ONE, "later.h": TWO})
    edit = 'case "$*" in *" -c "*) [ ! -f later.h ] || mv later.h src/v.h;; esac'
    (bench.folder / "bin/c++").write_text(f'#!/bin/sh\n{shutil.which("c++")} "$@" && {edit}\n')
    assert [bench.run(BUILD, in_copy=False).stdout for _ in range(2)] == ["1", "2"]


@pytest.mark.build
def test_nvcc_sees_both_sides_and_its_variables(bench):
    require_nvcc()
    toolkit = bench.folder / "cuda"
    bench.watch(toolkit / "bin/nvcc", f"{build_environment()['CUDA_HOME']}/bin/nvcc")
    sides = '#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#include "host.h"\n#endif\n'
    body = "__global__ void k(int* x) { *x = VALUE; }\nconst char* f() { return __FILE__; }\n"
    bench.write({"a.cu": sides + body, "device.h": ONE, "host.h": ONE})

    def compiled(**options):
        command = '$PYTORCH_NVCC -MD -MF a.d --compiler-options -fPIC -c "$PWD/a.cu" -o a.o'
        done = bench.run(command, CUDA_HOME=str(toolkit), **options)
        assert done.returncode == 0, done.stderr
        code = (done.place / "a.o").read_bytes()
        assert bytes(bench.project / "a.cu") in code and b"/tree/" not in code
        return bench.compiled()

    assert [compiled(), compiled(in_copy=False)] == [["a.cu"], []]
    for header in ("device.h", "host.h"):
        bench.write({header: TWO})
        assert compiled() == ["a.cu"]
    assert compiled(NVCC_APPEND_FLAGS="--use_fast_math") == ["a.cu"]


def test_a_precompiled_header_that_appears_is_noticed(bench):
    bench.write({"src/a.cpp": "#include <v.h>\n" + MAIN, "second/v.h": ONE, "first/w.h": TWO})
    assert bench.run(BUILD).stdout == "1"
    assert bench.run(f"c++ -x c++-header first/w.h -o first/v.h.gch && {BUILD}").stdout == "2"
