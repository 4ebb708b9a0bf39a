from textwrap import indent

import pytest

from migrator.engine.workspace import Workspace
from migrator.program.discovery import discover
from migrator.verify.targets import find_targets, is_imported
from tests.support.migration import write_files
from tests.verify.projects import setup_script

SETUP = setup_script(["CppExtension('a', ['a.cpp'])"])
LOAD = "from torch.utils.cpp_extension import load\n"


def targets(folder, files, named="."):
    write_files(folder, files)
    return find_targets(Workspace(discover([folder / named])))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("setup.py", "from setuptools import setup\nsetup(name='pure')\n"),
        ("setup.py", "from setuptools import setup\nsetup(ext_modules=cythonize('a.pyx'))\n"),
        ("env.py", "from torch.utils.cpp_extension import CUDA_HOME\ntorch.load('weights')\n"),
        ("unused.py", LOAD),
        ("spare.py", LOAD + "if True:\n    import ops\nelse:\n    ops = load('ops', ['a.cpp'])\n"),
    ],
)
def test_what_builds_no_pytorch_extension_is_not_run(tmp_path, name, text):
    assert targets(tmp_path, {name: text}) == []


def test_only_the_script_of_a_named_file_is_run(tmp_path):
    script = setup_script(["CppExtension('a', ['src/a.cpp'])"])
    files = {"a/setup.py": script, "a/src/a.cpp": "", "b/setup.py": script}
    assert [t.script for t in targets(tmp_path, files, "a/src")] == [tmp_path / "a/setup.py"]


def test_a_script_with_its_own_arguments_gets_none(tmp_path):
    own = setup_script(["CppExtension('a', ['a.cpp'])"], more="script_args=['build_ext'],")
    found = targets(tmp_path, {"build.py": own, "setup_cuda.py": SETUP})
    assert [target.recipe.arguments for target in found] == [(), ("build_ext", "--inplace")]


@pytest.mark.parametrize(
    ("user", "expected"), [("# from ._jit import C\n", False), ("from ._jit import C\n", True)]
)
def test_a_load_that_is_in_use_is_told_from_a_spare_one(tmp_path, user, expected):
    (target,) = targets(tmp_path, {"_jit.py": LOAD + "C = load('a', [])\n", "layer.py": user})
    assert is_imported(target, Workspace(discover([tmp_path]))) is expected


def test_a_module_runs_as_far_as_its_last_load(tmp_path):
    text = LOAD + "def inner(): load('a', [])\ndef outer(): inner()\nouter()\ntrain()\n"
    (target,) = targets(tmp_path, {"ops.py": text})
    assert (target.statements, target.calls) == (4, ((2, "inner()"),))


def test_a_load_in_a_branch_gets_all_of_its_sources(tmp_path):
    steps = ["def more():\n    return 'b.cpp'", "sources = ['a.cpp']", "sources.append(more())"]
    branch = indent("\n".join([*steps, "print(sources)", "load('a', sources)"]), "    ")
    (target,) = targets(tmp_path, {"ops.py": f"{LOAD}if wanted():\n{branch}\n"})
    assert [step for _, step in target.branches] == [*steps, "load('a', sources)"]


def test_a_script_that_setup_py_runs_is_not_built_twice(tmp_path):
    own = setup_script(["CppExtension('a', ['a.cpp'])"], more="script_args=['build_ext'],")
    outer = setup_script(["runpy.run_path(os.path.abspath('build.py'))['ffi']"])
    found = targets(tmp_path, {"build.py": own, "setup.py": outer})
    assert [target.script.name for target in found] == ["setup.py"]


TEMPLATE = SETUP + LOAD + "load('a', ['ext/src/a.cpp'])\n"
FFI = "from torch.utils.ffi import create_extension\ncreate_extension('a', [], [])\n"
JIT = {"ext/src/a.cpp": "", "ext/ops/__init__.py": LOAD + "load('a', ['../src/a.cpp'])\n"}
IMPORTS = "import glob, os\nfrom setuptools import setup\nfrom torch.utils.cpp_extension import *\n"


def commented(text):
    return "".join(f"# {line}\n" for line in text.splitlines())


def building(sources, before=""):
    return f"{IMPORTS}{before}\nsetup(ext_modules=[CppExtension('ext', {sources})])\n"


@pytest.mark.parametrize("name", ["notes.py", "setup.py"])
@pytest.mark.parametrize(
    "text",
    [
        f'"""\n{TEMPLATE}{FFI}"""\n',
        f"print 'Python 2'\nT = '''\n{TEMPLATE}'''\n".replace("\n", "\r\n"),
        commented(TEMPLATE + FFI),
        IMPORTS + "print('setup(ext_modules=[CppExtension()])', 'load(x)')\n",
        IMPORTS + "def setup(ext_modules): pass\nworker.setup(ext_modules=[])\n",
    ],
    ids=["docstring", "python 2", "comment", "imports and a string", "namesakes"],
)
def test_only_a_real_call_makes_a_build_script(tmp_path, name, text):
    assert targets(tmp_path, {name: text, "a.cpp": ""}) == []


