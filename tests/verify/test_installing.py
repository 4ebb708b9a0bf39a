"""Real installs, into environments of their own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from migrator import MigrateError, migrate
from tests.support import toolchain
from tests.support.migration import write_files
from tests.verify.projects import (
    environment_in,
    module,
    plain_script,
    python_says,
    setup_script,
    snapshot,
)

pytestmark = pytest.mark.build

# PyTorch does not load this library as it starts, so the binary has to find it.
SOLVER = "#include <cusolverDn.h>\nvoid* volatile used = (void*)cusolverDnCreate;"
NEEDS = "install_requires=['torch==1.1.0', 'absent-package', 'numpy', 'old; python_version<\"3\"'],"


PROJECT = {
    "README.md": "",
    "gpu/setup.py": setup_script(
        ["CUDAExtension('gpu._C', ['op.cpp', *cuda], libraries=['cusolver'])"],
        before="cuda = ['kernel.cu'] if torch.cuda.is_available() else []",
        more=NEEDS,
        name="gpu",
    ),
    "gpu/gpu/__init__.py": "import torch\nfrom . import _C\n",
    "gpu/op.cpp": module("_C", SOLVER),
    "gpu/kernel.cu": "__global__ void fill(float* out) { out[threadIdx.x] = 1; }\n",
    "blocked/setup.py": setup_script(["CppExtension('blocked', ['op.cpp'])"], name="blocked"),
    "blocked/op.cpp": module("blocked", "void f() { THFloatTensor_neverHeardOf(); }"),
    "quiet/setup.py": plain_script(
        "quiet", "[CppExtension('quiet', ['op.cpp'])][:len(sys.path) < 0]"
    ),
    "quiet/op.cpp": module("quiet"),
    "jit/ops.py": "from torch.utils.cpp_extension import load\n"
    "lazy = load('lazy', ['jit/op.cpp'])\n",
    "jit/build.py": setup_script(["CppExtension('stale', ['gone.cpp'])"], name="stale"),
    "jit/op.cpp": module("lazy"),
}
SMALL = {
    "setup.py": plain_script("small", "[CppExtension('small', ['op.cpp'])]"),
    "op.cpp": module("small"),
}


def test_each_script_is_installed_or_the_result_says_why(tmp_path, monkeypatch):
    toolchain.require_nvcc()
    environment = environment_in(tmp_path / "env")
    write_files(tmp_path / "project", PROJECT)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "jit"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)

    installation = migrate(".", apply=True, install=True, python=environment.python).installation

    rows = {row.script.removesuffix("/setup.py"): row for row in installation.scripts}
    assert {name: (row.outcome, row.binaries) for name, row in rows.items()} == {
        "gpu": ("installed", ("gpu._C",)),
        "jit/ops.py": ("installed", ("lazy",)),
        "jit/build.py": ("withheld", ()),
        "blocked": ("withheld", ()),
        "quiet": ("failed", ()),
    }, installation
    assert "blocked/op.cpp:2" in rows["blocked"].reason
    assert "built no extension" in rows["quiet"].reason
    absent, torch = installation.missing_requirements
    assert (absent, torch.partition(" ")[0]) == ("absent-package", "torch==1.1.0")
    assert "+PTX" in installation.notes[0]
    assert [path.name for path in environment.packages.glob("*-info")] == ["gpu-0.0.0.dist-info"]
    (loaded,) = (tmp_path / "jit").rglob("lazy.so")
    built_at = loaded.stat().st_mtime_ns
    python_says(environment, "import gpu._C")
    python_says(environment, "import jit.ops", cwd=tmp_path / "project")
    assert loaded.stat().st_mtime_ns == built_at


def test_a_script_with_two_distributions_a_loop_of_its_own_and_a_part_left_out(tmp_path):
    toolchain.require_compiler()
    environment = environment_in(tmp_path / "env")
    before = """
from setuptools.command.build_ext import build_ext
class Loop(build_ext):
    def build_extensions(self):
        for extension in self.extensions:
            self.build_extension(extension)
setup(name='one', packages=[], cmdclass={'build_ext': Loop}, install_requires=['torch==1.1.0'],
      ext_modules=[CppExtension('one', ['one.cpp'])])
