import pytest

from tests.support.migration import TORCH, migrated

OLD = "#include <THC/THC.h>\nextern THCState *state;\nvoid f(THCudaTensor *t) {}\n"
IMPORTS = "import glob, os\nfrom torch.utils.cpp_extension import CppExtension, load\n"
LISTED = "CppExtension('ops', ['src/ops.cpp'])"
WRAPPER = "def MyExtension(*args, **kwargs):\n    {}\n    return CppExtension(*args, **kwargs)\n"


def migrated_with(folder, script, beside=()):
    files = {"ext/setup.py": IMPORTS + script, "ext/src/ops.cpp": TORCH, "ext/src/old_op.c": OLD}
    return migrated(folder, {**files, "README.md": "Needs gcc.\n", **dict(beside)})


@pytest.mark.parametrize(
    "script",
    [
        LISTED,
        "load(name='ops', sources=[os.path.join(here, 'ops.cpp')])",
        "CppExtension('ops', [f'src/ops{suffix}'])",
        WRAPPER.format("kwargs['language'] = 'c++'") + "MyExtension('ops', ['src/ops.cpp'])",
    ],
)
def test_a_file_that_no_build_reaches_is_left_alone(tmp_path, script):
    outcome = migrated_with(tmp_path, script, {"docs/Makefile": "html:\n\tsphinx-build . out\n"})
    assert not outcome.blockers
    assert "no build compiles" in str(outcome.result.left_alone)


@pytest.mark.parametrize(
    "more",
    [
        "CppExtension('old', ['src/old_op.c'])",
        "CppExtension('old', glob.glob('src/*.c'))",
        "CppExtension('old', ['src/ops.cpp', *found])",
        "CppExtension('old', [f'src/old{kind}'])",
        "CppExtension('old', [f'src/{name}'])",
        "CppExtension('old', [name + '_op.c'])",
        "CppExtension(**options)",
        "load('old', sources)",
        "make = CppExtension\nmake('old', sources)",
        "from setuptools import Extension as Plain\nPlain('old', sources)",
        "extension.sources += found",
        "os.system('gcc -c ' + name)",
        WRAPPER.format("args[1].extend(found)"),
    ],
)
def test_a_script_that_may_reach_it_keeps_the_blocker(tmp_path, more):
    assert migrated_with(tmp_path, f"{LISTED}\n{more}\n").blockers


@pytest.mark.parametrize(
    "beside",
    [
        {"CMakeLists.txt": "add_subdirectory(ext)\n"},
        {"Makefile": "all: $(wildcard ext/src/*.c)\n"},
        {"make.sh": "for f in ext/src/*; do gcc -c $f; done\n"},
        {"Dockerfile": "RUN gcc -c ext/src/*.c\n"},
        {"jit.ipynb": '{"source": ["load(name, glob(\'ext/src/*.c\'))"]}'},
        {"jit.ipynb": '{"source": ["from torch.utils.cpp_extension import *", "load(n, paths)"]}'},
        {"jit.py": "from util import load\nload('all', glob('ext/src/*.c'))\n"},
        {"BUILDING.md": "Run `gcc -c ext/src/old_op.c` first.\n"},
        {"sources.txt": "old_op.c\n"},
        {"ext/src/all.cpp": '#include "old_op.c"\n'},
        {"jit.py": IMPORTS + "load('all', glob.glob('ext/src/*'))\n"},
    ],
)
def test_another_file_that_may_reach_it_keeps_the_blocker(tmp_path, beside):
    assert migrated_with(tmp_path, LISTED, beside).blockers


def test_a_script_that_lists_nothing_proves_nothing(tmp_path):
    assert migrated_with(tmp_path, "").blockers


@pytest.mark.parametrize(
    "beside",
    [
        {"ext/CMakeLists.txt": "add_library(old src/old_op.c)\n"},
        {"Makefile": "OLD = ext/src/old_op.c\ntool:\n\tgcc -o tool tool.c\n"},
        {"make.sh": "cd tools\nfor name in a b; do gcc -c $name.c; done\n"},
    ],
)
def test_a_native_build_that_does_not_reach_it_keeps_no_blocker(tmp_path, beside):
    assert not migrated_with(tmp_path, LISTED, beside).blockers


def test_prose_that_names_the_file_builds_nothing(tmp_path):
    assert not migrated_with(tmp_path, LISTED, {"NEWS.md": "old_op.c is obsolete.\n"}).blockers
