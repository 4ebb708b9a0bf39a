"""What a build needs is examined, wherever it lies and whatever it is called."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from migrator import migrate
from migrator.program.builds.evaluation.interpreter import Interpreter
from migrator.program.checkouts import independent_parts
from migrator.program.discovery import discover
from migrator.sources.source import Source
from tests.support.migration import TORCH, tree, write_files

OLD = "#include <THC/THC.h>\ninline void wait() { THCudaCheck(cudaDeviceSynchronize()); }\n"
FUNCTION = """\
import torch
class Twice(torch.autograd.Function):
    def forward(self, x):
        return x * 2
def twice(x):
    return Twice()(x)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


def setup(sources, options=""):
    return (
        "import glob, os\nfrom setuptools import setup\n"
        "from torch.utils.cpp_extension import CUDAExtension\n"
        f"setup(ext_modules=[CUDAExtension('m', {sources}, {options})])\n"
    )


def git(*arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def changed(*paths, **options):
    return [change.path for change in migrate(paths or ".", **options).changes]


def failing(*paths, **options):
    return sorted({finding.path for finding in migrate(paths, **options).failing})


def advised(result):
    """The paths of the one command that the report gives."""
    helps = " ".join(finding.help for finding in result.failing)
    [paths] = set(re.findall(r"`migrate-thc (.*?) --apply`", helps))
    return shlex.split(paths)


@pytest.mark.parametrize(
    ("include", "name", "options"),
    [
        ('#include "k.impl"', "k.impl", ""),
        ('#include "detail/wait"', "detail/wait", ""),
        ("#include <ops/k.def>", "include/ops/k.def", ""),
        ('#define BODY "k.impl"\n#include BODY', "k.impl", ""),
        ('#include "build/k.h"', "build/k.h", ""),
        ("#include <k.h>", "build/k.h", "include_dirs=['build']"),
        ("#include <k.h>", "build/k.h", "extra_compile_args={'nvcc': ['-I', 'build']}"),
        ('#include "k.h"', "local/k.h", ""),
    ],
)
def test_what_is_included_is_ported(include, name, options):
    files = {"setup.py": setup(["a.cu"], options), "a.cu": f"{TORCH}{include}\n", name: OLD}
    write_files(".", files | {".gitignore": "local/\n", "notes.impl": OLD})
    result = migrate(apply=True)
    assert "C10_CUDA_CHECK" in Path(name).read_text()
    assert (result.failing, result.left_alone, Path("notes.impl").read_text()) == ((), (), OLD)


def test_an_included_file_may_be_named_or_excluded():
    write_files(
        ".", {"a.cu": '#include "b.impl"\n', "b.impl": '#include "c.impl"\n', "c.impl": OLD}
    )
    assert changed("c.impl") == ["c.impl"]
    assert (changed(exclude=["c.impl"]), failing(".", exclude=["c.impl"])) == ([], [])


@pytest.mark.parametrize("folder", ["build", "dist", "local"])
@pytest.mark.parametrize("sources", ["['{}/a.cu']", "glob.glob(os.path.join('{}', 'a*'))"])
def test_what_is_compiled_is_ported(folder, sources):
    files = {"setup.py": setup(sources.format(folder)), ".gitignore": "local\n"}
    write_files(".", files | {f"{folder}/a.cu": OLD, f"{folder}/b.cu": OLD})
    assert changed() == [f"{folder}/a.cu"]
    assert changed(exclude=[folder]) == []


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("make.sh", "cd build\nnvcc -c a.cu\n"),
        ("Makefile", "DIR = build\na.o: $(DIR)/a.cu\n\tnvcc -c $<\n"),
        ("CMakeLists.txt", "add_library(m ${CMAKE_CURRENT_SOURCE_DIR}/build/a.cu)\n"),
        ("CMakeLists.txt", 'file(GLOB SOURCES "build/a*.cu")\nadd_library(m ${SOURCES})\n'),
    ],
)
def test_what_another_build_tool_compiles_is_ported(name, script):
    write_files(".", {name: script, "build/a.cu": OLD, "build/b.cu": OLD})
    assert changed() == ["build/a.cu"]


def test_an_unused_cmake_file_brings_no_blocker_from_outside():
    files = {"ext/setup.py": setup(["k.cu"]), "ext/k.cu": TORCH, "common/a.cu": OLD, "README": ""}
    write_files(".", files | {"ext/CMakeLists.txt": "add_library(other ../common/a.cu)\n"})
    assert failing("ext") == []