rare = [CppExtension('rare', ['rare.cpp'])] if os.environ.get('WITH_RARE') else []
"""
    script = plain_script("two", "[CppExtension('two', ['two.cpp']), *rare]", before)
    sources = {f"{name}.cpp": module(name) for name in ("one", "two", "rare")}
    write_files(project := tmp_path / "project", {"setup.py": script, **sources})

    result = migrate(project, apply=True, install=True, python=environment.python)

    (row,) = result.installation.scripts
    assert (row.outcome, row.binaries) == ("installed", ("one", "two"))
    found = python_says(environment, "import one, two; print(one.__file__)")
    assert Path(found).parent == environment.packages
    assert len(list(project.glob("*.so"))) == 2
    (hazard,) = (f for f in result.remaining if f.rule == "verify-extension-skipped")
    assert (hazard.message, hazard.line) == ("the script left out `rare`", 15)


def test_from_the_root_the_name_leads_to_the_binary_and_a_broken_wrapper_is_told(tmp_path):
    toolchain.require_compiler()
    project = tmp_path / "project"
    environment = environment_in(project / "env", with_pip=False)
    files = {
        ".git/HEAD": "",
        **{f"small/{name}": text for name, text in SMALL.items()},
        "layers/__init__.py": "from . import sound\n",
        "layers/sound.py": "import small\nassert small.__file__\n",
        "nets/__init__.py": "from . import wrapper\nsize = undefined_name\n",
        "nets/wrapper.py": "import small\n",
        "plots/__init__.py": "from . import wrapper\n",
        "plots/wrapper.py": "import small\nimport stale\n",
        "lib/deep/make.py": plain_script("deep", "[CppExtension('_ext.deep', ['op.cpp'])]"),
        "lib/deep/op.cpp": module("deep"),
        "lib/deep/__init__.py": "from . import _ext\n",
        "lib/deep/_ext/__init__.py": "from . import deep\n",
        "main.py": "import layers, lib.deep\nopen('trained', 'w')\n",
    }
    write_files(project, files)
    (environment.packages / "stale.py").write_text("1 / 0\n")

    result = migrate(project, apply=True, install=True, python=environment.python)

    assert [row.outcome for row in result.installation.scripts] == ["installed"] * 2
    found = python_says(environment, "import small; print(small.__file__)", cwd=project)
    assert found.endswith(".so")
    assert [(f.rule, Path(f.path).parent.name, f.line) for f in result.remaining] == [
        ("verify-module", "nets", 2),
        ("verify-changed-package", "plots", 2),
    ]
    assert not (project / "trained").exists()
    assert not (project / "layers/__pycache__").exists()


def test_an_extension_that_links_another_is_built_after_it(tmp_path):
    toolchain.require_compiler()
    before = """
import sysconfig
from setuptools.command.build_ext import build_ext
base, usual = 'base' + sysconfig.get_config_var('EXT_SUFFIX'), build_ext.build_extension
def build_extension(self, extension):
    os.system('sleep 1' if extension.name == 'base' else 'true')
    extension.library_dirs.append(self.build_lib)
    usual(self, extension)