@pytest.mark.parametrize(
    "text",
    [
        "import setuptools as st, torch.utils.cpp_extension as e\nst.setup(ext_modules=find(e))\n",
        "from setuptools import (\n  setup as go)\nfrom torch.utils import cpp_extension as e\n"
        "go(ext_modules=[e.CppExtension('a', [])])\n",
        "from torch.utils import cpp_extension as e\ne.load('a', [])\n",
        "\ufefffrom torch.utils.cpp_extension import load as jit # it's here\rjit('a', [])\r",
    ],
)
def test_a_real_call_in_any_spelling(tmp_path, text):
    (target,) = targets(tmp_path, {"make.py": text.encode(), "src/a.cpp": ""})
    assert discover([tmp_path / "src"]).files[tmp_path / "src/a.cpp"].script == target.script


@pytest.mark.parametrize(
    "above",
    [
        {"notes.py": f'"""\n{TEMPLATE}"""\n'},
        {"setup.py": commented(TEMPLATE)},
        {"setup.py": f'"""\n{TEMPLATE}"""\n'},
        {"setup.py": setup_script(["CppExtension('b', ['other/b.cpp'])"])},
        {"bench.py": LOAD + "load('b', ['src/a.cpp'])\n"},
    ],
)
def test_a_neighbour_above_does_not_make_its_folder_part_of_the_run(tmp_path, above):
    write_files(tmp_path, JIT | above | {"other/b.cpp": ""})
    assert set(discover([tmp_path / "ext"]).files) == {tmp_path / name for name in JIT}


@pytest.mark.parametrize("is_repository", [False, True])
@pytest.mark.parametrize(
    ("script", "is_run"),
    [
        (building(["ext/src/a.cpp"]), True),
        (building("glob.glob(os.path.join('ext', 'src', '*.cpp'))"), True),
        (building("glob.glob('**/*.cpp', recursive=True)"), True),
        (building("[os.path.join(d, f) for d, _, fs in os.walk('ext') for f in fs]"), True),
        (building("[os.path.join(here(), 'ext', 'src', name() + '.cpp')]"), True),
        (building(["src/a.cpp"]), False),
        (building("glob.glob('src/*.cpp')"), False),
        (building(["src/a.cpp"], before="# was: 'ext/src/a.cpp'"), False),
        (building("sources_from_elsewhere()"), False),
    ],
)
def test_a_script_above_runs_only_if_it_builds_the_sources(tmp_path, script, is_run, is_repository):
    write_files(tmp_path, JIT | {"setup.py": script, "src/a.cpp": ""})
    write_files(tmp_path, {".git/HEAD": ""} if is_repository else {})
    said = []
    found = find_targets(Workspace(discover([tmp_path / "ext"])), progress=said.append)
    assert (tmp_path / "setup.py" in [target.script for target in found]) == is_run
    assert any("will be run because it builds" in line for line in said) == is_run


def test_a_script_above_runs_for_a_header_that_its_sources_include(tmp_path):
    files = {"setup.py": SETUP, "a.cpp": '#include "include/a.h"\n', "include/a.h": ""}
    assert [t.script.name for t in targets(tmp_path, files, "include")] == ["setup.py"]


@pytest.mark.parametrize(
    ("sources", "is_run"), [("add_library(a ext/a.cpp)", True), ("FetchContent_Declare(x)", False)]
)
def test_a_script_above_runs_cmake_only_for_a_source_that_it_names(tmp_path, sources, is_run):
    script = "import os, setuptools\nos.system('cmake .')\nsetuptools.setup(ext_modules=[Own()])\n"
    lists = f"find_package(Torch)\n{sources}\n"
    files = {".git/HEAD": "", "setup.py": script, "CMakeLists.txt": lists, "ext/a.cpp": ""}
    assert bool(targets(tmp_path, files, "ext")) == is_run


@pytest.mark.parametrize(
    ("named", "is_run"),
    [(["kit/ops"], False), (["kit"], False), (["kit/ops", "setup.py"], True), (["."], True)],
)
def test_a_setup_that_writes_a_module_runs_only_inside_the_named_paths(tmp_path, named, is_run):
    top = "from setuptools import setup\nopen('kit/version.py', 'w')\nsetup(packages=['kit'])\n"
    files = {".git/HEAD": "", "setup.py": top, "kit/__init__.py": "from . import version\n"}
    write_files(tmp_path, files | {"kit/ops/setup.py": SETUP, "kit/ops/a.cpp": ""})
    said = []
    found = find_targets(Workspace(discover([tmp_path / n for n in named])), progress=said.append)
    assert (len(found) == 2) == is_run
    assert any("the package needs what it writes" in line for line in said) != is_run


def test_a_setup_above_that_only_ships_the_package_is_not_run(tmp_path):
    top = "from setuptools import setup\nsetup(packages=['kit'])\n"
    files = {".git/HEAD": "", "setup.py": top, "kit/__init__.py": ""}
    files |= {"kit/ops/build.py": SETUP, "kit/ops/a.cpp": ""}
    assert [t.script.name for t in targets(tmp_path, files, "kit/ops")] == ["build.py"]
