"""Migrate each sample, build it with its own setup.py, and run it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from migrator import migrate
from tests.conftest import SAMPLES
from tests.support import toolchain

pytestmark = pytest.mark.build

ROOT = Path(__file__).resolve().parents[1]
DEVICES = ["cpu", "cuda"]


def group(sample):
    # One worker runs all of a sample's tests, so that it is built once.
    return pytest.mark.xdist_group(sample)


def each(*samples):
    return pytest.mark.parametrize("sample", [pytest.param(s, marks=group(s)) for s in samples])


def migrate_and_build(folder):
    command = [sys.executable, "-m", "migrator", str(folder), "--apply"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    toolchain.build_in_place(folder)
    return folder


def errors_of(folder, calls):
    """Map each call to the message of the RuntimeError that it raises, or to None."""
    script = f"""
        import json, torch
        from {folder.name} import *

        def error_of(call):
            try:
                eval(call)
            except RuntimeError as error:
                return str(error)

        print(json.dumps({{call: error_of(call) for call in {list(calls)!r}}}))
    """
    return json.loads(toolchain.run_python(folder, script))


def assert_printf_errors(folder, cases):
    """Each case maps a call to the format in the legacy source and that format's arguments."""
    expected = {call: template % tuple(values) for call, (template, *values) in cases.items()}
    assert errors_of(folder, cases) == expected


@pytest.fixture(scope="module")
def box_ops(copy_sample):
    toolchain.require_nvcc()
    return migrate_and_build(copy_sample("box_ops"))


@pytest.fixture(scope="module")
def segment_pool(copy_sample):
    toolchain.require_nvcc()
    return migrate_and_build(copy_sample("segment_pool"))


@pytest.fixture(scope="module")
def running_stats(copy_sample):
    toolchain.require_compiler()
    return migrate_and_build(copy_sample("running_stats"))


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("box_ops/csrc/box_ops_cuda.cu", "THC/THC.h"),
        ("segment_pool/csrc/segment_kernels.cu", "THC/THC.h"),
        ("running_stats/csrc/running_stats.cpp", "TH/TH.h"),
    ],
)
def test_does_not_compile_before_migration(source, header):
    if source.endswith(".cu"):
        toolchain.require_nvcc()
    else:
        toolchain.require_compiler()
    result = toolchain.compile_source(ROOT / "sample_repos" / source)
    assert result.returncode != 0
    assert header in result.stderr


@pytest.mark.skipif("MIGRATE_THC_TORCH_INCLUDE" not in os.environ, reason="`make matrix` runs it")
@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir()))
def test_the_ported_sources_compile_with_other_headers(sample, copy_sample):
    toolchain.require_nvcc()
    folder = copy_sample(sample)
    assert migrate(folder, apply=True).errors == ()
    sources = [*folder.rglob("*.cpp"), *folder.rglob("*.cu")]
    assert sources
    # What the samples' build scripts pass.
    flags = [f"-I{folder}/include", "-DWITH_CUDA", "-DTHREADS=128"]
    for source in sources:
        result = toolchain.compile_source(source, extra_flags=flags)
        assert result.returncode == 0, result.stderr


@each("box_ops", "segment_pool")
def test_every_cuda_file_is_compiled(sample, request):
    # A setup.py that finds no toolkit may quietly build a CPU-only module.
    folder = request.getfixturevalue(sample)
    (binary,) = (folder / sample).glob("_C*.so")
    sources = list(folder.glob("csrc/*.cu"))
    assert sources
    for source in sources:
        assert list(folder.glob(f"build/**/{source.stem}.o"))
        kernels = re.findall(rb"__global__ void (\w+)", source.read_bytes())
        assert kernels
        assert [name for name in kernels if name not in binary.read_bytes()] == []


@each("box_ops", "segment_pool", "running_stats")
def test_import_does_not_initialise_cuda(sample, request):
    # With no GPU, initialising CUDA from C++ would make the import itself fail.
    toolchain.run_python(
        request.getfixturevalue(sample),
        f"""
        import os
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        import {sample}, torch
        assert not torch.cuda.is_initialized()
        """,
    )


