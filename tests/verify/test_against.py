"""--against and --record, with a real PyTorch 1.1. Each build is shared by many tests."""

import json
import subprocess
import sys
import zipfile

import pytest

from migrator import MigrateError, migrate
from tests.support import toolchain
from tests.support.migration import write_files
from tests.verify.projects import module, setup_script, snapshot

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("against")]

HEAD = "#include <torch/extension.h>\nusing at::Tensor;\n"
HALVES = "Tensor halves(Tensor x) { return x.argmax(1) / 2; }\n"
# `WRONG` stands for the faults that a port might bring.
SOURCE = f"""{HEAD}#include <fstream>
#define WRONG 0
{HALVES}Tensor same(Tensor x) {{ return x.mm(x.t()).exp().sum(1); }}
Tensor shifted(Tensor x) {{ auto y = x.clone(); y[1][2] += 0.25 * WRONG; return y; }}
Tensor widened(Tensor x) {{ return WRONG ? x.to(at::kDouble) : x; }}
Tensor total(Tensor x) {{ return WRONG ? x.sum() : x.sum().view({{1}}); }}
void fills(Tensor x, Tensor out) {{ out.fill_(1 + WRONG); }}
Tensor slope(Tensor x) {{ return WRONG ? x - 2 * x.detach() : x.neg(); }}
Tensor cleared(Tensor x) {{ return WRONG ? at::empty_like(x) : at::zeros_like(x); }}
Tensor order(Tensor x) {{ return (at::rand_like(x) * 99).to(WRONG ? at::kLong : at::kFloat); }}
Tensor throws(Tensor x) {{ if (WRONG) throw std::runtime_error("not now"); return x; }}
Tensor crashes(Tensor x) {{ if (WRONG) std::abort(); return x; }}
Tensor positive(Tensor x) {{ return x > 0; }}
Tensor blanked(Tensor x, Tensor mask) {{ return x.clone().masked_fill_(mask, 0); }}
Tensor coin(Tensor x) {{ return at::rand_like(x).sum() > 0.1; }}
Tensor noisy(Tensor x) {{ return x + at::randn_like(x); }}
Tensor blank(Tensor x) {{ return WRONG ? at::zeros_like(x) : at::empty_like(x); }}
Tensor prefix(Tensor x) {{ auto y = at::empty_like(x); y[0].fill_(1 + WRONG); return y; }}
static double scale = 1;
void set_scale(double value) {{ scale = value; }}
Tensor scaled(Tensor x) {{ return x * scale; }}
Tensor refuses(Tensor x) {{ if (!WRONG) throw std::runtime_error("never"); return x; }}
Tensor small(Tensor x) {{ return x * (WRONG ? 0 : 1e-7); }}
Tensor padded(Tensor x) {{ auto y = x * 0 - 1e9; y[0][0].fill_(3 + WRONG); return y; }}
Tensor cancels(Tensor x) {{ return (x - x.mean()).sum(); }}
void saves(std::string path) {{ std::ofstream(path, std::ios::app) << "x"; }}
Tensor unused(Tensor x) {{ return x; }}
Tensor lost(Tensor x) {{ return x; }}
#define BIND(name) m.def(#name, &name);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{
  BIND(halves) BIND(same) BIND(shifted) BIND(widened) BIND(total) BIND(fills) BIND(slope)
  BIND(cleared) BIND(order) BIND(throws) BIND(crashes) BIND(positive) BIND(blanked) BIND(coin)
  BIND(noisy) BIND(blank) BIND(prefix) BIND(set_scale) BIND(scaled) BIND(refuses)
  BIND(small) BIND(padded) BIND(cancels) BIND(saves) BIND(unused)
  if (!WRONG) BIND(lost)
}}
"""
COMMAND = """import sys, torch, ops
torch.manual_seed(0)
x = torch.randn(3, 4)
x[0, 3] = 6
for name in '''halves same shifted widened total cleared order throws crashes positive coin noisy
        blank prefix small padded'''.split():
    getattr(ops, name)(x)
ops.fills(x, torch.zeros(5))
ops.slope(x.clone().requires_grad_()).sum().backward()
ops.blanked(x, x > 0)
ops.cancels(torch.randn(300, 30))
ops.saves(sys.argv[1])
ops.set_scale(3)
ops.scaled(x)
try:
    ops.refuses(x)
except RuntimeError:
    pass
"""
SETUP = setup_script(["CppExtension('ops', ['ops.cpp'])"])
PLAIN = {"README": "", "setup.py": SETUP, "ops.cpp": module("ops")}


@pytest.fixture(scope="module", autouse=True)
def _quick_builds():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CFLAGS", "CXXFLAGS"):
            patch.setenv(name, "-O0 -g0")
        yield


@pytest.fixture(scope="module")
def old():
    return toolchain.require_old_python()


@pytest.fixture(scope="module")
def recording(old, tmp_path_factory):
    folder, file = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("saved") / "python"
    write_files(folder, {**PLAIN, "ops.cpp": SOURCE, "calls.py": COMMAND})
    before = snapshot(folder)
    result = migrate(folder, run=f"python calls.py {file}.log", python=old, record=file)
    assert (result.recording, result.verification) == (str(file), None)
    assert snapshot(folder) == before
    # Neither its name nor its mode makes it an interpreter.
    file.chmod(0o755)
    return file


