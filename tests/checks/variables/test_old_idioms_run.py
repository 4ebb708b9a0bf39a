"""Ported code from PyTorch 0.3 runs, and gives what that release documented."""

import json
import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest

from tests.support.migration import migrated

HEAD = """\
import torch
import torch.nn.functional as F
from torch.autograd import Variable
net = torch.nn.Linear(2, 2)
ones = torch.ones(1, 2)
"""
# Each has the code, whose `run()` gives the value beside it.
CASES = {
    "emptiness": (
        """
        def ask(x):
            return [bool(x.size()), not x.size(), x.dim() == 0, 0 < x.dim(), len(x.size()) != 0,
                    x.size() == torch.Size([]), x.ndimension() < 1, len(x.shape) > 0]
        def run(): return ask(torch.FloatTensor()), ask(torch.ones(2, 3))
        """,
        [
            [False, True, True, False, False, True, True, False],
            [True, False, False, True, True, False, False, True],
        ],
    ),
    "mean_of_nothing": (
        """
        def loss(errors):
            if errors.size():
                return errors.mean().data[0]
            return 0
        def run(): return loss(torch.FloatTensor()), loss(torch.FloatTensor([1, 3]))
        """,
        [0, 2],
    ),
    "nonzero_of_nothing": (
        """
        def ask(x):
            found = torch.nonzero(x > 0)
            return [found.dim() > 1, len(found.size()) == 2, 1 if x.nonzero().size() else 0]
        def run(): return ask(torch.zeros(3)), ask(ones[0])
        """,
        [[False, False, 0], [True, True, 1]],
    ),
    "other_sizes": (
        """
        import numpy as np
        class Stack:
            def size(self): return 0
        def run():
            stack, array = Stack(), np.float32(1)
            return [1 if stack.size() else 0, len(array.shape) == 0, ones.dim() == 1]
        """,
        [0, True, False],
    ),
    "scalars": (
        """
        def run():
            x = Variable(torch.FloatTensor([[1, 2], [3, 4]]), requires_grad=True)
            total = x.sum()
            kept = total[0]
            objective = net(x).abs().mean() * 0 + 5
            objective.backward()
            losses = [x.mean(), x.max()]
            return [
                total.data[0], (x.sum() + x.mean()).data.cpu().numpy()[0], objective.data[0],
                [v.data[0] for v in losses], kept.requires_grad, F.l1_loss(x, x.detach()).data[0],
                torch.cat([x.sum(), x.min()]).tolist(), losses[0].item(), x.data[0].tolist(),
            ]
        """,
        [10, 12.5, 5, [2.5, 4], True, 0, [10, 1], 2.5, [1, 2]],
    ),
    "loss_without_data": (
        """
        def criterion_of(name): return getattr(torch.nn, name)()
        def run():
            loss = criterion_of("L1Loss")(net(ones) * 0, ones)
            loss.backward()
            plain = loss.data
            padded = torch.cat([net(ones).sum()[None], loss.sum().flatten()])
            return "%d" % loss[0], loss[0].requires_grad, plain[0], list(padded.shape)
        """,
        ["1", True, 1, [2]],
    ),
    "scalar_or_vector": (
        """
        def show(score): return "%.1f" % score.data[0]
        def run(): return [show(x) for x in (Variable(ones).sum(), torch.FloatTensor([7, 8]))]
        """,
        ["2.0", "7.0"],
    ),
    "loss_of_each_sample": (
        """
        def run():
            loss = F.mse_loss(ones[0], ones[0] * 3, reduction="none")
            return float(loss.data[0])
        """,
        4,
    ),
    "squeeze": (
        """
        def rows(table, mask):
            keep = mask.nonzero().squeeze()
            return len(keep), table[keep].tolist()
        def run(): return rows(torch.eye(2), torch.LongTensor([0, 1]))
        """,
        [1, [[0, 1]]],
    ),
    "numbers": (
        """
        def run():
            labels = torch.LongTensor([2, 2, 5])
            counts, names = {}, {2: "cat", 5: "dog"}
            for label in labels:
                counts[label] = counts.get(label, 0) + 1
            share = labels.eq(Variable(labels).data[0:1]).sum() / 4
            labels[0], labels[2] = labels[2], labels[0]
            return sorted(counts.items()), names[labels[0]], share, labels.tolist()
        """,
        [[[2, 2], [5, 1]], "dog", 0.5, [5, 2, 2]],
    ),
    "resize": (
        """
        def run():
            holder = Variable(torch.FloatTensor(1))
            holder.data.resize_(ones.size()).copy_(ones)
            return holder.tolist()
        """,
        [[1, 1]],
    ),
    "volatile": (
        '''
        def run():
            shapes = []
            for batch in [ones, ones]:
                x = Variable(batch, volatile=True)
                y = x.float() @ net.weight
                if len(shapes): z = net(x)
                else: z = max([net(x)], key=lambda _: """a
                    b""")
                shapes.append([y.numpy().shape, z.numpy().shape])
            return shapes, net(ones).requires_grad
        ''',
        [[[[1, 2], [1, 2]]] * 2, True],
    ),
    "volatile_beside_training": (
        """
        def run():
            state = Variable(ones)
            state.volatile = True
            guess = net(Variable(ones))
            goal = net(state)
            goal.volatile = False
            loss = F.mse_loss(guess, goal + 1)
            other = F.mse_loss(net(ones), Variable(net(Variable(ones, volatile=True)).data + 1))
            (loss + other).backward()
            return goal.requires_grad, [round(g, 3) for g in net.bias.grad.tolist()]
        """,
        [False, [-2, -2]],
    ),
    "volatile_varies": (
        """
        def by_flag(train): return net(Variable(ones, volatile=not train)).requires_grad
        def by_branch(mode):
            if mode == "test":
                x = Variable(ones, volatile=True)
            else:
                x = Variable(ones)
            return net(x).requires_grad
        def by_member(self, is_test):
            if is_test:
                self.input.volatile = True
            return net(self.input).requires_grad
        def run():
            net.input = ones
            flags = [by_flag(True), by_flag(False), by_member(net, False), by_member(net, True)]
            return flags, by_branch("train"), by_branch("test")
        """,
        [[True, False, True, False], True, False],
    ),
    "volatile_returned": (
        """
        def wrap(x, volatile=False): return Variable(x, volatile=volatile)
        def inner(x): return [x.volatile, Variable(x.data, volatile=x.volatile).requires_grad]
        def run():
            trained = net(wrap(ones))
            tested = net(wrap(ones, volatile=True))
            asked = inner(wrap(ones, True))
            return trained.requires_grad, tested.requires_grad, asked, inner(ones)
        """,
        [True, False, [True, False], [False, False]],
    ),
}
DRIVER = """
import importlib, json, sys, warnings
warnings.filterwarnings("error", "volatile")
def result(name):
    try:
        return json.loads(json.dumps(importlib.import_module(name).run()))
    except Exception as error:
        return repr(error)
print(json.dumps({name: result(name) for name in sys.argv[1:]}))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    if find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")
    folder = tmp_path_factory.mktemp("idioms")
    files = {f"case_{name}.py": HEAD + dedent(code) for name, (code, _) in CASES.items()}
    assert migrated(folder, files, from_torch="0.3").blockers == []
    command = [sys.executable, "-c", DRIVER, *(f"case_{name}" for name in CASES)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_it_gave(name, results):
    assert results[f"case_{name}"] == CASES[name][1]
