import pytest

from tests.support.reports import reported

KERNEL = "__global__ void fill(float* out) {}\n"
TEMPLATE = "template <class T> __global__ void fill(T* out) { *out = 0; }\n"
INCLUDE = '#include "fill.cuh"\n'
LIBRARY = 'TORCH_LIBRARY(ops, m) { m.def("f", f); }\n'
APART = "import cpp_extension\nCUDAExtension('a', ['a.cu'])\nCUDAExtension('b', ['b.cu'])\n"


def launch(function, kind):
    return f"void {function}({kind}* out) {{ fill<<<1, 1>>>(out); }}\n"


def found(folder, first, second, header="", **others):
    files = {"a.cu": first, "b.cu": second, "fill.cuh": header, **others}
    return reported(folder, "duplicate-kernel", files)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("static " + KERNEL, "static " + KERNEL),
        (f"namespace {{ {KERNEL} }}", f"namespace {{ {KERNEL} }}"),
        (f"namespace a {{ {KERNEL} }}", f"namespace b {{ {KERNEL} }}"),
        (KERNEL, KERNEL.replace("float", "double")),
        (KERNEL, KERNEL.replace("float", "const float")),
        (KERNEL, "__global__ void fill(float* out);"),
        (f"#ifdef OLD\n{KERNEL}#endif", f"#ifndef OLD\n{KERNEL}#endif"),
        (TEMPLATE + launch("a", "float"), TEMPLATE + launch("b", "int")),
        (TEMPLATE + launch("a", "float"), TEMPLATE),
        (LIBRARY, LIBRARY.replace("LIBRARY", "LIBRARY_FRAGMENT")),
        (LIBRARY, LIBRARY.replace("ops", "more_ops")),
        (f"#ifdef A\n{LIBRARY}#else\n{LIBRARY}#endif", ""),
    ],
)
def test_distinct_symbols_are_not_reported(first, second, tmp_path):
    assert found(tmp_path, first, second) == ()


def test_files_of_different_binaries_are_not_compared(tmp_path):
    assert found(tmp_path, KERNEL + LIBRARY, KERNEL + LIBRARY, **{"setup.py": APART}) == ()


def test_a_launch_in_an_unused_template_instantiates_nothing(tmp_path):
    header = TEMPLATE + "template <int N> " + launch("unused", "float")
    assert found(tmp_path, INCLUDE, INCLUDE, header) == ()


def test_a_plain_kernel_in_a_shared_header(tmp_path):
    (finding,) = found(tmp_path, INCLUDE, INCLUDE, KERNEL)
    assert "linking fails" in finding.message
    assert [note.path[-4:] for note in finding.related] == ["a.cu", "b.cu"]


def test_one_instance_from_two_files(tmp_path):
    header = TEMPLATE + "template <class U> " + launch("run", "U")
    call = "void {}(at::Tensor t) {{ run(t.data_ptr<float>()); }}"
    (finding,) = found(tmp_path, INCLUDE + call.format("a"), INCLUDE + call.format("b"), header)
    assert "`fill<float>` is instantiated in 2" in finding.message


def test_two_templates_of_one_name(tmp_path):
    other = TEMPLATE.replace("T", "real").replace("0", "1")
    (finding,) = found(tmp_path, TEMPLATE + launch("a", "float"), other + launch("b", "float"))
    assert "different definitions" in finding.message


def test_a_library_that_is_defined_twice(tmp_path):
    (finding,) = found(tmp_path, LIBRARY, LIBRARY)
    assert "TORCH_LIBRARY_FRAGMENT" in finding.help
    assert finding.related[0].path.endswith("a.cu")
