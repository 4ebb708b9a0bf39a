import subprocess

import pytest

from migrator.checks.linking.odr import TORCH_CLASSES
from tests.support import toolchain
from tests.support.reports import reported

BOX = "struct Box { int w = 2; int area() { return w * w; } };\n"
OTHER = BOX.replace("w * w", "w * 3")
APART = "import cpp_extension\nCppExtension('a', ['a.cpp'])\nCppExtension('b', ['b.cpp'])\n"


def found(folder, first, second="", **others):
    return reported(folder, "odr-mismatch", {"a.cpp": first, "b.cpp": second, **others})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (BOX, BOX.replace("{ ", "{ // the same\n")),
        (f"namespace {{ {BOX} }}", f"namespace {{ {OTHER} }}"),
        (f"namespace a {{ {BOX} }}", f"namespace b {{ {OTHER} }}"),
        (f"void a() {{ {BOX} }}", f"void b() {{ {OTHER} }}"),
        (f"struct A {{ {BOX} }};", f"struct B {{ {OTHER} }};"),
        (f"#ifdef A\n{BOX}#endif", f"#ifndef A\n{OTHER}#endif"),
        ("template <class T> " + BOX, OTHER),
        (BOX.replace("int area", "__device__ int area"), OTHER),
        ("struct P { int x; };\nstd::vector<P> points;", "struct P { double x; };"),
        ("namespace at { namespace native { struct Mine {}; } }", ""),
        ("namespace mine { namespace c10 { struct Half {}; } }", ""),
        ("namespace c10 { struct Half; }", ""),
        ("namespace at { template <> struct AccumulateType<Mine, true> {}; }", ""),
        ("#ifdef NEEDS_HALF\nnamespace c10 { struct Half {}; }\n#endif", ""),
    ],
)
def test_harmless_namesakes_are_not_reported(first, second, tmp_path):
    assert found(tmp_path, first, second) == ()


def test_a_header_that_only_some_builds_include_is_not_compared(tmp_path):
    first = '#ifdef OLD\n#include "old.h"\n#endif'
    assert found(tmp_path, first, OTHER, **{"old.h": BOX}) == ()


def test_files_of_different_binaries_are_not_compared(tmp_path):
    assert found(tmp_path, BOX, OTHER, **{"setup.py": APART}) == ()


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (BOX, OTHER, "`area`"),
        (BOX, BOX.replace("int w", "int h, w"), "`area`"),
        ("struct P { int x = 1; };", "struct P { int x = 2; };", "its constructor"),
        (
            "struct P { int x; };\nstd::vector<P> a;",
            "struct P { double x; };\nstd::vector<P> b;",
            "`vector<P>`",
        ),
    ],
)
def test_the_code_that_is_merged_is_named(first, second, merged, tmp_path):
    (finding,) = found(tmp_path, first, second)
    assert merged in finding.message
    assert finding.related[0].path.endswith("a.cpp")


def test_a_pasted_class(tmp_path):
    (finding,) = found(tmp_path, "namespace at::cuda { struct TORCH_API CUDAEvent {}; }")
    assert "<ATen/cuda/CUDAEvent.h>" in finding.help


@pytest.mark.build
def test_the_linker_does_mix_them_up(tmp_path):
    toolchain.require_compiler()
    (tmp_path / "a.cpp").write_text(BOX + "int a() { return Box().area(); }")
    (tmp_path / "b.cpp").write_text(OTHER + "int main() { return Box().area(); }")

    def status(*order):
        subprocess.run(["g++", *order], cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "a.out"], check=False).returncode

    assert (status("a.cpp", "b.cpp"), status("b.cpp", "a.cpp")) == (4, 6)


@pytest.mark.build
def test_pytorch_has_the_classes_where_we_say(tmp_path):
    toolchain.require_nvcc()
    lines = [f"#include <{header}>" for header in TORCH_CLASSES]
    names = [name for listed in TORCH_CLASSES.values() for name in listed]
    lines += [f"namespace probe {{ using {name}; }}" for name in names]
    source = tmp_path / "classes.cpp"
    source.write_text("\n".join(lines))
    result = toolchain.compile_source(source)
    assert result.returncode == 0, result.stderr
