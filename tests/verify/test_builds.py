"""Real builds. Each run pays for importing PyTorch, so one project holds many cases."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from migrator import migrate
from tests.support import toolchain
from tests.support.migration import write_files
from tests.verify.projects import module, setup_script, snapshot

pytestmark = pytest.mark.build

COMMAND = [sys.executable, "-m", "migrator", "--verify"]
KERNEL = "__global__ void fill(float* out) { out[threadIdx.x] = 1; }\n"
# Builds only once migrated. The PyTorch headers that the fix names are stand-ins.
LEGACY = '#include <THC/THC.h>\nvoid check(bool ok) { THArgCheck(ok, 1, "bad"); }'
STAND_INS = {"fake/c10/util/Exception.h": "#define TORCH_CHECK(...)\n"}

SOUND = {
    ".git/HEAD": "",
    "ops/flags.py": "DEFINE = [('SIBLING', None)]\n",
    "common/shared.h": "#ifndef SIBLING\n#error no flags\n#endif\n",
    **STAND_INS,
    "ops/setup.py": setup_script(
        [
            "CppExtension('ops.legacy', ['legacy.cpp'], include_dirs=[os.path.abspath('../fake')])",
            "CUDAExtension('gated', ['gated.cpp', *cuda], define_macros=flags.DEFINE)",
        ],
        before="import flags\n"
        "open('linked/written', 'w').close()\n"
        "has_gpu = torch.cuda.is_available() and torch.cuda.get_device_capability()[0] >= 7\n"
        "cuda = ['kernel.cu'] if has_gpu else []",
    ),
    "ops/legacy.cpp": module("legacy", LEGACY),
    "ops/gated.cpp": module("gated", '#include "../common/shared.h"\n#include "linked/far.h"'),
    "ops/kernel.cu": KERNEL,
    "jit/__init__.py": "import a_package_that_is_not_installed\n",
    "jit/names.py": "SUFFIX = '.cpp'\n",
    "jit/lazy.py": """
        import os
        from torch.utils import cpp_extension
        from .names import SUFFIX

        def build(name):
            here = os.path.dirname(__file__)
            return cpp_extension.load(name, [os.path.join(here, name + SUFFIX)])

        class Layer:
            def __init__(self):
                self.backend = build('later')

        raise SystemExit('what follows the last load need not run')
    """,
    "jit/later.cpp": module("later"),
}

BROKEN = {
    **STAND_INS,
    "setup.py": setup_script(
        [
            "CUDAExtension('errors', ['first.cpp', 'second.cpp', 'third.cu'], include_dirs=fake)",
            "CppExtension('symbols', ['symbols.cpp'])",
            "CppExtension('flag', ['fine.cpp'], extra_compile_args=['-fno-such-flag'])",
            "CppExtension('misnamed', ['fine.cpp'])",
            "CppExtension('crash', ['crash.cpp'])",
            "CppExtension('fine', ['fine.cpp'])",
        ],
        before="fake = [os.path.abspath('fake')]",
    ),
    "first.cpp": f"#include <TH/TH.h>\n{LEGACY}\nint first = unknown_one;\n",
    "second.cpp": "int second = unknown_two;\n",
    "third.cu": "\n__global__ void kernel() { unknown_three(); }\n",
    "symbols.cpp": module(
        "symbols",
        'namespace ops { int absent(float); }\nextern "C" int gone();\n'
        "int use() {\n  return ops::absent(1)\n    + gone();\n}",
    ),
    "crash.cpp": module("crash", "static int crash = (abort(), 0);"),
    "fine.cpp": module("fine"),
    "build/temp.linux-x86_64-cpython-311/second.o": "stale",
    "errors.so": "stale",
    "cpu/build.py": setup_script(
        [
            "CppExtension('quiet', ['quiet.cpp'] + ['kernel.cu'] * ('NEVER' in os.environ))",
            "CppExtension('plain', ['a.cpp', 'b.cpp'])",
        ],
        command="BuildExtension.with_options(use_ninja=False)",
        more="script_args=['build_ext', '--inplace'],",
    ),
    "cpu/quiet.cpp": module("quiet"),
    "cpu/kernel.cu": KERNEL,
    "cpu/a.cpp": "int a = unknown_a + THCudaTensor_topk();\n",
    "cpu/b.cpp": "int b = unknown_b;\n",
    "jit/eager.py": """
        from torch.utils.cpp_extension import load as build
        one = build('one', ['one.cpp'], build_directory='.')
        import a_package_that_is_not_installed
        two = build('two', ['two.cpp'])
    """,
    "jit/one.cpp": "int one = unknown_jit;\n",
}


def private_environment(folder):
    """So that whatever is left in a home or temporary folder shows."""
    variables = {name: str(folder / name) for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME")}
    for path in variables.values():
        Path(path).mkdir()
    kept = {k: v for k, v in os.environ.items() if k not in ("CPATH", "TORCH_CUDA_ARCH_LIST")}
    return kept | variables


def test_a_dry_run_builds_the_migrated_code_and_leaves_nothing(tmp_path):
    toolchain.require_nvcc()
    project = tmp_path / "project"
    write_files(project, SOUND)
    write_files(tmp_path, {"outside/far.h": ""})
    (project / "ops/linked").symlink_to(tmp_path / "outside")
    environment = private_environment(tmp_path)
    before = snapshot(tmp_path)

    command = [*COMMAND, "ops", "jit", "--output-format", "json", "--jobs", "2"]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)

    report = json.loads(done.stdout)
    verification = report["verification"]
    assert verification["passed"], done.stdout
    assert {b["name"]: b["cuda_compiled"] for b in verification["builds"]} == {
        "later": [],
        "ops.legacy": [],
        "gated": ["ops/kernel.cu"],
    }
    found = [(f["rule"], f["path"]) for f in report["findings"] if f["rule"].startswith("verify-")]
    assert found == [("verify-missing-package", "jit/__init__.py")]
    assert "verify: gated: compiled" in done.stderr
    # The build cache stays, and so does what pip's `rustc --version` leaves.
    for kept in ("XDG_CACHE_HOME/migrate-thc", "HOME/.rustup"):
        shutil.rmtree(tmp_path / kept, ignore_errors=True)
    assert snapshot(tmp_path) == before


def test_every_failure_is_found_in_one_run(tmp_path, monkeypatch):
    toolchain.require_nvcc()
    write_files(tmp_path, BROKEN)
    monkeypatch.chdir(tmp_path)

    result = migrate(".", verify=True)

    found = {(f.path, f.line): f for f in result.findings if f.rule.startswith("verify-")}
    expected = {
        ("first.cpp", 4): ("compile", "unknown_one"),
        ("second.cpp", 1): ("compile", "unknown_two"),
        ("third.cu", 2): ("compile", "unknown_three"),
        ("symbols.cpp", 5): ("undefined-symbol", "`ops::absent(float)`"),
        ("symbols.cpp", 6): ("undefined-symbol", "`gone`"),
        ("setup.py", 9): ("build", "-fno-such-flag"),
        ("setup.py", 10): ("import", "PyInit_misnamed"),
        ("setup.py", 11): ("import", "SIGABRT"),
        ("cpu/a.cpp", 1): ("compile", "unknown_a"),
        ("cpu/b.cpp", 1): ("compile", "unknown_b"),
        ("cpu/kernel.cu", 1): ("cuda-skipped", "no build script"),
        ("jit/one.cpp", 1): ("compile", "unknown_jit"),
        ("jit/eager.py", 4): ("script", "a_package_that_is_not_installed"),
    }
    assert {place: f.rule for place, f in found.items()} == {
        place: f"verify-{rule}" for place, (rule, _) in expected.items()
    }
    assert [p for p, (_, text) in expected.items() if text not in found[p].message] == []
    assert "`THCudaTensor_topk` was removed in PyTorch" in found["cpu/a.cpp", 1].help
    builds = {build.name: build for build in result.verification.builds}
    assert [name for name, build in builds.items() if build.passed] == ["fine"]
    assert (builds["symbols"].compiled, builds["symbols"].imported) == (True, False)
    assert (builds["quiet"].imported, builds["quiet"].cuda_missing) == (True, ("cpu/kernel.cu",))
    assert builds["errors"].cuda_missing == ("third.cu",)
    assert result.verification.failed_scripts == ("jit/eager.py",)


def test_ctrl_c_stops_the_compilers_and_writes_nothing(tmp_path):
    toolchain.require_compiler()
    project, started = tmp_path / "project", tmp_path / "started"
    script = setup_script(["CppExtension('legacy', ['legacy.cpp'])"])
    write_files(project, {"setup.py": script, "legacy.cpp": module("legacy", LEGACY)})
    compiler = tmp_path / "slow-g++"
    hang = f"echo $$ > {started}.new; mv {started}.new {started}; exec sleep 600"
    compiler.write_text(f'#!/bin/sh\ncase "$*" in *legacy.cpp*) {hang};; esac\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    environment = private_environment(tmp_path) | {"CXX": str(compiler)}
    before = snapshot(project)

    with subprocess.Popen(
        [*COMMAND, "--apply"],
        cwd=project,
        env=environment,
        stderr=subprocess.PIPE,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        stderr = process.communicate()[1].decode()

    assert (process.returncode, stderr.splitlines()[-1]) == (2, "error: interrupted")
    state = subprocess.run(["ps", "-o", "stat=", started.read_text().strip()], capture_output=True)
    assert state.stdout.strip()[:1] in (b"", b"Z")
    assert list((tmp_path / "TMPDIR").iterdir()) == []
    assert snapshot(project) == before
