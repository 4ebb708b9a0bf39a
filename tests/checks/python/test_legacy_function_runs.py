"""Converted Functions run under the installed PyTorch, and their gradients are right."""

import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest

from tests.support.migration import migrated

HEAD = "import torch\nfrom torch.autograd import Function\n"
PACKAGE = {
    "near/__init__.py": HEAD
    + dedent("""
        class Nearest(Function):
            def __init__(self, k): self.k = k
            def forward(self, x): return x * self.k
            def backward(self, grad): return grad * self.k
        """),
    "ops/__init__.py": "from .affine import *\nfrom .affine import Affine as Line\n",
    "ops/affine.py": HEAD
    + dedent('''
        class Affine(Function):
            """k * x + shift"""
            unit = 1.0

            def __init__(self, k, power=1, shift=0.0):
                super(Affine, self).__init__()
                # checked once
                assert k != 0
                x = k ** power
                self.k, self.shift = x, shift

            def forward(self, x):
                """The docstring stays first."""
                return self._scaled(x) + self.shift

            def backward(self, grad):
                if not self.needs_input_grad[-1]:
                    return
                return self._scaled(grad)

            def _scaled(self, x):
                return x * self.k * self.unit
        '''),
}
# Each case defines `run(x, y)` in the old style, and `expected(x, y)` in plain PyTorch.
CASES = {
    "across_modules": """
        import ops
        import ops.affine as module
        from ops import Line
        Other = Line
        def run(x, y):
            return ops.Affine(2, shift=1.0)(x) + Other(3, 2)(y) + module.Affine(k=5)(Line(2)(x))
        def expected(x, y): return 12 * x + 1 + 9 * y
        """,
    "forward_called_directly": """
        from ops import Affine
        class Square(Function):
            def forward(self, x):
                self.save_for_backward(x)
                return x * x
            def backward(self, grad): return grad * 0
        def run(x, y): return Affine(2, shift=1.0).forward(x) + Square().forward(y)
        def expected(x, y): return 2 * x + 1 + y * y
        """,
    "kept": """
        from ops import Affine
        class Net(torch.nn.Module):
            def __init__(self, k):
                super().__init__()
                self.f = Affine(k, shift=1.0)
                k = 100
            def forward(self, x): return self.f(self.f(x))
        def run(x, y): return Net(3)(x) * y
        def expected(x, y): return (9 * x + 4) * y
        """,
    "every_return": """
        class Product(Function):
          def __init__(self, k):
            self.k = k
          def forward(self, x, y):
            self.save_for_backward(x, y)
            return x * y * self.k
          def backward(self, grad):
            def scaled(t): return t * grad * self.k
            x, y = self.saved_variables
            wants_x, wants_y = self.needs_input_grad
            if self.k == 1: return (scaled(y), (scaled(x)))
            if self.k == 2:
              return (scaled(y),  # for x
                      scaled(x),)
            if not wants_y: return scaled(y), None
            grads = [scaled(y), scaled(x)]
            return tuple(grads)
        def run(x, y): return Product(1)(x, y) + Product(2)(x, y) + Product(3)(x, y)
        def expected(x, y): return 6 * x * y
        """,
    "optional_input": """
        class Shift(Function):
            def __init__(self, k):
                self.k = k
            def forward(self, x, bias=None):
                self.has_bias = bias is not None
                return x * self.k + (bias if self.has_bias else 0)
            def backward(self, grad):
                return (grad * self.k, grad) if self.has_bias else grad * self.k
        def run(x, y): return Shift(2)(x) + Shift(3)(x, y) + Shift(4)(x, y)
        def expected(x, y): return 9 * x + 2 * y
        """,
    "stashed": """
        import weakref
        class Exp(torch.autograd.Function):
            def __init__(self):
                self.output = None
            def forward(self, x):
                output = x.new()
                self.input, self.output = x, output
                output.resize_(x.size()).copy_(torch.from_numpy(x.numpy()).exp())
                return output
            def backward(self, grad):
                assert self.input.numpy().shape == grad.shape
                return grad * self.output
        exp = Exp()
        def run(x, y):
            freed = weakref.ref(Exp()(x))
            assert freed() is None
            return exp(x) * exp(y)
        def expected(x, y): return (x + y).exp()
        """,
    "stashed_then_changed_in_place": """
        class Twice(Function):
            def forward(self, x):
                self.result = x * 2
                return self.result
            def backward(self, grad): return grad * 2
        def run(x, y): return Twice()(x).add_(y)
        def expected(x, y): return 2 * x + y
        """,
    "table_and_tensor_option": """
        class Weigh(Function):
            def __init__(self, size, mask):
                self.table = torch.arange(size).double()
                self.mask = mask
            def forward(self, x):
                return x * self.table * self.mask
            def backward(self, grad): return grad * self.table * self.mask
        def run(x, y):
            weigh = Weigh(3, torch.tensor([1, 1, 0]))
            return weigh(x) + weigh(y)
        def expected(x, y): return (x + y) * torch.tensor([0, 1, 0])
        """,
    "only_decorated": """
        class Scale(Function):
            def __init__(self, k):
                self.k = k
            @staticmethod
            def forward(self, x):
                return x * self.k
            @staticmethod
            def backward(self, grad): return grad * self.k
        def run(x, y): return Scale(4)(x) + y
        def expected(x, y): return 4 * x + y
        """,
    "static_with_old_callers": """
        class Scale(Function):
            @staticmethod
            def forward(ctx, x, k=2):
                ctx.k = k
                return x * k
            @staticmethod
            def backward(ctx, grad): return grad * ctx.k, None
        def run(x, y, k=5):
            twice = Scale()
            return twice(x) + Scale(k)(y) + Scale(k=3)(x)
        def expected(x, y): return 5 * x + 5 * y
        """,
    "static_with_old_constructor": """
        import pickle
        class Layer:
            def __init__(self): self.f = Scale()
        class Scale(Function):
            def __init__(self, k=3):
                self.k = k
            @staticmethod
            def forward(ctx, x, k):
                ctx.factor = k
                return x * k
            @staticmethod
            def backward(ctx, grad): return grad * ctx.factor, None
        def run(x, y):
            thrice = pickle.loads(pickle.dumps(Layer())).f
            return thrice(x) + Scale(4)(y) + Scale.apply(x, 2)
        def expected(x, y): return 5 * x + 4 * y
        """,
    "from_the_package_init": """
        from near.__init__ import Nearest
        def run(x, y):
            near = Nearest(2)
            return near(x) + y
        def expected(x, y): return 2 * x + y
        """,
    "decorated_methods": """
        import functools
        from torch.autograd.function import once_differentiable
        calls = []
        def counted(method):
            @functools.wraps(method)
            def wrapper(self, *inputs):
                calls.append(self.k)
                return method(self, *inputs)
            return wrapper
        class Counted(Function):
            def __init__(self, k): self.k = k
            @counted
            def forward(self, x): return x * self.k
            @once_differentiable
            def backward(self, grad): return grad * self.k
        class Quiet(Function):
            @torch.no_grad()
            def forward(self, x):
                self.save_for_backward(x)
                return x * x
            @torch.no_grad()
            def backward(self, grad): return 2 * grad * self.saved_tensors[0]
        class Mixed(Function):
            def __init__(self, k): self.k = k
            @torch.cuda.amp.custom_fwd(cast_inputs=torch.float32)
            def forward(self, x): return x * self.k
            @torch.cuda.amp.custom_bwd
            def backward(self, grad): return grad * self.k
        def run(x, y):
            result = Counted(3)(x) + Quiet()(y) + Mixed(2)(y)
            assert calls[-1] == 3
            return result
        def expected(x, y): return 3 * x + y * y + 2 * y
        """,
    "calls_in_the_constructor": """
        from torch.nn.modules.utils import _pair
        class Weighted(Function):
            def __init__(self, k, size):
                super(Weighted, self).__init__()
                self.k = _pair(k)
                self.reset(size)
            def reset(self, size): self.weights = torch.arange(size).double()
            def forward(self, x): return x * self.weights * self.k[1]
            def backward(self, grad): return grad * self.weights * self.k[0]
        def run(x, y): return Weighted(2, 3)(x) + y
        def expected(x, y): return 2 * x * torch.arange(3) + y
        """,
    "state_read_and_carried": """
        class Growing(Function):
            def __init__(self): self.calls = 0
            def forward(self, x):
                self.calls += 1
                self.largest = x.max()
                return x * self.calls
            def backward(self, grad): return grad * self.calls
        def run(x, y):
            grow = Growing()
            result = grow(x) + grow(y)
            assert grow.calls == 2 and grow.largest == y.max()
            return result
        def expected(x, y): return x + 2 * y
        """,
    "not_twice_differentiable": """
        class Square(Function):
            def forward(self, x):
                self.x = x
                return x * x
            def backward(self, grad): return 2 * self.x * grad
        def run(x, y):
            z = torch.ones(1, requires_grad=True)
            first, = torch.autograd.grad(Square()(z) ** 2, z, create_graph=True)
            try:
                first.backward()
            except RuntimeError as error:
                assert "once_differentiable" in str(error)
                return Square()(x) + y
        def expected(x, y): return x * x + y
        """,
    "six": """
        from torch._six import container_abcs, inf, string_classes as texts
        from torch.utils.model_zoo import urlparse, HASH_REGEX, _download_url_to_file, load_url
        import torch._six
        from ops import Affine
        def run(x, y):
            assert isinstance([], torch._six.container_abcs.Sequence) and isinstance("", texts)
            assert isinstance({}, container_abcs.Mapping) and torch._six.inf == inf > 1e308
            if torch._six.PY3:
                return x.to("cpu", async=True) + y
        def expected(x, y): return x + y
        """,
}
DRIVER = """
import importlib, sys, traceback, torch
for name in sys.argv[1:]:
    try:
        case = importlib.import_module(name)
        inputs = [torch.linspace(n, 1, 3).double().requires_grad_() for n in (-1, 2)]
        torch.testing.assert_close(case.run(*inputs), case.expected(*inputs))
        assert torch.autograd.gradcheck(case.run, inputs)
        print(name)
    except Exception:
        traceback.print_exc()
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    if find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    folder = tmp_path_factory.mktemp("functions")
    cases = {f"case_{name}.py": HEAD + dedent(text) for name, text in CASES.items()}
    assert migrated(folder, PACKAGE | cases).blockers == []
    command = [sys.executable, "-c", DRIVER, *(f"case_{name}" for name in CASES)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name, run):
    assert f"case_{name}" in run.stdout.split(), run.stderr
