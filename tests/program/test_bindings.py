import pytest

from migrator.engine.workspace import Workspace
from migrator.program.cxx.bindings import callees, entry_points, python_names
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.cxx.linking import Linked
from migrator.program.discovery import discover
from migrator.program.project import Project
from tests.support.ffi import extension, ported
from tests.support.migration import write_files

FUNCTIONS = "void f(int n) {}\nnamespace cpu { void g() {} }\nnamespace gpu { void g() {} }\n"


def linked(folder, files):
    write_files(folder, files)
    workspace = Workspace(discover([folder], [], force_exclude=False))
    units = tuple(workspace.units.values())
    return Project(workspace.units, workspace.extensions, ClangWorker()), Linked(units, units)


def paths(functions):
    return ["::".join((*f.scopes, f.name.word)) for f in functions]


@pytest.mark.parametrize(
    ("binding", "expected"),
    [
        ('m.def("f(Tensor x) -> Tensor");', []),
        ("table.op(1, f);", []),
        ('\n#if 0\nm.def("f", &f);\n#endif\n', []),
        ('m.def("f", &f, "doc", py::arg("n"));', ["f"]),
        ('m.def("g", &gpu::g);', ["gpu::g"]),
        ('m.def("f", py::overload_cast<int>(&f));', ["f"]),
        ('m.impl("f", c10::kCUDA, TORCH_FN(f));', ["f"]),
        ('auto r = torch::RegisterOperators("a::f", &f).op("a::g", &cpu::g);', ["f", "cpu::g"]),
        ('torch::RegisterOperators r("a::f", &f);', ["f"]),
        ("\n#define BIND(name) m.def(#name, &name)\nBIND(f);", ["f"]),
        ('m.def("f", [](int n) { f(n); });', ["def"]),
    ],
)
def test_entry_points(tmp_path, binding, expected):
    files = {"a.cpp": FUNCTIONS + f"PYBIND11_MODULE(a, m) {{ {binding} }}"}
    assert paths(entry_points(*linked(tmp_path, files))) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("hidden()", []),
        ("at::f(1)", []),
        ("x.f(1)", []),
        ("f(1, 2)", []),
        ("f(1)", ["f"]),
        ("gpu::g()", ["gpu::g"]),
        ("defaulted()", ["defaulted"]),
        ("Op::apply(x)", ["Op::forward"]),
    ],
)
def test_callees(tmp_path, call, expected):
    caller = f'void defaulted(int n = 1);\nvoid run() {{ {call}; }}\nint r = m.def("run", run);'
    others = "static void hidden() {} void defaulted(int n) {} void Op::forward(C* c, T x) {}"
    project, binary = linked(tmp_path, {"a.cpp": caller, "b.cpp": FUNCTIONS + others})
    (run,) = entry_points(project, binary)
    assert paths(callees(project, binary, run.calls[0])) == expected


def test_a_function_whose_name_a_macro_pastes_is_found(tmp_path):
    text = """
        int nn_(add)(at::Tensor x) { return 1; }
        int nn_(scaled_add)(at::Tensor x) { return 2; }
        PYBIND11_MODULE(a, m) { m.def("lib::sum(Tensor x) -> int", &nn_Float_scaled_add); }
    """
    names = python_names(*linked(tmp_path, {"a.cpp": text}))
    assert {f.name.word: listed for f, listed in names.items()} == {"scaled_add": ["sum"]}


def test_the_functions_of_an_ffi_port_are_reached_from_its_entry_points(tmp_path):
    heads = ["int f(THFloatTensor *x, THByteTensor *mask, int *n)", "char g(char *text)"]
    source = "#include <TH/TH.h>\n" + "".join(f"{head} {{ return 1; }}\n" for head in heads)
    ported(tmp_path, extension({"src/lib.h": ";\n".join([*heads, ""]), "src/lib.c": source}))
    project, binary = linked(tmp_path, {})
    reached = [
        [f for call in entry.calls for f in callees(project, binary, call)]
        for entry in entry_points(project, binary)
    ]
    in_c = [[f for f in found if f.unit.path.name == "lib.cpp"] for found in reached]
    assert list(map(paths, in_c)) == [["f"], ["g"]]
