"""Ported calls run under the installed PyTorch, and give what old PyTorch gave."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.migration import migrated
from tests.support.toolchain import require_gpu

CALLS = Path(__file__).parents[2] / "fixtures/python_calls.py"
RECORDED = dict(map(json.loads, CALLS.with_suffix(".jsonl").read_text().splitlines()))
pytestmark = pytest.mark.filterwarnings("ignore")


def ported(folder, text):
    outcome = migrated(folder, {"code.py": text}, select=["python-calls"])
    assert outcome.result.remaining == ()
    return folder / "code.py"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    pytest.importorskip("torch")
    path = ported(tmp_path_factory.mktemp("calls"), CALLS.read_text())
    return json.loads(subprocess.check_output([sys.executable, path, "in_"]))


def flat(result):
    if isinstance(result, dict):
        return [str(result["shape"]), result["dtype"], *result["values"]]
    if isinstance(result, list):
        return ["[", *(value for each in result for value in flat(each)), "]"]
    return [result]


@pytest.mark.parametrize("name", RECORDED)
def test_the_result_is_that_of_old_pytorch(results, name):
    old = flat(RECORDED[name])
    assert flat(results[name]) == [
        pytest.approx(each, rel=1e-6, abs=1e-7) if isinstance(each, float) else each for each in old
    ]


CONVOLUTIONS = """
import torch

FLAGS = [False, True, False]

def weight_grad(transpose, shape, grad, x):
    name = 'aten::cudnn_convolution_transpose_backward_weight' if transpose else 'aten::cudnn_convolution_backward_weight'
    return torch._C._jit_get_operation(name)(shape, grad, x, (1, 0), (2, 1), (1, 2), 2, *FLAGS)

def input_grad(transpose, shape, grad, weight):
    if transpose:
        op, _ = torch._C._jit_get_operation('aten::cudnn_convolution_transpose_backward_input')
        return op(grad, weight, (1, 0), (2, 1), (1, 2), 2, *FLAGS)
    op = torch.ops.aten.cudnn_convolution_backward_input
    return op(shape, grad, weight, (1, 0), (2, 1), (1, 2), 2, False, True)
"""  # noqa: E501


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_cudnns_backward_passes_agree_with_autograd(tmp_path, device):
    torch = pytest.importorskip("torch")
    if device == "cuda":
        require_gpu()
    code = runpy.run_path(ported(tmp_path, CONVOLUTIONS))
    cudnn, functional = torch.backends.cudnn, torch.nn.functional
    flags = cudnn.benchmark, cudnn.deterministic, cudnn.allow_tf32
    for transpose, convolve in enumerate([functional.conv2d, functional.conv_transpose2d]):
        options = {"dtype": torch.float64, "device": device, "requires_grad": True}
        x, weight = torch.randn(2, 4, 6, 7, **options), torch.randn(4, 2, 3, 3, **options)
        y = convolve(x, weight, stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2)
        grad = torch.randn_like(y)
        found = (
            code["input_grad"](transpose, x.shape, grad, weight),
            code["weight_grad"](transpose, weight.shape, grad, x),
        )
        torch.testing.assert_close(found, torch.autograd.grad(y, (x, weight), grad))
    assert (cudnn.benchmark, cudnn.deterministic, cudnn.allow_tf32) == flags


AMP = """
import torch
from torch.cuda import amp
from torch.cuda.amp import autocast, custom_bwd, custom_fwd

class Double(torch.autograd.Function):
    @staticmethod
    @custom_fwd
    def forward(ctx, x):
        return x * 2

    @staticmethod
    @custom_bwd
    def backward(ctx, grad):
        return grad * 2

def regions():
    with torch.autocast('cpu', dtype=torch.float16), torch.cpu.amp.autocast():
        dtype = (torch.ones(2, 2) @ torch.ones(2, 2)).dtype
    return dtype, autocast(False)._enabled, amp.autocast().fast_dtype, amp.GradScaler(4.0)._device
"""


def test_amp_keeps_its_dtypes_and_no_longer_warns(tmp_path, recwarn):
    torch = pytest.importorskip("torch")
    code = runpy.run_path(ported(tmp_path, AMP))
    x = torch.ones(1, requires_grad=True)
    code["Double"].apply(x).backward()
    assert x.grad == 2
    assert code["regions"]() == (torch.bfloat16, False, torch.float16, "cuda")
    assert not [
        each for each in recwarn if "amp" in str(each.message) and each.category is FutureWarning
    ]


ONNX = """
import torch
import torch.onnx.symbolic_registry as registry

def exported(name):
    registry.register_op(name, lambda g, x: g.op('Neg', x), '', 11)
    registry.register_op('tanh', lambda g, x: g.op('Abs', x), '', 11)
    model = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Tanh())
    try:
        graph, _, _ = torch.onnx.utils._model_to_graph(model, (torch.ones(2),))
    finally:
        registry.unregister_op(name, '', 11)
        registry.unregister_op('tanh', '', 11)
    return [node.kind() for node in graph.nodes()]
"""


def test_the_exporter_uses_a_registered_symbolic(tmp_path):
    pytest.importorskip("torch")
    from torch.onnx._internal.torchscript_exporter._globals import GLOBALS

    GLOBALS.export_onnx_opset_version = 11
    assert runpy.run_path(ported(tmp_path, ONNX))["exported"]("relu") == ["onnx::Neg", "onnx::Abs"]


VISION = """
import torch
import torchvision.transforms.functional as F
from torchvision import transforms, utils

image = torch.arange(12.0).view(1, 3, 4)
grid = utils.make_grid(image, normalize=True, range=(0, 22))
corner = F.crop(image, i=1, j=2, h=2, w=1)
shifted = F.affine(image, 0, [1, 0], 1, 0, resample=0, fillcolor=[7])
turned = F.rotate(image, 180, resample=None)
random = transforms.RandomAffine(0, resample=2, fillcolor=5)
"""


def test_torchvisions_keywords_keep_their_meaning(tmp_path):
    pytest.importorskip("torchvision")
    code = runpy.run_path(ported(tmp_path, VISION))
    assert code["grid"].max() == 0.5
    assert code["corner"].flatten().tolist() == [6, 10]
    assert code["shifted"][0, 0].tolist() == [7, 0, 1, 2]
    assert code["turned"][0, 0].tolist() == [11, 10, 9, 8]
    assert (code["random"].interpolation.value, code["random"].fill) == ("bilinear", 5)


def test_an_old_comparison_broadcasts_the_expected_value_and_still_fails(tmp_path):
    torch = pytest.importorskip("torch")
    text = "import torch\ncheck = lambda a, b: torch.testing.assert_allclose(a, b, 0, atol=0.1)\n"
    migrated(tmp_path, {"code.py": text}, select=["python-calls"], from_torch="1.1")
    check, batch = runpy.run_path(str(tmp_path / "code.py"))["check"], torch.ones(3, 2)
    check(batch, torch.ones(2))
    check(batch, [1, 1.05])
    with pytest.raises(AssertionError):
        check(batch, [1, 2])
    with pytest.raises(RuntimeError):
        check(batch[0], batch)