@pytest.fixture(scope="module")
def wrong(recording, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrong")
    write_files(folder, {**PLAIN, "ops.cpp": SOURCE.replace("WRONG 0", "WRONG 1")})
    return migrate(folder, verify=True, against=recording, ignore=["arithmetic"])


def about(result, name):
    return [f for f in result.findings if f.rule.startswith("verify") and f"`{name}`" in f.message]


def function(result, name):
    return next(f for f in result.verification.comparison.functions if f.name == name)


def rewritten(recording, copy, member, change):
    with zipfile.ZipFile(recording) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, change(data) if name == member else data)
    return copy


@pytest.mark.parametrize(
    ("name", "rule", "text"),
    [
        ("halves", "verify-differs", "of torch.int64, and differs in"),
        ("shifted", "verify-differs", "the largest error is 0.25, at [1, 2]"),
        ("widened", "verify-differs", "torch.float64 instead of"),
        ("total", "verify-differs", "has shape [] instead of [1]"),
        ("fills", "verify-differs", "`out` differs in 5 of 5 elements"),
        ("slope", "verify-differs", "the gradient of `x` differs in 12 of 12 elements"),
        ("cleared", "verify-differs", "uninitialised"),
        ("order", "verify-differs", "torch.int64 instead of"),
        ("prefix", "verify-differs", "differs in 4 of 12 elements"),
        ("small", "verify-differs", "differs in"),
        ("padded", "verify-differs", "at [0, 0]: 4 instead of 3"),
        ("throws", "verify-no-answer", "raises RuntimeError: not now"),
        ("crashes", "verify-no-answer", "crashes: SIGABRT"),
        ("lost", "verify-function-lost", "the port lacks it"),
    ],
)
def test_a_difference_is_a_blocker_at_the_definition(wrong, name, rule, text):
    (finding,) = about(wrong, name)
    assert (finding.rule, finding.severity) == (rule, "blocker")
    assert text in finding.message
    assert f" {name}(Tensor x" in finding.source_line
    assert function(wrong, name).differing == 1 or function(wrong, name).is_lost


def test_a_difference_names_the_call_and_fails_the_verification(wrong):
    assert "shifted(float32[3, 4]), from calls.py:7" in about(wrong, "shifted")[0].help
    assert function(wrong, "shifted").largest_error == pytest.approx(0.25)
    assert (wrong.verification.passed, wrong.reach) == (False, "imported")


@pytest.mark.parametrize("name", ["same", "cancels"])
def test_rounding_is_no_difference(wrong, name):
    assert (about(wrong, name), function(wrong, name).compared) == ([], 1)


def test_no_replay_writes_to_a_file_outside_the_copy(wrong, recording):
    assert recording.with_suffix(".log").read_text() == "x"
    assert "outside the copy" in function(wrong, "saves").reason


def test_a_recording_says_what_was_never_called(wrong):
    assert wrong.verification.comparison.never_called == ("lost", "unused")


def test_the_old_commands_output_is_shown_line_by_line(old, tmp_path):
    write_files(tmp_path, PLAIN)
    options = ["--run", r"printf 'one\ntwo\033'; false", "--python", old, "--record", "calls"]
    command = [sys.executable, "-m", "migrator", ".", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stderr.endswith("ended with status 1\n  one\n  two\\x1b\n")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("coin", "another result each time"),
        ("noisy", "another result each time"),
        ("blank", "uninitialised"),
        ("scaled", "earlier calls"),
        ("refuses", "no answer"),
        ("set_scale", "changes nothing"),
    ],
)
def test_what_the_old_code_does_not_repeat_is_not_compared(wrong, name, reason):
    assert [f for f in about(wrong, name) if f.severity == "blocker"] == []
    assert function(wrong, name).compared == 0
    assert reason in function(wrong, name).reason


@pytest.mark.parametrize("name", ["positive", "blanked"])
def test_a_mask_may_be_bool_now(wrong, name):
    assert [(f.rule, f.severity) for f in about(wrong, name)] == [("verify-mask-is-bool", "hazard")]
    assert (function(wrong, name).compared, function(wrong, name).differing) == (1, 0)


def test_an_applied_port_is_compared_with_the_sources_in_the_undo_record(old, tmp_path):
    source = (
        f'{HEAD}{HALVES}PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("halves", &halves); }}'
    )
    script = (
        "import torch\nfrom torch.utils.cpp_extension import load\n"
        "ops = load('ops', ['ops.cpp'])\nops.halves(torch.randn(40, 9))\n"
    )
    write_files(tmp_path, {"README": "", "ops.cpp": source, "calls.py": script})
    migrate(tmp_path, apply=True, from_torch="1.1")
    assert "trunc" in (tmp_path / "ops.cpp").read_text()
    result = migrate(tmp_path, verify=True, run="python calls.py", against=old, from_torch="1.1")
    assert (result.failing, result.reach) == ((), "compared")
    comparison = result.verification.comparison
    assert (comparison.torch, comparison.compared) == ("1.1.0", 1)
    assert "undo record" in comparison.note


