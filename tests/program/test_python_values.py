"""What the model says of a Python expression, held against what the expression gives when run."""

import ast
from textwrap import dedent, indent

import numpy
import pytest
import torch

from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.dtypes import Dtype
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.program.python.values.model import value_of
from migrator.program.python.values.value import Device, Form
from migrator.sources.source import Source
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import Script

HEAD = """\
import numpy as np
import torch
import torch.nn.functional as F

def best(scores):
    values, indices = scores.topk(2)
    return values.float(), indices

class Holder(torch.nn.Module):
    def __init__(self, count):
        super().__init__()
        self.count, self.order = count, None
        self.order = torch.randperm(count)
        self.register_buffer("mean", torch.zeros(2))
        self.layer = torch.nn.Linear(2, 2)

    def run(self, x):
"""
TENSOR, ARRAY, NUMBER = Form.TENSOR, Form.ARRAY, Form.NUMBER
BOOL, INT, FLOAT = Dtype.BOOL, Dtype.INTEGRAL, Dtype.FLOATING


def module(body):
    *statements, last = dedent(body).split("; ")
    return HEAD + indent("\n".join([*statements, f"return {last}"]), " " * 8) + "\nHolder(3)\n"


def modelled(folder, text):
    path = folder / "model.py"
    path.write_text(text)
    script = Script(Source.read(path))
    project = Project({}, {path: Extension(folder)}, ClangWorker(), {path: script})
    tree = Tree.of(script)
    result = [node for node in ast.walk(tree.root.body[-2]) if isinstance(node, ast.Return)][-1]
    return value_of(project, tree, result.value)


def observed(text):
    names = {}
    exec(text, names)
    value = names["Holder"](3).run(torch.ones(2, 2))
    form = TENSOR if torch.is_tensor(value) else ARRAY if hasattr(value, "dtype") else NUMBER
    return form, {"b": BOOL, "f": FLOAT}.get(
        numpy.array(value.tolist() if form is TENSOR else value).dtype.kind, INT
    )


@pytest.mark.parametrize(
    ("body", "form", "dtype"),
    [
        ("x", None, None),
        ("x > 0", None, BOOL),
        ("n = x.size(0); x", TENSOR, None),
        ("x.size(0) * x.shape[1]", NUMBER, INT),
        ("a, b = x.size(); a / b", NUMBER, FLOAT),
        ("best(x)[1] + 1", TENSOR, INT),
        ("a, b = best(x); a", TENSOR, FLOAT),
        ("_, at = torch.max(x, 1); at.view(-1)[:1]", TENSOR, INT),
        ("torch.max(x.float(), x.float())", TENSOR, FLOAT),
        ("(x.detach() > 0).sum().item()", NUMBER, INT),
        ("x.long().numpy() / 2", ARRAY, FLOAT),
        ("torch.from_numpy(np.zeros(3, dtype=np.int32))", TENSOR, INT),
        ("kind = torch.bool; x.new_zeros(2, dtype=kind)", TENSOR, BOOL),
        ("x.long().to(x.device)", TENSOR, INT),
        ("x.long().type_as(x)", TENSOR, None),
        ("self.order", TENSOR, INT),
        ("self.count", NUMBER, INT),
        ("self.mean", TENSOR, FLOAT),
        ("self.layer(x)", TENSOR, FLOAT),
        ("y = x.long(); y = y.float(); y", TENSOR, FLOAT),
        ("y = x.long(); if len(x): y = y.float(); y", TENSOR, None),
        ("y = x.long(); for _ in x: y = y + 1; y", TENSOR, INT),
        ("y = x.long(); for _ in x: z = y\nfor _ in x: z = y;y = z * 0.5; z", TENSOR, None),
        ("y = 0; y += x.float(); y", TENSOR, FLOAT),
        (
            "parts = []; for i, row in enumerate(x): parts.append(row.long()); torch.cat(parts)",
            TENSOR,
            INT,
        ),
        ("y = x.long(); z = [y for y in (1.0, 2.0)]; y", TENSOR, INT),
        ("F.softmax(x, 1)", TENSOR, FLOAT),
    ],
)
def test_the_model_agrees_with_a_run(body, form, dtype, tmp_path):
    value, real = modelled(tmp_path, module(body)), observed(module(body))
    assert (value.form, value.dtype) == (form, dtype)
    assert (form or real[0], dtype or real[1]) == real


@pytest.mark.parametrize(
    ("body", "device"),
    [
        ("torch.arange(3) + 1", Device.CPU),
        ("torch.arange(3, device=x.device)", None),
        ("torch.arange(3).to(x.device)", None),
        ("y = torch.zeros(3); if x.is_cuda: y = y.cuda(); y", Device.GPU),
        ("where = torch.device('cuda:0'); torch.ones(2).to(where) > 0", Device.GPU),
        ("torch.cuda.LongTensor(2).cpu()", Device.CPU),
        ("self.order", Device.CPU),
        ("self.mean", None),
    ],
)
def test_devices(body, device, tmp_path):
    assert modelled(tmp_path, module(body)).device is device
