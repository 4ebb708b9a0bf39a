import pytest

from migrator.engine.workspace import Workspace
from migrator.sources.discovery import discover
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
    files = {"a/setup.py": SETUP, "a/src/a.cpp": "", "b/setup.py": SETUP}
    assert [t.script for t in targets(tmp_path, files, "a/src")] == [tmp_path / "a/setup.py"]


def test_a_script_with_its_own_arguments_gets_none(tmp_path):
    own = setup_script(["CppExtension('a', ['a.cpp'])"], more="script_args=['build_ext'],")
    found = targets(tmp_path, {"build.py": own, "setup_cuda.py": SETUP})
    assert [target.arguments for target in found] == [(), ("build_ext",)]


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


def test_a_script_that_setup_py_runs_is_not_built_twice(tmp_path):
    own = setup_script(["CppExtension('a', ['a.cpp'])"], more="script_args=['build_ext'],")
    outer = setup_script(["runpy.run_path(os.path.abspath('build.py'))['ffi']"])
    found = targets(tmp_path, {"build.py": own, "setup.py": outer})
    assert [target.script.name for target in found] == ["setup.py"]
