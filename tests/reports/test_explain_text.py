"""`--explain` with a symbol, a header or pasted output."""

import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from migrator import cli
from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.versions import derived_versions, versions_of
from tests.support import toolchain


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(text, **options):
    return CliRunner().invoke(cli.main, ["--explain", text], catch_exceptions=False, **options)


def explained(text, **options):
    done = invoke(text, **options)
    assert done.exit_code == 0, done.stderr
    return " ".join(done.stdout.split())


def missing(answer, *parts):
    return [part for part in parts if part not in answer]


CHECK = "`THCudaCheck` was removed in PyTorch 1.11."
HEADER = "`THC/THC.h` was removed in PyTorch 1.11."
RFFT = "`at::rfft` was removed in PyTorch 1.8."
METHOD = "`at::Tensor::symeig` was removed in PyTorch 2.0."


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("THCudaCheck", [CHECK, "Rule: thc-check", "C10_CUDA_CHECK"]),
        ("THCState_getCurrentStream", ["1.5.", "Rule: thc-stream", "getCurrentCUDAStream"]),
        ("THCudaTensor_data", ["was removed", "Rule: th-tensor"]),
        ("at::gesv", ["`at::gesv` was removed in PyTorch 1.1.", "Rule: linear-algebra"]),
        ("#include <THC/THC.h>", [HEADER, "Rule: thc-header"]),
        ("ATen/cuda/CUDAGuard.h", ["PyTorch 1.1.", "c10/cuda/CUDAGuard.h"]),
        ("Tensor.symeig", ["`torch.Tensor.symeig` was removed in PyTorch 2.0.", "linalg.eigh"]),
        ("np.float", ["`numpy.float` was removed in NumPy 1.24.", "use `float` by itself"]),
        ("x.rfft()", ["`torch.Tensor.rfft` was removed in PyTorch 1.8."]),
        ("np.bool", ["still exists", "missing from 1.24 until 2.0"]),
        ("torch._six.inf", ["PyTorch 2.0.", "Rule: python-removed-name", "`math.inf`"]),
        ("cudaThreadSynchronize", ["was removed in CUDA 13.0.", "cudaDeviceSynchronize"]),
        ("NPY_IN_ARRAY", ["was removed in NumPy 2.", "Rule: numpy-c-name"]),
        ("THCudaHostFree", ["The index does not date", "Rule: thc-host-alloc"]),
        ("at::pstrf", ["was removed in PyTorch 1.2.", "Rule: "]),
        ("at::matmul", ["`at::matmul` still exists in PyTorch"]),
        ("at::no_such_thing", ["No release in the index has `at::no_such_thing`."]),
        ("torch.ops.mine.nms", ["The index cannot tell"]),
        ("THCudaCheck(cudaGetLastError());", [CHECK]),
    ],
)
def test_a_symbol_or_a_header(text, parts):
    assert missing(explained(text), *parts) == []


@pytest.mark.parametrize(
    "text", ["THCudaChek", "no-such-rule", "", "::", "Segmentation fault (core)"]
)
def test_what_it_knows_nothing_of_is_bad_usage(text):
    done = invoke(text)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "internal error" not in done.stderr


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("nms.cu(4): fatal error C1083: Cannot open include file: 'THC/THC.h': No such", HEADER),
        ("nms.cpp(9): error C3861: 'THCudaCheck': identifier not found", CHECK),
        ("nms.cpp(9): error C2039: 'rfft': is not a member of 'at'\r\n", RFFT),
        ("nms.cpp(9): error C2039: 'symeig': is not a member of 'at::Tensor'", METHOD),
        (
            "a.obj : error LNK2001: unresolved external symbol "
            '"__declspec(dllimport) class at::Tensor __cdecl at::rfft(class at::Tensor const &)"',
            RFFT,
        ),
        ("ImportError: _C.so: undefined symbol: _ZNK2at6Tensor6symeigEbb", METHOD),
        ("_ZNK2at6Tensor6symeigEbb", METHOD),
        ("undefined symbol: _ZN3c105ErrorC1ENS_14SourceLocationERKSs", "build again"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_35'", "Rule: pinned-arch"),
    ],
)
def test_output_of_other_machines(text, part):
    assert part in explained(text)


def test_a_log_is_read_from_stdin():
    line = "\x1b[01ma.cpp:1:1: error: \u2018\x1b[01mTHCudaCheck\x1b[m\u2019 was not declared"
    log = b"\xff" + line.encode()
    assert CHECK in explained("-", input=log)


