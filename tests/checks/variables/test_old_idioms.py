"""Which code counts as written for PyTorch 0.3, and what is reported and not changed."""

from textwrap import dedent

import pytest

from tests.support.migration import migrated

HEAD = "import torch\nfrom torch.autograd import Variable\n"
FFI = {
    "build.py": """
        from torch.utils.ffi import create_extension
        ffi = create_extension('_ext.lib', headers=['lib.h'], sources=['lib.c'])
        ffi.build()
        """,
    "lib.h": "int one(void);\n",
    "lib.c": "int one(void) { return 1; }\n",
}
TEST = "def pick(x):\n    return x if x.dim() == 0 else x.t()\n"


def ported(folder, code, beside=None, **options):
    return migrated(folder, {"net.py": HEAD + dedent(code), **(beside or {})}, **options)


def left(outcome):
    return [finding.rule for finding in outcome.result.remaining]


@pytest.mark.parametrize(
    ("more", "beside", "is_fixed", "reported"),
    [
        ("", {}, False, []),
        ("", FFI, False, ["variable-idiom"]),
        ("", {**FFI, "README.md": "Needs PyTorch 0.3.1"}, True, []),
        ("", {**FFI, "README.md": "Needs PyTorch 0.4.1"}, False, []),
        ("x = torch.tensor(1)", FFI, False, []),
        ("print(loss.data[0])", {}, True, []),
        ("print(loss.data[0], torch.tensor(1))", {}, False, ["variable-idiom"]),
    ],
)
def test_a_count_of_dimensions_changes_only_in_old_code(more, beside, is_fixed, reported, tmp_path):
    outcome = ported(tmp_path, f"{TEST}{more}\n", beside)
    assert ("x.numel() == 0" in outcome.text) == is_fixed
    assert left(outcome) == reported


def test_a_branch_that_drops_the_value_is_not_for_a_scalar(tmp_path):
    code = "def loss(x):\n    if x.size():\n        return x.mean()\n    return 0\n"
    assert "if x.numel():" in ported(tmp_path, code, FFI).text


@pytest.mark.parametrize(
    "code",
    [
        "def f(layer): return layer.weight.data[0]",
        "def f(x): return x.data[0].size(0), x.data[0][1], torch.unsqueeze(x.data[0], 0)",
        "def f(losses, x): return losses[0], x.max(1)[0], x.sum(1)[0]",
        "def f(loss): return loss[0]",
        "def f(x): x.data[0] = 1",
        "def f(x): return Variable(x.data * 2).sum()",
        "def f(x, y): return (Variable(y) * x.data.max().item()).sum()",
        "def f(state, xs): return {state: [x for x in xs]}[state]",
        "def f(args): return args.volatile",
    ],
)
def test_what_means_the_same_is_left_alone(code, tmp_path):
    assert ported(tmp_path, code, from_torch="0.3").rules == set()


@pytest.mark.parametrize(
    "code",
    [
        "def f(self, x):\n    self.input = Variable(x, volatile=True)",
        "def f(xs):\n    for x in xs:\n        yield Variable(x, volatile=True)",
        "def f(net, x):\n    net(Variable(x, volatile=True)).sum().backward()",
        "def f(net, x):\n    return net(Variable(x, volatile=True))\nf(1, 2).backward()",
        "def f(net, x, coin):\n    return net(Variable(x, volatile=coin()))",
        "def f(net, x, a):\n    x = Variable(x, volatile=a)\n    a = 1\n    return net(x)",
        "def f(net, x):\n    return net(x), net(Variable(x, volatile=True))",
        "def f(net, x):\n    return net(x) * net(Variable(x, volatile=True)).data.max().item()",
        "x = Variable(torch.ones(1), volatile=True)\ndef f(net):\n    return net(x)",
    ],
)
def test_a_volatile_that_cannot_be_followed_is_reported(code, tmp_path):
    outcome = ported(tmp_path, code)
    assert outcome.text == HEAD + code
    assert left(outcome) == ["volatile-variable"]


def test_no_grad_is_not_repeated(tmp_path):
    code = "with torch.no_grad():\n    y = net(Variable(x, volatile=True))\n"
    assert ported(tmp_path, code).text == HEAD + code.replace(", volatile=True", "")


def test_an_error_that_stood_for_nothing_found_is_reported(tmp_path):
    code = """
        for boxes in batch:
            keep = torch.nonzero(boxes[:, 4])
            try:
                boxes = boxes[keep[:, 0]]
            except Exception:
                continue
        """
    assert left(ported(tmp_path, code, from_torch="0.3")) == ["variable-idiom"]


def test_variable_under_another_name_loses_its_graph_too(tmp_path):
    code = """
        from torch.autograd import Variable as V

        def scores(x):
            criterion, net = torch.nn.L1Loss(), torch.nn.Linear(1, 1)
            gap = criterion(V(x), V(x + 2))
            out = net(V(x, volatile=True))
            return out.requires_grad, gap.data[0]
        """
    names = {}
    exec(ported(tmp_path, code, FFI).text, names)
    assert names["scores"](names["torch"].ones(1, 1)) == (False, 2)


def test_a_count_of_dimensions_in_a_variable_is_reported(tmp_path):
    code = "def loss(x):\n    rank = x.dim()\n    return 0 if rank == 0 else x.mean()\n"
    assert left(ported(tmp_path, code, from_torch="0.3")) == ["variable-idiom"]