def test_real_build_output_stays_out_of_a_deep_search():
    copies = ["build/lib.linux-x86_64-3.6/a.cu", "_build/a.cu", "env/a.cu"]
    files = {"setup.py": setup("glob.glob('**/*.cu', recursive=True)"), "env/pyvenv.cfg": ""}
    write_files(".", files | dict.fromkeys(["a.cu", *copies], OLD) | {"_build/CMakeCache.txt": ""})
    assert changed() == ["a.cu"]


def test_an_archive_may_hold_a_whole_extension_that_a_pattern_hides():
    write_files(".", {".gitignore": "lib/\n", "lib/setup.py": setup(["a.cu"]), "lib/a.cu": OLD})
    assert changed() == ["lib/a.cu"]
    git("init")
    assert changed() == []


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("ops/__init__.py", "from ops import twice"),
        ("ops/__init__.py", "import ops.other"),
        ("lib/twice.py", "from lib.twice import twice"),
        ("ops/build/twice.py", "from ops.build import twice"),
    ],
)
def test_what_is_imported_is_ported(name, statement):
    files = {".gitignore": "__init__.*\nlib/\n", "train.py": statement + "\n", "ops/other.py": ""}
    write_files(".", files | {name: FUNCTION, "lib/scratch.py": FUNCTION})
    assert changed() == [name]


OUTSIDE = {
    "compiled": {"ext/setup.py": setup(["../common/a.cu"]), "common/a.cu": OLD},
    "included": {"ext/k.cu": '#include "../common/a.h"\n', "common/a.h": OLD},
    "on the include path": {
        "ext/setup.py": setup(["k.cu"], "include_dirs=[os.path.abspath('../common')]"),
        "ext/k.cu": "#include <a.h>\n",
        "common/a.h": OLD,
    },
    "compiled by CMake": {
        "ext/setup.py": "import subprocess\nsubprocess.run(['cmake', '.'])\n",
        "ext/CMakeLists.txt": "find_package(Torch)\nadd_library(m ../common/a.cu)\n",
        "common/a.cu": OLD,
    },
    "at a remove": {
        "ext/setup.py": setup(["../common/k.cu"]),
        "common/k.cu": '#include "../base/a.h"\n',
        "base/a.h": OLD,
    },
}


@pytest.mark.parametrize("files", OUTSIDE.values(), ids=OUTSIDE)
def test_a_blocker_outside_is_named_with_the_command_that_ports_it(files):
    write_files(".", {"ext/setup.py": setup(["k.cu"]), "common/unused.cu": OLD} | files)
    before, legacy = tree(), list(files)[-1]
    result = migrate("ext", apply=True)
    assert ({finding.path for finding in result.failing}, tree()) == ({legacy}, before)
    assert failing("ext", exclude=[legacy]) == []
    assert migrate(advised(result), apply=True).failing == ()
    assert "C10_CUDA_CHECK" in Path(legacy).read_text()
    assert failing("ext") == []


def test_only_blockers_count_outside():
    deprecated = TORCH + "inline float f(at::Tensor x) { return *x.data<float>(); }\n"
    write_files(".", {"ext/k.cu": '#include "../a.h"\n', "a.h": deprecated})
    assert migrate("ext").findings == ()


def test_a_named_file_answers_for_its_includes_and_for_no_other_source():
    files = {"setup.py": setup(["a.cu", "b.cu", "c.cu"]), "b.cu": OLD, "c.cu": TORCH}
    write_files(".", files | {"a.cu": '#include "a.h"\n', "a.h": OLD})
    assert (failing("a.cu"), failing("c.cu")) == (["a.h"], [])
    assert failing("setup.py") == ["a.h", "b.cu"]


@pytest.mark.parametrize("marks", [["README"], [".git/HEAD"]], ids=str)
@pytest.mark.parametrize(
    "files",
    [
        {"ext/CMakeLists.txt": "include_directories(../common)\nadd_library(m k.cu)\n"},
        {"ext/Makefile": "m.so: k.cu\n\tnvcc -I../common -shared k.cu -o m.so\n"},
        {"ext/setup.py": setup(["k.cu"], "include_dirs=[os.environ['COMMON']]")},
        {"ext/setup.py": setup(["k.cu"], "include_dirs=['../common']"), "ext/old/a.h": ""},
        {
            "ext/setup.py": setup(["k.cu"], "extra_compile_args=['-include', '../common/a.h']"),
            "ext/k.cu": "",
        },
    ],
    ids=["CMake", "make", "computed", "beside a namesake", "forced"],
)
def test_a_header_outside_is_found_however_the_build_leads_to_it(files, marks):
    common = {"ext/setup.py": "", "ext/k.cu": "#include <a.h>\n", "common/a.h": OLD}
    write_files(".", common | files | dict.fromkeys(marks, ""))
    assert failing("ext") == ["common/a.h"]


