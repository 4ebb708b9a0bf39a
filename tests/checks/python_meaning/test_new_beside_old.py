"""New Python keeps its results, whatever old code lies around it."""

import pytest
import torch

from tests.checks.python_meaning.test_meaning import OLD, ROW, SETUP, ported, run
from tests.checks.variables.test_old_idioms import FFI
from tests.support.migration import TORCH, migrated

HEAD = "import torch\nfrom torch import nn\nimport torch.nn.functional as F\n"
VENDORED = {f"third_party/{name}": text for name, text in OLD.items()}
WARP = HEAD + "def f(x, grid):\n    return F.grid_sample(x, grid)\n"
LEGACY_FUNCTION = """\
import torch
class Double(torch.autograd.Function):
    def __init__(self, k):
        self.k = k
    def forward(self, x):
        return x * self.k
def double(x, k):
    return Double(k)(x)
"""
OLD_SOLVE = "import torch\nsolve = lambda a, b: torch.gesv(a, b)\n"


@pytest.mark.parametrize(
    "files",
    [
        VENDORED,
        OLD | {"lib/LICENSE": "MIT\n"},
        OLD | {"requirements.txt": "torch==2.1.0\n"},
        OLD | {"pyproject.toml": '[project]\ndependencies = ["torch>=2.0"]\n'},
        OLD | {"new.py": "from torch import nn\nact = nn.SiLU()\n"},
        OLD | {"new.py": "from torch import autocast\n"},
        OLD | {"new.py": "import torch\nprint(torch.__version__)\ntorch.compile(f)\n"},
        OLD | {"new.py": "import torch\ndef f(x: torch.Tensor | None): ...\n"},
        {"vendor/double.py": LEGACY_FUNCTION},
    ],
)
def test_a_division_that_may_be_new_is_only_reported(files, tmp_path):
    outcome = ported(tmp_path, ROW, files)
    assert (outcome.text, outcome.rules) == (ROW, {"python-changed-meaning"})


def test_a_pin_confirms_the_age_of_a_copy(tmp_path):
    assert "//" in ported(tmp_path, ROW, VENDORED | {"requirements.txt": "torch==1.4.0\n"}).text


def test_the_wrapper_in_a_copy_is_as_old_as_the_copy(tmp_path):
    files = {"third_party/lib/wrap.py": ROW, "requirements.txt": "torch==2.1\n", ".git/HEAD": ""}
    assert "//" in migrated(tmp_path, files | VENDORED, select=["python-meaning"]).text


@pytest.mark.parametrize("old", [LEGACY_FUNCTION + "torch.pstrf\n", OLD_SOLVE + "torch.pstrf\n"])
def test_names_that_the_port_writes_do_not_make_a_project_new(old, tmp_path):
    outcome = migrated(tmp_path, {"model.py": WARP, "old.py": old, ".git/HEAD": ""})
    assert "align_corners=True" in outcome.text


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return torch.arange(4) / 4", [0, 0.25, 0.5, 0.75]),
        ("n = 3\n    steps = torch.arange(n)\n    return steps / (n - 1)", [0, 0.5, 1]),
        ("return (x.detach() > 1).sum() / x.numel()", 0.5),
        ("hits = (x.detach() > 1).sum()\n    return hits / len(x)", 0.5),
        ("return (x.byte() / 256)[0]", 1 / 256),
    ],
)
def test_a_fraction_is_not_cut_to_zero(body, expected, tmp_path):
    outcome = ported(tmp_path, f"import torch\ndef f(x):\n    {body}\n", OLD)
    assert run(outcome, torch.tensor([1.0, 2.0])).tolist() == expected
    assert outcome.rules == {"python-changed-meaning"}


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"requirements.txt": "torch==1.7.1\n"},
        FFI | {"train.py": "import torch\nwith torch.no_grad():\n    pass\n"},
    ],
)
def test_a_leftover_volatile_changes_no_result(files, tmp_path):
    text = HEAD + (
        "def f(x):\n"
        "    torch.autograd.Variable(x, volatile=True)\n"
        "    return torch.arange(0, 2), x.sum().dim() == 0\n"
    )
    outcome = migrated(tmp_path, {"model.py": text, ".git/HEAD": "", **files})
    ids, is_scalar = run(outcome, torch.ones(2))
    assert (ids.dtype, is_scalar) == (torch.int64, True)


def test_a_pin_and_a_distant_transposition_leave_a_view(tmp_path):
    text = "import torch\ndef f(k):\n    return torch.flip(k, [0]).view(1, 2, 2)\n"
    caller = {"use.py": "from model import f\ndef g(k):\n    return f(k.t())\n"}
    assert ported(tmp_path / "a", text, caller | {"README.md": "PyTorch 1.3.1\n"}).rules == set()
    assert ".reshape(" in ported(tmp_path / "b", text, caller | OLD).text


def test_grid_sample_as_a_value_keeps_its_corners_or_is_reported(tmp_path):
    text = HEAD + "from functools import partial\nf = partial(F.grid_sample, mode='bilinear')\n"
    image, grid = torch.tensor([[[[0.0, 4.0]]]]), torch.tensor([[[[0.5, 0.0]]]])
    assert run(ported(tmp_path / "a", text, from_torch="1.1"), image, grid).item() == 3
    text = HEAD + "class Warp:\n    def __init__(self):\n        self.sample = F.grid_sample\n"
    assert ported(tmp_path / "b", text, from_torch="1.1").rules == {"python-changed-meaning"}


BINDS = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("nms", &suppress); }\n'


@pytest.mark.parametrize(
    ("result", "body", "index"),
    [
        ("at::Tensor", "return x.cpu()[ops.nms(x)]", "torch.as_tensor(ops.nms(x)).cpu()"),
        ("at::Tensor", "k = ops.nms(x.cuda())\n    return x[k]", "torch.as_tensor(k).to(x.device)"),
        ("at::Tensor", "x = x.cuda()\n    k = ops.nms(x)\n    return x[k]", "k"),
        ("std::vector<int64_t>", "k = ops.nms(x.float())\n    return torch.arange(4)[k]", "k"),
    ],
)
def test_the_indices_of_an_extension_go_to_the_tensor(result, body, index, tmp_path):
    native = f"{TORCH}{result} suppress(at::Tensor x) {{ return {{}}; }}\n{BINDS}"
    text = f"import torch\nimport ops\ndef f(x):\n    {body}\n"
    assert f"[{index}]" in ported(tmp_path, text, {"setup.py": SETUP, "ops.cpp": native}).text


def test_a_quotient_that_is_an_index_only_after_a_cast_stays_float(tmp_path):
    text = """\
        import torch

        def f(points, size, table=None):
            cell = points.detach() / size
            if table is not None:
                cell = cell.long()
            return cell if table is None else table[cell]
        """
    outcome = ported(tmp_path, text, {"README.md": "Needs PyTorch 1.1\n"})
    assert run(outcome, torch.tensor([3.0]), 2).tolist() == [1.5]