@group("box_ops")
@pytest.mark.parametrize("device", DEVICES)
def test_box_ops_numbers(box_ops, device):
    if device == "cuda":
        toolchain.require_gpu()
    toolchain.run_python(
        box_ops,
        f"""
        import torch
        from torch.testing import assert_close
        from box_ops import box_iou, nms

        def random_boxes(n, dtype):
            corner, size = 20 * torch.rand(n, 2), 1 + 10 * torch.rand(n, 2)
            return torch.cat([corner, corner + size], 1).to({device!r}, dtype)

        def plain_iou(a, b):
            a, b = a[:, None], b[None]
            sides = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
            shared = sides.clamp(min=0).prod(-1)
            area_a, area_b = ((x[..., 2:] - x[..., :2]).prod(-1) for x in (a, b))
            return shared / (area_a + area_b - shared)

        def plain_nms(boxes, scores, threshold):
            overlap, keep = plain_iou(boxes, boxes).cpu(), []
            for i in scores.argsort(descending=True).tolist():
                if not (overlap[i, keep] > threshold).any():
                    keep.append(i)
            return keep

        torch.manual_seed(0)
        for dtype in (torch.float32, torch.float64):
            # Neither count of pairs fills its last block, so rounding down would show.
            a, b = random_boxes(150, dtype), random_boxes(37, dtype)
            assert_close(box_iou(a, b), plain_iou(a, b))
            assert box_iou(a[:0], b).shape == (0, 37)

            scores = torch.randperm(150).to(a)
            expected = plain_nms(a, scores, 0.3)
            assert 1 < len(expected) < 150
            assert nms(a, scores, 0.3).tolist() == expected
            assert nms(a[:0], scores[:0], 0.3).tolist() == []
        """,
    )


@group("box_ops")
def test_box_ops_errors(box_ops):
    expected = {
        "box_iou(torch.ones(2, 4), torch.ones(2, 5))": "b must be N x 4, got [2, 5]",
        "nms(torch.ones(3), torch.ones(3), 0.5)": "boxes must be N x 4, got [3]",
    }
    assert errors_of(box_ops, expected) == expected


@group("box_ops")
def test_box_ops_refuses_mixed_devices(box_ops):
    toolchain.require_gpu()
    expected = {"box_iou(torch.ones(2, 4).cuda(), torch.ones(2, 4))": "b must be a CUDA tensor"}
    assert errors_of(box_ops, expected) == expected


@group("segment_pool")
def test_segment_pool_host_side(segment_pool):
    toolchain.run_python(
        segment_pool,
        """
        import torch
        from segment_pool import _C, EMPTY, segment_sizes

        assert EMPTY == torch.finfo(torch.float32).min
        # The constructor lost an argument and an initialiser; the others must still line up.
        assert _C.SegmentPool(7).segments == 7
        assert segment_sizes([], 3) == [0, 0, 0]
        """,
    )


@group("segment_pool")
def test_segment_pool_errors(segment_pool):
    rows, ids = "torch.ones(3, 2)", "torch.zeros(3).long()"
    assert_printf_errors(
        segment_pool,
        {
            f"segment_sum({rows}, {ids}, -4)": ("need at least one segment, got %d", -4),
            f"segment_sum(torch.ones(3), {ids}, 2)": ("rows must be 2-D, got %d-D", 1),
            f"segment_max({rows}, {ids}[:2], 2)": ("got %ld ids for %ld rows", 2, 3),
            f"segment_max({rows}, {ids}.int(), 2)": ("ids must be int64",),
            f"segment_sum({rows}, {ids}, 2)": ("rows and ids must be CUDA tensors",),
            "segment_sizes([0, 2**40], 5)": ("id %ld is outside [0, %d)", 2**40, 5),
        },
    )


@group("segment_pool")
def test_segment_pool_numbers(segment_pool):
    toolchain.require_gpu()
    toolchain.run_python(
        segment_pool,
        """
        import torch
        from torch.testing import assert_close
        from segment_pool import segment_max, segment_sum

        torch.manual_seed(0)
        ids = torch.randint(0, 9, (500,), device="cuda")  # the tenth segment stays empty
        for dtype in (torch.float16, torch.float32, torch.float64):
            # Small integers add up exactly in any order, even in half precision.
            rows = torch.randint(-8, 9, (500, 7), device="cuda").to(dtype).requires_grad_()
            total = segment_sum(rows, ids, 10)
            assert_close(total, rows.new_zeros(10, 7).index_add(0, ids, rows), rtol=0, atol=0)
            weights = torch.randn_like(total)
            total.backward(weights)
            assert_close(rows.grad, weights[ids])

            # All negative: THCNumerics::min() was the lowest value, not the smallest positive one.
            rows = -1 - torch.rand(500, 7, device="cuda").to(dtype)
            expected = [rows[ids == i].amax(0) for i in range(9)] + [rows.new_full((7,), 0.5)]
            assert_close(segment_max(rows, ids, 10, 0.5), torch.stack(expected), rtol=0, atol=0)
        """,
    )