def test_the_originals_are_those_before_every_apply_that_still_shows(old, tmp_path):
    legacy = (
        "#include <torch/extension.h>\nvoid f(at::Tensor x) {\n  AT_CHECK(x.data<float>());\n}\n"
    )
    files = dict.fromkeys(("twice.cpp", "edited.cpp", "rewritten.cpp"), legacy)
    write_files(tmp_path, {**PLAIN, **files, "ops.cpp": module("ops")})
    migrate(tmp_path, apply=True, select=["errors"])
    assert migrate(tmp_path, apply=True).changes
    (tmp_path / "edited.cpp").write_text((tmp_path / "edited.cpp").read_text() + "// later\n")
    (tmp_path / "rewritten.cpp").write_text(f"{legacy}// the user's own\n")
    with pytest.raises(MigrateError) as failure:
        migrate(tmp_path, run=f"cat {' '.join(files)}; false", python=old, record=tmp_path / "r")
    assert str(failure.value).partition("\n")[2] == f"{legacy * 3}// the user's own"


@pytest.mark.parametrize("is_ported", [False, True])
def test_an_ffi_extension_is_said_to_be_too_old(old, copy_sample, is_ported):
    folder = copy_sample("row_affine")
    migrate(folder, apply=is_ported)
    with pytest.raises(MigrateError, match=r"build\.py needs torch\.utils\.ffi"):
        migrate(folder, run="true", python=old, record=folder / "calls")


def test_a_recording_of_a_gpu_is_not_compared_without_one(recording, tmp_path, monkeypatch):
    def only_one_on_a_gpu(data):
        manifest = json.loads(data.replace(b'"device": "cpu"', b'"device": "cuda:0"'))
        manifest["functions"] = [f for f in manifest["functions"] if f["name"] == "same"]
        manifest["calls"] = [call for call in manifest["calls"] if call["name"] == "same"]
        return json.dumps(manifest)

    one = rewritten(recording, tmp_path / "one", "manifest.json", only_one_on_a_gpu)
    file = rewritten(one, tmp_path / "gpu", "noise.json", lambda _: "[{}]")
    methods = (
        'static PyMethodDef all[] = {{"same", [](PyObject* m, PyObject*) { return m; }, 1}, {}};'
    )
    source = module("ops", methods).replace("nullptr, -1", "nullptr, -1, all")
    write_files(tmp_path / "port", {**PLAIN, "ops.cpp": source})
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = migrate(tmp_path / "port", verify=True, against=file)
    (finding,) = result.failing
    assert finding.rule == "verify-nothing-compared"
    assert "needs a GPU" in finding.message
    assert (result.verification.passed, result.reach) == (False, "imported")


@pytest.mark.parametrize(
    ("files", "command", "cause"),
    [
        ({"ops.cpp": module("ops", "int x = nothing;")}, "true", r"ops.cpp:2: 'nothing' was not"),
        ({}, "python -c 'import ops; 1 / 0'", "(?s)ended with status 1.*ZeroDivisionError"),
        ({}, "python -c 'import ops'", "called nothing in the extension"),
        (
            {"ops.cpp": module("ops", '#include "migrate_thc_helpers.h"')},
            "true",
            "untouched sources cannot be had",
        ),
    ],
)
def test_an_old_side_that_fails_writes_nothing(old, tmp_path, files, command, cause):
    legacy = {"legacy.cpp": "#include <torch/extension.h>\nvoid f(bool b) { AT_CHECK(b); }\n"}
    write_files(tmp_path, {**PLAIN, **legacy, **files})
    before = snapshot(tmp_path)
    with pytest.raises(MigrateError, match=cause):
        migrate(tmp_path, apply=True, verify=True, run=command, against=old, record=tmp_path / "r")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["ops.cpp", "new.py", "inputs.npy", "missing/calls"])
def test_a_recording_replaces_no_other_file(old, tmp_path, name):
    write_files(tmp_path, {**PLAIN, "inputs.npy": "data"})
    before = snapshot(tmp_path)
    with pytest.raises(MigrateError, match="--record will not write"):
        migrate(tmp_path, run="true", against=old, record=tmp_path / name)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("noise", [None, "[]", "{"])
def test_a_damaged_recording_exits_2_before_any_build(recording, tmp_path, noise):
    file = tmp_path / "damaged"
    file.write_bytes(recording.read_bytes()[:-99])
    if noise:
        rewritten(recording, file, "noise.json", lambda _: noise)
    write_files(tmp_path, {**PLAIN, "setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{SETUP}"})
    command = [sys.executable, "-m", "migrator", tmp_path, "--verify", "--against", file]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "is damaged" in done.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("against", "cause"),
    [("nowhere", "no such interpreter or recording"), (".", "a folder"), (sys.executable, "--run")],
)
def test_what_cannot_be_compared_with_is_refused(tmp_path, against, cause):
    write_files(tmp_path, PLAIN)
    with pytest.raises(MigrateError, match=cause):
        migrate(tmp_path, verify=True, against=against)
