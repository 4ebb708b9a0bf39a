"""Which `.cu` file takes the place of an object that no make.sh or Makefile compiles."""

import pytest

from tests.support.ffi import KERNEL, extension, modules_built, ported, refused, script

CALLER = """\
#include <TH/TH.h>
#include "launch.h"
int rank(THFloatTensor *x) { launch(); return THFloatTensor_nElement(x); }
"""
DECLARES = '#ifdef __cplusplus\nextern "C"\n#endif\nvoid launch();\nvoid unused();\n'


def unaccounted(files=(), objects="'src/gpu.cu.o'"):
    return extension(
        {
            "build.py": script(f"with_cuda=True, extra_objects=[{objects}]"),
            "src/lib.c": CALLER,
            "src/launch.h": DECLARES,
            "src/kernel.cu": KERNEL,
            "src/other.cu": "void other() {}\nstatic void launch() {}\n",
            **dict(files),
        }
    )


@pytest.mark.parametrize(
    "files",
    [{}, {"src/gpu.cu.o": "tmpxft_1_kernel.cudafe1.cpp"}, {"make.sh": "rm -f src/gpu.cu.o\n"}],
)
def test_the_only_file_that_defines_the_missing_functions(tmp_path, files):
    result, _ = ported(tmp_path, unaccounted(files))
    (module,) = modules_built(tmp_path)
    assert module["sources"] == ["src/lib.cpp", "src/kernel.cu", "src/lib_bindings.cpp"]
    assert any("kernel.cu takes its place" in kept.reason for kept in result.left_alone)


def test_a_function_of_a_listed_header_counts_as_missing(tmp_path):
    files = {"src/lib.c": "int one(void) { return 1; }\n", "src/lib.h": "void launch();\n"}
    ported(tmp_path, unaccounted(files))
    assert "src/kernel.cu" in modules_built(tmp_path)[0]["sources"]


@pytest.mark.parametrize(
    "files",
    [
        {"src/faster.cu": KERNEL},
        {"src/fallback.c": "void launch() {}\n"},
        {"src/lib.c": CALLER.replace("launch();", "launch(); unused();")},
        {"src/lib.c": CALLER.replace("launch();", "")},
        {"src/kernel.cu": KERNEL + "int rank(void *x) { return 0; }\n"},
        {"src/gpu.cu.o": "tmpxft_1_vendor.cudafe1.cpp"},
        {"make.sh": "cp /opt/vendor/gpu.cu.o src\n"},
        {"make.sh": "ld -r a.o b.o -o src/gpu.cu.o\n"},
    ],
)
def test_any_doubt_about_the_source_refuses_the_port(tmp_path, files):
    (found,) = refused(tmp_path, unaccounted(files))
    assert "that gpu.cu.o is compiled from" in found.message


def test_two_objects_are_not_told_apart(tmp_path):
    (found,) = refused(tmp_path, unaccounted(objects="'src/a.o', 'src/b.o'"))
    assert "that a.o is compiled from" in found.message


@pytest.mark.parametrize(
    "files",
    [
        {"make.sh": "nvcc -c src/kernel.cu -o src/k.o -DN=2\n"},
        {"README.md": "Run `nvcc -c -DN=2 src/kernel.cu` first.\n"},
    ],
)
def test_flags_that_the_file_gets_elsewhere_are_not_lost(tmp_path, files):
    (found,) = refused(tmp_path, unaccounted(files))
    assert "an nvcc step that cannot be followed" in found.message
