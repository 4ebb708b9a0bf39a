"""A converted Function gives what the original gave on PyTorch 1.1 and 1.4.

To check the recorded values themselves, set OLD_TORCH_PYTHON to an interpreter that has one.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest

from tests.support.migration import migrated, write_files

HEAD = """\
import copy, io, pickle, threading, weakref
import torch
from torch.autograd import Function
from torch.autograd.function import InplaceFunction

def leaf(*values): return torch.tensor([float(v) for v in values], requires_grad=True)

class Scale(Function):
    def __init__(self, k): self.k = k
    def forward(self, x): return x * self.k
    def backward(self, g): return g * self.k

class Layer(torch.nn.Module):
    def __init__(self, op):
        super().__init__()
        self.op = op
    def forward(self, x): return self.op(x)
"""
AS_BEFORE = {
    "constructor_runs_once_and_at_once": (
        """
        made = []
        class F(Function):
            def __init__(self, settings):
                if settings["k"] < 0: raise ValueError("negative")
                made.append(settings["k"])
                self.k = settings["k"]
            def forward(self, x): return x * self.k
        def run():
            settings = {"k": 10}
            first = F(settings)
            settings["k"] = -1
            try: F(settings)
            except ValueError: made.append("refused")
            return first(leaf(1)), first(leaf(2)), made, first.k
        """,
        [[10], [20], [10, "refused"], 10],
    ),
    "an_option_that_is_set_between_the_calls_and_backward": (
        """
        def run():
            f, x = Scale(2), leaf(1)
            first, second = f(x), f(x)
            f.k = 5
            first.sum().backward()
            return x.grad
        """,
        [5],
    ),
    "none_becomes_zeros": (
        """
        class F(Function):
            def forward(self, x, w, index): return x * 2
            def backward(self, g): return g * 2, None, None, None, None
        def run():
            x, w = leaf(1), torch.ones(1, 2, dtype=torch.double, requires_grad=True)
            F()(x, w * 3, torch.tensor([0])).sum().backward()
            return x.grad, w.grad, str(w.grad.dtype)
        """,
        [[2], [[0, 0]], "torch.float64"],
    ),
    "none_from_a_variable_or_a_helper": (
        """
        def nothing(g): return None
        class F(Function):
            def forward(self, x): return x * 2
            def backward(self, g): return nothing(g)
        class G(Function):
            def forward(self, x): return x * 2
            def backward(self, g):
                grad = None
                if g.sum() > 5: grad = g * 2
                return grad
        class H(Function):
            def forward(self, x): return x * 2
            def backward(self, g): pass
        def run():
            x = leaf(1)
            return [torch.autograd.grad(y.sum(), x)[0] for y in (F()(x), G()(x), H()(x))]
        """,
        [[0], [0], [0]],
    ),
    "a_tensor_option_is_no_input": (
        """
        def run():
            w, x = leaf(3), leaf(1)
            k = w * 1
            Scale(k)(x).sum().backward()
            return Scale(w)(torch.ones(1)).requires_grad, x.grad, w.grad
        """,
        [False, [3], None],
    ),
    "needs_input_grad": (
        """
        seen = []
        class F(Function):
            def __init__(self, k=1): self.k = k
            def forward(self, *inputs):
                seen.append(self.needs_input_grad)
                return sum(inputs)
            def backward(self, g):
                seen.append(self.needs_input_grad[-1])
                return tuple(g if wanted else None for wanted in self.needs_input_grad)
        def run():
            x = leaf(1)
            F(2)(torch.ones(1), x).sum().backward()
            return seen, x.grad
        """,
        [[[False, True], True], [1]],
    ),
    "several_outputs": (
        """
        class F(Function):
            def forward(self, x):
                mask = (x > 0).float()
                self.mark_non_differentiable(mask)
                self.save_for_backward(mask, None)
                return x * mask, x * 3, mask
            def backward(self, a, b, c):
                mask, nothing = self.saved_tensors
                return a * mask + b * 3 + c
        class One(Function):
            def forward(self, x): return (x * 2,)
        def run():
            x = leaf(-1, 2)
            outputs = F()(x)
            outputs[0].sum().backward()
            return [y.requires_grad for y in outputs], x.grad, type(One()(x)).__name__
        """,
        [[True, True, False], [0, 1], "tuple"],
    ),
    "in_place": (
        """
        class F(InplaceFunction):
            def forward(self, x):
                if self.inplace: self.mark_dirty(x)
                return x.mul_(3) if self.inplace else x * 3
            def backward(self, g): return g * 3
        def run():
            x = leaf(1)
            h = x * 1
            same = F(inplace=True)(h) is h
            F()(h).sum().backward()
            return same, h, x.grad
        """,
        [True, [3], [9]],
    ),
    "an_input_is_returned": (
        """
        class Reverse(Function):
            def forward(self, x): return x
            def backward(self, g): return -g
        def run():
            x, z = leaf(1), leaf(1)
            Reverse()(x).sum().backward()
            h = z * 1
            Reverse()(h).mul_(5)
            h.sum().backward()
            return x.grad, h, z.grad
        """,
        [[-1], [5], [5]],
    ),
    "a_saved_output_is_changed": (
        """
        class F(Function):
            def __init__(self, reads): self.reads = reads
            def forward(self, x):
                y = x * 2
                self.save_for_backward(y)
                return y
            def backward(self, g): return g * self.saved_tensors[0] if self.reads else g
        def run():
            x = leaf(1)
            F(False)(x).mul_(3).sum().backward()
            try: F(True)(x).mul_(3).sum().backward()
            except RuntimeError as error: return x.grad, "inplace" in str(error)
        """,
        [[3], True],
    ),
    "state_is_carried_and_seen": (
        """
        class F(Function):
            def __init__(self): self.calls, self.k = 0, 1
            def forward(self, x):
                self.calls += 1
                self.out = x * self.calls
                return self.out
            def backward(self, g):
                self.last = g.sum().item()
                return g * self.k
        def run():
            f, x = F(), leaf(1)
            f(x).sum().backward()
            y = f(x)
            f.k = 10
            (y + f.out).sum().backward()
            return y, f.calls, f.last, x.grad
        """,
        [[2], 2, 2, [21]],
    ),
    "derived_classes": (
        """
        class Base(Function):
            unit = 2
            def __init__(self, k):
                Function.__init__(self)
                self.pick = self.scaled
                self.k = k
            def scaled(self, x): return x * self.k * self.unit
        class F(Base):
            def forward(self, x): return self.pick(x)
            def backward(self, g): return self.scaled(g)
        class G(F):
            def forward(self, x): return super(G, self).forward(x) + 1
        def run():
            x = leaf(1)
            y = Layer({"g": G}["g"](3))(x)
            y.sum().backward()
            return y, x.grad
        """,
        [[7], [6]],
    ),
    "methods_come_from_a_mixin": (
        """
        class Scaling(object):
            def forward(self, x): return x * self.k
            def backward(self, g): return g * self.k * 10
        class F(Scaling, Function):
            def __init__(self, k): self.k = k
        def run():
            x = leaf(1)
            y = F(3)(x)
            y.sum().backward()
            return y, x.grad
        """,
        [[3], [30]],
    ),
    "the_base_has_another_name": (
        """
        Op = torch.autograd.function.InplaceFunction
        class F(Op):
            def forward(self, x): return x * (2 if self.inplace else 3)
        def run(): return F(True)(leaf(1)), F()(leaf(1))
        """,
        [[2], [3]],
    ),
    "a_call_of_its_own": (
        """
        class Times(Function):
            @staticmethod
            def forward(ctx, x, k=1): return x * k
        class Derived(Times):
            def __call__(self, x): return self.apply(x, 2)
        class Further(Derived): pass
        class Calling:
            __call__ = lambda self, x: self.apply(x, 3)
        class Mixed(Calling, Times): pass
        class Stores(Function):
            def __init__(self, factor): self.factor = factor
            @staticmethod
            def forward(ctx, x, k): return x * k
            def __call__(self, x): return Stores.apply(x, self.factor * 2)
        class Unmarked(Function):
            def forward(ctx, x, k): return x * k
            def __call__(self, x): return self.apply(x, 5)
        class Shifted(Scale):
            def __call__(self, x): return super().__call__(x + 1)
        def run():
            x = leaf(1)
            return (Derived()(x), Further()(x), Mixed()(x), Stores(2)(x), Unmarked()(x),
                    Shifted(3)(x))
        """,
        [[2], [2], [3], [4], [5], [6]],
    ),
    "a_method_applies_it": (
        """
        class F(Function):
            def __init__(self, factor): self.factor = factor
            @staticmethod
            def forward(ctx, x, k): return x * k
            def twice(self, x): return self.apply(self.apply(x, self.factor), self.factor)
        def run(): return F(3).twice(leaf(1))
        """,
        [9],
    ),
    "methods_are_called_directly": (
        """
        def run():
            f, x = Scale(3), leaf(1)
            f.forward(x).sum().backward()
            return x.grad, f.backward(torch.ones(1))
        """,
        [[3], [3]],
    ),
    "backward_twice_and_a_second_order": (
        """
        def run():
            x = leaf(1)
            y = Scale(3)(x).sum()
            y.backward()
            y.backward()
            first, = torch.autograd.grad((Scale(3)(x) ** 2).sum(), x, create_graph=True)
            try: first.sum().backward()
            except RuntimeError as error: return "twice" in str(error), first
        """,
        [True, [18]],
    ),
}
# These raised or gave a wrong gradient, so the values are what the code says.
NOW_RIGHT = {
    "one_instance_twice_in_a_graph": (
        """
        class Square(Function):
            def forward(self, x):
                self.x = x
                return x * x
            def backward(self, g): return 2 * self.x * g
        def run():
            f, x = Square(), leaf(3)
            f(f(x)).sum().backward()
            return x.grad
        """,
        [108],
    ),
    "an_option_reaches_every_call_and_what_backward_stores_does_not": (
        """
        class F(Function):
            def __init__(self, k): self.k = k
            def forward(self, x):
                self.x = x
                return x * x
            def backward(self, g):
                x, self.x = self.x, None
                return 2 * x * g * self.k
        def run():
            f, x, y = F(1), leaf(3), leaf(4)
            total = f(x) + f(y)
            f.k = -1
            total.sum().backward()
            return x.grad, y.grad
        """,
        [[-6], [-8]],
    ),
    "one_instance_in_two_threads": (
        """
        both = threading.Barrier(2, timeout=20)
        class Square(Function):
            def forward(self, x):
                self.x = x
                both.wait()
                return self.x * x
            def backward(self, g): return 2 * self.x * g
        def run():
            f, xs, ys = Square(), [leaf(3), leaf(5)], []
            threads = [threading.Thread(target=lambda x=x: ys.append(f(x))) for x in xs]
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            sum(ys).backward()
            return [x.grad for x in xs]
        """,
        [[6], [10]],
    ),
    "a_view_of_a_new_tensor_is_changed": (
        """
        class F(Function):
            def forward(self, x): return (x * 3).view(1, 1)
            def backward(self, g): return g.view(1) * 3
        def run():
            x = leaf(1)
            F()(x).mul_(5).sum().backward()
            return x.grad
        """,
        [15],
    ),
    "pickled_and_copied": (
        """
        class Keeps(Function):
            def __init__(self, k): self.k = k
            def forward(self, x):
                self.x, self.y = x, x * self.k
                self.save_for_backward(x)
                return self.y
        class Plain(Function):
            def forward(self, x): return x * 2
        def copies(layer):
            file = io.BytesIO()
            torch.save(layer, file)
            file.seek(0)
            saved = torch.load(file, weights_only=False)
            return saved, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))
        def run():
            layers = [Layer(Keeps(3)), Layer(Keeps(4)), Layer(Plain())]
            alive = layers[1](leaf(1) * 1)
            return [[each(leaf(1)).item() for each in copies(layer)] for layer in layers]
        """,
        [[3, 3, 3], [4, 4, 4], [2, 2, 2]],
    ),
    "applied_from_outside": (
        """
        class Twice(Function):
            def forward(self, x): return x * 2
        def run():
            unseen = globals()["Tw" + "ice"]
            return unseen.apply(leaf(1)), unseen()(leaf(2))
        """,
        [[2], [4]],
    ),
    "a_kept_output_is_freed": (
        """
        class F(Function):
            def forward(self, x):
                self.outputs = [x * 2]
                self.y = self.outputs[0]
                return self.y
        def run():
            import gc
            gc.disable()
            return weakref.ref(F()(leaf(1)))() is None
        """,
        True,
    ),
}
DRIVER = """
import importlib, json, sys, traceback
results = {}
for name in sys.argv[1:]:
    try:
        results[name] = importlib.import_module(name).run()
    except Exception:
        results[name] = traceback.format_exc()
