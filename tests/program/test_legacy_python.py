"""Legacy Python dates a project as legacy C++ does."""

import pytest

from migrator import migrate
from tests.support.migration import TORCH, migrated, write_files

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
setup(name="ops", ext_modules=[CppExtension("ops", ["ops.cpp"])])
"""
DIVIDES = TORCH + "at::Tensor row(at::Tensor x, int64_t width) { return x.argmax() / width; }\n"
WRAPPER = "import torch\nimport ops\n"
FUNCTION = """\
class Double(torch.autograd.Function):
    def forward(self, x):
        return x * 2
"""
SAMPLES = "import torch.nn.functional as F\ndef warp(x, grid):\n    return F.grid_sample(x, grid)\n"
UNTIL_1_1 = "import torch\nsolve = torch.pstrf\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"op.py": WRAPPER + "torch._six.PY3\n"}, ["1.7 or older"]),
        ({"op.py": WRAPPER + "torch._six.PY3\ntorch.amax(x, 0)\n"}, ["1.7"]),
        ({"op.py": WRAPPER + FUNCTION + "Double()(x)\n"}, ["1.4 or older"]),
        ({"op.py": WRAPPER + "x.cuda(async=True)\n"}, ["1.10 or older"]),
        ({"op.py": WRAPPER + "from torchvision.transforms import Scale\n"}, ["1.10 or older"]),
        ({"op.py": WRAPPER + FUNCTION + "Double.apply(x)\n"}, []),
        ({"op.py": WRAPPER + "torch.jit.script(f)\n"}, []),
        ({"op.py": WRAPPER + "import numpy\nnumpy.float\n"}, []),
        ({"op.py": WRAPPER + "if hasattr(torch, 'pstrf'):\n    torch.pstrf\n"}, []),
        ({"op.py": WRAPPER + "if torch.__version__ > '1':\n    torch.pstrf\n"}, []),
        ({"op.py": WRAPPER + "def unused():\n    torch.pstrf\n"}, []),
        ({"op.py": WRAPPER + "torch.pstrf\n", "new.py": "import torch\ntorch.amax(x)\n"}, []),
        ({"op.py": WRAPPER, "unrelated.py": UNTIL_1_1}, []),
    ],
)
def test_the_wrapper_dates_its_extension(files, expected, tmp_path):
    write_files(tmp_path, {"ops.cpp": DIVIDES, "setup.py": SETUP} | files)
    assert [age.releases for age in migrate(tmp_path).written_for] == expected


@pytest.mark.parametrize(
    ("others", "own", "is_fixed", "is_reported"),
    [
        (UNTIL_1_1, "", True, False),
        ("", "import torch\ndef f():\n    torch.pstrf\n", True, False),
        ("import torch\ndef f():\n    torch.pstrf\n", "", False, True),
        (UNTIL_1_1, "import torch\ntorch.amax(x, 0)\n", False, False),
        ("", "import torch\nif torch.__version__[:3] != '1.1':\n    torch.pstrf\n", False, False),
        ("", "", False, False),
    ],
    ids=[
        "another file",
        "its own function",
        "another's function",
        "left behind",
        "guarded",
        "no evidence",
    ],
)
def test_a_file_outside_any_extension_is_dated_by_its_project(
    others, own, is_fixed, is_reported, tmp_path
):
    files = {"model/warp.py": SAMPLES + own, "tools/old.py": others, ".git/HEAD": ""}
    outcome = migrated(tmp_path, files)
    left = {finding.rule for finding in outcome.result.remaining}
    assert ("align_corners=True" in outcome.text) == is_fixed
    assert ("python-changed-meaning" in left) == is_reported
