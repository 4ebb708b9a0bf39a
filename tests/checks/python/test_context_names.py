"""Names that autograd has taken on a Function's context."""

import pytest
import torch

from migrator.checks.python.function_class import READ_ONLY_NOW, SETTINGS_NOW
from tests.support.migration import migrated

STATIC = """\
from torch.autograd import Function

class Base(Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.NAME = factor
        return x * factor

class Scale(Base):
    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.NAME, None

def f(x):
    return Scale.apply(x, 3)
"""
LEGACY = """\
from torch.autograd import Function

class Scale(Function):
    def __init__(self, factor):
        self.NAME = factor

    def forward(self, x):
        return x * self.NAME

    def backward(self, grad):
        return grad * self.NAME

def f(x):
    return Scale(3)(x)
"""


def ported(folder, text):
    return migrated(folder, {"scale.py": text}, select=["legacy-function", "context-attribute"])


def gradient(text):
    names, x = {}, torch.ones(1, requires_grad=True)
    exec(text, names)
    names["f"](x).backward()
    return x.grad.item()


@pytest.mark.parametrize("form", [STATIC, LEGACY], ids=["static", "legacy"])
@pytest.mark.parametrize("name", sorted(READ_ONLY_NOW | SETTINGS_NOW))
def test_what_was_stored_reaches_backward(tmp_path, form, name):
    outcome = ported(tmp_path, form.replace("NAME", name))
    assert (outcome.blockers, gradient(outcome.text)) == ([], 3)


@pytest.mark.parametrize("more", ["record(ctx)", "print(x.grad_fn.metadata)"])
def test_one_that_may_be_used_elsewhere_is_a_blocker(tmp_path, more):
    text = STATIC.replace("NAME", "metadata").replace("return x *", f"{more}; return x *")
    outcome = ported(tmp_path, text)
    assert (outcome.text, [f.line for f in outcome.blockers]) == (text, [6])


@pytest.mark.parametrize("use", ["ctx.metadata['a'] = 1", "ctx.materialize_grads = False"])
def test_todays_meaning_is_left(tmp_path, use):
    text = STATIC.replace("ctx.NAME = factor", use).replace("ctx.NAME", "3")
    assert (ported(tmp_path, text).rules, gradient(text)) == (set(), 3)
