"""The command that the report prints, on machines that are made of folders."""

import shlex
import sys

import pytest

from migrator import migrate
from migrator.program.builds import machine

PIP = "python -m pip install --no-build-isolation --use-pep517"
HEAD = """\
import os, sys, torch
from setuptools import setup
from torch.utils.cpp_extension import CppExtension, CUDAExtension
"""
KERNELS = 'CUDAExtension("ops", ["ops.cu"])'
ON_THE_PATH = "--config-settings=editable_mode=compat"
TWICE = "from Cython.Distutils import build_ext\n{}setup(name='b')"
ARCH = "TORCH_CUDA_ARCH_LIST=7.5+PTX"
DYNAMIC = "[tool.setuptools.dynamic]\ndependencies = {file = ['needs.txt']}"
OPTIONS = "[options]\ninstall_requires ="


def setup(name="ops", more=""):
    return f'{HEAD}setup(name="ops", ext_modules=[CppExtension({name!r}, ["ops.cpp"])], {more})\n'


def guarded(test, otherwise="[]"):
    return f"{HEAD}setup(ext_modules=[{KERNELS}] if {test} else {otherwise})\n"


class Machine:
    def __init__(self, root):
        self.root = root
        site = "env/lib/python3.12/site-packages"
        self.add("env/bin/python", "env/bin/migrate-thc", "env/pyvenv.cfg", "dev/null")
        self.add(f"{site}/torch/lib/libtorch_cuda.so", f"{site}/pip/__init__.py")
        self.site = root / site

    def add(self, *names, text=""):
        for path in (self.root / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)

    def add_toolkit(self, *, is_whole=True):
        libraries = ("cublas_v2.h", "cusparse.h", "cusolverDn.h") if is_whole else ()
        self.add("cuda/bin/nvcc", *(f"cuda/include/{name}" for name in ("cuda.h", *libraries)))

    def commands(self, files, path="."):
        for name, text in {"ops.cpp": "", "ops.cu": "", ".git/HEAD": "", **files}.items():
            self.add(f"project/{name}", text=text)
        return list(migrate(path, select=["at-check"]).build_commands)


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"))
    for name in ("CUDA_HOME", "CUDA_PATH", "CPATH", "FORCE_CUDA"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CUDA_VISIBLE_DEVICES", "TORCH_CUDA_ARCH_LIST"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(machine, "DEFAULT_TOOLKIT", tmp_path / "cuda")
    monkeypatch.setattr(machine, "DEVICES", tmp_path / "dev")
    return Machine(tmp_path)


@pytest.mark.parametrize(
    ("script", "beside", "flags"),
    [
        (setup("ops"), {}, "-e "),
        (setup("pkg._C"), {"pkg/__init__.py": ""}, "-e "),
        (setup("pkg._C"), {}, ""),
        ("import os\nos.makedirs('made')\n" + setup(more="packages=['made']"), {}, "-e "),
        (setup("pkg._C"), {"pkg/data.txt": ""}, ""),
        (setup("pkg.inner._C"), {"pkg/__init__.py": ""}, ""),
        (setup("_C", "ext_package='pkg'"), {}, ""),
        (setup("pkg._C", "package_dir={'': 'src'}"), {"src/pkg/__init__.py": ""}, "-e "),
        (setup("pkg._C", "package_dir={'pkg': 'py'}"), {"py/__init__.py": ""}, "-e "),
        (setup("pkg._C", "package_dir={'': 'src'}"), {"pkg/__init__.py": ""}, ""),
        (setup(), {"pyproject.toml": "[build-system]\nbuild-backend = 'own'"}, ""),
        (setup("ops", "install_requires=['numpy>=1.1', 'torch']"), {}, "-e "),
        (setup("ops", "install_requires=['torch>=1.0,<1.2']"), {}, "--no-deps -e "),
        (setup("ops", "install_requires=['torchvision']"), {}, "--no-deps -e "),
        (setup(), {"pyproject.toml": "[project]\ndependencies = ['torch==1.1']"}, "--no-deps -e "),
        (setup(), {"pyproject.toml": "[project]\ndependencies = ['torch', 1]"}, "-e "),
        (setup(), {"pyproject.toml": DYNAMIC, "needs.txt": "numpy\ntorch<2\n"}, "--no-deps -e "),
        (setup(), {"setup.cfg": f"{OPTIONS}\n  numpy\n  torch<1.5\n"}, "--no-deps -e "),
        (setup(), {"setup.cfg": f"{OPTIONS} numpy; torch<1.5\n"}, "--no-deps -e "),
        (setup(), {"setup.cfg": f"{OPTIONS} file: a.txt", "a.txt": "torch<2"}, "--no-deps -e "),
        (setup(), {"setup.cfg": f"{OPTIONS}\n  torch\n[flake8]\nignore = E1==2"}, "-e "),
    ],
)
def test_what_pip_is_told_with_nothing_to_fix(here, script, beside, flags):
    assert here.commands({"setup.py": script, **beside}) == [f"{PIP} {flags}."]


@pytest.mark.parametrize(
    ("script", "beside", "flags"),
    [
        (setup("ops"), {"main.py": "import ops"}, f"{ON_THE_PATH} -e "),
        (setup("ops._C"), {"ops/ops/__init__.py": ""}, f"{ON_THE_PATH} -e "),
        (setup("ops._C", "package_dir={'ops': 'py'}"), {"ops/py/__init__.py": ""}, ""),
        (setup("other"), {}, "-e "),
        (setup("ops"), {"ops/__init__.py": ""}, "-e "),
        (setup("ops"), {"ops/layer.py": "", "main.py": "from ops.layer import Layer"}, "-e "),
        (setup("ops"), {"main.py": "from ops import ops"}, "-e "),
    ],
)
def test_a_folder_of_the_same_name_does_not_hide_the_install(here, script, beside, flags):
    assert here.commands({"ops/setup.py": script, **beside}) == [f"{PIP} {flags}./ops"]


def test_a_hook_on_a_source_is_quiet_and_one_on_the_script_is_not(here):
    assert here.commands({"setup.py": setup()}, "ops.cpp") == []
    assert here.commands({}, "setup.py") == [f"{PIP} -e ."]


def test_a_package_without_an_extension_gets_no_command(here):
    assert here.commands({"setup.py": "from setuptools import setup\nsetup(name='torchy')"}) == []


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"lib/make_ops.py": setup()}, "(cd ./lib && python make_ops.py build_ext --inplace)"),
        ({"make_ops.py": setup("absent._C")}, "python make_ops.py install"),
        (
            {"make_ops.py": setup("absent._C", "install_requires=['torch==1.1']")},
            "python make_ops.py install --old-and-unmanageable",
        ),
        ({"setup.py": setup() + "setup(name='b')"}, "python setup.py build_ext --inplace install"),
        ({"setup.py": setup("..ops")}, "python setup.py build_ext --inplace"),
        ({"setup.py": setup(more="packages=['absent']")}, "python setup.py build_ext --inplace"),
        ({"setup.py": TWICE.format(setup())}, "python setup.py install"),
        (
            {"setup.py": TWICE.format(setup()), "__init__.py": ""},
            "python setup.py build_ext --inplace",
        ),
        (
            {"setup.py": setup(), "pyproject.toml": "[build-system]\nbuild-backend = 'flit_core'"},
            "python setup.py build_ext --inplace",
        ),
    ],
)
def test_a_script_that_pip_would_not_run_is_run_itself(here, files, command):
    assert here.commands(files) == [command]


