"""Which Python is ported, reported or left alone, and by which evidence of its age."""

import pytest
import torch

from migrator import migrate
from tests.support import toolchain
from tests.support.migration import TORCH, migrated, write_files

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
setup(name="ops", ext_modules=[CppExtension("ops", ["ops.cpp"])])
"""
OLD = {"lib/ops.cpp": TORCH + 'void f(int n) { AT_CHECK(n, "none"); }\n', "lib/setup.py": SETUP}
ROW = "import torch\n\ndef row(heat):\n    return torch.argmax(heat, 1) / heat.size(1)\n"


def ported(folder, text, files=None, **options):
    files = {"model.py": text, ".git/HEAD": "", **(files or {})}
    return migrated(folder, files, select=["python-meaning"], **options)


def run(outcome, *arguments):
    names = {}
    exec(outcome.text.replace("import ops\n", "import torch as ops\n"), names)
    return names["f"](*arguments)


def test_an_extension_dates_the_python_outside_its_folder(tmp_path):
    assert "torch.argmax(heat, 1) // heat.size(1)" in ported(tmp_path, ROW, OLD).text


def test_a_file_that_is_named_alone_is_dated_too(tmp_path):
    write_files(tmp_path, {"model.py": ROW, "requirements.txt": "torch==1.4.0\n", ".git/HEAD": ""})
    assert [f.rule for f in migrate(tmp_path / "model.py").findings] == ["python-changed-meaning"]


def test_nothing_is_said_without_evidence_or_of_a_file_with_newer_names(tmp_path):
    assert ported(tmp_path / "a", ROW).rules == set()
    assert ported(tmp_path / "b", ROW + "norm = torch.linalg.norm\n", OLD).rules == set()


@pytest.mark.parametrize(
    "files",
    [{"requirements.txt": "torch==1.4.0\n"}, OLD | {"new.py": "import torch\ntorch.compile\n"}],
)
def test_a_pin_or_contrary_evidence_gives_a_hazard(files, tmp_path):
    outcome = ported(tmp_path, ROW, files)
    assert (outcome.text, outcome.rules) == (ROW, {"python-changed-meaning"})


@pytest.mark.parametrize(
    "body",
    [
        "return x / y",
        "return x.sum() / (y.detach() > 0).sum()",
        "return (x.topk(3)[1] / y).int().float()",
        "return x.long().numpy() / 2, x.size(0) / 2, x.long().float() / 2",
        "return x * (1 - y), 1 - (x.detach() > 0).float()",
        "return torch.arange(4) // y, x.size(0) // 2",
        "return torch.full((2,), 0.5), torch.full((2,), 1).long()",
        "return x[(x.detach() > 0) + (y.detach() > 0)]",
        "return x.t().contiguous().view(-1), x.clone().view(-1)",
        "return torch.arange(4)[torch.randperm(4)], torch.ones(4)[y], torch.ones(4)[x.argmax()]",
        "return F.grid_sample(x, y, align_corners=False), F.interpolate(x, 4, mode='bilinear')",
        "return x.load_state_dict(torch.load(y)), torch.load(y, weights_only=True)",
    ],
)
def test_code_that_did_not_change_is_left(body, tmp_path):
    text = f"import torch\nimport torch.nn.functional as F\n\ndef f(x, y):\n    {body}\n"
    assert ported(tmp_path, text, from_torch="1.1").rules == set()


def test_a_parameter_holds_integers_only_if_all_calls_are_in_sight(tmp_path):
    text = "import torch\nclass A:\n    def half(self, x):\n        return x / 2\n"
    text += "    def run(self):\n        return self.half(torch.arange(-3, 3))\n"
    assert "rounding_mode" in ported(tmp_path / "a", text, from_torch="1.4").text
    other = {"other.py": "def g(a, x):\n    return a.half(x)\n"}
    assert ported(tmp_path / "b", text, other, from_torch="1.4").text == text


def test_a_division_over_several_lines_keeps_its_comments(tmp_path):
    text = "def f(x):\n    return ((x.long() - 9)  # from the middle\n            / 2)\n"
    outcome = ported(tmp_path, text, from_torch="1.4")
    assert "# from the middle" in outcome.text
    assert run(outcome, torch.tensor([2.0, 12.0])).tolist() == [-3, 1]


def test_code_for_0_3_keeps_its_floats_corners_and_plain_numbers(tmp_path):
    text = """\
        import torch
        from torch import nn

        def f(x):
            grown = nn.Upsample(scale_factor=2, mode="bilinear")(x.view(1, 1, 1, 2))
            return grown[0, 0, 0], torch.arange(0, 3) / 2, (x > 0).long().sum() / x.numel()
        """
    grown, halves, share = run(ported(tmp_path, text, from_torch="0.3"), torch.tensor([0.0, 3.0]))
    assert (grown.tolist(), halves.tolist(), share) == ([0, 1, 2, 3], [0, 0.5, 1], 0.5)


def test_arange_in_code_for_0_4_is_not_taken_for_integers(tmp_path):
    text = "import torch\nplaces = torch.arange(8) / 8\n"
    outcome = ported(tmp_path, text, from_torch="0.4")
    assert (outcome.text, outcome.rules) == (text, {"python-changed-meaning"})


def test_a_write_through_a_view_is_not_sent_to_a_copy(tmp_path):
    text = "import torch\ndef f(x):\n    y = x.t().clone()\n    y.view(-1)[0] = 1\n    return y\n"
    outcome = ported(tmp_path, text, from_torch="1.4")
    assert (outcome.text, outcome.rules) == (text, {"python-changed-meaning"})


@pytest.mark.parametrize(("extra", "count"), [("epoch", 0), ("args", 1)])
def test_a_checkpoint_is_reported_once_if_it_may_hold_objects(extra, count, tmp_path):
    text = "import torch\nsaved = torch.load(path)\nnet.load_state_dict(saved['net'])\nsaved['x']\n"
    saves = f"import torch\ntorch.save({{'net': net.state_dict(), 'x': {extra}}}, path)\n"
    outcome = ported(tmp_path, text, {"train.py": saves}, from_torch="1.4")
    assert (outcome.text, len(outcome.result.findings)) == (text, count)


INDEXES_CPU = """\
import torch
import ops

