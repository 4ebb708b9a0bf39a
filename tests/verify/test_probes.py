"""`--run` on extensions that hold each kind of fault, and each kind that only looks like one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import migrator
from migrator import migrate
from tests.support import toolchain
from tests.verify.projects import module, setup_script

pytestmark = pytest.mark.build

FIXTURES = Path(__file__).parents[1] / "fixtures" / "probes"


def run(folder, fixture, command):
    shutil.copytree(FIXTURES / fixture, folder / "project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "project")
        return migrate(".", verify=True, run=command, ignore=["hazard"])


def failed(result):
    return {f.name: set(f.failed) for f in result.verification.run.functions if f.failed}


def everything(result):
    lines = [f"{f.path}:{f.line} {f.rule}: {f.message}\n{f.help}" for f in result.findings]
    done = result.verification
    return "\n".join(map(str, [*lines, *(done.run.functions if done.run else [done])]))


def about(result, function):
    return [f for f in result.findings if f.message.startswith(f"`{function}`")]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("outside") / "saved"


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory, saved):
    toolchain.require_compiler()
    return run(tmp_path_factory.mktemp("probes"), "cpu", f"python demo.py {saved}")


def test_only_the_faults_fail(on_cpu):
    faults = "total raw_output raw_item raw_if_expanded raw_rows crashes hangs raw_backward"
    faults += " raw_small raw_rounded raw_buffer raw_largest"
    assert failed(on_cpu) == {name: {"strides"} for name in faults.split()}, everything(on_cpu)


def test_each_function_with_a_tensor_is_probed(on_cpu):
    done = on_cpu.verification.run
    assert [f.name for f in done.functions if "strides" not in f.probes] == ["saves", "set_up"]
    assert done.never_called == ("unused",)


def test_a_random_result_does_not_read_as_compared(on_cpu):
    reasons = {f.name: f.reason for f in on_cpu.verification.run.functions}
    assert "not compared" in reasons["own_random"]
    assert "not compared" in reasons["blank"]
    assert reasons["shuffled"] == reasons["partly_written"] == ""


def test_no_replay_writes_to_a_file_outside_the_copy(on_cpu, saved):
    assert saved.read_text() == "x"


def test_a_finding_is_at_the_definition_and_names_the_call(on_cpu):
    (finding,) = about(on_cpu, "total")
    assert (finding.rule, finding.path) == ("verify-strides", "kinds.cpp")
    assert finding.source_line.startswith("double raw_sum(")
    assert finding.message == (
        "`total` gives another value when `input` is a slice with gaps: "
        "the result is 18 instead of 24, an error of 6"
    )
    assert "`non-contiguous`" in finding.help
    assert "total(float32[4, 6])" in finding.help
    assert [(note.path, note.line) for note in finding.related] == [("demo.py", 10)]


@pytest.mark.parametrize(
    ("function", "phrases"),
    [
        ("raw_output", ["when `out` is a slice with gaps: `out` differs"]),
        ("raw_item", ["when `tensors[1]` is"]),
        ("raw_if_expanded", ["when `grad` is expanded, with stride 0"]),
        ("raw_rows", ["when `x` is a slice of longer rows"]),
        ("hangs", ["hangs when `x` is"]),
        (
            "raw_backward",
            ["when the gradient of the result is a slice with gaps: the gradient of `x`"],
        ),
        ("crashes", ["crashes when `first` is a slice with gaps: SIGABRT", "when `second` is"]),
    ],
)
def test_a_finding_names_the_argument_and_the_layout(on_cpu, function, phrases):
    messages = sorted(finding.message for finding in about(on_cpu, function))
    assert len(messages) == len(phrases), messages
    assert all(map(str.__contains__, messages, phrases)), messages


def test_a_failing_command_is_reported_at_its_innermost_line(on_cpu):
    (finding,) = (f for f in on_cpu.findings if f.rule == "verify-command")
    assert (finding.path, finding.source_line) == ("demo.py", "    kinds.refuses(x.t())")
    assert finding.message.endswith("status 1: RuntimeError: x must be contiguous")
    assert "Traceback" in finding.help
    assert not on_cpu.verification.passed


def test_a_command_that_calls_nothing_does_not_read_as_checked(tmp_path, monkeypatch):
    toolchain.require_compiler()
    (tmp_path / "empty.cpp").write_text(module("empty"))
    (tmp_path / "setup.py").write_text(setup_script(["CppExtension('empty', ['empty.cpp'])"]))
    monkeypatch.chdir(tmp_path)
    result = migrate(".", verify=True, run="echo 3 skipped", ignore=["hazard"])
    (finding,) = result.failing
    assert (finding.rule, finding.help.splitlines()[-1]) == ("verify-command", "3 skipped")
    assert (result.verification.passed, result.reach) == (False, "imported")


def test_ties_order_and_workspaces_are_no_difference_between_devices():
    toolchain.require_compiler()
    script = [sys.executable, FIXTURES / "two_devices.py"]
    environment = os.environ | {"PYTHONPATH": str(Path(migrator.__file__).parents[1])}
    done = subprocess.run(script, env=environment, capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["other_factor", "off_by_one"], done.stderr


def test_faults_and_innocent_kinds_on_a_gpu(tmp_path):
    toolchain.require_gpu()
    toolchain.require_nvcc()
    result = run(tmp_path, "cuda", "python demo.py")
    shown = everything(result)
    print(shown)
    assert result.verification.run and result.verification.run.status == 0, shown
    assert failed(result) == {
        "default_stream": {"stream"},
        "default_stream_after_wait": {"stream"},
        "copies_on_default_stream": {"stream"},
        "raw_input": {"strides"},
        "raw_output": {"strides"},
        "faults": {"strides"},
        "devices_differ": {"device"},
        "kinds::raw_backward": {"strides", "stream"},
    }, shown
    functions = result.verification.run.functions
    assert all({"strides", "stream"} <= set(f.probes) for f in functions), shown
    both = {f.name for f in functions if "device" in f.probes}
    assert both >= {"both_devices", "atomic_sum", "selects"}, shown
    assert [f.name for f in functions if f.reason] == ["adds_noise"], shown
    assert "CUDA fault" in about(result, "faults")[0].message, shown