def test_a_build_in_place_comes_before_the_setup_that_ships_it(here):
    script = "import os\nos.chdir('.')\n" + setup("_C", "script_args=['build_ext', '--inplace']")
    files = {
        "setup.py": "from setuptools import setup\nsetup(name='pkg', packages=['pkg'])",
        "pkg/__init__.py": "",
        "pkg/a/build.py": script,
        "pkg/b/build.py": script,
    }
    assert here.commands(files) == ["python pkg/a/build.py", "python pkg/b/build.py", f"{PIP} -e ."]


@pytest.mark.parametrize(
    ("first", "beside", "folder"),
    [
        ("", {"a/flags.py": "CXX = []"}, "a"),
        ("", {"tools/flags.py": "CXX = []", "make.sh": "export PYTHONPATH=$PWD/tools"}, "tools"),
        ("", {"a/b/flags.py": "CXX = []", "a/flags.py": "CXX = []"}, None),
        ("import sys\nsys.path.append(somewhere())\n", {"a/flags.py": "CXX = []"}, None),
    ],
)
def test_a_module_of_another_folder_is_put_on_the_path(here, monkeypatch, first, beside, folder):
    monkeypatch.setenv("PYTHONPATH", "/own")
    script = f"{first}from flags import CXX\n{setup(more='options=CXX')}"
    path = f"PYTHONPATH={here.root}/project/{folder}:/own " if folder else ""
    assert here.commands({"a/b/setup.py": script, **beside}) == [f"{path}{PIP} -e ./a/b"]


WRITES = "def write():\n    open('pkg/version.py', 'w').write('')\n"
OWN_INSTALL = "class install(base):\n    def run(self):\n        write()\n"


@pytest.mark.parametrize(
    ("before", "start", "last"),
    [
        (WRITES + "write()\n", "from .version import v", [f"{PIP} -e ."]),
        (WRITES + OWN_INSTALL, "import pkg.version", ["python setup.py install"]),
        (WRITES + "write()\n", "from .other import v", []),
        ("open('pkg/version.py').read()\n", "from .version import v", []),
        (
            "open('pkg/version.py').read()\n"
            + WRITES.replace("version.py", "weights")
            + OWN_INSTALL,
            "from .version import v",
            [],
        ),
        (
            "import pathlib\nfile = pathlib.Path('pkg') / 'version.py'\nfile.write_text('')\n",
            "from . import version",
            [f"{PIP} -e ."],
        ),
    ],
)
def test_a_setup_that_writes_a_module_of_the_package_is_run_last(here, before, start, last):
    call = "setup(name='pkg', packages=['pkg'], cmdclass={'install': install})"
    top = f"from setuptools import setup\n{before}{call}"
    files = {"setup.py": top, "pkg/__init__.py": start, "pkg/a/setup.py": setup()}
    assert here.commands(files) == [f"{PIP} -e ./pkg/a", *last]