print(json.dumps(results, default=lambda tensor: tensor.tolist()))
"""
CASES = AS_BEFORE | NOW_RIGHT
FILES = {f"{name}.py": HEAD + dedent(text) for name, (text, _) in CASES.items()}


def results(python, folder, names):
    command = [python, "-c", DRIVER, *names]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    if find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    folder = tmp_path_factory.mktemp("same")
    assert migrated(folder, FILES).blockers == []
    return results(sys.executable, folder, CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_converted_function_gives(name, converted):
    assert converted[name] == CASES[name][1]


@pytest.mark.parametrize("line", ["from common import *", "from common import Function"])
def test_a_base_that_another_module_imports(line, tmp_path):
    pytest.importorskip("torch")
    user = f"""{line}
from common import torch
class Halve(Function):
    def forward(self, x): return x / 2
def run(): return Halve()(torch.ones(1))
"""
    files = {"user.py": user, "common.py": "import torch\nfrom torch.autograd import Function\n"}
    assert migrated(tmp_path, files).blockers == []
    assert results(sys.executable, tmp_path, ["user"]) == {"user": [0.5]}


@pytest.mark.parametrize("key", ["FACTORS.get(id(self), 1)", "FACTORS[self]"])
def test_an_instance_that_is_a_key_is_a_blocker(key, tmp_path):
    code = f"""from torch.autograd import Function
class F(Function):
    def forward(self, x): return x * {key}
f = F()
"""
    outcome = migrated(tmp_path, {"ops.py": code})
    assert outcome.result.changes == ()
    assert ["by identity" in finding.help for finding in outcome.blockers] == [True]


@pytest.mark.skipif("OLD_TORCH_PYTHON" not in os.environ, reason="needs PyTorch 1.1 to 1.4")
def test_the_original_gave_the_same(tmp_path):
    write_files(tmp_path, FILES)
    expected = {name: value for name, (_, value) in AS_BEFORE.items()}
    assert results(os.environ["OLD_TORCH_PYTHON"], tmp_path, AS_BEFORE) == expected
