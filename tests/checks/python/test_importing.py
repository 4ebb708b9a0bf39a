"""The ways in which Python gets hold of an extension."""

import subprocess
import sys

import pytest

from tests.support.migration import TORCH, migrated
from tests.support.toolchain import build_environment, require_compiler, run_python

RULES = ["importing", "old-build-tools"]
SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="knn",
    ext_modules=[CppExtension("knn._C", ["knn.cpp"], extra_compile_args=["-O0", "-g0"])],
    cmdclass={"build_ext": BuildExtension},
)
"""
SOURCE = """\
#include <c10/core/DefaultDtype.h>
#include <c10/util/typeid.h>
#include <pybind11/pybind11.h>
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("width", [] { return c10::get_default_dtype().itemsize(); });
}
"""
LOADER = """\
import importlib
from torch.utils import cpp_extension

def get_plugin(name, folder=None, **options):
    if folder:
        cpp_extension.load(name=name, build_directory=folder,
                           **options)
    else:
        cpp_extension.load(name, **options)
    module = importlib.import_module(name)
    return module
"""
LOAD = "from torch.utils.cpp_extension import load\n"


def test_each_branch_of_a_loader_keeps_its_result(tmp_path):
    assert migrated(tmp_path, {"a.py": LOADER}, select=RULES).text.splitlines()[3:] == [
        "    if folder:",
        "        module = cpp_extension.load(name=name, build_directory=folder,",
        "                                    **options)",
        "    else:",
        "        module = cpp_extension.load(name, **options)",
        "    return module",
    ]


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"a.py": LOAD + "load('op', [])\nimport op as o\n"}, "o = load('op', [])"),
        (
            {"a.py": LOAD + "load('op', [])\nfrom op import f\n"},
            "sys.modules['op'] = load('op', [])\nfrom op import f",
        ),
        (
            {"a.py": LOAD + "m = load('op', [])\n", "b.py": "import a\nimport op\n"},
            "m = sys.modules['op'] = load('op', [])",
        ),
        (
            {
                "a.py": LOAD + "def build(name):\n    return load(name, [])\n",
                "b.py": "from a import build\nbuild('op')\nimport op\n",
            },
            "    sys.modules[name] = load(name, [])\n    return sys.modules[name]",
        ),
    ],
)
def test_an_import_gets_the_module(tmp_path, files, line):
    assert migrated(tmp_path, files, select=RULES).text.endswith(f"\n{line}\n")


@pytest.mark.parametrize(
    "text",
    [
        "if ask():\n    op = load('op', [])\nelse:\n    import op\n",
        "import sys\nsys.modules['op'] = load('op', [])\nimport op\n",
        "import sys\nload('op', [], build_directory=d)\nsys.path.append(d)\nimport op\n",
    ],
)
def test_an_import_that_works_stays(tmp_path, text):
    assert migrated(tmp_path, {"a.py": LOAD + text}, select=RULES).rules == set()


def package(init, **others):
    modules = {f"knn/{name}.py": text for name, text in others.items()}
    return {"knn/__init__.py": init, **modules, "setup.py": SETUP, "knn.cpp": TORCH}


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        (package("from ._C import f\nimport torch\n"), ["knn/__init__.py"]),
        (package("from . import a\nimport torch\n", a="from knn import _C\n"), ["knn/a.py"]),
        (package("", a="def f():\n    import knn._C\n"), ["knn/a.py"]),
        (package("", a="from other.knn import _C\n"), []),
        (package("", a="import mmcv\nfrom . import _C\n"), []),
        (package("import torch\n", a="from . import _C\n"), []),
        (package("", a="from . import b, _C\n", b="from torch import nn\n"), []),
        (package("", a="def f():\n    from . import _C\nimport torch\n"), []),
    ],
)
def test_torch_comes_first(tmp_path, files, changed):
    outcome = migrated(tmp_path, files, select=RULES)
    assert [name for name in files if outcome.files[name] != files[name]] == changed
    assert all(outcome.files[name].count("import torch") == 1 for name in changed)


def test_torch_does_not_pass_what_sets_its_environment(tmp_path):
    start = "import os\nif wanted:\n    os.environ['OMP_NUM_THREADS'] = '1'\n"
    files = package(start + "    from . import _C\n    import torch\n")
    after = migrated(tmp_path, files, select=RULES).files["knn/__init__.py"]
    assert after == start + "    import torch\n    from . import _C\n"


def test_one_entry_in_sys_modules_does_not_hide_another_load(tmp_path):
    text = "import sys\nsys.modules['a'] = load('a', [])\nload('b', [])\nfrom b import f\n"
    after = migrated(tmp_path, {"x.py": LOAD + text}, select=RULES).text
    assert "sys.modules['b'] = load('b', [])" in after


def test_what_python_dropped_is_replaced(tmp_path):
    text = """\
        import imp
        import pkgutil
        import torch
        from pkg_resources import parse_version

        has_op = pkgutil.find_loader("op_cuda") is not None
        is_new = parse_version(torch.__version__) >= parse_version("1.11.0a")
        settings = imp.load_source("settings", "settings.txt")
        try:
            imp.find_module("op_cuda")
        except ImportError:
            op = None
        else:
            import op_cuda as op
        """
    outcome = migrated(tmp_path, {"a.py": text, "settings.txt": "size = 3\n"}, select=RULES)
    assert not {"imp", "pkgutil", "pkg_resources", "setuptools"} & set(outcome.text.split())
    script = "import a; print(a.has_op, a.is_new, a.settings.size, a.op)"
    assert run_python(tmp_path, script).split() == ["False", "True", "3", "None"]


@pytest.mark.build
def test_the_module_is_found_after_an_editable_install_and_after_load(tmp_path):
    require_compiler()
    project, site = tmp_path / "project", tmp_path / "prefix"
    files = {"setup.py": SETUP, "knn.cpp": SOURCE, "knn/.gitkeep": "", "loader.py": LOADER}
    migrated(project, files, select=RULES)
    install = "-m pip install -q --no-build-isolation --no-deps --no-index -e . --prefix"
    command = [sys.executable, *install.split(), site]
    subprocess.run(command, cwd=project, env=build_environment(), check=True)
    [packages] = site.rglob("site-packages")
    script = f"""
import site, sys
site.addsitedir({str(packages)!r})
from knn._C import width
sys.path.append("project")
from loader import get_plugin
print(width(), get_plugin("plugin", ".", sources=["project/knn.cpp"]).width())
"""
    assert run_python(tmp_path, script).split()[-2:] == ["4", "4"]
