"""Results that were contiguous in the release that the code was written for."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from migrator.catalogue import layouts
from migrator.checks.tensors import vocabulary
from tests.support.migration import TORCH, migrated
from tests.support.toolchain import build_program, require_compiler

RULE = "strided-like"
ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests/fixtures"


def source(body):
    return (
        f"{TORCH}struct Job {{ at::Tensor order; int count; void start(); }};\n"
        "void Job::start() { fill(order.data_ptr()); }\n"
        f"void run(at::Tensor x, at::Tensor y) {{\n  {body}\n}}\n"
        'PYBIND11_MODULE(ext, m) { m.def("run", &run); }\n'
    )


def outcome_of(tmp_path, body, release="1.1", rules=(RULE,)):
    return migrated(tmp_path, source(body), select=list(rules), from_torch=release)


FIXED = [
    "auto z = x.nonzero()@; fill(z.data_ptr());",
    "at::nonzero(x)@.view(-1);",
    "auto z = x.nonzero()@.to(at::kInt).cpu(); fill(z.data_ptr());",
    "auto z = x.nonzero()@; walk(z.data_ptr(), z.stride(0), z.stride(1));",
    "auto z = x.t().abs()@; walk(z.data_ptr(), z.strides());",
    "auto z = x.nonzero()@ * 2 + 1; fill(z.data_ptr());",
    "auto z = x.nonzero()@; fill(z.select(1, 0).data_ptr());",
    "auto z = x.nonzero()@; kernel<<<1, 1>>>(z[1].data_ptr<int64_t>());",
    "Job job; job.order = x.nonzero()@; fill(job.order.data_ptr());",
    "current->order = x.nonzero()@;",
    "std::vector<at::Tensor> all; all.push_back(x.nonzero()@); fill(all[0].data_ptr());",
    "auto z = x.t().flip({0})@; fill(z.data_ptr());",
    "auto z = std::get<1>(x.t()@.sort(1)); fill(z.data_ptr());",
    "at::Tensor a, b; std::tie(a, b) = at::sort(x.t()@, 1); fill(b.data_ptr());",
    "auto [a, b] = x.t()@.sort(1); a.view(-1);",
    "auto z = at::where(y.contiguous(), x.t(), x.t())@; fill(z.data_ptr());",
    "auto z = at::max(x.t(), y)@; fill(z.data_ptr());",
    "auto z = (x.t() * 2).abs()@; fill(z.data_ptr());",
    "auto z = x.t().abs().exp()@; fill(z.data_ptr());",
    "auto z = 2.f * x.t().abs()@; fill(z.data_ptr());",
    "auto z = 2 * x.t().abs()@; fill(z.data_ptr());",
    "auto z = x.t().narrow(0, 1, 2).abs()@; fill(z.data_ptr());",
    "auto z = x.inverse().abs()@; fill(z.data_ptr());",
    "auto z = (1 - x.t())@; fill(z.data_ptr());",
    "auto z = x.nonzero()@.squeeze(); fill(z.data_ptr());",
    "auto z = x.nonzero()@; z.resize_({1, 2});",
    "at::cat({x, y}, 1)@.view(-1);",
    "x.to(at::kDouble)@.view(-1);",
    "x.t().type_as(y)@.view(-1);",
]


@pytest.mark.parametrize("body", FIXED)
def test_made_contiguous(body, tmp_path):
    outcome = outcome_of(tmp_path, body.replace("@", ""))
    assert outcome.text == source(body.replace("@", ".contiguous()"))


@pytest.mark.parametrize(
    "body",
    [
        "auto z = x.nonzero(); fill(z.data_ptr());",
        "auto z = x.t().flip({0}); fill(z.data_ptr());",
        "auto z = x.permute({0, 3, 1, 2}).to(at::kFloat); fill(z.data_ptr());",
        "at::cat({x, y}, 1).view(-1);",
    ],
)
@pytest.mark.parametrize("release", [None, "2.1"])
def test_current_code_is_left_alone(body, release, tmp_path):
    assert outcome_of(tmp_path, body, release).rules == set()


@pytest.mark.parametrize(
    "body",
    [
        "auto z = x.nonzero().accessor<int64_t, 2>(); use(z[1][0]);",
        "auto z = x.nonzero().squeeze(1); fill(z.data_ptr());",
        "y.index_select(0, x.nonzero().select(1, 0));",
        "auto z = x.inverse(); fill(z.data_ptr());",
        "auto z = x.t() * 2; fill(z.data_ptr());",
        "auto z = x.t().cumsum(1); fill(z.data_ptr());",
        "auto z = x.t().masked_fill(y, 0); fill(z.data_ptr());",
        "auto z = std::get<0>(x.t().max(1)); fill(z.data_ptr());",
        "auto z = x.contiguous(); at::cat({z.t(), z.t()}, 1).view(-1);",
        "CHECK_INPUT(x); x.flip({0}).view(-1);",
        "x.t().to(y.options(), false, false, at::MemoryFormat::Preserve).view(-1);",
        "Job job; job.order = x.t(); (y.contiguous() * abs(job.count) * -job.count).view(-1);",
    ],
)
def test_what_did_not_change_is_left_alone(body, tmp_path):
    assert outcome_of(tmp_path, body).rules == set()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x.t() > 0", "(x.t() > 0).contiguous()"),
        ("-x.t()", "(-x.t()).contiguous()"),
        ("x.t().to(at::kFloat)", "migrate_thc::converted(x.t(), at::kFloat)"),
        ("x.t().cuda()", "migrate_thc::converted(x.t(), at::kCUDA)"),
        ("x.t().type_as(y)", "migrate_thc::converted(x.t(), y.options())"),
    ],
)
def test_operators_and_conversions(before, after, tmp_path):
    outcome = outcome_of(tmp_path, f"auto z = {before}; fill(z.data_ptr());")
    assert f"auto z = {after};" in outcome.text


def test_the_release_decides(tmp_path):
    body = "auto z = x.nonzero(); auto w = x.t().to(at::kInt); map(z.data_ptr(), w.data_ptr());"
    assert body.replace("ro()", "ro().contiguous()") in outcome_of(tmp_path, body, "1.6").text


def test_the_rewrite_of_to_type_needs_no_other_evidence(tmp_path):
    body = "keep(x.t().toType(y.type())); keep(x.toType(y.type()));"
    text = outcome_of(tmp_path, body, None, ["aten"]).text
    assert "keep(migrate_thc::converted(x.t(), y.options())); keep(x.to(y.options()));" in text


@pytest.mark.parametrize(
    ("use", "converted"),
    [
        (".view(-1).sum()", "x.to(y.options()).contiguous()"),
        (".view(-1).zero_()", "migrate_thc::converted(x, y.options())"),
    ],
)
def test_only_a_result_that_is_written_stays_an_alias(use, converted, tmp_path):
    assert converted + use in outcome_of(tmp_path, f"x.toType(y.type()){use};", None, ["aten"]).text


def test_an_argument_that_its_caller_transposes(tmp_path):
    files = {
        "source.cpp": source("auto z = x.abs(); fill(z.data_ptr());"),
        "wrapper.py": "import ext\n\ndef run(x, y):\n    return ext.run(x.t(), y)\n",
    }
    outcome = migrated(tmp_path, files, select=["tensors"], from_torch="1.1")
    assert outcome.text == source("auto z = x.abs().contiguous(); fill(z.data_ptr());")
    assert not outcome.result.remaining


def test_the_vocabulary_agrees_with_the_recording():
    words = vocabulary.ELEMENTWISE | vocabulary.LIKES | vocabulary.CONVERSIONS
    assert words <= layouts.strided_operators(layouts.TRANSPOSED)


@pytest.mark.build
def test_the_recording_has_the_installed_release():
    require_compiler()
    probe = [sys.executable, ROOT / "scripts/layout_probe.py"]
    found = json.loads(subprocess.run(probe, capture_output=True, check=True).stdout)
    strided = {
        (call.partition("(")[0], layout)
        for call, row in found["calls"].items()
        for layout, letter in zip(found["layouts"], row, strict=True)
        if letter == "s"
    }
    assert ("nonzero", "contiguous") in strided
    assert [
        (w, given) for w, given in strided if not layouts.is_strided(w, frozenset({given}))
    ] == []


@pytest.mark.build
def test_the_port_prints_what_old_pytorch_printed(tmp_path):
    require_compiler()
    migrated(tmp_path, (FIXTURES / "old_layouts.cpp").read_text(), from_torch="1.1")
    run = subprocess.run(
        [build_program(tmp_path / "source.cpp")], capture_output=True, text=True, check=True
    )
    assert run.stdout == (FIXTURES / "old_layouts.txt").read_text()