def f(boxes):
    small = ops.mul(boxes, 1.0)[:, 2] < 1
    positions = torch.arange(boxes.size(0))
    order = ops.argsort(positions.to(boxes.device))
    marks = torch.zeros(3, 2)
    marks[small, 1] = 7
    wide = boxes[:, [0, 2]].max(1)[0] > 2
    return positions[~small], positions[order], marks[:, 1], positions[wide]
"""


def indexed_on(device, folder):
    outcome = ported(folder, INDEXES_CPU, {"setup.py": SETUP, "ops.cpp": TORCH})
    results = run(outcome, torch.tensor([[0, 0, 2], [0, 0, 0.5], [0, 0, 3]], device=device))
    assert [result.tolist() for result in results] == [[0, 2], [0, 1, 2], [0, 7, 0], [2]]
    assert {result.device.type for result in results} == {"cpu"}
    return outcome


def test_an_index_is_brought_to_the_cpu(tmp_path):
    assert indexed_on("cpu", tmp_path).text.count(".cpu()") == 4


def test_a_cpu_tensor_takes_an_index_from_the_gpu(tmp_path):
    toolchain.require_gpu()
    with pytest.raises(RuntimeError, match="indices should be either on cpu"):
        torch.arange(2)[torch.tensor([1, 0], device="cuda")]
    indexed_on("cuda", tmp_path)


def test_an_index_that_is_taken_apart_is_truncated_in_every_step(tmp_path):
    source = """\
        import torch

        def peak(heat):
            _, kinds, height, width = heat.shape
            flat = torch.argmax(heat)
            layer = flat / width / height / kinds
            row = (flat / width) % height
            kind = (flat / width / height) % kinds
            return heat[layer, :, row, flat % width].max().item(), kind.item()
        """
    straddles = OLD | {"lib/ops.cpp": TORCH + "#include <TH/TH.h>\n"}
    assert migrated(tmp_path, {"peak.py": source, **straddles}).result.remaining == ()
    call = """
        import torch, peak
        heat = torch.zeros(2, 3, 4, 5)
        heat[1, 2, 3, 1] = 7
        print(peak.peak(heat))
        """
    assert toolchain.run_python(tmp_path, call) == "(7.0, 2)\n"


SIZES = """\
import torch

def as_sizes(x):
    if hasattr(x, "type") and x.type() == "torch.LongTensor":
        return x
    return torch.LongTensor(2).fill_(x)

def f(size, kernel, stride):
    return (size - as_sizes(kernel)) / as_sizes(stride)
"""


def test_random_numbers_that_were_floats_are_not_truncated(tmp_path):
    text = "import torch\nn = torch.randint(1, 9, (2,))\ndef f(x): return (x - n) / n\n"
    assert ported(tmp_path / "a", text, from_torch="0.4").rules == set()
    assert ported(tmp_path / "b", text, from_torch="1.0").rules == {"python-integer-division"}


def test_a_division_among_integer_tensors_is_truncated_before_type_promotion(tmp_path):
    outcome = ported(tmp_path / "a", SIZES, from_torch="0.4")
    assert outcome.rules == {"python-integer-division"}
    assert run(outcome, torch.tensor([8, 0]), 3, 2).tolist() == [2, -1]
    assert ported(tmp_path / "b", SIZES, from_torch="1.4").rules == set()
    floats = SIZES.replace('"torch.LongTensor"', '"torch.FloatTensor"')
    assert ported(tmp_path / "c", floats, from_torch="0.4").rules == set()


@pytest.mark.parametrize(
    ("line", "is_reported"),
    [
        ("y = torch.autograd.Variable(x.long(), requires_grad=True)", True),
        ("y = torch.zeros(2, dtype=torch.int32, requires_grad=True)", True),
        ("y = x.long(); y.requires_grad = True", True),
        ("y = x.long().requires_grad_(False)", False),
        ("y = torch.zeros(2, requires_grad=True)", False),
        ("y = torch.arange(3).requires_grad_()", False),
        ("y = x.requires_grad_()", False),
    ],
)
def test_an_integer_tensor_that_requires_a_gradient(tmp_path, line, is_reported):
    outcome = ported(tmp_path, f"import torch\ndef f(x):\n    {line}\n", from_torch="0.4")
    assert [f.rule for f in outcome.blockers] == ["python-integer-gradient"] * is_reported


def test_a_test_that_takes_a_gradient_with_every_dtype(tmp_path):
    test = """\
        import pytest, torch
        from kinds import every, floats

        @pytest.mark.parametrize("dtype", every)
        def test_all(dtype):
            x = torch.ones(2, dtype=dtype)
            x.requires_grad_()

        @pytest.mark.parametrize("dtype", floats)
        def test_floats(dtype):
            torch.ones(2, dtype=dtype).requires_grad_()
    """
    kinds = "import torch\nevery = torch.testing.get_all_dtypes()\nfloats = [torch.float]\n"
    result = migrated(tmp_path, {"test_a.py": test, "kinds.py": kinds}, from_torch="0.4").result
    assert [(f.rule, f.line) for f in result.remaining] == [("python-changed-meaning", 7)]
