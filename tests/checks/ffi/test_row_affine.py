"""The ffi sample: ported by a plain run, built by its own script, imported and called."""

import pytest

from migrator import migrate
from tests.support import toolchain

# One worker runs them all, so that the sample is built once.
pytestmark = [pytest.mark.build, pytest.mark.xdist_group("row_affine")]

_BUILD_FROM_ELSEWHERE = """
    import runpy, torch
    torch.cuda.is_available = lambda: True
    runpy.run_path("row_affine/build.py", run_name="__main__")
"""
_NUMBERS = """
    import torch
    from affine import row_affine
    torch.manual_seed(0)
    x, scale, bias = torch.randn(300, 5).t(), torch.randn(5), torch.randn(5)
    x, scale, bias = (t.to("{device}") for t in (x, scale, bias))
    expected = 2 * scale[:, None] * x + bias[:, None]
    torch.testing.assert_close(row_affine(x, scale, bias, 2), expected)
    torch.testing.assert_close(row_affine(x, scale), scale[:, None] * x)
"""


@pytest.fixture(scope="module")
def built(copy_sample):
    toolchain.require_nvcc()
    folder = copy_sample("row_affine")
    assert migrate(folder, apply=True, ignore="hazard").remaining == ()
    assert migrate(folder, ignore="hazard").changes == ()
    toolchain.run_python(folder.parent, _BUILD_FROM_ELSEWHERE)
    return folder


def test_on_the_cpu(built):
    toolchain.run_python(built, _NUMBERS.format(device="cpu"))


def test_on_a_gpu(built):
    toolchain.require_gpu()
    toolchain.run_python(built, _NUMBERS.format(device="cuda"))


def test_the_bindings_take_what_cffi_took_and_refuse_the_rest(built):
    script = """
        from _ext import row_affine as lib  # before torch, which it has to load itself
        import pytest, torch

        assert lib.AFFINE_DIMS == 2 and not hasattr(lib, "affine_backward")
        assert lib.count_elements([2, 3, 7], torch.tensor([2])) == 6

        x, scale, output = torch.ones(2, 3), torch.ones(2), torch.zeros(1, requires_grad=True)
        assert lib.affine_forward(x, scale, None, torch.tensor([0.5]), output) == 2
        assert output.tolist() == [[0.5] * 3] * 2 and output.grad_fn is None

        with pytest.raises(TypeError, match="scale must be a cpu tensor of Float, not .* Double"):
            lib.affine_forward(x, scale.double(), None, 1, output)
        with pytest.raises(TypeError, match="must be a cuda tensor"):
            lib.affine_forward_cuda(x, scale, None, 1, output)
        with pytest.raises(TypeError):
            lib.affine_forward(x, None, None, 1, output)
        with pytest.raises(TypeError):
            lib.count_elements(torch.tensor([2, 3]), 2)
        with pytest.raises(RuntimeError, match="input must be a matrix"):
            lib.affine_forward(scale, scale, None, 1, output)
    """
    toolchain.run_python(built, script)