@group("segment_pool")
def test_segment_pool_allocates_before_any_cuda_tensor_exists(segment_pool):
    toolchain.require_gpu()
    toolchain.run_python(
        segment_pool,
        """
        import torch
        from segment_pool import segment_sizes

        ids = [i * i % 11 for i in range(1000)]
        assert not torch.cuda.is_initialized()
        assert segment_sizes(ids, 12) == torch.tensor(ids).bincount(minlength=12).tolist()
        """,
    )


@group("running_stats")
def test_running_stats_numbers(running_stats):
    toolchain.run_python(
        running_stats,
        """
        import torch
        from torch.testing import assert_close
        from running_stats import blend, column_sum, drift, window_range

        torch.manual_seed(0)
        for dtype in (torch.uint8, torch.int32, torch.int64, torch.half, torch.float, torch.double):
            series = torch.randint(0, 100, (40,)).to(dtype)
            windows = [series[max(0, i - 4) : i + 1] for i in range(40)]
            low, high = window_range(series, 5)
            assert_close(low, torch.stack([window.min() for window in windows]), rtol=0, atol=0)
            assert_close(high, torch.stack([window.max() for window in windows]), rtol=0, atol=0)

            table = torch.randint(0, 10, (6, 20)).to(dtype).t()
            assert_close(column_sum(table), table.sum(0).to(dtype), rtol=0, atol=0)

        # assert_close compares types too: the result must not be promoted to double.
        average, sample = torch.randn(3, 4), torch.randn(3, 4, dtype=torch.double)
        assert_close(blend(average, sample, 0.25), torch.lerp(average, sample.float(), 0.25))

        after = torch.randn(3, 4)
        assert drift("weight", average, after) == (after - average).abs().max().item()
        """,
    )


@group("running_stats")
def test_running_stats_errors(running_stats):
    x = "torch.zeros(2, 3)"
    momentum = "momentum %.3f (%6.1f%%) is outside [0, 1]"
    size = "dimension %02d has size %4ld, expected %ld"
    drifted = "%-8s drifted by %.2e, over the limit of %g"
    mismatch = "snapshots of '%s' differ in type"
    assert_printf_errors(
        running_stats,
        {
            "window_range(torch.ones(3), -2)": ("window must be positive, got %d", -2),
            "column_sum(torch.ones(3))": ("expected a table, got %d dimension(s)", 1),
            f"blend({x}, {x}, 1.23456)": (momentum, 1.23456, 123.456),
            f"blend({x}, {x}, -0.5)": (momentum, -0.5, -50),
            # Reached through the else branch that follows an unbraced THError.
            f"blend({x}, torch.zeros(2, 17))": (size, 1, 17, 3),
            f"drift('bias', {x}, {x} + 1536, 1e-5)": (drifted, "bias", 1536, 1e-5),
            f"drift('100%d', {x}, {x}.double())": (mismatch, "100%d"),
            # type() told backends apart, not only element types.
            f"drift('bias', {x}, {x}.to_sparse())": (mismatch, "bias"),
        },
    )


@group("running_stats")
def test_running_stats_assertions_still_fire(running_stats):
    # AT_ASSERT and CHECK_EQ; their wording is PyTorch's own.
    calls = ["window_range(torch.ones(2, 2), 1)", "blend(torch.ones(2, 2), torch.ones(2))"]
    for call, message in errors_of(running_stats, calls).items():
        assert "dim()" in (message or ""), call


@pytest.fixture(scope="module")
def dense_layer(copy_sample):
    toolchain.require_nvcc()
    return migrate_and_build(copy_sample("dense_layer"))


@group("dense_layer")
@pytest.mark.parametrize("device", DEVICES)
def test_dense_layer_numbers(dense_layer, device):
    if device == "cuda":
        toolchain.require_gpu()
    toolchain.run_python(
        dense_layer,
        f"""
        import torch
        from dense_layer import Dense, dense

        def results(output, *inputs):
            gradient = torch.arange(output.numel()).to(output).view_as(output).cos()
            return output, torch.autograd.grad(output, inputs, gradient)

        torch.manual_seed(0)
        for batch, inputs, outputs in [(45, 5, 3), (1, 4, 2), (3, 1, 4), (4, 3, 1)]:
            layer = Dense(inputs, outputs, scale=0.25).to({device!r})
            x = torch.randn(batch, inputs, device={device!r}, requires_grad=True)
            w, b = layer.weight, layer.bias
            for found, scale in ((layer(x), 0.25), (dense(x, w, b), 1)):
                expected = scale * x @ w.T + b
                torch.testing.assert_close(results(found, x, w, b), results(expected, x, w, b))
        """,
    )
