"""Real commands on real binaries, recorded and read back."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from migrator.verify.calls import command, recording
from migrator.verify.calls.command import record
from migrator.verify.mirror import Mirror
from migrator.verify.processes import scratch_space
from migrator.verify.site import BuiltBinary, Site
from migrator.verify.toolchain import CHILDREN
from tests.support.toolchain import (
    build_library,
    require_compiler,
    require_gpu,
    require_old_python,
)

pytestmark = pytest.mark.build

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "recorder"
INCLUDES = """
import importlib.util, sysconfig
torch = importlib.util.find_spec("torch").submodule_search_locations[0]
print(torch + "/include", torch + "/lib/include", sysconfig.get_path("include"), sep="\\n")
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A function from an interpreter to a folder in which it imports `ext`."""
    require_compiler()

    @cache
    def build(python):
        folder = shutil.copytree(FIXTURES, tmp_path_factory.mktemp("recorder") / "a project")
        includes = subprocess.check_output([python, "-c", INCLUDES], text=True).splitlines()
        flags = ["-shared", "-fPIC", "-w", "-DNAME=ext", *(f"-I{path}" for path in includes)]
        subprocess.run(["g++", *flags, "module.cpp", "-o", "ext.so"], cwd=folder, check=True)
        return folder

    return build


@pytest.fixture(scope="module")
def operators(built):
    folder = built(sys.executable)
    library = build_library(folder / "operators.cpp").rename(folder / "liboperators.so")
    return BuiltBinary("operators", library, False, folder, ())


@contextmanager
def site_of(folder, python=sys.executable, *more):
    binaries = (BuiltBinary("ext", folder / "ext.so", True, folder, ()), *more)
    with scratch_space() as scratch:
        mirror = Mirror(scratch.folder, [folder])
        yield Site(scratch, mirror, str(python), dict(os.environ), folder, binaries, print)


@pytest.fixture
def site(built):
    """It lists no binary and holds a copy of one, as if the command had built that."""
    with site_of(built(sys.executable)) as site:
        root = site.scratch.folder / "project"
        root.mkdir()
        shutil.copy(site.root / "ext.so", root)
        yield replace(site, root=root, binaries=())


def replay(script, file, recorded, binaries=None, device="cpu", python=sys.executable):
    binaries = json.dumps(binaries or recorded.binaries)
    arguments = [CHILDREN, file, binaries, recorded.manifest.torch, device]
    done = subprocess.run([python, FIXTURES / script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def functions_of(recorded):
    return {function.name: function for function in recorded.manifest.functions}


@pytest.mark.parametrize("age", ["current", "old"])
def test_the_calls_of_a_command_are_replayed_on_the_current_pytorch(
    age, built, operators, tmp_path
):
    python = require_old_python() if age == "old" else sys.executable
    spare = [] if age == "old" else [operators]
    with site_of(built(python), python, *spare) as site:
        recorded = record(site, "python demo.py", tmp_path / "calls")
    assert (recorded.status, recorded.output.splitlines()[-1]) == (0, "all is as it was"), (
        recorded.output
    )
    functions = functions_of(recorded)
    assert (functions["twice"].seen, functions["count"].seen) == (102, 201)
    assert functions["refused"].skipped == {
        "it takes or returns an object of the class Plan": 1,
        "it takes or returns a raw pointer or handle as an integer": 1,
        "its values take more than 256 MiB": 1,
        "it has a sparse, nested or quantized tensor": 1,
    }
    assert functions["Plan.size"].skipped == {"it takes or returns an object of the class Plan": 1}
    assert sum(len(function.skipped) for function in functions.values()) == 5
    never_imported = (
        {"recorded::product", "recorded::shift", "recorded::unused"} if spare else set()
    )
    assert {f.name for f in recorded.manifest.functions if not f.seen} == {
        "crash",
        "unused",
        *never_imported,
    }

    calls = {call.summary: call for call in recorded.manifest.calls}
    assert {"twice(x=float32[2])", "twice(float64[1])", "count(1)", "count(2)"} <= calls.keys()
    assert sum(call.name == "twice" for call in calls.values()) <= recording.MAX_CALLS
    failed = calls["fail(3)"]
    assert (failed.outcome, failed.error) == ("raised", "RuntimeError: no such size")
    path, line = failed.caller.split(":")
    assert (FIXTURES / path).read_text().splitlines()[int(line) - 1] == "    ext.fail(3)"

    port = [{"name": "ext", "path": str(built(sys.executable) / "ext.so"), "is_module": True}]
    replay("replay.py", tmp_path / "calls", recorded, port)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_operators_are_recorded_with_their_gradients(device, built, operators, tmp_path):
    if device == "cuda":
        require_gpu()
    with site_of(built(sys.executable), sys.executable, operators) as site:
        recorded = record(site, f"python operators.py {device}", tmp_path / "calls")
    assert recorded.status == 0, recorded.output
    skipped = {name: f.skipped for name, f in functions_of(recorded).items() if f.skipped}
    assert skipped == {"recorded::shift": {"it was traced": 1}}
    replay("replay_operators.py", tmp_path / "calls", recorded, device=device)


def test_a_crash_keeps_the_calls_before_it_and_names_its_own(site, tmp_path):
    recorded = record(site, "python3 -c 'import ext; ext.count(1); ext.crash(2)'", tmp_path / "f")
    assert recorded.status == 128 + signal.SIGABRT
    outcomes = [(call.summary, call.outcome) for call in recorded.manifest.calls]
    assert outcomes == [("count(1)", "returned"), ("crash(2)", "unfinished")]
    assert recorded.binaries == [
        {"name": "ext", "path": str(site.root / "ext.so"), "is_module": True}
    ]


def test_the_workers_of_pytest_share_one_bound_though_the_command_sets_the_path(site, tmp_path):
    (site.root / "test_it.py").write_text(
        "import pickle, pytest\nfrom ext import count\n"
        "@pytest.mark.parametrize('n', range(30))\n"
        "def test(n): assert pickle.loads(pickle.dumps(count))(n) == n + 1\n"
    )
    line = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=. pytest -p xdist -n 2"
    recorded = record(site, line, tmp_path / "f")
    assert recorded.status == 0, recorded.output
    assert functions_of(recorded)["count"].seen == 30
    assert len(recorded.manifest.calls) == recording.MAX_CALLS


def test_the_hook_is_light_and_hides_no_other(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("mark = 'mine'")
    site = replace(site, environment={**site.environment, "PYTHONPATH": str(tmp_path)})
    script = (
        "import sys, sitecustomize; "
        "print(sitecustomize.mark, [m for m in sys.modules if 'record' in m]); "
        "print(repr(sys.stdin.read())); "
        "import ext; print('torch' in sys.modules)"
    )
    assert record(site, f'python -c "{script}"', tmp_path / "f").output == "mine []\n''\nFalse"


def test_functions_take_turns_in_a_full_recording(site, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MAX_DATA_BYTES", 3500)
    script = (
        "import ext; ext.echo(b'1' * 1000); ext.echo(b'2' * 1000); ext.echo(b'3' * 1000, 1); "
        "ext.refused(b'4' * 1000)"
    )
    recorded = record(site, f'python -c "{script}"', tmp_path / "f")
    assert [call.name for call in recorded.manifest.calls] == ["echo", "echo", "refused"]
    assert functions_of(recorded)["echo"].skipped == {"the recording is full": 1}


def test_an_interrupt_during_progress_stops_every_child(site, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "_QUIET_SECONDS", 0.05)

    def interrupt(news):
        if "child " in news.partition("): ")[2]:
            raise KeyboardInterrupt(news.split()[-1])

    line = "setsid sleep 100 & echo child $!; wait"
    with pytest.raises(KeyboardInterrupt) as stopped:
        record(replace(site, progress=interrupt), line, tmp_path / "f")
    deadline = time.monotonic() + 10
    with suppress(OSError):
        while "zombie" not in Path("/proc", str(stopped.value), "status").read_text():
            assert time.monotonic() < deadline


def test_what_load_builds_is_recorded_and_other_temporary_binaries_are_not(site, tmp_path):
    temporary = site.root.parent / "tmp"
    shutil.copytree(site.root, temporary)
    site = replace(site, environment={**site.environment, "TMPDIR": str(temporary)})
    other = "cd $TMPDIR; python -c 'import ext; ext.count(1)'"
    load = (
        "from torch.utils.cpp_extension import _import_module_from_library as load; "
        "load('ext', '.', True).count(2)"
    )
    recorded = record(site, f'{other} && python -c "{load}"', tmp_path / "f")
    assert [(c.binary, c.summary) for c in recorded.manifest.calls] == [("ext", "count(2)")]
