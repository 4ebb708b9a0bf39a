"""After a plain `--apply`, code on raw pointers is right for tensors of any layout."""

import json
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("any_layout")]

SOURCE = Path(__file__).parents[2] / "fixtures" / "raw_pointers.cpp"
SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension
    setup(name="ops", ext_modules=[CppExtension("ops", ["ops.cpp"])],
          cmdclass={"build_ext": BuildExtension})
"""
WRAPPER = """
    import torch
    import ops

    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            out = torch.empty_like(x)
            ops.twice(x, out)
            return out

        @staticmethod
        def backward(ctx, grad):
            out = grad.new_empty(grad.shape)
            ops.twice(grad, out)
            return out

    def below_first(matrix, vector):
        return ops.below_first(matrix.t().contiguous().t(), vector)
"""
CHECKS = {
    "the gradient of sum": """
        x = grid().requires_grad_()
        wrap.Twice.apply(x).sum().backward()
        assert x.grad.tolist() == [[2, 2, 2], [2, 2, 2]]
    """,
    "the same in a C++ Function": """
        x = grid().t().requires_grad_()
        y = ops.differentiable(x)
        y.sum().backward()
        assert y.equal(2 * x) and x.grad.eq(2).all()
    """,
    "two channels-last tensors": """
        x = torch.rand(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
        out = torch.empty_like(x)
        ops.twice(x, out)
        assert out.equal(2 * x) and out.stride() == x.stride()
    """,
    "an output that is a slice": """
        whole = torch.zeros(2, 6)
        ops.twice(grid(), whole[:, ::2])
        assert whole.tolist() == [[0, 0, 2, 0, 4, 0], [6, 0, 8, 0, 10, 0]]
    """,
    "one tensor as input and output": """
        x = grid().t()
        ops.twice(x, x)
        ops.twice_into(x, x.detach())
        assert x.equal(4 * grid().t())
    """,
    "an output that is resized": """
        for out in torch.empty(0), torch.empty(3, 2).t(), torch.empty(4, 5).t():
            ops.twice_into(grid(), out)
            assert out.equal(2 * grid())
    """,
    "a leaf that autograd saved": """
        x = grid().t().requires_grad_()
        y = x * x
        ops.twice(x, torch.empty(3, 2))
        y.sum().backward()
        assert x.grad.equal(2 * x)
    """,
    "an inference tensor": """
        with torch.inference_mode():
            out = torch.empty(3, 2).t()
        ops.twice(grid(), out)
        assert out.equal(2 * grid())
    """,
    "an argument that is returned": """
        x = grid().t()
        assert ops.twice_(x) is x and x.equal(2 * grid().t())
        assert ops.counted_(x)[0] is x and x[0, 1] == 5
        assert ops.ramp_(x)[0] is x and x.tolist() == [[0, 1], [2, 3], [4, 5]]
    """,
    "an error": """
        try:
            ops.twice(grid().t(), grid()[:, :2])
        except RuntimeError as error:
            assert "sizes differ" in str(error)
        else:
            raise AssertionError
    """,
    "a write through contiguous()": """
        x = grid().t()
        ops.lost(x)
        assert x[0, 1] == 7
    """,
    "lists and optionals": """
        assert torch.ops.raw.seconds([grid().t(), grid()], None) == 3 + 1
        assert torch.ops.raw.seconds([], grid().t()) == 3
    """,
    "a division by a stride": "assert ops.last_row(torch.ones(1).expand(2, 3)) == 1 + 1",
    "strides that are passed and skipped": """
        assert ops.skips_stride(grid().t()) == 3 - 1
        assert ops.marks_second(grid().t()).tolist() == [[0, 1], [0, 0], [0, 0]]
    """,
    "a column-major matrix": "assert wrap.below_first(grid(), torch.arange(6.)[::2]) == 3 * 2",
    "const that is spelled otherwise": """
        x = torch.zeros(3, 2).t()
        ops.set_second(x, grid().t())
        assert x.tolist() == [[0, 3, 0], [0, 0, 0]]
    """,
    "a constructor with initialisers": "assert ops.Second(grid().t()).value == 3 + 3",
    "a table and a struct": "assert ops.seconds_differ(*[grid().t()] * 3) == 0",
    "a check for column-major order": "assert ops.first_column(grid().t()) == 1",
    "an input that is a view of the output": """
        x = grid()
        x[1, 1] = float("nan")
        ops.spread(x[:, 1], x)
        assert x.eq(2).all()
    """,
    "two outputs in one storage": """
        x = grid()
        ops.twice(x[:, 0], x[:, 2])
        assert x.tolist() == [[0, 1, 0], [3, 4, 6]]
    """,
    "no copy of contiguous tensors": """
        x, out = grid(), grid()
        with torch.profiler.profile() as profile:
            ops.twice(x, out)
            ops.twice_(x)
        assert [event.name for event in profile.events() if "aten::" in event.name] == []
    """,
}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    toolchain.require_compiler()
    folder = tmp_path_factory.mktemp("any_layout")
    migrated(folder, {"ops.cpp": SOURCE.read_bytes(), "setup.py": SETUP, "wrap.py": WRAPPER})
    toolchain.build_in_place(folder)
    script = f"""
        import json, textwrap, traceback, torch, ops, wrap
        grid = lambda: torch.arange(6.).view(2, 3)
        results = dict.fromkeys({list(CHECKS)!r}, "")
        for name, check in {CHECKS!r}.items():
            try:
                exec(textwrap.dedent(check))
            except Exception:
                results[name] = traceback.format_exc()
        print(json.dumps(results))
    """
    return json.loads(toolchain.run_python(folder, script).splitlines()[-1])


@pytest.mark.parametrize("name", CHECKS)
def test_right_with(name, failures):
    assert failures[name] == ""