def test_a_header_that_may_be_either_of_two_is_not_guessed():
    files = {"ext/setup.py": setup(["k.cu"]), "ext/k.cu": "#include <a.h>\n", "README": ""}
    write_files(".", files | {"b/a.h": OLD, "c/a.h": OLD})
    assert failing("ext") == []


def test_a_named_file_answers_for_a_header_in_angle_brackets():
    files = {"ext/setup.py": setup(["k.cu"], "include_dirs=['../common']"), "common/a.h": OLD}
    write_files(".", files | {"ext/k.cu": "#include <a.h>\n"})
    assert failing("ext/k.cu") == ["common/a.h"]


def test_a_named_header_waits_for_an_extension_that_has_it_in_angle_brackets():
    header = "#include <THC/THC.h>\ninline " + WAIT
    files = {"b/setup.py": setup(["k.cu"], "include_dirs=['../common']"), "common/wait.h": header}
    write_files(".", files | {"b/k.cu": "#include <wait.h>\n" + CALLER, ".git/HEAD": ""})
    assert migrate("common/wait.h", apply=True).failing
    assert "THCState* s," in Path("common/wait.h").read_text()


def test_a_patched_header_of_pytorchs_is_found_outside():
    files = {"ext/setup.py": setup(["k.cu"], "include_dirs=['../patched']")}
    files["ext/k.cu"] = "#include <THC/THCAtomics.cuh>\n"
    write_files(".", files | {"patched/THC/THCAtomics.cuh": OLD})
    assert failing("ext") == ["patched/THC/THCAtomics.cuh"]


@pytest.mark.parametrize(
    "line", ['/* x */ #include "a.def"', '#include /* x */ "a.def"', '#include \\\n "a.def"']
)
def test_an_include_may_hold_comments_and_continuations(line):
    write_files(".", {"setup.py": setup(["k.cu"]), "k.cu": line + "\n", "a.def": OLD})
    assert changed() == ["a.def"]


def test_an_include_that_is_never_compiled_brings_no_blocker():
    write_files(".", {"ext/k.cu": '#if 0\n#include "../a.h"\n#endif\n', "a.h": OLD})
    assert failing("ext") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ext/a.h", "// Generated by Cython\n" + OLD),
        ("common/a.h", "// Generated by Cython\n" + OLD),
        ("common/a.h", OLD + "/* never closed"),
    ],
)
def test_a_needed_file_that_is_not_examined_is_a_blocker(name, text):
    files = {"ext/setup.py": setup(["k.cu"]), "ext/k.cu": f'#include "../{name}"\n'}
    write_files(".", files | {name: text})
    result = migrate("ext")
    assert [(f.path, f.rule) for f in result.failing] == [(name, "unreadable-file")]
    assert (result.changes, failing("ext", exclude=[name])) == ((), [])


@pytest.mark.parametrize("marks", [[], [".git/HEAD"]], ids=str)
def test_a_module_outside_that_a_wrapper_imports_is_examined(marks):
    removed = "from torch._six import string_classes\n"
    files = {"pkg/ext/setup.py": setup(["k.cu"]), "pkg/ext/k.cu": TORCH, "pkg/__init__.py": ""}
    files["pkg/ext/__init__.py"] = "from . import _C\nfrom ..used import string_classes\n"
    files |= {"pkg/used.py": removed, "pkg/unused.py": removed}
    write_files(".", files | dict.fromkeys(marks, ""))
    result = migrate("pkg/ext")
    assert ([finding.path for finding in result.failing], result.changes) == (["pkg/used.py"], ())
    assert failing("pkg/ext", exclude=["pkg/used.py"]) == []


INLINE = (
    "import os\nfrom torch.utils.cpp_extension import load_inline\nfrom strings import CODE\n"
    "load_inline('m', CODE, extra_include_paths=[os.path.dirname(__file__)])\n"
)


def test_a_module_that_only_holds_an_inline_string_may_be_named():
    code = 'CODE = """void f(at::Tensor x) { AT_CHECK(x.dim(), "a"); }"""\n'
    write_files(".", {"jit.py": INLINE, "strings.py": code})
    assert migrate("strings.py", apply=True).failing == ()
    assert Path("strings.py").read_text() == code.replace("AT_CHECK", "TORCH_CHECK")