@pytest.mark.parametrize(
    ("data", "last"), [("*.txt", f"{PIP} -e ."), ("a/*.so", "python setup.py install")]
)
def test_a_package_is_not_copied_without_what_was_built_in_place(here, data, last):
    settings = (
        f"packages=['pkg'], package_data={{'pkg': [{data!r}]}}, cmdclass={{'install': install}}"
    )
    top = f"from setuptools import setup\n{WRITES}{OWN_INSTALL}setup(name='pkg', {settings})"
    files = {"setup.py": top, "pkg/__init__.py": "import pkg.version", "pkg/a/build.py": setup()}
    assert here.commands(files) == ["(cd ./pkg/a && python build.py build_ext --inplace)", last]


def test_a_library_that_must_be_built_first_is_named(here):
    script = setup().replace('["ops.cpp"]', '["ops.cpp"], libraries=["core"]')
    files = {"CMakeLists.txt": "add_library(core SHARED ops.cpp)", "binding/setup.py": script}
    first = "# first build the library of CMakeLists.txt"
    assert here.commands(files) == [first, f"{PIP} -e ./binding"]


OPTIONS = f"""{HEAD}modules = []
for option in ("--fast", "--experiment"):
    if option in sys.argv:
        sys.argv.remove(option)
        modules.append(CppExtension(option[2:], [option[2:] + ".cpp"]))
if "--quiet" in sys.argv:
    print()
setup(ext_modules=modules)
"""


@pytest.mark.parametrize(
    ("readme", "options"),
    [("python setup.py install --fast", ["--fast"]), ("", ["--fast", "--experiment"])],
)
def test_options_that_switch_an_extension_on_are_passed(here, readme, options):
    passed = " ".join(f"--config-settings=--global-option={option}" for option in options)
    assert here.commands({"setup.py": OPTIONS, "README.md": readme}) == [f"{PIP} {passed} -e ."]


@pytest.mark.parametrize(
    ("test", "has_gpu", "variables"),
    [
        ("True", True, ""),
        ("True", False, f"{ARCH} "),
        ("os.getenv('WITH_OPS', '0') == '1'", True, "WITH_OPS=1 "),
        ("not os.getenv('NO_OPS')", True, ""),
        ("torch.cuda.is_available()", True, ""),
        ("torch.cuda.is_available() or os.getenv('FORCE_CUDA')", False, f"FORCE_CUDA=1 {ARCH} "),
        ("torch.cuda.is_available() or 'TORCH_CUDA_ARCH_LIST' in os.environ", False, f"{ARCH} "),
    ],
)
def test_the_variables_that_a_build_needs_are_set(here, test, has_gpu, variables):
    here.add_toolkit()
    here.add(*["dev/nvidia0"] * has_gpu)
    assert here.commands({"setup.py": guarded(test)}) == [f"{variables}{PIP} -e ."]


def test_the_toolkit_is_named_where_nvcc_is_a_wrapper(here):
    here.add_toolkit()
    here.add("dev/nvidia0")
    here.add("env/bin/nvcc", text=f'#!/bin/sh\nexec {here.root}/cuda/bin/nvcc "$@"\n')
    home = shlex.quote(str(here.root / "cuda"))
    assert here.commands({"setup.py": guarded("True")}) == [f"CUDA_HOME={home} {PIP} -e ."]


@pytest.mark.parametrize(
    ("script", "is_whole"),
    [
        (guarded("True"), False),
        (guarded("torch.cuda.is_available()"), True),
        (guarded("True").replace("setup(e", "assert torch.cuda.is_available()\nsetup(e"), True),
        (
            guarded("True").replace("setup(e", "if not torch.cuda.is_available(): exit()\nsetup(e"),
            True,
        ),
    ],
)
def test_help_that_no_variable_gives_comes_from_install(here, script, is_whole):
    here.add_toolkit(is_whole=is_whole)
    assert here.commands({"setup.py": script}) == [
        "migrate-thc . --apply --install --python python"
    ]


def test_a_missing_toolkit_is_named(here):
    note = "# the kernels of setup.py need the CUDA toolkit, and nvcc was not found"
    assert here.commands({"setup.py": guarded("True")}) == [note, f"{PIP} -e ."]


def test_an_environment_without_pip_is_served_by_uv_or_gets_one(here):
    (here.site / "pip").rename(here.site / "other")
    assert here.commands({"setup.py": setup()}) == [f"python -m ensurepip && {PIP} -e ."]
    here.add("env/bin/uv")
    assert here.commands({}) == ["uv pip install --python python --no-build-isolation -e ."]


def test_the_interpreter_that_was_named_is_used(here):
    pytest.importorskip("torch")
    here.commands({"setup.py": setup()})
    [command] = migrate(".", python=sys.executable).build_commands
    assert shlex.split(command)[0] == sys.executable