@pytest.mark.parametrize(
    ("code", "part"),
    [
        ("import numpy as np; np.float", "`numpy.float` was removed in NumPy 1.24."),
        ("from numpy import float_", "`numpy.float_` was removed in NumPy 2.0."),
        ("import torch._six", "`torch._six` was removed in PyTorch 2.0."),
        ("import torch; torch.eye(2).symeig()", "`torch.symeig` was removed in PyTorch 2.0."),
    ],
)
def test_real_tracebacks(code, part):
    toolchain.require_compiler()
    assert part in explained(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


LEGACY = """\
#include <ATen/ATen.h>
#include <ATen/Dispatch.h>
void f(at::Tensor x, const at::Tensor& y) {
  THCudaCheck(0);
  at::rfft(x, 1);
  y.symeig(true);
  my_own_helper();
  THCState* state;
  AT_DISPATCH_FLOATING_TYPES(x.type(), "f", [] {});
}
"""
IN_LEGACY = [CHECK, RFFT, METHOD, "`THCState` was", "No release in the index has `my_own_helper`"]
IN_LEGACY += ["Rule: dispatch-type"]


@pytest.mark.build
def test_real_errors_of_gcc_and_clang(tmp_path, monkeypatch):
    from clang.cindex import Index

    toolchain.require_compiler()
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    # A missing header ends the compilation.
    sources = [tmp_path / "old.cpp", tmp_path / "older.cpp"]
    for source, text in zip(sources, [LEGACY, "#include <THC/THC.h>\n"], strict=True):
        source.write_text(text)
    log = "".join(toolchain.compile_source(source).stderr for source in sources)
    assert "\u2018" in log
    assert missing(explained(log), HEADER, *IN_LEGACY) == []

    own = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    flags = [*toolchain.compiler_flags(), f"-isystem{own}", "-ferror-limit=0"]
    units = [Index.create().parse(source, flags) for source in sources]
    lines = (each.format() for unit in units for each in unit.diagnostics)
    log = "\n".join(line for line in lines if line.startswith(str(tmp_path)))
    assert missing(explained(log), HEADER, *IN_LEGACY) == []


@pytest.mark.build
def test_real_errors_of_nvcc(tmp_path):
    toolchain.require_nvcc()
    source = tmp_path / "old.cu"
    source.write_text(
        "#include <c10/core/Device.h>\n"
        "void f(cudaDeviceProp p) { THCudaCheck(p.clockRate); c10::guts::to_string(1); }\n"
    )
    answer = explained(toolchain.compile_source(source).stderr)
    assert missing(answer, CHECK, "`cudaDeviceProp::clockRate` was removed in CUDA 13.0.") == []


class TestVersions:
    @pytest.mark.parametrize(
        ("rule", "text"),
        [
            ("thc-check", "Removed in PyTorch 1.11"),
            ("at-check", "Removed in PyTorch 1.5"),
            ("cuda-thread-function", "Removed in CUDA 13.0"),
        ],
    )
    def test_they_come_from_the_index(self, rule, text):
        assert load_catalogue().named(rule).versions == ""
        assert f"Versions: {text} " in explained(rule)

    def test_every_rule_has_them(self):
        assert [rule.name for rule in load_catalogue().rules if not versions_of(rule)] == []

    def test_no_removal_that_the_index_knows_is_dated_by_hand(self):
        # The index knows neither the C++ standards nor what CUDA 11.0 removed.
        by_hand = re.compile(r"(Removed|Gone|Moved) (?!in (C\+\+|CUDA 11 ))")
        dated = (rule for rule in load_catalogue().rules if by_hand.match(rule.versions))
        assert [rule.name for rule in dated if derived_versions(rule).startswith("Removed")] == []


@pytest.mark.parametrize(
    ("error", "rule"),
    [
        ("a.h:9:3: error: 'uint32_t' does not name a type", "standard-include"),
        ('k.cu(90): error: identifier "FLT_MAX" is undefined', "standard-include"),
        ('a.h(24): error: namespace "std" has no member "uintptr_t"', "standard-include"),
        ('k.cu(7): error: namespace "thrust" has no member "device"', "thrust-include"),
        ("a.cpp:4:1: error: reference to 'byte' is ambiguous", "standard-namesake"),
    ],
)
def test_an_error_about_a_name_that_still_exists_finds_its_rule(error, rule):
    assert f"Rule: {rule} " in explained(error)
