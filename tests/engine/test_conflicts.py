import pytest

from tests.support.migration import TORCH, migrated

LEGACY = TORCH + "void f(int n) { THAssert(n); }\n"
SETUP = (
    "from setuptools import setup\nfrom torch.utils.cpp_extension import *\n"
    "setup(ext_modules=[CppExtension('a', ['a.cpp'], extra_compile_args=['-std=c++11'])],\n"
    "      cmdclass={'build_ext': BuildExtension})\n"
)


def conflict(ours, theirs, base=""):
    base = f"||||||| base\n{base}\n" if base else ""
    return f"<<<<<<< HEAD\n{ours}\n{base}=======\n{theirs}\n>>>>>>> tuning\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(
    ("name", "head", "tail"),
    [
        ("b.cpp", LEGACY, conflict("int n = 1;", "int n = 2;", "int n;")),
        ("unused.h", LEGACY, conflict("int n = 1;", "int n = 2;")),
        ("b.cu", LEGACY, "=======\n"),
        ("setup.py", SETUP, conflict("n = 1", "n = 2")),
        ("train.py", "", ">>>>>>> tuning\n"),
        ("CMakeLists.txt", "find_package(Torch)\nset(CMAKE_CXX_STANDARD 11)\n", conflict("", "")),
        ("Makefile", "all:\n\techo done\n", conflict("N = 1", "N = 2")),
        ("make.sh", "echo 'go'\n", conflict("N=1", "N=2")),
    ],
)
def test_a_conflict_is_a_blocker_and_its_file_stays(name, head, tail, line_end, tmp_path):
    text = (head + tail).replace("\n", line_end)
    outcome = migrated(tmp_path, {"setup.py": SETUP, "a.cpp": LEGACY, name: text.encode()})
    found = [(f.path, f.line) for f in outcome.blockers if f.rule == "merge-conflict"]
    assert [(path.rpartition("/")[2], line) for path, line in found] == [
        (name, head.count("\n") + 1)
    ]
    assert outcome.files[name] == text
    assert "TORCH_CHECK(n)" in outcome.files["a.cpp"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", f"/*\n{conflict('a', 'b')}*/\n"),
        ("a.cpp", f'auto text = R"(\n{conflict("a", "b")})";\n'),
        ("a.cpp", f"#if 0\n{conflict('a', 'b')}#endif\n"),
        ("a.py", '"""\nReturns\n=======\n>>>>>>> not a prompt\n"""\n'),
        ("a.cmake", '#[[\nOptions\n=======\n]]\nmessage("\n=======\n")\n'),
        ("Makefile", "define HELP\nTargets\n=======\nendef\n"),
        ("a.sh", "cat <<EOF\nOptions\n=======\nEOF\n"),
    ],
)
def test_markers_in_comments_and_strings_are_text(name, text, tmp_path):
    assert migrated(tmp_path, {name: text}).rules == set()


def test_a_fix_that_spans_files_waits_for_the_conflict(tmp_path):
    files = {
        "a.cpp": TORCH + '#include "a.h"\nvoid f(THCState *state) {}\n',
        "a.h": "void f(THCState *state);\n" + conflict("int g();", "int h();"),
    }
    outcome = migrated(tmp_path, files)
    assert outcome.files == files
    assert any("merge conflict at" in finding.help for finding in outcome.blockers)