def test_what_an_inline_string_includes_is_ported():
    write_files(".", {"jit.py": INLINE, "strings.py": "CODE = '#include <a.def>'\n", "a.def": OLD})
    assert "a.def" in changed()


def test_a_script_is_evaluated_once_and_only_for_a_run_that_needs_it(monkeypatch):
    files = {"setup.py": setup(["k.cu"]), "k.cu": OLD + '#include "absent.h"\n'}
    write_files(".", files | {"train.py": "import torch\n"})
    runs, run = [], Interpreter.run
    monkeypatch.setattr(Interpreter, "run", lambda self: runs.append(self) or run(self))
    assert (changed("train.py"), runs) == ([], [])
    assert (changed(), len(runs)) == (["k.cu"], 1)


def test_a_branch_answers_for_the_files_that_it_touched():
    write_files(".", OUTSIDE["included"])
    git("init")
    git("add", ".")
    git("commit", "-m", "first")
    write_files(".", {"ext/k.cu": '#include "../common/a.h"\nint x;\n'})
    assert failing("ext", changed_since="HEAD") == []
    write_files(".", {"common/a.h": OLD + "int y;\n"})
    assert failing("ext", changed_since="HEAD") == ["common/a.h"]


WAIT = "void wait(THCState* s, int n) { cudaStreamSynchronize(THCState_getCurrentStream(s)); }\n"
CALLER = "extern THCState* state;\nfloat run() { wait(state, 1); return FLT_MAX; }\n"
DECLARED = "#include <THC/THC.h>\nvoid wait(THCState* s, int n);\n"
SHARING = {
    "by a relative path": {"b/k.cu": '#include "../a/wait.h"\n' + CALLER},
    "by the include path": {
        "b/setup.py": setup(["k.cu"], "include_dirs=['../a']"),
        "b/k.cu": "#include <wait.h>\n" + CALLER,
    },
    "a source": {
        "a/setup.py": setup(["k.cu", "wait.cu"]),
        "a/wait.h": DECLARED,
        "a/wait.cu": "#include <THC/THC.h>\n" + WAIT,
        "b/setup.py": setup(["k.cu", "../a/wait.cu"]),
        "b/k.cu": DECLARED + CALLER,
    },
}


def two_extensions(folder, sharing):
    files = {
        "a/wait.h": "#include <THC/THC.h>\ninline " + WAIT,
        "a/k.cu": '#include "wait.h"\n' + CALLER,
    }
    write_files(folder, files | {f"{name}/setup.py": setup(["k.cu"]) for name in "ab"} | sharing)


@pytest.mark.parametrize(
    "marks", [[], ["README"], [".git/HEAD"], ["a/README", "b/README"]], ids=str
)
@pytest.mark.parametrize("sharing", SHARING.values(), ids=SHARING)
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_porting_one_extension_does_not_strand_another(tmp_path, sharing, marks, order):
    for folder in (Path(), tmp_path / "whole"):
        two_extensions(folder, sharing | dict.fromkeys(marks, ""))
    assert migrate(tmp_path / "whole", apply=True).failing == ()
    assert "wait(1)" in (tmp_path / "whole/b/k.cu").read_text()
    first, _ = (migrate(name, apply=True) for name in order)
    assert advised(first) == ["a", "b"]
    assert "wait(state, 1)" in Path("b/k.cu").read_text()
    assert "THCState* s," in Path("a/wait.h").read_text()
    assert migrate(["a", "b"], apply=True).failing == ()
    for name in ("a/k.cu", "b/k.cu", "a/wait.h"):
        assert Path(name).read_text() == (tmp_path / "whole" / name).read_text()


def test_checkouts_that_share_a_file_through_a_link_are_one_part():
    two_extensions(".", {"b/k.cu": '#include "wait.h"\n', "a/README": "", "b/README": ""})
    Path("b/wait.h").symlink_to("../a/wait.h")
    assert len(independent_parts(discover([Path()]))) == 1


def test_a_folder_of_many_projects_is_not_searched(monkeypatch):
    for number in range(12):
        write_files(f"p{number}", {"setup.py": setup(["a.cu"]), "a.cu": OLD})
    folders, read = set(), Source.read
    monkeypatch.setattr(Source, "read", lambda path: folders.add(path.parent.name) or read(path))
    assert changed("p3") == ["p3/a.cu"]
    assert folders.isdisjoint(f"p{number}" for number in range(12) if number != 3)
