"""`async` as a name, and the syntax errors that keep an extension from loading."""

from pathlib import Path

import pytest

from tests.support.migration import migrated

WRAPPER = "import blur_cuda\n"


@pytest.mark.parametrize(
    "files",
    [
        {"op.py": WRAPPER + "def move(async=False): pass\n"},
        {"op.py": WRAPPER + "if x:\n\ty = 1\n        z = 2\n"},
        {"op.py": "from torch.autograd import Function\nclass F(Function):\n    exec 'x'\n"},
        {"setup.py": "from torch.utils.cpp_extension import load\nprint 'building'\n"},
        {"flags.py": "print 'a'\n", "setup.py": "import flags\nimport torch.utils.cpp_extension\n"},
    ],
    ids=["async parameter", "tabs", "function", "build script", "imported by the build"],
)
def test_invalid_python_is_a_blocker_at_its_line(files, tmp_path):
    outcome = migrated(tmp_path, files)
    [blocker] = outcome.blockers
    assert (blocker.rule, blocker.line) == ("python-syntax", outcome.text.count("\n"))
    assert blocker.path.endswith(next(iter(files)))


def test_a_method_that_mirrors_cuda_is_renamed_with_its_callers(tmp_path):
    text = WRAPPER + "class Batch:\n    def cuda(self, async=False):\n"
    text += "        self.x = self.x.cuda(async=async)\nBatch().cuda(async=True)\n"
    outcome = migrated(tmp_path, {"op.py": text})
    assert (outcome.text, outcome.blockers) == (text.replace("async", "non_blocking"), [])


def test_async_is_renamed_in_any_file(tmp_path):
    outcome = migrated(tmp_path, {"tool.py": "x.cuda(async=True)\n", "op.py": WRAPPER})
    assert outcome.text == "x.cuda(non_blocking=True)\n"


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "from Cython.Distutils import build_ext\nprint 'a'\n"},
        {"train.py": "import op\nprint 'a'\n", "op.py": WRAPPER},
    ],
    ids=["cython", "python 2 user"],
)
def test_python_2_that_no_extension_loads_is_no_blocker(files, tmp_path):
    outcome = migrated(tmp_path, files)
    assert (outcome.files, outcome.blockers) == (files, [])


def test_a_wrapper_is_known_beside_a_module_that_is_named_like_its_package(tmp_path):
    files = {
        "setup.py": "from torch.utils.cpp_extension import CppExtension\n"
        "CppExtension('align.kernels', ['kernels.cpp'])\n",
        "align/__init__.py": "",
        "align/align.py": "",
        "align/crop.py": "import align.kernels\nprint 'loaded'\n",
    }
    outcome = migrated(tmp_path, files, select=["python-syntax"])
    assert [Path(finding.path).name for finding in outcome.blockers] == ["crop.py"]
