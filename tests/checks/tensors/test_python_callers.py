"""`non-contiguous` looks at how the project's Python calls a function."""

from textwrap import dedent, indent

import pytest

from tests.support.migration import TORCH, migrated

SOURCE = (
    TORCH
    + """
void run(at::Tensor x, at::Tensor out) {
  const float* from = x.data_ptr<float>();
  float* to = out.data_ptr<float>();
  for (int i = 0; i < x.numel(); i++) to[i] = from[i];
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &run); }
"""
)
SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import CppExtension
    setup(ext_modules=[CppExtension("ops", ["ops.cpp"])])
"""
IMPORTS = "import torch\nimport ops\n"
SAFE = "ops.forward(x.contiguous(), x.new_empty(x.shape))"
COPIES_X = "x = x.contiguous();"
GUARDS_OUT = "contiguous_guard(out);"


def wrapper(body):
    return IMPORTS + "def wrapper(x, y):\n" + indent(dedent(body).strip(), "    ") + "\n"


def outcome_of(tmp_path, python):
    python = {"wrap.py": python} if isinstance(python, str) else python
    files = {"ops.cpp": SOURCE, "setup.py": SETUP, **python}
    return migrated(tmp_path, files, select=["non-contiguous"])


@pytest.mark.parametrize(
    "python",
    [
        wrapper(SAFE),
        wrapper(f"{SAFE}\ngetattr(ops, 'backward_' + y)(x, y)"),
        wrapper("x = x.t().contiguous()\nops.forward(x.float(), out=torch.zeros_like(x).cuda())"),
        wrapper("assert x.is_contiguous()\nops.forward(x, torch.cuda.FloatTensor(2, 3).zero_())"),
        wrapper("x, y = [t.contiguous() for t in (x, y)]\nops.forward(x, y)"),
        wrapper(
            """
            if not x.is_contiguous():
                x = x.contiguous()
            if y:
                out = torch.empty(3)
            else:
                out = x.new(2, 3)
            run = ops.forward if y else print
            run(x, out)
            """
        ),
        wrapper(SAFE) + "class Net(torch.nn.Module):\n def f(self, a): self.forward(a, a)\n",
        wrapper(SAFE.replace("ops.forward", "go")).replace(
            "ops\n", "ops\nfrom ops import forward as go\n"
        ),
        IMPORTS
        + dedent(
            """
            class Op(torch.autograd.Function):
                @staticmethod
                def forward(ctx, x):
                    x = x.contiguous()
                    ctx.save_for_backward(x)
                @staticmethod
                def backward(ctx, grad):
                    x, = ctx.saved_tensors
                    ops.forward(grad.contiguous(), torch.empty_like(x))
            """
        ),
    ],
)
def test_no_finding_where_every_caller_passes_contiguous_tensors(python, tmp_path):
    result = outcome_of(tmp_path, python).result
    assert (result.findings, result.changes) == ((), ())


@pytest.mark.parametrize(
    "python",
    [
        {},
        wrapper("ops.forward(x, x.new_empty(x.shape))"),
        wrapper("ops.forward(x.contiguous(), torch.empty_like(x))"),
        wrapper("x = x.contiguous()\nops.forward(x[:, 0], x.new_empty(3))"),
        wrapper("if y:\n    x = x.contiguous()\nops.forward(x, x.new_empty(3))"),
        wrapper("ops.forward(x, x.new_empty(3))\nx = x.contiguous()"),
        wrapper("x = x.contiguous()\nfor z in y:\n    ops.forward(x, x.new_empty(3))\n    x = z"),
        wrapper("ops.forward(x.t().clone(), x.new_empty(3))"),
        wrapper("ops.forward(*x)"),
        wrapper(f"{SAFE}\nops.forward(x, y)"),
        wrapper(SAFE) + "forward = ops.forward\n",
        wrapper(SAFE) + "table = [getattr(ops, 'forward')]\n",
        wrapper(SAFE.replace("ops.", "other.")) + "import other\n",
        {"wrap.py": wrapper(SAFE), "api/__init__.py": "from ops import forward\n"},
        {"wrap.py": wrapper(SAFE), "api/__init__.py": "from ops import *\n"},
        wrapper(f"{SAFE}\ngetattr(ops, y)(x, y)"),
        wrapper("ops.forward(x.t() @ y, y)"),
        wrapper("ops.forward(x.contiguous(), torch.zeros(3, out=y))"),
        {"test_ops.py": wrapper(SAFE)},
        {"use.py": IMPORTS + "ops.forward(torch.ones(2), torch.ones(2))\n"},
        {"wrap.py": wrapper("ops.forward(x, y)"), "test_ops.py": wrapper("ops.forward(x.t(), y)")},
    ],
)
def test_fixed_where_a_caller_may_pass_anything(python, tmp_path):
    text = outcome_of(tmp_path, python).text
    assert COPIES_X in text
    assert GUARDS_OUT in text


@pytest.mark.parametrize(
    "python",
    [
        wrapper("ops.forward(x.t(), y)"),
        *(
            wrapper(f"ops.forward({value}, y)")
            for value in (
                "torch.einsum('ij->ji', x)",
                "-x.t() * 2",
                "x.t().narrow(1, 0, 2)",
                "x.transpose(1, 2).unbind(0)[0]",
                "torch.linalg.cholesky(x)",
                "torch.from_numpy(x.copy('F'))",
                "x.new().set_(x.storage(), 0, (2, 3), (1, 2))",
                "y or x.t()",
            )
        ),
        wrapper("columns = lambda a: a.t()\nops.forward(columns(x), y)"),
        wrapper("x, z = map(lambda a: a.t(), (x, y))\nops.forward(x, y)"),
        wrapper("a, b = both(x, y)\nops.forward(a, b)") + "def both(a, b): return a.t(), b\n",
        wrapper("for i, a in enumerate(x.transpose(1, 2)):\n    ops.forward(a, y)"),
        wrapper("x = x.contiguous()\nif y:\n    x.data.t_()\nops.forward(x, y)"),
        wrapper("x.data = x.data.t()\nops.forward(x, y)"),
        wrapper("functools.partial(ops.forward, x.t(), y)()"),
        wrapper("getattr(ops, 'for%s' % y)(x.t(), y)"),
        wrapper("TABLE[y](x.t(), y)") + "TABLE = {'a': ops.forward}\n",
        {
            "low.py": "import ops\ngo = ops.forward\n",
            "wrap.py": "from low import go\ndef solve(x, y): go(x.t(), y)\n",
        },
        IMPORTS
        + dedent(
            """
            class Layer(torch.nn.Module):
                def __init__(self, w):
                    self.run = ops.forward
                    self.register_buffer("w", w.t())
                def forward(self, y):
                    self.run(self.w, y)
            """
        ),
        IMPORTS
        + dedent(
            """
            class Op(torch.autograd.Function):
                @staticmethod
                def forward(ctx, x):
                    ctx.save_for_backward(x.t())
                @staticmethod
                def backward(ctx, grad):
                    ops.forward(ctx.saved_tensors[0], grad)
            """
        ),
        wrapper("a = x.T.contiguous().T\nops.forward(a.data, y)"),
        wrapper("x = x.clone()\nx.transpose_(0, 1)\nops.forward(x, y)"),
        wrapper("ops.forward(x.contiguous(memory_format=torch.channels_last), y)"),
        wrapper("ops.forward(columns(x), y)") + "def columns(a): return a.t().contiguous().t()\n",
        {
            "wrap.py": "import util\n" + wrapper("ops.forward(util.columns(x), y)"),
            "util.py": "def columns(a): return a.t().contiguous().t()\n",
        },
        {
            "wrap.py": wrapper("ops.forward(x, y)"),
            "solve.py": "from wrap import wrapper\ndef solve(a, b): wrapper(a.mT, b)\n",
        },
        IMPORTS
        + dedent(
            """
            class Op(torch.autograd.Function):
                @staticmethod
                def forward(ctx, x, y):
                    ops.forward(x, y)
            op = Op.apply
            def solve(a, b): return op(a.permute(1, 0), b)
            """
        ),
    ],
)
def test_a_layout_that_the_wrapper_chooses_is_kept(python, tmp_path):
    outcome = outcome_of(tmp_path, python)
    assert COPIES_X not in outcome.text
    assert GUARDS_OUT in outcome.text
    (left,) = outcome.result.remaining
    assert left.related[-1].message == "this caller chooses the layout of `x`"


@pytest.mark.parametrize(
    "body",
    [
        "ops.forward(x.t(), x.new_empty(3))\nops.forward(x, y)",
        "x = x.t()\nops.forward(x, torch.empty_like(x))",
        "ops.configure(x.stride(0))\nops.forward(x, y)",
        "def pitch(a): return a.stride(0)\nops.configure(pitch(x))\nops.forward(x, y)",
        "given = (x.t(), y)\nops.forward(*given)",
    ],
)
def test_nothing_is_copied_where_the_layouts_may_have_to_agree(body, tmp_path):
    result = outcome_of(tmp_path, wrapper(body)).result
    assert result.changes == ()
    assert len(result.remaining) == 2


@pytest.mark.parametrize(
    ("checked", "call", "is_fixed"),
    [
        (["out"], "ops.forward(x.contiguous(), torch.zeros_like(x))", True),
        (["x", "out"], "ops.forward(x.contiguous(), x.clone())", True),
        (["x", "out"], "ops.forward(x, torch.zeros_like(x))", False),
        (["out"], "ops.forward(x.contiguous(), y)", False),
    ],
)
def test_a_check_that_old_pytorchs_copies_always_passed(checked, call, is_fixed, tmp_path):
    checks = "".join(f"TORCH_CHECK({name}.is_contiguous());" for name in checked)
    source = SOURCE.replace("  const float*", f"  {checks}\n  const float*")
    text = outcome_of(tmp_path, {"ops.cpp": source, "wrap.py": wrapper(call)}).text
    assert (GUARDS_OUT in text) == is_fixed