build_ext.build_extension = build_extension
top = CppExtension('top', ['top.cpp'], extra_link_args=[f'-l:{base}', '-Wl,-rpath,$ORIGIN'])
"""
    script = plain_script("chain", "[CppExtension('base', ['base.cpp']), top]", before)
    sources = {f"{name}.cpp": module(name) for name in ("base", "top")}
    write_files(tmp_path, {"setup.py": script, **sources})
    builds = migrate(tmp_path, verify=True, jobs=2).verification.builds
    assert {build.name: build.passed for build in builds} == {"base": True, "top": True}


class TestOverAnEarlierInstall:
    """Through uv, in an environment that has no pip."""

    @pytest.fixture(scope="class")
    @classmethod
    def earlier(cls, tmp_path_factory):
        toolchain.require_compiler()
        folder = tmp_path_factory.mktemp("earlier")
        environment = environment_in(folder / "env", with_pip=False)
        write_files(folder / "small", SMALL)
        options = {"apply": True, "install": True, "python": environment.python}
        result = migrate(folder / "small", **options)
        assert result.installation.passed, result.installation
        (binary,) = (folder / "small").glob("small.*.so")
        state = lambda: (snapshot(environment.packages), binary.read_bytes())  # noqa: E731
        return SimpleNamespace(
            project=folder / "small", environment=environment, options=options, state=state
        )

    def test_it_is_recorded_as_the_printed_command_would(self, earlier):
        about = earlier.environment.packages / "small-0.0.0.dist-info"
        origin = json.loads((about / "direct_url.json").read_text())
        assert origin == {"url": earlier.project.as_uri(), "dir_info": {"editable": True}}
        assert (about / "INSTALLER").read_text().strip() == "uv"
        found = python_says(earlier.environment, "import small; print(small.__file__)")
        assert found.startswith(str(earlier.project))

    def test_a_binary_that_does_not_import_leaves_it(self, earlier):
        before = earlier.state()
        source = module("small", "int gone();\nint use() { return gone(); }")
        write_files(earlier.project, {"op.cpp": source})
        result = migrate(earlier.project, **earlier.options)
        (row,) = result.installation.scripts
        assert (row.outcome, "undefined symbol" in row.reason) == ("failed", True)
        assert [(f.rule, f.line) for f in result.remaining] == [("verify-undefined-symbol", 3)]
        assert earlier.state() == before

    def test_verification_does_not_take_it_for_the_new_one(self, earlier):
        before = earlier.state()
        write_files(earlier.project, {"op.cpp": module("misnamed")})
        result = migrate(earlier.project, verify=True, **earlier.options)
        assert [build.imported for build in result.verification.builds] == [False]
        (row,) = result.installation.scripts
        assert (row.outcome, row.reason) == ("withheld", "verification failed")
        assert earlier.state() == before

    def test_one_that_fails_only_once_installed_is_taken_back(self, earlier, monkeypatch):
        monkeypatch.delenv("LANGUAGE", raising=False)
        project = earlier.project.with_name("later")
        more = "version='2', entry_points={'console_scripts': ['s=a:b']}, packages"
        needs_variable_of_build = 'static int ok = getenv("LANGUAGE") || (_Exit(1), 0);'
        source = module("small", needs_variable_of_build)
        script = SMALL["setup.py"].replace("packages", more)
        write_files(project, {"setup.py": script, "op.cpp": source})
        programs = Path(earlier.environment.python).parent
        before = earlier.state(), sorted(programs.iterdir())
        (row,) = migrate(project, **earlier.options).installation.scripts
        assert (row.outcome, "installed and taken back" in row.reason) == ("failed", True)
        assert (earlier.state(), sorted(programs.iterdir())) == before
        assert list(project.glob("*.so")) == []

    def test_sigterm_after_the_link_puts_the_binary_back(self, earlier, tmp_path):
        before, started = earlier.state(), tmp_path / "started"
        hang = (
            "#include <unistd.h>\nstatic int hang = [] {\n"
            f'  FILE* file = fopen("{started}", "w");\n'
            '  fprintf(file, "%d", getpid());\n  fclose(file);\n'
            "  return sleep(600);\n}();"
        )
        write_files(earlier.project, {"op.cpp": module("small", hang)})
        command = [sys.executable, "-m", "migrator", earlier.project, "--apply", "--install"]
        with subprocess.Popen([*command, "--python", earlier.environment.python]) as process:
            while not (started.exists() and started.read_text()) and process.poll() is None:
                time.sleep(0.1)
            assert earlier.state() != before
            process.send_signal(signal.SIGTERM)
        assert process.returncode == 2
        state = subprocess.run(["ps", "-o", "stat=", started.read_text()], capture_output=True)
        assert state.stdout.strip()[:1] in (b"", b"Z")
        assert earlier.state() == before


def test_a_missing_tool_is_named_before_anything_is_written(tmp_path, monkeypatch):
    toolchain.require_compiler()
    write_files(tmp_path, SMALL | {"op.cpp": module("small", "#include <THC/THC.h>")})
    monkeypatch.setenv("CXX", "absent++")
    before = snapshot(tmp_path)
    with pytest.raises(MigrateError, match="absent"):
        migrate(tmp_path, apply=True, install=True)
    assert snapshot(tmp_path) == before
